"""A forced race for stock, with and without the row lock."""

from contextlib import suppress
from functools import partial
from threading import Barrier, BrokenBarrierError

import pytest

from app.inventory import locking
from app.inventory.rules import StockLevel
from tests.support.concurrency import run_concurrently


def run_stock_race(environment, monkeypatch):
    """Have two buyers request all 20 kg concurrently, and return the total quantity held.

    After reading the stock row, each request waits up to 1.5 s for the other to read it.
    """
    environment.create_product("COD", 20)
    read_barrier, original_grant = Barrier(2), StockLevel.calculate_grant

    def grant_after_barrier(*args, **kwargs):
        with suppress(BrokenBarrierError):
            read_barrier.wait(1.5)
        return original_grant(*args, **kwargs)

    monkeypatch.setattr(StockLevel, "calculate_grant", grant_after_barrier)
    carts = run_concurrently(
        *(partial(environment.create_buyer(ref).create_cart, COD=20) for ref in "ab")
    )
    return sum(int(cart["lines"][0]["held"]) for cart in carts)


def test_row_lock_prevents_overselling(environment, monkeypatch):
    assert run_stock_race(environment, monkeypatch) == 20


@pytest.mark.corrupts_data
def test_race_oversells_without_row_lock(environment, monkeypatch):
    def read_without_locking(connection, _, row_type, query, skip_locked):
        return connection.fetch_all(row_type, query)

    monkeypatch.setattr(locking, "lock_rows", read_without_locking)
    assert run_stock_race(environment, monkeypatch) == 40
