"""Reads take no lock, and show what the next lock stores. Waiting backorders are not loaded."""

import pytest

from app.inventory import backorders
from tests.support.row_locks import forbid_locks_and_writes, lock_stock_row

STOCK_TABLES = ("stock", "stock_holds", "stock_cart_lines", "stock_order_lines", "events")


def place_backorders(environment, count, quantity=1, ref="regular", **customer_fields):
    buyer = environment.create_buyer(ref, **customer_fields)
    orders = [buyer.place_order("backorder", COD=quantity) for _ in range(count)]
    environment.drain_queues()
    return orders


def read_resources(environment, carts=(), orders=()):
    staff = environment.staff
    return {
        "product": staff.get("/products/COD"),
        "products": staff.get("/products"),
        "holds": staff.get("/holds?sku=COD"),
        "carts": [staff.refresh_resource(cart) for cart in carts],
        "order_lines": [staff.refresh_resource(order)["lines"] for order in orders],
    }


def read_before_and_after_sweep(environment, **resources):
    """Read while nothing can be locked, and assert that the sweep then stores the same."""
    with forbid_locks_and_writes(*STOCK_TABLES):
        previewed = read_resources(environment, **resources)
        environment.staff.get("/pick-list")
    environment.run_job("sweep")
    assert read_resources(environment, **resources) == previewed
    return previewed


@pytest.fixture
def loaded_line_counts(monkeypatch):
    """Record how many lines each query for backorders returns."""
    counts, fetch_lines = [], backorders._fetch_next_lines

    def count_lines(connection, levels, seen_line_ids):
        lines = fetch_lines(connection, levels, seen_line_ids)
        if levels:
            counts.append(len(lines))
        return lines

    monkeypatch.setattr(backorders, "_fetch_next_lines", count_lines)
    return counts


def test_reads_show_lapsed_hold_filling_backorders_without_locking(environment):
    environment.create_product("COD", 7, vip_minimum=2)
    cart = environment.create_buyer("idle").create_cart(COD=5)
    orders = place_backorders(environment, 3, quantity=3)
    environment.advance_time(minutes=17)
    result = read_before_and_after_sweep(environment, carts=[cart], orders=orders)
    assert [lines[0]["allocated"] for lines in result["order_lines"]] == ["3", "2", "0"]
    assert result["product"]["stock"].items() >= {"held": "0", "available": "2"}.items()
    assert result["holds"]["items"] == []


@pytest.mark.parametrize(
    ("on_shortage", "expected_held"), [("ask", "25"), ("trim", "25"), ("refuse", "0")]
)
def test_reads_show_closed_vip_window_without_locking(environment, on_shortage, expected_held):
    environment.create_product("COD", 30, vip_minimum=30, vip_window_seconds=5)
    lapsed_cart, *carts = (
        environment.create_buyer(ref, vip=True).create_cart(on_shortage, COD=quantity)
        for ref, quantity in (("a", 20), ("b", 5), ("c", 40))
    )
    environment.create_product("COD", price=12)
    environment.advance_time(seconds=6)
    environment.execute_sql(
        "UPDATE stock_holds SET lapses_at = now() WHERE cart_id = %(id)s", id=lapsed_cart["id"]
    )
    result = read_before_and_after_sweep(environment, carts=[lapsed_cart, *carts])
    assert [cart["lines"][0]["held"] for cart in result["carts"]] == ["0", "5", expected_held]
    assert [event["quantity"] for event in environment.get_events("hold.expired")] == ["0"]


def test_read_drops_at_risk_notice_once_other_hold_lapses(environment):
    environment.create_product("COD", 10)
    environment.create_buyer("idle").create_cart(COD=5)
    environment.advance_time(minutes=10)
    cart = environment.create_buyer().create_cart(COD=5)
    environment.record_movement("COD", "write_off", 2)
    assert environment.staff.refresh_resource(cart)["notices"]
    environment.advance_time(minutes=7)
    assert read_before_and_after_sweep(environment, carts=[cart])["carts"][0]["notices"] == []


def test_frequent_job_stores_previewed_fill(environment):
    environment.create_product("COD", 1)
    environment.create_buyer("idle").create_cart(COD=1)
    place_backorders(environment, 1)
    environment.advance_time(minutes=17)
    environment.run_job("redrive")
    assert len(environment.get_events("order.backorder_filled")) == 1


def test_backorders_behind_vip_minimum_are_not_queried(environment, loaded_line_counts):
    environment.create_product("COD", 10, vip_minimum=10)
    orders = place_backorders(environment, 5)
    loaded_line_counts.clear()
    with forbid_locks_and_writes(*STOCK_TABLES):
        read_resources(environment, orders=orders)
    environment.create_buyer("holder").create_cart(COD=1)
    place_backorders(environment, 1)
    place_backorders(environment, 1, ref="vip", vip=True)
    environment.run_job("sweep")
    assert loaded_line_counts == []


def test_receipt_loads_only_backorders_that_it_fills(environment, loaded_line_counts):
    environment.create_product("COD", 10, vip_minimum=10)
    place_backorders(environment, 6)
    environment.record_movement("COD", "receipt", 2)
    assert (sum(loaded_line_counts), environment.get_stock("COD")["allocated"]) == (2, 2)


def test_remainder_of_step_fills_later_backorder_with_smaller_step(environment):
    environment.create_product("COD", step=2)
    place_backorders(environment, 1, quantity=4)
    environment.create_product("COD", step=1)
    place_backorders(environment, 1)
    environment.record_movement("COD", "receipt", 3)
    assert environment.get_stock("COD")["allocated"] == 3


def test_vip_backorder_gets_stock_received_during_its_checkout(environment):
    environment.create_product("COD", vip_minimum=10)
    place_backorders(environment, 1)
    order = environment.create_buyer("vip", vip=True).place_order("backorder", COD=2)
    while environment.staff.refresh_resource(order)["status"] != "locked":
        environment.run_next_task()
    environment.record_movement("COD", "receipt", 5)
    assert environment.complete_order(order)["lines"][0]["allocated"] == "2"


def test_backorder_is_filled_when_customer_becomes_vip(environment):
    environment.create_product("COD", 10, vip_minimum=10)
    place_backorders(environment, 1)
    environment.create_buyer("regular", vip=True)
    assert environment.get_stock("COD")["allocated"] == 1


def test_saving_product_leaves_locked_row_to_sweep(environment):
    environment.create_product("COD", 10, vip_minimum=10)
    place_backorders(environment, 1)
    with lock_stock_row("COD"):
        environment.create_product("COD", vip_minimum=0)
    environment.run_job("sweep")
    assert environment.get_stock("COD")["allocated"] == 1
