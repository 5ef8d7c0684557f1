"""An order's `external_id`, and searching for orders."""

from functools import partial

import pytest

from tests.support.builders import CONTACT, build_lines, build_stay
from tests.support.concurrency import run_concurrently

BODY = {"lines": build_lines(COD=1), "external_id": "SO-1"}


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 99, public=True)
    return environment.create_buyer()


def test_duplicate_is_refused_with_the_order_id_unless_that_order_failed(environment, buyer):
    failed_order = environment.complete_order(buyer.post("/orders", BODY | {"expected_total": 1}))
    order = buyer.post("/orders", BODY, idempotency_key="second")
    assert buyer.post("/orders", BODY, idempotency_key="second") == order
    cart = buyer.create_cart(COD=1)
    buyer.cancel_order(order)
    error = buyer.post(
        f"/carts/{cart['id']}/checkout", {"external_id": "SO-1"}, expected_status=409
    )
    assert (error["code"], error["order_id"]) == ("duplicate_external_id", order["id"])
    assert buyer.refresh_resource(cart)["status"] == "open"
    found_orders = environment.staff.get("/orders?external_id=SO-1")["items"]
    assert [(item["id"], item["external_id"]) for item in found_orders] == [
        (order["id"], "SO-1"),
        (failed_order["id"], "SO-1"),
    ]


def test_concurrent_orders_with_one_external_id_create_one_order(buyer):
    responses = run_concurrently(*[partial(buyer.send_request, "POST", "/orders", BODY)] * 8)
    assert sorted(response.status_code for response in responses) == [202] + [409] * 7


def test_other_callers_cannot_learn_an_order_id_or_take_an_id_anonymously(environment, buyer):
    buyer.post("/orders", BODY)
    other_buyer = environment.create_buyer("inn")
    assert other_buyer.post("/orders", BODY, expected_status=409)["order_id"] is None
    assert other_buyer.get("/orders?external_id=SO-1&q=bistro")["items"] == []
    cart = environment.anonymous.create_cart(COD=1)
    environment.anonymous.create_guest_client(cart).post(
        f"/carts/{cart['id']}/checkout",
        {"contact": CONTACT, "external_id": "SO-2"},
        expected_status=403,
    )


def test_search_matches_number_short_id_purchase_order_and_names(environment, buyer):
    environment.create_unit()
    stay = {"lines": [build_stay(3, 5)], "payment": {"method": "on_arrival"}}
    contact = {"name": "Żaneta 100%", "email": "guest@example.com"}
    orders = [
        environment.create_buyer("inn", name="The Old Inn").post("/orders", BODY),
        buyer.post("/orders", {"lines": build_lines(COD=1), "po_number": "PO/xy"}),
        environment.staff.post("/orders", stay | {"contact": contact}),
    ]
    for text, expected_indexes in [
        (f"#{orders[0]['number']}", [0]),
        (orders[1]["id"][-8:].upper(), [1]),
        (orders[2]["id"], [2]),
        (f"#{orders[0]['id'].upper()}", [0]),
        ("-" * 28 + orders[0]["id"][-8:], []),
        ("po/X", [1]),
        ("inn old", [0]),
        ("so-1", [0]),
        ("zaneta", [2]),
        ("%", [2]),
        ("9" * 30, []),
    ]:
        found_orders = environment.staff.get("/orders", params={"q": text})["items"]
        expected_ids = [orders[index]["id"] for index in expected_indexes]
        assert [order["id"] for order in found_orders] == expected_ids, text
