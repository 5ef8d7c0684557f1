"""Row lock preconditions and transaction timeouts."""

import pytest

from app.core.db.connection import open_transaction
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.locks import LockRank, lock_rows
from harness.polling import wait_until


def test_lock_outside_transaction_raises_error(environment):
    with pytest.raises(RuntimeError, match="outside a transaction"):
        lock_rows(environment.connection, LockRank.STOCK, dict, t"SELECT id FROM stock")


def test_lock_order_violation_raises_error(environment):
    with environment.connection.open_transaction():
        lock_rows(environment.connection, LockRank.STOCK, dict, t"SELECT id FROM stock")
        with pytest.raises(RuntimeError, match="could deadlock"):
            lock_rows(environment.connection, LockRank.CARTS, dict, t"SELECT id FROM carts")


def test_idle_transaction_timeout_raises_database_unavailable(environment):
    def idle_in_transaction():
        with open_transaction() as connection:
            pid = connection.fetch_scalar(int, t"SELECT pg_backend_pid()")
            connection.execute(t"SET LOCAL idle_in_transaction_session_timeout = 1")
            wait_until(
                lambda: (
                    not environment.execute_sql(
                        "SELECT FROM pg_stat_activity WHERE pid = %(pid)s", pid=pid
                    )
                )
            )
            connection.fetch_current_time()

    with pytest.raises(DATABASE_UNAVAILABLE_ERRORS):
        idle_in_transaction()
