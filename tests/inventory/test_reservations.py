"""Stock holds created by carts."""

from decimal import Decimal
from functools import partial

import psycopg
import pytest

from tests.support.builders import build_lines
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


def test_ten_concurrent_orders_for_last_stock_confirm_only_one(environment):
    environment.create_product("COD", 20)
    buyers = [environment.create_buyer(f"b{index}") for index in range(10)]
    orders = run_concurrently(*(partial(buyer.place_order, COD=20) for buyer in buyers))
    run_concurrently(*[environment.fetch_task()] * 4)
    completed_orders = [environment.complete_order(order) for order in orders]
    assert sorted(map(get_order_outcome, completed_orders)) == [
        "confirmed",
        *["insufficient_stock"] * 9,
    ]
    failed_order = next(order for order in completed_orders if order["failure"])
    assert failed_order["failure"]["lines"][0]["sku"] == "COD"
    assert environment.get_stock("COD")["allocated"] == 20
    assert environment.get_stock("COD")["held"] == 0


def test_duplicate_sku_lines_are_summed(environment):
    environment.create_product("COD", 10)
    cart = environment.create_buyer().post(
        "/carts", {"lines": build_lines(COD=6) + build_lines(**{" cod ": 6})}
    )
    (line,) = cart["lines"]
    assert (line["requested"], line["held"], line["state"]) == ("12", "10", "partial")


def test_two_lapsed_carts_competing_for_last_unit_confirm_only_one(environment):
    environment.create_product("COD", 1)
    checkouts = []
    for buyer in (environment.create_buyer("a"), environment.create_buyer("b")):
        checkouts.append(partial(buyer.check_out_cart, buyer.create_cart(COD=1)))
        environment.advance_time(minutes=17)
    orders = [environment.complete_order(order) for order in run_concurrently(*checkouts)]
    assert sorted(map(get_order_outcome, orders)) == ["confirmed", "insufficient_stock"]
    assert environment.fetch_value("SELECT sum(exposure) FROM customers") == 10


def test_keepalive_does_not_restore_lapsed_hold(environment):
    environment.create_product("COD", 1)
    first_buyer, second_buyer = environment.create_buyer("a"), environment.create_buyer("b")
    first_cart = first_buyer.create_cart(COD=1)
    environment.advance_time(minutes=17)
    second_cart = second_buyer.create_cart(COD=1)
    assert first_buyer.send_keepalive(first_cart)["lines"][0]["state"] == "lapsed"
    order = environment.complete_order(first_buyer.check_out_cart(first_cart))
    assert get_order_outcome(order) == "insufficient_stock"
    order = environment.complete_order(second_buyer.check_out_cart(second_cart))
    assert get_order_outcome(order) == "confirmed"


def test_submitted_order_protects_holds_from_sweep(environment):
    environment.create_product("COD", 1)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    environment.advance_time(minutes=15, seconds=58)
    order = buyer.check_out_cart(cart)
    environment.advance_time(minutes=3)
    environment.run_job("sweep")
    assert environment.create_buyer("rival").create_cart(COD=1)["lines"][0]["held"] == "0"
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"


def test_concurrent_carts_get_full_partial_and_no_hold_with_shortage_details(environment):
    environment.create_product("COD", 50)
    carts = run_concurrently(
        *(partial(environment.create_buyer(ref).create_cart, COD=30) for ref in "abc")
    )
    cart_lines = sorted((cart["lines"][0] for cart in carts), key=lambda line: line["held"])
    assert [(line["held"], line["state"]) for line in cart_lines] == [
        ("0", "unavailable"),
        ("20", "partial"),
        ("30", "held"),
    ]
    assert [line["shortage"]["held_by_others"] for line in cart_lines[:2]] == ["50", "30"]


@pytest.mark.parametrize(
    ("on_shortage", "requested", "held", "backordered", "expected_outcome"),
    [
        ("ask", "30", "20", "0", "insufficient_stock"),
        ("backorder", "30", "20", "10", "confirmed"),
        ("trim", "20", "20", "0", "confirmed"),
        ("refuse", "30", "0", "0", "insufficient_stock"),
    ],
)
def test_on_shortage_option_determines_hold_and_order_outcome(
    environment, on_shortage, requested, held, backordered, expected_outcome
):
    environment.create_product("COD", 20)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(on_shortage, COD=30)
    (line,) = cart["lines"]
    assert (line["requested"], line["held"], line["backordered"]) == (requested, held, backordered)
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(order) == expected_outcome


def test_refused_increase_keeps_existing_hold(environment):
    environment.create_product("COD", 20)
    buyer = environment.create_buyer()
    assert buyer.change_cart(buyer.create_cart(COD=5), "refuse", COD=30)["lines"][0]["held"] == "5"


def test_partial_hold_is_rounded_down_to_step(environment):
    environment.create_product("EGGS", 20)
    environment.create_product("EGGS", step=6)
    assert environment.create_buyer().create_cart(EGGS=24)["lines"][0]["held"] == "18"


def test_removing_line_or_cart_releases_stock_immediately(environment):
    environment.create_product("COD", 20)
    environment.create_product("HAM", 20)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD="0.125", HAM=5)
    assert environment.get_available_quantity("COD") == Decimal("19.875")
    assert len(buyer.change_cart(cart, COD=0)["lines"]) == 1
    assert buyer.delete(f"/carts/{cart['id']}")["status"] == "abandoned"
    assert environment.get_available_quantity("COD") == 20
    assert environment.get_available_quantity("HAM") == 20


def test_cart_holds_stock_in_customers_warehouse(environment):
    environment.create_product("COD", 20)
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.record_movement("COD", "transfer", 3, to_warehouse="north")
    assert environment.create_buyer(warehouse="north").create_cart(COD=5)["lines"][0]["held"] == "3"
    assert environment.get_available_quantity("COD") == 17


def test_staff_can_list_and_release_holds(environment):
    environment.create_product("COD", 20)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=5)
    (hold,) = environment.staff.get("/holds?sku=cod")["items"]
    assert (hold["customer"], hold["quantity"]) == ("bistro", "5")
    environment.staff.post(
        "/holds/release", {"cart_id": cart["id"], "sku": "COD", "reason": "Phoned"}
    )
    assert buyer.refresh_resource(cart)["lines"][0]["state"] == "lapsed"
    assert environment.get_events("hold.released")[0]["because"] == "Phoned"


def test_statement_count_is_independent_of_line_count(environment, monkeypatch):
    monkeypatch.setattr("app.checkout.load_shedding._SAMPLE_INTERVAL_SECONDS", 0)
    skus, buyer, executions, original_execute = (
        environment.create_products(700),
        environment.create_buyer(),
        [],
        psycopg.Cursor.execute,
    )
    monkeypatch.setattr(
        psycopg.Cursor,
        "execute",
        lambda *args, **kwargs: executions.append(1) or original_execute(*args, **kwargs),
    )

    def count_statements(line_count):
        executions.clear()
        cart = buyer.send_keepalive(buyer.create_cart(**dict.fromkeys(skus[:line_count], 1)))
        order = environment.complete_order(buyer.check_out_cart(cart))
        assert get_order_outcome(order) == "confirmed"
        return len(executions)

    assert count_statements(700) == count_statements(5) > 20
