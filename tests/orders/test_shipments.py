"""Shipments, pick lists, and stock counts that affect confirmed orders."""

from decimal import Decimal

import pytest

from tests.support.builders import build_lines, get_date
from tests.support.client import get_order_outcome
from tests.support.fulfillment import create_confirmed_order, ship_order


def test_decimal_quantities_are_exact(environment):
    environment.create_product("COD", "3140.00")
    shipped_order = ship_order(environment, create_confirmed_order(environment, 3106.40), 3106.40)
    assert shipped_order["status"] == "fulfilled"
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=33.60)
    assert environment.get_available_quantity("COD") == 0
    buyer.change_cart(cart, COD=0)
    assert environment.get_available_quantity("COD") == Decimal("33.6")


def test_duplicate_cancellation_releases_unshipped_quantity_once(environment):
    environment.create_product("COD", 100)
    order = create_confirmed_order(environment, 10)
    assert ship_order(environment, order, 7)["status"] == "confirmed"
    for _ in range(2):
        assert environment.staff.cancel_order(order)["total"] == "70.00"
    assert environment.get_stock("COD")["on_hand"] == 93
    assert environment.get_available_quantity("COD") == 93
    assert ship_order(environment, order, 1, expected_status=409)["code"] == "order_not_confirmed"
    (event_data,) = environment.fetch_values(
        "SELECT data FROM events WHERE type = 'order.rest_cancelled'"
    )
    assert event_data["by"] == "staff"


def test_count_with_stale_expected_quantity_is_rejected(environment):
    environment.create_product("COD", 100)
    ship_order(environment, create_confirmed_order(environment, 10), 10)
    error = environment.record_movement("COD", "count", 98, 409, expected_on_hand=100)
    assert error["code"] == "stale_count"
    environment.record_movement("COD", "count", 98, 422)


def test_count_below_reserved_quantity_reports_short_orders(environment):
    environment.create_product("COD", 50)
    order, buyer = create_confirmed_order(environment, 30), environment.create_buyer("other")
    cart = buyer.create_cart(COD=10)
    result = environment.record_movement("COD", "count", 45, expected_on_hand=50)
    assert result["short_orders"] == []
    assert environment.get_available_quantity("COD") == 5
    result = environment.record_movement("COD", "count", 25, expected_on_hand=45)
    (short_order,) = result["short_orders"]
    assert short_order["order_id"] == order["id"]
    assert short_order["short"] == "5"
    assert environment.get_available_quantity("COD") == 0
    assert buyer.refresh_resource(cart)["notices"][0]["type"] == "hold.at_risk"
    completed_order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(completed_order) == "insufficient_stock"
    assert ship_order(environment, order, 30, expected_status=409)["code"] == "insufficient_stock"
    assert ship_order(environment, order, 25, close=True)["total"] == "250.00"


def test_short_order_ships_only_its_share_unless_prioritized(environment):
    environment.create_product("COD", 45)
    regular_order, vip_order = (
        create_confirmed_order(environment, 20),
        environment.complete_order(environment.create_buyer("vip", vip=True).place_order(COD=25)),
    )
    environment.record_movement("COD", "count", 30, expected_on_hand=45)

    def get_picks():
        (item,) = environment.staff.get("/pick-list")["items"]
        return {pick["order_id"]: (pick["quantity"], pick["short"]) for pick in item["picks"]}

    assert get_picks() == {regular_order["id"]: ("5", "15"), vip_order["id"]: ("25", "0")}
    assert ship_order(environment, regular_order, 6, expected_status=409)["detail"].startswith(
        "Only 5 of COD"
    )
    ship_order(environment, regular_order, 5)
    ship_order(environment, regular_order, 1, expected_status=409)
    priority_shipment = {"lines": build_lines(COD=15), "ahead_of_others": True}
    updated_order = environment.staff.post(
        f"/orders/{regular_order['id']}/shipments", priority_shipment
    )
    assert updated_order["status"] == "fulfilled"
    assert get_picks() == {vip_order["id"]: ("10", "15")}
    assert vip_order["id"] in environment.fetch_values(
        "SELECT subject FROM alerts WHERE type = 'short_order'"
    )


def test_catch_weight_shipment_bills_picked_quantity_and_refunds_difference(environment, stripe):
    environment.create_product("COD", 10, price=20)
    (line,) = ship_order(
        environment, create_confirmed_order(environment, 10, method="card"), "9.700", close=True
    )["lines"]
    assert (line["net"], line["quantity"], line["shipped"]) == ("194.00", "10", "9.7")
    environment.drain_queues()
    assert environment.get_available_quantity("COD") == Decimal("0.3")
    assert stripe.refund_amounts == [600]


@pytest.mark.parametrize(
    ("on_hand", "credit_limit", "picked_quantity", "expected_result"),
    [
        (20, 999, "10.5", "105.00"),
        (20, 999, "10.501", "over_shipment"),
        ("10.2", 999, "10.5", "insufficient_stock"),
        (20, 104, "10.5", "credit_limit"),
    ],
)
def test_over_shipment_requires_tolerance_stock_and_credit(
    environment, on_hand, credit_limit, picked_quantity, expected_result
):
    environment.create_product("COD", on_hand, weight_tolerance="0.05")
    environment.create_buyer(credit_limit=credit_limit)
    response = ship_order(
        environment,
        create_confirmed_order(environment, 10),
        picked_quantity,
        expected_status=200 if expected_result[0] == "1" else 409,
    )
    assert expected_result in (response.get("total"), response.get("code"))


def test_backordered_quantity_cannot_ship_before_receipt(environment):
    environment.create_product("COD", 4, weight_tolerance="0.5")
    order = create_confirmed_order(environment, 10, on_shortage="backorder")
    ship_order(environment, order, 5, expected_status=409)
    ship_order(environment, order, 1, expected_status=422, sku="HAM")
    ship_order(environment, order, 4)
    environment.record_movement("COD", "receipt", 6)
    assert ship_order(environment, order, 6)["status"] == "fulfilled"


def test_pick_list_is_filtered_by_delivery_date(environment):
    environment.create_product("COD", 99)
    buyer = environment.create_buyer()
    for quantity, day_offset in ((1, 3), (2, 3), (4, 5)):
        buyer.book_lines(*build_lines(COD=quantity), delivery_date=str(get_date(day_offset)))
    create_confirmed_order(environment, 8)
    pick_list = environment.staff.get(f"/pick-list?delivery_date={get_date(3)}")
    assert (pick_list["items"][0]["quantity"], len(pick_list["items"][0]["picks"])) == ("3", 2)
    assert pick_list["dates"] == [str(get_date(3)), str(get_date(5))]
    assert environment.staff.get("/pick-list")["items"][0]["quantity"] == "8"
