"""An order's number, version, and the values that it copies when it is placed."""

from itertools import pairwise

from tests.support.builders import build_lines, build_stay
from tests.support.fulfillment import (
    create_confirmed_order,
    return_goods,
    ship_order,
    void_last_document,
)


def test_product_changes_do_not_affect_order(environment):
    environment.create_product("COD", 10)
    order = create_confirmed_order(environment, "2.5")
    environment.create_product("COD", name="Haddock", step=1)
    product = {"sku": "COD", "name": "Haddock", "price": 10, "unit": "box"}
    error = environment.staff.put("/products", {"items": [product]}, expected_status=409)
    assert error["code"] == "unit_in_use"
    assert environment.staff.refresh_resource(order) == order
    ship_order(environment, order, "0.25")
    assert ship_order(environment, order, "2.25")["status"] == "fulfilled"
    (line,) = environment.staff.refresh_resource(order)["lines"]
    assert (line["name"], line["quantity"], line["unit"]) == ("Cod", "2.5", "kg")


def test_renaming_unit_does_not_affect_order(environment):
    environment.create_unit()
    order = environment.complete_order(environment.create_buyer().book_lines(build_stay(10, 12)))
    environment.create_unit(name="Forest")
    assert "Lake" in order["lines"][0].values()
    assert environment.staff.refresh_resource(order) == order


def test_order_numbers_ascend_and_filter_list(environment):
    environment.create_product("COD", 10)
    first, second = (create_confirmed_order(environment, 1) for _ in range(2))
    assert first["number"] < second["number"]
    assert environment.staff.get(f"/orders?number={first['number']}")["items"] == [first]


def test_version_increases_with_every_visible_change(environment):
    environment.create_product("COD", 4)
    staff, order = environment.staff, environment.create_buyer().place_order("backorder", COD=10)
    path, views = f"/orders/{order['id']}", [order]
    for change_order in (
        environment.drain_queues,
        lambda: environment.record_movement("COD", "receipt", 2),
        lambda: environment.record_movement("COD", "write_off", 1, reason="Damaged."),
        lambda: environment.record_movement("COD", "receipt", 1),
        lambda: staff.post(f"{path}/backorders", {"lines": build_lines(COD=1)}),
        lambda: ship_order(environment, order, 1),
        lambda: void_last_document(environment, order, "shipments"),
        lambda: ship_order(environment, order, 2),
        lambda: return_goods(environment, order, 1, "discard"),
        lambda: void_last_document(environment, order, "returns"),
        lambda: staff.post(f"{path}/payments", {"amount": 5}),
        lambda: staff.cancel_order(order),
    ):
        change_order()
        views.append(staff.refresh_resource(order))
    for previous, current in pairwise(views):
        assert previous["version"] < current["version"]


def test_delivery_address_defaults_to_copy_of_customer_address(environment):
    environment.create_product("COD", 10)
    buyer = environment.create_buyer(address={"city": "Porto"})
    orders = [
        environment.complete_order(buyer.book_lines(*build_lines(COD=1), **fields))
        for fields in ({}, {"delivery_address": {"city": "Braga"}})
    ]
    environment.create_buyer(address={"city": "Faro"})
    cities = [buyer.refresh_resource(order)["delivery_address"]["city"] for order in orders]
    assert cities == ["Porto", "Braga"]
