"""Fees and deposits: products with `tracks_stock` off."""

from functools import partial

import pytest

from harness.fake_stripe import VALID_CARD
from tests.support.builders import get_date
from tests.support.concurrency import run_concurrently
from tests.support.fulfillment import (
    VOID_REQUEST,
    list_documents,
    ship_order,
    void_last_document,
)


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 10)
    environment.create_product("FEE", price=7, unit="piece", step=1, tracks_stock=False)
    return environment.create_buyer(card=VALID_CARD)


def get_outcome(order):
    return order["status"], order["total"]


def set_tracking(environment, sku, expected_status=None, **fields):
    body = {"items": [{"sku": sku, **fields}]}
    return environment.staff.put("/products", body, expected_status=expected_status)


def test_fee_is_always_available_and_ships_with_the_goods(environment, buyer):
    environment.staff.put("/warehouses/north", {"name": "North"})
    assert [item["sku"] for item in buyer.get("/products?available=true")["items"]] == [
        "COD",
        "FEE",
    ]
    cart = environment.create_buyer("deli").create_cart(FEE=1_000_000)
    assert (cart["lines"][0]["state"], cart["notices"]) == ("held", [])
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1))
    assert [item["sku"] for item in environment.staff.get("/pick-list")["items"]] == ["COD"]

    assert get_outcome(ship_order(environment, order, 4)) == ("fulfilled", "47.00")
    assert environment.staff.get("/stock/movements?sku=FEE")["items"] == []
    assert environment.get_alert_types() == []
    environment.advance_time(days=1)
    environment.run_job("sweep")
    assert environment.get_stock("FEE")["held"] == 0


def test_fee_is_refunded_unless_goods_have_shipped(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1, method="card"))
    assert get_outcome(buyer.cancel_order(order)) == ("cancelled", "0.00")
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1))
    ship_order(environment, order, 1)
    assert get_outcome(environment.staff.cancel_order(order)) == ("fulfilled", "17.00")


def test_fee_is_closed_with_the_last_goods(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=10, FEE=1))
    assert get_outcome(ship_order(environment, order, 0, close=True)) == ("cancelled", "0.00")
    order = void_last_document(environment, order, "shipments")
    assert get_outcome(order) == ("confirmed", "107.00")

    order = environment.complete_order(buyer.place_order("backorder", COD=2, FEE=1))
    body = {"lines": [{"sku": "COD", "quantity": 0}]}
    assert get_outcome(buyer.post(f"/orders/{order['id']}/backorders", body))[0] == "cancelled"
    order = environment.complete_order(buyer.place_order("trim", COD=2, FEE=1))
    assert order["failure"]["code"] == "insufficient_stock"


def test_fee_of_a_voided_shipment_moves_to_the_remaining_one(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1))
    ship_order(environment, order, 1)
    ship_order(environment, order, 2)
    first_id = list_documents(environment, order, "shipments")[0]["id"]
    environment.staff.post(f"/shipments/{first_id}/void", VOID_REQUEST)
    assert get_outcome(environment.staff.cancel_order(order)) == ("fulfilled", "27.00")
    void_last_document(environment, order, "shipments")
    assert get_outcome(environment.staff.cancel_order(order)) == ("cancelled", "0.00")


def test_shipment_may_waive_a_fee(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1))
    ship_order(environment, order, 0, sku="FEE", close=True)
    assert get_outcome(ship_order(environment, order, 4)) == ("fulfilled", "40.00")


def test_picker_cannot_waive_a_fee(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=4, FEE=1))
    picker, path = environment.create_client("picker"), f"/orders/{order['id']}/shipments"
    picker.post(
        path, {"lines": [{"sku": "FEE", "quantity": 0, "close": True}]}, expected_status=403
    )
    picker.post(path, {"lines": [{"sku": "COD", "quantity": 4}]})
    assert get_outcome(buyer.refresh_resource(order)) == ("fulfilled", "47.00")


def test_only_staff_amend_a_fee_away(environment, buyer):
    order = environment.complete_order(buyer.place_order(COD=4))
    path = f"/orders/{order['id']}/amendments"
    environment.staff.post(path, {"lines": [{"sku": "FEE", "quantity": 1}]})
    removal = {"lines": [{"sku": "FEE", "quantity": 0}]}
    buyer.post(path, removal, expected_status=403)
    assert buyer.refresh_resource(order)["total"] == "47.00"
    assert environment.staff.post(path, removal)["total"] == "40.00"


def test_deposit_alone_is_delivered_by_staff_and_comes_back(environment, buyer):
    order = environment.complete_order(buyer.place_order(FEE=3))
    assert (order["status"], environment.staff.get("/pick-list")["items"]) == ("confirmed", [])
    assert get_outcome(ship_order(environment, order, 3, sku="FEE")) == ("fulfilled", "21.00")
    body = {"lines": [{"sku": "FEE", "quantity": 2, "disposition": "restock"}], "reason": "Empty."}
    assert environment.staff.post(f"/orders/{order['id']}/returns", body)["total"] == "7.00"
    assert void_last_document(environment, order, "returns")["total"] == "21.00"


def test_amendment_adds_a_fee_and_a_pack_but_cannot_leave_only_the_fee(environment, buyer):
    set_tracking(environment, "COD", packs=[{"code": "case", "quantity": 5}])
    order = environment.complete_order(buyer.place_order(COD=4))
    path = f"/orders/{order['id']}/amendments"
    lines = [{"sku": "FEE", "quantity": 2}, {"sku": "COD", "quantity": 1, "pack": "case"}]
    amended_order = buyer.post(path, {"lines": lines, "delivery_date": str(get_date(3))})
    assert (amended_order["total"], amended_order["lines"][0]["pack"]["code"]) == ("64.00", "case")
    buyer.post(path, {"lines": [{"sku": "COD", "quantity": 0}]}, expected_status=422)
    assert get_outcome(ship_order(environment, order, 5)) == ("fulfilled", "64.00")


def test_fee_has_no_movements_lots_or_purchase_orders(environment, buyer):
    environment.staff.put("/suppliers/port", {"name": "Port"})
    lines = [{"sku": "FEE", "quantity": 1}]
    body = {"supplier": "port", "expected_on": str(get_date(2)), "lines": lines}
    for error in (
        environment.record_movement("FEE", "receipt", 1, 422),
        environment.staff.post("/purchase-orders", body, expected_status=422),
        set_tracking(environment, "FEE", 422, tracks_lots=True),
    ):
        assert "track" in error["errors"][0]["message"]


def test_tracking_is_switched_only_until_a_product_is_used(environment, buyer):
    set_tracking(environment, "FEE", tracks_stock=True)
    assert environment.get_available_quantity("FEE") == 0
    set_tracking(environment, "FEE", tracks_stock=False)
    cart = buyer.create_cart(FEE=1)
    assert "has cart lines" in set_tracking(environment, "FEE", 409, tracks_stock=True)["detail"]
    environment.complete_order(buyer.check_out_cart(cart))
    assert "has order lines" in set_tracking(environment, "FEE", 409, tracks_stock=True)["detail"]
    assert set_tracking(environment, "COD", 409, tracks_stock=False)["code"] == "product_in_use"


def test_switch_and_receipt_do_not_both_succeed(environment):
    for sku in ("A", "B", "C"):
        environment.create_product(sku)
        movement = {"sku": sku, "kind": "receipt", "quantity": 1}
        requests = [
            ("PUT", "/products", {"items": [{"sku": sku, "tracks_stock": False}]}),
            ("POST", "/stock/movements", {"items": [movement]}),
        ]
        responses = run_concurrently(
            *(partial(environment.staff.send_request, *request) for request in requests)
        )
        assert sum(response.ok for response in responses) == 1
