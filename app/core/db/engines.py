"""The two connection pools and their session settings."""

import select
from typing import Any, override
from uuid import UUID

import psycopg
import pydantic_core
from flask import Flask
from psycopg.abc import Buffer, DumperKey
from psycopg.adapt import PyFormat
from psycopg.types.array import ListDumper
from sqlalchemy import event, exc, make_url
from sqlalchemy.pool import ConnectionPoolEntry

from app.core.db.base import db
from app.core.settings import SetupError, get_settings, require_url

# The Flask-SQLAlchemy bind for transactions. The default bind is for lists and reports.
TRANSACTION_BIND = "transactions"
LOCK_TIMEOUT_SECONDS = 5
# How many idle connections the pool of each bind keeps.
_MAX_IDLE_CONNECTIONS = {None: 2, TRANSACTION_BIND: 8}

# The database is down, busy, full or read-only. The operation is valid, and may be retried.
DATABASE_UNAVAILABLE_ERRORS = (
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
)

# Transactions find rows by key, and each statement is planned once. Tables such as stock_holds
# alternate between empty and large, so a cached plan must not depend on their size.
_TRANSACTION_SETTINGS = """
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off
"""
_REPORT_SETTINGS = "SET work_mem = '32MB'; SET jit = off"


def init_app(app: Flask) -> None:
    """Configure both pools on `app` from `DATABASE_URL`."""
    try:
        url = make_url(require_url(get_settings().database_url, "DATABASE_URL"))
    except exc.ArgumentError, ValueError:
        raise SetupError("DATABASE_URL should look like postgresql://user:pw@host/name") from None
    options = {
        "url": url.set(drivername="postgresql+psycopg"),
        "isolation_level": "AUTOCOMMIT",  # Connection.open_transaction sends its own BEGIN
        "pool_timeout": LOCK_TIMEOUT_SECONDS,
        "pool_use_lifo": True,
        "hide_parameters": True,
        "json_serializer": pydantic_core.to_json,
        "json_deserializer": pydantic_core.from_json,
        "connect_args": {
            "connect_timeout": 3,
            "tcp_user_timeout": 10_000,
            "prepare_threshold": None,
        },
    }
    pool_size = get_settings().database_pool_size
    app.config["SQLALCHEMY_BINDS"] = {
        bind: options
        | {"pool_size": min(max_idle, pool_size), "max_overflow": max(pool_size - max_idle, 0)}
        for bind, max_idle in _MAX_IDLE_CONNECTIONS.items()
    }
    db.init_app(app)
    with app.app_context():
        event.listen(db.engine, "connect", _configure_report_connection)
        event.listen(db.engines[TRANSACTION_BIND], "connect", _configure_transaction_connection)
        for engine in db.engines.values():
            event.listen(engine, "checkout", _discard_if_closed)
            event.listen(engine, "checkin", _discard_if_read_only)


def create_database_app() -> Flask:
    """Create a Flask application with only the database, for workers and commands."""
    app = Flask("earmark")
    init_app(app)
    return app


def is_lock_timeout(error: BaseException) -> bool:
    return isinstance(getattr(error, "orig", error), psycopg.errors.LockNotAvailable)


def is_read_only(driver: psycopg.Connection) -> bool:
    """Return whether the server last reported the session as read-only. No query is sent."""
    get_status = driver.pgconn.parameter_status
    return b"on" in (get_status(b"in_hot_standby"), get_status(b"default_transaction_read_only"))


class _KeyListDumper(ListDumper):
    """Dumps a list of integers or UUIDs ten times as fast as psycopg, which quotes each item."""

    @override
    def get_key(self, obj: list[Any], format: PyFormat) -> DumperKey:
        return self.cls if _is_key_list(obj) else super().get_key(obj, format)

    @override
    def dump(self, obj: list[Any]) -> Buffer | None:
        if _is_key_list(obj):
            return f"{{{','.join(map(str, obj))}}}".encode()
        return super().dump(obj)


def _is_key_list(values: list[object]) -> bool:
    return set(map(type, values)) in ({int}, {UUID})


def _configure_transaction_connection(driver: psycopg.Connection, _: object) -> None:
    driver.adapters.register_dumper(list, _KeyListDumper)
    if _apply_session_settings(driver, _TRANSACTION_SETTINGS):
        driver.prepare_threshold, driver.prepared_max = 2, 300


def _configure_report_connection(driver: psycopg.Connection, _: object) -> None:
    _apply_session_settings(driver, _REPORT_SETTINGS)


def _apply_session_settings(driver: psycopg.Connection, settings_sql: str) -> bool:
    """Set the time zone, then run `settings_sql` and return True unless a pooler is in between.

    A pooler such as PgBouncer preserves the time zone, but no other session state. It is detected
    by the backend PID that it reports, which differs from the server's.
    """
    cursor = driver.execute("SELECT pg_backend_pid(), set_config('timezone', 'UTC', false)")
    if cursor.fetchall()[0][0] != driver.info.backend_pid:
        return False
    driver.execute(settings_sql)
    return True


def _discard_if_closed(driver: psycopg.Connection, *_: object) -> None:
    """Discard an idle connection whose socket is readable, which means that the server closed it.

    Unlike a ping, this check costs no round trip.
    """
    if driver.closed or _is_readable(driver.fileno()):
        raise exc.DisconnectionError


def _discard_if_read_only(driver: psycopg.Connection | None, entry: ConnectionPoolEntry) -> None:
    """Discard a read-only connection, which would stay so after a failover or a reset."""
    if driver and not driver.closed and is_read_only(driver):
        entry.invalidate()


def _is_readable(descriptor: int) -> bool:
    poller = select.poll()  # `select.select` rejects a descriptor above 1023
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(0))
