"""The rules that apply to a line after it is first held."""

import pytest

from tests.support.client import get_order_outcome


def test_increasing_hold_reprices_line(environment):
    environment.create_product("COD", 5000)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    environment.create_product("COD", price=20)
    assert buyer.refresh_resource(cart)["lines"][0]["price"] == "10.00"
    buyer.change_cart(cart, COD=5000)
    notices = buyer.refresh_resource(cart)["notices"]
    assert [notice["type"] for notice in notices] == ["line.repriced"]
    assert environment.complete_order(buyer.check_out_cart(cart))["total"] == "100000.00"


def test_inactive_customer_cannot_increase_hold(environment):
    environment.create_product("COD", 10)
    cart = environment.create_buyer().create_cart(COD=2)
    environment.staff.put("/customers/bistro", {"name": "Bistro", "active": False})
    body = {"lines": [{"sku": "COD", "quantity": 5}]}
    response = environment.staff.send_request("POST", f"/carts/{cart['id']}/changes", body)
    assert "inactive" in response.text
    assert environment.get_available_quantity("COD") == 8
    environment.staff.change_cart(cart, COD=1)
    assert environment.get_available_quantity("COD") == 9


def test_trim_below_minimum_drops_line(environment):
    environment.create_product("COD", 4, min_quantity=10)
    environment.create_product("HAM", 4)
    buyer = environment.create_buyer()
    order = environment.complete_order(buyer.place_order("trim", COD=10, HAM=1))
    assert (order["status"], order["total"]) == ("confirmed", "10.00")
    order = environment.complete_order(buyer.place_order("trim", COD=10))
    assert get_order_outcome(order) == "insufficient_stock"
    assert environment.get_available_quantity("COD") == 4


@pytest.mark.parametrize(
    ("on_hand", "expected_available", "expected_outcome"),
    [(7, "2", "confirmed"), (3, "0", "insufficient_stock")],
)
def test_cart_moves_with_customer_warehouse(
    environment, on_hand, expected_available, expected_outcome
):
    environment.staff.put("/warehouses/north", {"name": "North"})
    environment.create_product("COD", 10)
    environment.record_movement("COD", "receipt", on_hand, warehouse="north")
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=5)
    environment.create_buyer(warehouse="north")
    assert environment.get_available_quantity("COD") == 10
    stock = environment.staff.get("/products/COD?warehouse=north")["stock"]
    assert stock["available"] == expected_available
    notice_types = [notice["type"] for notice in buyer.refresh_resource(cart)["notices"]]
    assert ("cart.moved" in notice_types) == (on_hand < 5)
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert get_order_outcome(order) == expected_outcome
