"""The declared schema, and migrating a database to it."""

from importlib import import_module

import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.core.db.base import Record, db
from app.core.db.connection import Connection
from app.core.db.installation import update_installation
from app.core.settings import SetupError, get_settings
from app.operations.restores import complete_restore

MODEL_MODULES = (
    "app.core.models",
    "app.events.models",
    "app.accounts.models",
    "app.catalog.models",
    "app.inventory.models",
    "app.purchasing.models",
    "app.stays.models",
    "app.carts.models",
    "app.payments.models",
    "app.orders.models",
    "app.standing_orders.models",
    "app.notifications.models",
    "app.operations.models",
    "app.spreadsheets.models",
)
MIGRATION_LOCK_TIMEOUT_SECONDS = 60


def get_metadata() -> sqlalchemy.MetaData:
    """Return the metadata of all tables, after importing every module that declares one."""
    for module_name in MODEL_MODULES:
        import_module(module_name)
    return Record.metadata


def build_alembic_config(sqlalchemy_connection: sqlalchemy.Connection) -> Config:
    """Build a configuration that runs migrations on `sqlalchemy_connection`."""
    config = Config(attributes={"connection": sqlalchemy_connection})
    config.set_main_option("script_location", "migrations:")
    return config


def migrate_database() -> None:
    """Apply all pending migrations in one transaction. Several machines may call it at once."""
    with db.engine.connect() as sqlalchemy_connection:
        # This sends no SQL. It keeps Alembic from starting and committing its own transactions.
        sqlalchemy_connection.begin()
        connection = Connection(sqlalchemy_connection.connection)
        with connection.open_transaction(lock_timeout_seconds=MIGRATION_LOCK_TIMEOUT_SECONDS):
            connection.execute(t"SELECT pg_advisory_xact_lock(hashtext('earmark.migrate'))")
            try:
                command.upgrade(build_alembic_config(sqlalchemy_connection), "head")
            except CommandError as error:
                raise SetupError(f"The database is from a newer Earmark: {error}") from None
            complete_restore(connection)
            _store_currency(connection)


def _store_currency(connection: Connection) -> None:
    """Store the configured currency, or raise a SetupError if orders exist in another one."""
    stored_currency = connection.fetch_scalar(str, t"SELECT currency FROM installation")
    configured_currency = get_settings().currency
    if stored_currency == configured_currency:
        return
    if connection.fetch_scalar(bool, t"SELECT EXISTS (SELECT FROM orders)"):
        raise SetupError(
            f"This database has orders in {stored_currency}, "
            f"but EARMARK_CURRENCY is {configured_currency}."
        )
    update_installation(connection, currency=configured_currency)
