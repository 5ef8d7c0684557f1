"""A row that another transaction keeps locked delays only the work that needs it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from app.core.db.connection import open_transaction
from harness.polling import wait_until
from tests.support.builders import build_lines, build_stay
from tests.support.client import get_order_outcome

pytestmark = pytest.mark.postpones_work

COD_STOCK_SQL = "stock WHERE product_id = (SELECT id FROM products WHERE sku = 'COD')"


@contextmanager
def hold_lock(statement):
    with open_transaction() as connection:
        connection.driver.execute(statement)
        yield


def hold_row_lock(rows_sql):
    return hold_lock(f"SELECT FROM {rows_sql} FOR UPDATE")


def get_outcomes(environment, orders):
    environment.drain_queues()
    return [get_order_outcome(environment.staff.refresh_resource(order)) for order in orders]


@pytest.fixture
def buyer(environment, monkeypatch):
    monkeypatch.setattr("app.checkout.blocked_orders._CONTENTION_SECONDS", 3600)
    environment.create_product("EEL", 99)
    environment.create_product("COD", 99)
    return environment.create_buyer(credit_limit=9999)


@pytest.mark.parametrize("completed_step_count", [0, 1, 3])
def test_only_orders_that_need_a_locked_stock_row_wait(environment, buyer, completed_step_count):
    blocked_orders = [buyer.place_order(EEL=1, COD=1) for _ in range(5)]
    other_orders = [buyer.place_order(EEL=1)]
    environment.run_next_task(completed_step_count)
    with hold_row_lock(COD_STOCK_SQL):
        environment.drain_queues()
        other_orders.append(buyer.place_order(EEL=1))
        assert get_outcomes(environment, other_orders) == ["confirmed"] * 2
        environment.execute_sql("UPDATE orders SET due_at = now() WHERE due_at IS NOT NULL")
        environment.run_job("resume")
        environment.run_job("redrive")
        assert environment.fetch_value("SELECT max(retry_delay_seconds) FROM orders") == 10
        assert "confirmed" not in get_outcomes(environment, blocked_orders)
    environment.run_job("resume")
    assert get_outcomes(environment, blocked_orders) == ["confirmed"] * 5
    assert environment.fetch_value("SELECT count(*) FROM lock_waits") == 0


@pytest.mark.parametrize(
    "rows_sql",
    [
        "carts WHERE order_id = '{id}'",
        "orders WHERE id = '{id}'",
        "customers WHERE ref = 'inn'",
        "units",
    ],
)
def test_any_locked_row_delays_only_its_order(environment, buyer, rows_sql):
    environment.create_unit()
    blocked_order = environment.create_buyer("inn").post("/orders", {"lines": [build_stay(10, 12)]})
    other_order = buyer.place_order(EEL=1)
    with hold_row_lock(rows_sql.format(id=blocked_order["id"])):
        assert get_outcomes(environment, [other_order]) == ["confirmed"]
        environment.run_job("resume")
        assert environment.fetch_task() is None
    environment.run_job("resume")
    assert get_outcomes(environment, [blocked_order]) == ["confirmed"]


def test_order_for_a_row_that_is_known_to_be_locked_is_not_attempted(environment, buyer):
    cart = buyer.create_cart(COD=1)
    orders = [buyer.place_order(COD=1)]
    with hold_row_lock(COD_STOCK_SQL):
        environment.drain_queues()
        orders.append(buyer.check_out_cart(cart))  # Its first step would lock no stock row.
        assert get_outcomes(environment, orders) == ["queued"] * 2
    environment.run_job("resume")
    assert get_outcomes(environment, orders) == ["confirmed"] * 2


def test_orders_resume_after_a_lock_that_is_not_a_row_lock(environment, buyer):
    orders = [buyer.place_order(EEL=1), buyer.place_order(COD=1)]
    with hold_lock("LOCK TABLE stock_holds IN SHARE MODE"):
        environment.drain_queues()
    assert get_outcomes(environment, orders) == ["queued"] * 2
    environment.run_job("resume")
    assert get_outcomes(environment, orders) == ["confirmed"] * 2


def test_queued_cart_change_resumes_when_its_row_is_unlocked(environment, buyer):
    with hold_row_lock(COD_STOCK_SQL):
        cart = buyer.post("/carts", {"lines": build_lines(COD=2)}, wait=False)
        environment.drain_queues()
        environment.run_job("resume")
        assert environment.fetch_task() is None
    environment.run_job("resume")
    environment.drain_queues()
    assert buyer.refresh_resource(cart)["lines"][0]["held"] == "2"


def test_waiting_request_does_not_keep_its_other_locks(environment, buyer):
    lines = build_lines(EEL=1, COD=1)
    with ThreadPoolExecutor() as pool:
        with hold_row_lock(COD_STOCK_SQL):
            waiting_cart = pool.submit(
                buyer.post, "/carts", {"lines": lines}, headers={"Prefer": "wait=30"}
            )
            wait_until(
                lambda: environment.fetch_value("SELECT true FROM pg_locks WHERE NOT granted")
            )
            assert buyer.create_cart(EEL=1)["lines"][0]["state"] == "held"
            assert not waiting_cart.done()
        assert [line["state"] for line in waiting_cart.result()["lines"]] == ["held"] * 2


def test_request_that_is_attempted_again_counts_once_against_the_rate_limit(
    environment, monkeypatch
):
    environment.create_product("COD", 9, public=True)
    counted_requests = []
    monkeypatch.setattr(
        "app.web.context.enforce_anonymous_rate_limit", lambda: counted_requests.append(1)
    )
    with hold_row_lock(COD_STOCK_SQL):
        body, headers = {"lines": build_lines(COD=1)}, {"Prefer": "wait=1"}
        environment.anonymous.post("/carts", body, headers=headers, expected_status=202)
    assert len(counted_requests) == 1


@pytest.mark.parametrize(("action", "body"), [("cancel", {}), ("release", {"reason": "Stuck"})])
def test_order_does_not_wait_for_an_earlier_one_that_has_ended(environment, buyer, action, body):
    ended_order, next_order = buyer.place_order(COD=1), buyer.place_order(COD=1)
    environment.staff.post(f"/orders/{ended_order['id']}/{action}", body)
    assert get_outcomes(environment, [next_order]) == ["confirmed"]
