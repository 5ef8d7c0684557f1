"""Holding row locks from another connection, and detecting writes and waiting statements."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from app.core.db.connection import open_transaction
from harness.polling import wait_until


@contextmanager
def forbid_locks_and_writes(*tables):
    """Lock `tables` so that only plain reads succeed. Row locks and writes wait, and time out."""
    with open_transaction() as connection:
        connection.driver.execute(f"LOCK TABLE {', '.join(tables)} IN EXCLUSIVE MODE")
        yield connection


@contextmanager
def lock_stock_row(sku):
    with open_transaction() as connection:
        connection.execute(t"""
            SELECT FROM stock JOIN products ON products.id = product_id WHERE sku = {sku}
            FOR NO KEY UPDATE OF stock
        """)
        yield


def count_waiting_statements(environment):
    return environment.fetch_value("SELECT count(*) FROM pg_locks WHERE NOT granted")


def post_overlapping_requests(environment, monkeypatch, *requests):
    """Post each `(path, body)` of `requests` as staff, and return the responses in that order.

    A request may also be `(method, path, body)`.
    Each is paused at its last statement, with its locks, until the following ones wait.
    """
    # After a brief timeout, a request would release its locks and start again.
    monkeypatch.setattr("app.web.idempotency.BRIEF_LOCK_TIMEOUT_SECONDS", 30)
    futures = []
    with ThreadPoolExecutor(len(requests)) as pool, open_transaction() as connection:
        connection.execute(t"LOCK TABLE events IN EXCLUSIVE MODE")
        for request in requests:
            arguments = ("POST", *request)[-3:]
            futures.append(pool.submit(environment.staff.send_request, *arguments))
            wait_until(lambda: count_waiting_statements(environment) == len(futures))
    return [future.result() for future in futures]
