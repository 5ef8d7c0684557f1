"""Polling for a condition that another thread or process makes true."""

import time
from collections.abc import Callable

POLL_INTERVAL_SECONDS = 0.05


def wait_until[T](condition: Callable[[], T | None], timeout_seconds: float = 60) -> T:
    """Call `condition` until it returns a truthy value, and return that value.

    Raise `TimeoutError` if the result is still falsy after `timeout_seconds`.
    """
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"condition still returned {result!r} after {timeout_seconds} s")
        time.sleep(POLL_INTERVAL_SECONDS)
    return result
