"""Alembic migrations. `earmark migrate` applies them."""
