"""Locking many rows, without keeping them locked while one of them is unavailable."""

import time

from psycopg.errors import LockNotAvailable

from app.core.db.connection import Connection
from app.core.db.engines import LOCK_TIMEOUT_SECONDS
from app.core.db.locks import LockRank, lock_matching_rows

_ATTEMPT_TIMEOUT = "250ms"
# Between attempts, the transactions that waited for the other rows can run.
_RETRY_DELAY_SECONDS = 0.5


def lock_many_rows(connection: Connection, rank: LockRank, ids: list[int]) -> None:
    """Lock the rows `ids` of `rank`'s table, or raise LockNotAvailable after LOCK_TIMEOUT_SECONDS.

    An attempt that has to wait for a row rolls back to a savepoint. That releases the rows that it
    has locked so far, and keeps the earlier work of the transaction.
    """
    condition = t"id = ANY({ids})"
    if len(ids) <= 1:
        lock_matching_rows(connection, rank, condition)
        return
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    lock_position = connection.transaction.lock_position
    lock_timeout = connection.fetch_scalar(str, t"SELECT current_setting('lock_timeout')")
    _set_lock_timeout(connection, _ATTEMPT_TIMEOUT)
    while True:
        try:
            with connection.driver.transaction():  # inside a transaction, this is a savepoint
                lock_matching_rows(connection, rank, condition)
            break
        except LockNotAvailable:
            if time.monotonic() > deadline:
                raise
            connection.transaction.lock_position = lock_position
            time.sleep(_RETRY_DELAY_SECONDS)
    _set_lock_timeout(connection, lock_timeout)


def _set_lock_timeout(connection: Connection, timeout: str) -> None:
    connection.execute(t"SELECT set_config('lock_timeout', {timeout}, true)")
