"""Celery beat's schedule."""
