"""Celery tasks, one module per queue. A task parses its ids and calls a function of app/."""
