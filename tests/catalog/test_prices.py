"""Customer-specific prices."""

from tests.support.builders import build_lines


def test_reorder_uses_current_customer_prices_and_skips_inactive_products(environment):
    environment.create_product("COD", 9, min_quantity=2)
    environment.create_product("HAM", 9)
    buyer = environment.create_buyer()
    buyer.post("/carts", {"lines": build_lines(COD=1)}, expected_status=422)
    order = environment.complete_order(buyer.place_order(COD=2, HAM=1))
    environment.staff.put("/prices", {"items": [{"customer": "bistro", "sku": "cod", "price": 7}]})
    (customer_price,) = environment.staff.get("/customers/bistro/prices")["items"]
    assert customer_price["sku"] == "COD"
    assert customer_price["list_price"] == "10.00"
    assert customer_price["price"] == "7.00"
    environment.create_product("HAM", active=False)
    cart = buyer.post(f"/orders/{order['id']}/reorder")
    assert (cart["total"], cart["notices"][0]["lines"]) == ("14.00", ["HAM"])
    assert environment.create_buyer("other").get("/products/COD")["price"] == "10.00"
