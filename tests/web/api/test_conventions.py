"""Conventions that apply to every API endpoint."""

import pytest

from tests.support.builders import build_lines, build_stay


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 50)
    return environment.create_buyer()


def test_invalid_request_lists_all_field_errors_and_enqueues_nothing(environment, buyer):
    response = buyer.send_request(
        "POST", "/orders", {"lines": [*build_lines(COD="0.0001", HAM=1), build_stay(1, 2)]}
    )
    assert response.headers["Content-Type"] == "application/problem+json"
    fields = [error["field"] for error in response.json()["errors"]]
    assert fields == ["lines.0.quantity", "lines.1.sku", "lines.2.unit"]
    unknown_field_response = buyer.post(
        "/carts", {"lines": [{"sku": "COD", "quantty": 1}]}, expected_status=422
    )
    fields = {error["field"] for error in unknown_field_response["errors"]}
    assert fields == {"lines.0.quantity", "lines.0.quantty"}
    assert environment.fetch_task() is None


def test_json_numbers_keep_decimal_precision(environment, buyer):
    environment.create_product("GOLD", 999999999, step="0.000001", price="999999999.9999")
    body = '{"lines": [{"sku": "GOLD", "quantity": 999999998.999999}]}'
    (line,) = buyer.post("/carts", data=body)["lines"]
    assert (line["held"], line["net"]) == ("999999998.999999", "999999998999899000.00")


def test_unchanged_order_returns_304(environment, buyer):
    accepted_response = buyer.send_request("POST", "/orders", {"lines": build_lines(COD=1)})
    path = accepted_response.headers["Location"].removeprefix("/api/v1")
    queued_response = buyer.send_request("GET", path)
    conditional_headers = {"If-None-Match": queued_response.headers["ETag"]}
    assert queued_response.headers["Retry-After"] == "1"
    assert buyer.send_request("GET", path, headers=conditional_headers).status_code == 304
    environment.drain_queues()
    confirmed_response = buyer.send_request("GET", path, headers=conditional_headers)
    assert (confirmed_response.status_code, "Retry-After" in confirmed_response.headers) == (
        200,
        False,
    )


def test_other_customers_resources_return_404(environment, buyer):
    cart, order, other_buyer = (
        buyer.create_cart(COD=1),
        buyer.place_order(COD=1),
        environment.create_buyer("other"),
    )
    for path in (f"/carts/{cart['id']}", f"/orders/{order['id']}", "/customers/bistro"):
        other_buyer.get(path, expected_status=404)
    other_buyer.check_out_cart(cart, expected_status=404)
    other_buyer.post(f"/orders/{order['id']}/cancel", expected_status=404)
    other_buyer.post("/carts", {"customer": "bistro"}, expected_status=422)
    assert other_buyer.get("/orders")["items"] == other_buyer.get("/carts")["items"] == []
    assert other_buyer.post("/orders/statuses", {"ids": [order["id"]]})["unknown"] == [order["id"]]
    assert buyer.post("/orders/statuses", {"ids": [order["id"]]})["items"][0]["status"] == "queued"


def test_cursor_pagination_returns_every_item_once(environment):
    skus, listed_skus, cursor = environment.create_products(25), [], ""
    while cursor is not None:
        page = environment.staff.get(f"/products?limit=10&after={cursor}")
        listed_skus, cursor = (
            listed_skus + [product["sku"] for product in page["items"]],
            page["next"],
        )
    assert listed_skus == skus


def test_sku_with_special_characters_can_be_fetched_and_searched(environment):
    environment.create_product("1/2' 50%_x", 1)
    assert environment.staff.get("/products/1%2F2'%2050%25_X")["stock"]["available"] == "1"
    assert len(environment.staff.get("/products?q=%25_")["items"]) == 1
