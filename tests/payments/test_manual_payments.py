"""Credit, settlement, manual payments and refunds, voiding, and the list of payments."""

import pytest

from tests.payments.helpers import assert_payment, get_alert_amounts, return_quantity, ship_quantity
from tests.support.builders import build_lines, build_stay
from tests.support.client import get_order_outcome


def post_to_order(environment, order, action, expected_status=None, **body):
    path = f"/orders/{order['id']}/{action}"
    return environment.staff.post(path, body, expected_status=expected_status)


def void_entry(environment, entry, expected_status=200):
    path = f"/payments/{entry['id']}/void"
    return environment.staff.post(path, {"reason": "Typo"}, expected_status=expected_status)


def get_exposure(environment):
    return environment.fetch_value("SELECT sum(exposure) FROM orders")


@pytest.mark.parametrize(
    ("quantity", "expected_outcome", "expected_exposure"),
    [(1000, "credit_limit", 0), (10, "confirmed", 100)],
)
def test_goods_paid_on_arrival_count_against_credit_limit(
    environment, quantity, expected_outcome, expected_exposure
):
    environment.create_product("COD", 1000)
    environment.create_unit(pay_on_arrival=True)
    order = environment.create_buyer(credit_limit=100).book_lines(
        build_stay(1, 2), *build_lines(COD=quantity), payment={"method": "on_arrival"}
    )
    assert get_order_outcome(environment.complete_order(order)) == expected_outcome
    assert get_exposure(environment) == expected_exposure


def test_settle_rejects_amount_in_body_or_query(environment, invoice_order):
    post_to_order(environment, invoice_order, "settle", 422, amount="50")
    post_to_order(environment, invoice_order, "settle?amount=50", 422)
    assert_payment(environment, invoice_order, paid="0.00", balance="100.00")


@pytest.mark.parametrize("body", [{}, {"expected_balance": "100.00"}])
def test_settle_repeated_after_cancellation_is_rejected(environment, buyer, invoice_order, body):
    post_to_order(environment, invoice_order, "settle", **body)
    buyer.cancel_order(invoice_order)
    error = post_to_order(environment, invoice_order, "settle", 409, **body)
    assert error["code"] == "balance_changed"
    assert_payment(environment, invoice_order, status="refund_due", balance="-100.00")
    post_to_order(environment, invoice_order, "settle", expected_balance="-100.00")
    assert_payment(environment, invoice_order, status="refunded", refunded="100.00")
    assert get_alert_amounts(environment) == []


def test_settle_with_stale_balance_is_rejected(environment, invoice_order):
    ship_quantity(environment, invoice_order, 11)
    error = post_to_order(environment, invoice_order, "settle", 409, expected_balance="100.00")
    assert error["code"] == "balance_changed"
    assert_payment(environment, invoice_order, paid="0.00", balance="110.00")


def test_refund_due_alert_reports_current_balance(environment, invoice_order):
    post_to_order(environment, invoice_order, "settle")
    ship_quantity(environment, invoice_order, "9.714")
    assert get_alert_amounts(environment) == [("refund_due", "2.86")]
    return_quantity(environment, invoice_order, "7.933")
    (alert,) = environment.staff.get("/alerts")["items"]
    assert alert["message"].startswith("82.19 ")
    post_to_order(environment, invoice_order, "refunds", 201, amount="80")
    assert get_alert_amounts(environment) == [("refund_due", "2.19")]
    error = post_to_order(environment, invoice_order, "refunds", 409, amount="2.20")
    assert error["code"] == "exceeds_balance"
    post_to_order(environment, invoice_order, "refunds", 201, amount="2.19")
    assert get_alert_amounts(environment) == []
    assert_payment(environment, invoice_order, paid="17.81", refunded="82.19", balance="0.00")


def test_partial_payments_reduce_balance_and_exposure(environment, invoice_order):
    post_to_order(environment, invoice_order, "payments", 201, amount="30")
    assert_payment(environment, invoice_order, status="due", balance="70.00")
    assert get_exposure(environment) == 70
    error = post_to_order(environment, invoice_order, "payments", 409, amount="70.01")
    assert error["code"] == "exceeds_balance"
    post_to_order(environment, invoice_order, "payments", 201, amount="70")
    assert_payment(environment, invoice_order, status="paid", balance="0.00")
    assert get_exposure(environment) == 0


def test_invalid_payment_is_rejected(environment, buyer, invoice_order):
    for amount in ("0", "-1", "0.001", "NaN"):
        post_to_order(environment, invoice_order, "payments", 422, amount=amount)
    post_to_order(environment, invoice_order, "payments", 422, amount="1", received_on="2090-01-01")
    buyer.post(f"/orders/{invoice_order['id']}/payments", {"amount": "1"}, expected_status=403)
    assert_payment(environment, invoice_order, paid="0.00")


def test_voided_payment_restores_balance_once(environment, invoice_order):
    payment = post_to_order(environment, invoice_order, "payments", amount="30")
    assert void_entry(environment, payment)["status"] == "voided"
    assert void_entry(environment, payment, 409)["code"] == "already_voided"
    (void,) = environment.staff.get("/payments?kind=void")["items"]
    assert (void["voided_id"], void["amount"]) == (payment["id"], "30.00")
    assert void_entry(environment, void, 409)["code"] == "not_voidable"
    assert_payment(environment, invoice_order, paid="0.00", balance="100.00")
    assert get_exposure(environment) == 100


def test_refunded_payment_is_voidable_only_after_its_refund(environment, buyer, invoice_order):
    payment = post_to_order(environment, invoice_order, "payments", amount="100")
    buyer.cancel_order(invoice_order)
    refund = post_to_order(environment, invoice_order, "refunds", amount="40")
    assert void_entry(environment, payment, 409)["code"] == "not_voidable"
    void_entry(environment, refund)
    assert get_alert_amounts(environment) == [("refund_due", "100.00")]
    void_entry(environment, payment)
    assert get_alert_amounts(environment) == []
    assert_payment(environment, invoice_order, paid="0.00", refunded="0.00", balance="0.00")


def test_card_payment_is_not_voidable(environment, card_order):
    (payment,) = environment.staff.get("/payments")["items"]
    assert void_entry(environment, payment, 409)["code"] == "not_voidable"


def test_payment_list_is_ordered_filtered_and_paginated(
    environment, buyer, card_order, invoice_order
):
    def list_entries(query=""):
        entries = environment.staff.get(f"/payments?{query}")["items"]
        return [(entry["kind"], entry["method"], entry["amount"]) for entry in entries]

    post_to_order(environment, invoice_order, "payments", amount="30")
    ship_quantity(environment, card_order, 8)
    refund, transfer = ("refund", "card", "20.00"), ("payment", "manual", "30.00")
    charge = ("payment", "card", "100.00")
    assert list_entries() == [refund, transfer, charge]
    assert list_entries("customer=bistro&status=succeeded") == [refund, transfer, charge]
    assert list_entries(f"order_id={card_order['id']}") == [refund, charge]
    assert list_entries("kind=refund") == [refund]
    assert list_entries("status=pending") == list_entries("customer=other") == []
    first_page = environment.staff.get("/payments?limit=2")
    assert list_entries(f"after={first_page['next']}") == [charge]
    buyer.get("/payments", expected_status=403)
