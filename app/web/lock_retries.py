"""Waiting for a locked row without holding a connection or any other lock."""

import time
from collections.abc import Callable
from threading import BoundedSemaphore

from psycopg.errors import LockNotAvailable

from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS

MAX_RETRY_DELAY_SECONDS = 1
# Each waiting request occupies a thread. Past this many in a process, a request does not wait.
_waiting_slots = BoundedSemaphore(32)


def retry_while_locked[T](attempt: Callable[[], T], timeout_seconds: float) -> T:
    """Call `attempt` until it raises no LockNotAvailable, or `timeout_seconds` have passed.

    `attempt` must be one transaction with a brief lock timeout. One long wait would keep its
    earlier locks, so that requests which need only those rows would wait too.
    """
    deadline = time.monotonic() + timeout_seconds
    delay_seconds = BRIEF_LOCK_TIMEOUT_SECONDS / 2
    while True:
        try:
            return attempt()
        except LockNotAvailable:
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0 or not _waiting_slots.acquire(blocking=False):
                raise
        time.sleep(min(delay_seconds, remaining_seconds))
        _waiting_slots.release()
        delay_seconds = min(2 * delay_seconds, MAX_RETRY_DELAY_SECONDS)
