"""Returns, their dispositions, and voiding them."""

import pytest

from tests.support.fulfillment import (
    create_confirmed_order,
    list_documents,
    return_goods,
    ship_order,
    void_last_document,
)


@pytest.mark.parametrize(
    ("disposition", "expected_on_hand"), [("restock", 3), ("quarantine", 0), ("discard", 0)]
)
def test_return_credits_original_price_until_voided(environment, disposition, expected_on_hand):
    environment.create_product("COD", 10)
    order = ship_order(environment, create_confirmed_order(environment, 10), 10)
    environment.create_product("COD", price=99)
    updated_order = return_goods(environment, order, 3, disposition)
    assert (updated_order["total"], updated_order["lines"][0]["returned"]) == ("70.00", "3")
    assert environment.get_stock("COD")["on_hand"] == expected_on_hand
    (document,) = list_documents(environment, order, "returns")
    assert document["lines"][0]["disposition"] == disposition

    assert void_last_document(environment, order, "returns")["total"] == "100.00"
    assert environment.get_stock("COD")["on_hand"] == 0
    assert void_last_document(environment, order, "returns", 409)["code"] == "already_voided"


def test_return_is_limited_to_shipped_quantity(environment):
    environment.create_product("COD", 10)
    order = create_confirmed_order(environment, 10)
    assert return_goods(environment, order, 1, expected_status=409)["code"] == "over_return"
    ship_order(environment, order, 4)
    return_goods(environment, order, 3)
    assert return_goods(environment, order, 2, expected_status=409)["code"] == "over_return"
    return_goods(environment, order, 0, expected_status=422)


def test_return_refunds_card_payment(environment, stripe):
    environment.create_product("COD", 10)
    order = ship_order(environment, create_confirmed_order(environment, 10, method="card"), 10)
    payment = environment.complete_order(return_goods(environment, order, 3))["payment"]
    assert (payment["refunded"], payment["balance"]) == ("30.00", "0.00")
    assert stripe.refund_amounts == [3000]


def test_restocked_return_fills_backorder_and_void_reports_shortfall(environment):
    environment.create_product("COD", 10)
    order = ship_order(environment, create_confirmed_order(environment, 10), 10)
    backorder = create_confirmed_order(environment, 3, on_shortage="backorder")
    return_goods(environment, order, 3)
    assert environment.staff.refresh_resource(backorder)["lines"][0]["allocated"] == "3"
    void_last_document(environment, order, "returns")
    assert environment.staff.refresh_resource(backorder)["lines"][0]["short"] == "3"


def test_return_is_not_voided_after_its_goods_ship_again(environment):
    environment.create_product("COD", 10)
    order = ship_order(environment, create_confirmed_order(environment, 10), 10)
    return_goods(environment, order, 3)
    ship_order(environment, create_confirmed_order(environment, 2), 2)
    assert void_last_document(environment, order, "returns", 409)["code"] == "insufficient_stock"
