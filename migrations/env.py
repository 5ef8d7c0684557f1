"""Alembic's entry point. It runs in the transaction that `migrate_database` has opened."""

from alembic import context

from app.operations.migrations import get_metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=get_metadata(),
    compare_server_default=True,
)
context.run_migrations()
