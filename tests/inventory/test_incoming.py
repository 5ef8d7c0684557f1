"""Promises against purchase orders, and what happens when the delivery arrives or does not."""

from functools import partial

import pytest

from tests.support.builders import get_date
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently
from tests.support.dated_stock import (
    change_date,
    create_lots_by_day,
    expect_delivery,
    format_date,
    get_line_values,
    get_stock_for_date,
    hold_for_date,
    order_for_date,
    receive_delivery,
)

TUESDAY, WEDNESDAY, THURSDAY = 1, 2, 3
OPEN_PARTS = "allocated incoming backordered"


@pytest.fixture
def delivery(environment):
    """Have 10 kg on hand and 100 kg expected, and return the path of the purchase order."""
    environment.create_product("COD", 10)
    return expect_delivery(environment, WEDNESDAY, 100)


@pytest.fixture
def buyer(environment):
    return environment.create_buyer()


def move_delivery(environment, path, day):
    environment.staff.patch(path, {"expected_on": format_date(day)})


def test_later_orders_take_incoming_stock_and_leave_stock_on_hand(environment, delivery, buyer):
    stock = get_stock_for_date(buyer, THURSDAY)
    assert (stock["available"], stock["incoming_available"]) == ("10", "100")
    order = order_for_date(environment, buyer, THURSDAY, 60)
    assert get_line_values(buyer, order, OPEN_PARTS) == (0, 60, 0)
    assert order["total"] == "600.00"
    assert get_line_values(buyer, hold_for_date(buyer, TUESDAY, 10), "held incoming") == (10, 0)
    assert get_line_values(buyer, hold_for_date(buyer, THURSDAY, 50), "held incoming") == (40, 40)


@pytest.mark.parametrize("day", [TUESDAY, None])
def test_shortage_names_next_delivery(delivery, buyer, day):
    line, expected_on = hold_for_date(buyer, day, 30)["lines"][0], get_date(WEDNESDAY)
    assert (line["held"], line["shortage"]["next_expected_on"]) == ("10", str(expected_on))
    assert line["shortage"]["message"].startswith(f"more is expected on {expected_on:%A}")


def test_purchase_order_that_is_not_sellable_backs_nothing(environment, buyer):
    environment.create_product("COD")
    expect_delivery(environment, WEDNESDAY, 100, is_sellable=False)
    assert hold_for_date(buyer, THURSDAY, 5)["lines"][0]["state"] == "unavailable"


def test_incoming_hold_lapses_like_any_other(environment, delivery, buyer):
    hold_for_date(buyer, THURSDAY, 100)
    assert get_stock_for_date(buyer, THURSDAY)["incoming_available"] == "0"
    environment.advance_time(minutes=60)
    assert get_stock_for_date(buyer, THURSDAY)["incoming_available"] == "100"
    assert hold_for_date(buyer, THURSDAY, 100)["lines"][0]["incoming"] == "100"


def test_hold_moves_between_pools_with_its_date_and_quantity(delivery, buyer):
    cart = hold_for_date(buyer, THURSDAY, 105)
    buyer.change_cart(cart, COD=30)
    assert get_line_values(buyer, cart, "held incoming") == (30, 30)
    change_date(buyer, cart, TUESDAY)
    assert get_line_values(buyer, cart, "held incoming") == (10, 0)
    change_date(buyer, cart, WEDNESDAY)
    assert get_line_values(buyer, cart, "held incoming") == (30, 30)


def test_promise_counts_against_latest_delivery_that_is_in_time(environment, delivery, buyer):
    expect_delivery(environment, 5, 50)
    order = order_for_date(environment, buyer, 6, 50)
    assert get_stock_for_date(buyer, THURSDAY)["incoming_available"] == "100"
    receive_delivery(environment, delivery, 100)
    assert get_line_values(buyer, order, OPEN_PARTS) == (0, 50, 0)


def test_receipt_serves_incoming_promises_before_backorders(environment, delivery, buyer):
    backorder = order_for_date(environment, buyer, None, 40, "backorder")
    cart = hold_for_date(buyer, THURSDAY, 20)
    order = order_for_date(environment, buyer, THURSDAY, 60)
    receive_delivery(environment, delivery, 50)
    assert get_line_values(buyer, order, OPEN_PARTS) == (50, 10, 0)
    receive_delivery(environment, delivery, 40)
    assert get_line_values(buyer, order, OPEN_PARTS) == (60, 0, 0)
    assert get_line_values(buyer, cart, "held incoming") == (20, 0)
    assert get_line_values(buyer, backorder, OPEN_PARTS) == (20, 0, 20)


def test_vip_minimum_does_not_keep_goods_from_those_promised_them(environment, buyer):
    environment.create_product("COD", vip_minimum=30)
    delivery = expect_delivery(environment, WEDNESDAY, 50)
    order = order_for_date(environment, buyer, THURSDAY, 50)
    receive_delivery(environment, delivery, 50)
    assert get_line_values(buyer, order, OPEN_PARTS) == (50, 0, 0)


def test_short_delivery_is_shared_by_rank_with_orders_before_carts(environment, delivery, buyer):
    cart = hold_for_date(buyer, THURSDAY, 20)
    order = order_for_date(environment, buyer, THURSDAY, 40)
    vip_order = order_for_date(environment, environment.create_buyer("hotel", vip=True), 4, 40)
    receive_delivery(environment, delivery, 55, close=True)
    assert get_line_values(environment.staff, vip_order, OPEN_PARTS) == (40, 0, 0)
    assert get_line_values(buyer, order, OPEN_PARTS) == (25, 0, 15)
    cart = buyer.refresh_resource(cart)
    assert cart["lines"][0]["state"] == "unavailable"
    assert [notice["type"] for notice in cart["notices"]] == ["line.delayed"]


def test_late_delivery_is_reported_until_the_backorder_is_backed(environment, delivery, buyer):
    order = order_for_date(environment, buyer, THURSDAY, 60)
    move_delivery(environment, delivery, THURSDAY + 1)
    assert get_line_values(buyer, order, OPEN_PARTS) == (10, 0, 50)
    assert buyer.refresh_resource(order)["version"] > order["version"]
    assert [event["quantity"] for event in environment.get_events("order.delayed")] == ["50"]
    assert environment.get_alert_types() == ["delayed_order"]
    move_delivery(environment, delivery, THURSDAY)
    assert get_line_values(buyer, order, OPEN_PARTS) == (10, 50, 0)
    assert environment.get_alert_types() == []


def test_late_delivery_moves_promise_to_another_one(environment, delivery, buyer):
    expect_delivery(environment, TUESDAY, 60)
    order = order_for_date(environment, buyer, THURSDAY, 60)
    move_delivery(environment, delivery, 9)
    assert get_line_values(buyer, order, OPEN_PARTS) == (0, 60, 0)
    assert get_stock_for_date(buyer, THURSDAY)["incoming_available"] == "0"


def test_overdue_delivery_stops_backing_promises_without_a_job(environment, delivery, buyer):
    order = order_for_date(environment, buyer, 6, 60)
    environment.advance_days(WEDNESDAY + 1)
    for _ in range(2):  # as a preview, and then as stored
        assert get_line_values(buyer, order, OPEN_PARTS) == (10, 0, 50)
        stock = get_stock_for_date(buyer, 3)
        assert (stock["available"], stock["incoming_available"]) == ("0", "0")
        environment.run_job("sweep")
    receive_delivery(environment, delivery, 100)
    assert get_line_values(buyer, order, OPEN_PARTS) == (60, 0, 0)


def test_delivered_lot_that_expires_too_soon_leaves_a_backorder(environment, buyer):
    create_lots_by_day(environment, {})
    delivery = expect_delivery(environment, WEDNESDAY, 50)
    order = order_for_date(environment, buyer, 6, 50)
    receive_delivery(environment, delivery, 50, lot="A", expires_on=format_date(4))
    assert get_line_values(buyer, order, f"{OPEN_PARTS} short") == (0, 0, 50, 0)
    assert environment.get_alert_types() == ["delayed_order"]


def test_delivery_that_slips_during_payment_confirms_with_a_backorder(environment, delivery, buyer):
    order = buyer.check_out_cart(hold_for_date(buyer, THURSDAY, 60))
    environment.run_next_task(2)
    assert buyer.refresh_resource(order)["status"] == "locked"
    move_delivery(environment, delivery, 9)
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"
    assert get_line_values(buyer, order, OPEN_PARTS) == (10, 0, 50)
    assert environment.get_alert_types() == ["delayed_order"]


def test_cancelling_an_order_frees_its_incoming_stock(environment, delivery, buyer):
    order = order_for_date(environment, buyer, THURSDAY, 110)
    backorder = order_for_date(environment, buyer, THURSDAY, 30, "backorder")
    buyer.cancel_order(order)
    assert get_line_values(buyer, backorder, OPEN_PARTS) == (0, 30, 0)


def test_one_of_50_buyers_gets_the_last_incoming_stock(environment):
    environment.create_product("COD")
    expect_delivery(environment, WEDNESDAY, 10)
    buyers = [environment.create_buyer(f"buyer{index}") for index in range(50)]
    carts = run_concurrently(*(partial(hold_for_date, buyer, THURSDAY, 10) for buyer in buyers))
    environment.drain_queues()
    held = [get_line_values(environment.staff, cart, "incoming")[0] for cart in carts]
    assert sorted(held) == [0] * 49 + [10]


@pytest.mark.parametrize("lot", [None, "OPENING"])
def test_receipt_serves_an_order_before_a_cart_whose_stock_was_lost(environment, buyer, lot):
    environment.create_product("COD")
    environment.record_movement("COD", "receipt", 10)
    environment.create_product("COD", tracks_lots=bool(lot))
    delivery = expect_delivery(environment, WEDNESDAY, 60)
    hold_for_date(buyer, TUESDAY, 10)
    order = order_for_date(environment, buyer, THURSDAY, 60)
    environment.record_movement("COD", "write_off", 10, lot=lot)
    receive_delivery(environment, delivery, 60, lot=lot)
    assert get_line_values(buyer, order, f"{OPEN_PARTS} short") == (60, 0, 0, 0)
    environment.create_product("COD", tracks_lots=False)  # The audit follows each test.


def test_alert_clears_when_one_receipt_fills_an_order_and_delays_another(environment, buyer):
    create_lots_by_day(environment, {})
    delivery = expect_delivery(environment, TUESDAY, 50)
    filled_order = order_for_date(environment, buyer, TUESDAY, 50)
    move_delivery(environment, delivery, WEDNESDAY)
    delayed_order = order_for_date(environment, buyer, 6, 50)
    receive_delivery(environment, delivery, 50, lot="A", expires_on=format_date(4))
    assert get_line_values(buyer, filled_order, OPEN_PARTS) == (50, 0, 0)
    alerts = environment.staff.get("/alerts")["items"]
    assert [alert["subject"] for alert in alerts] == [delayed_order["id"]]
