"""Collecting the difference when the total of an order that was paid through Stripe increases."""

import pytest

from harness.fake_stripe import DECLINED_CARD, THREE_D_SECURE_CARD, raise_connection_error
from tests.payments.helpers import (
    assert_payment,
    get_alert_amounts,
    get_charge_amounts,
    list_open_sessions,
    process_webhooks,
    return_quantity,
    ship_quantity,
)


@pytest.fixture
def hosted_order(environment, stripe, buyer):
    order = environment.complete_order(buyer.place_order(COD=10, method="hosted"))
    stripe.pay_open_sessions()
    process_webhooks(environment, stripe)
    return order


def test_increase_is_charged_to_saved_card(environment, stripe, card_order):
    ship_quantity(environment, card_order, 11)
    process_webhooks(environment, stripe)
    assert get_charge_amounts(stripe) == [10000, 1000]
    assert_payment(environment, card_order, status="paid", paid="110.00", balance="0.00")
    assert get_alert_amounts(environment) == []


def test_top_up_with_lost_response_is_charged_once(environment, stripe, card_order):
    stripe.after_write = raise_connection_error
    ship_quantity(environment, card_order, 11)
    environment.retry_overdue_tasks()
    assert get_charge_amounts(stripe) == [10000, 1000]
    assert_payment(environment, card_order, status="paid", paid="110.00")


@pytest.mark.parametrize("card", [DECLINED_CARD, THREE_D_SECURE_CARD])
def test_declined_top_up_falls_back_to_payment_link(environment, stripe, card_order, card):
    environment.create_buyer(card=card)
    ship_quantity(environment, card_order, 11)
    (session,) = list_open_sessions(stripe)
    assert_payment(environment, card_order, balance="10.00", action_url=session["url"])
    assert get_alert_amounts(environment) == [("balance_due", "10.00")]
    stripe.pay_session(session)
    process_webhooks(environment, stripe)
    assert_payment(environment, card_order, status="paid", paid="110.00", action_url=None)
    assert get_alert_amounts(environment) == []


@pytest.mark.parametrize("is_webhook_lost", [False, True])
def test_hosted_order_is_topped_up_by_link(environment, stripe, hosted_order, is_webhook_lost):
    ship_quantity(environment, hosted_order, 11)
    (session,) = list_open_sessions(stripe)
    assert_payment(environment, hosted_order, status="action_required", action_url=session["url"])
    stripe.pay_session(session)
    if is_webhook_lost:
        environment.retry_overdue_tasks()
    else:
        process_webhooks(environment, stripe)
    assert get_charge_amounts(stripe) == [10000, 1000]
    assert_payment(environment, hosted_order, status="paid", paid="110.00")
    assert get_alert_amounts(environment) == []


def test_link_is_replaced_then_withdrawn_as_balance_decreases(environment, stripe, hosted_order):
    ship_quantity(environment, hosted_order, 11)
    return_quantity(environment, hosted_order, "0.4")
    (session,) = list_open_sessions(stripe)
    assert session["amount_total"] == 600
    assert get_alert_amounts(environment) == [("balance_due", "6.00")]
    return_quantity(environment, hosted_order, "0.6")
    assert (list_open_sessions(stripe), get_alert_amounts(environment)) == ([], [])
    assert_payment(environment, hosted_order, status="paid", paid="100.00", action_url=None)


def test_link_paid_before_its_withdrawal_is_refunded(environment, stripe, hosted_order):
    ship_quantity(environment, hosted_order, 11)
    stripe.pay_open_sessions()
    return_quantity(environment, hosted_order, 1)
    assert stripe.refund_amounts == [1000]
    assert_payment(environment, hosted_order, paid="100.00", balance="0.00")


def test_expired_link_is_replaced_on_request(environment, stripe, buyer, hosted_order):
    path = f"/orders/{hosted_order['id']}/payment-link"
    assert buyer.post(path, expected_status=409)["code"] == "nothing_to_collect"
    ship_quantity(environment, hosted_order, 11)
    environment.retry_overdue_tasks(seconds=24 * 3600)
    assert_payment(environment, hosted_order, status="due", action_url=None)
    assert get_alert_amounts(environment) == [("balance_due", "10.00")]
    for _ in range(2):
        environment.complete_order(buyer.post(path, expected_status=202))
    assert [session["amount_total"] for session in list_open_sessions(stripe)] == [1000]


def test_increase_below_stripe_minimum_raises_alert(environment, stripe, card_order):
    ship_quantity(environment, card_order, "10.02")
    assert get_charge_amounts(stripe) == [10000]
    assert get_alert_amounts(environment) == [("balance_due", "0.20")]


def test_refund_spans_top_up_and_original_charge(environment, stripe, card_order):
    ship_quantity(environment, card_order, 11)
    return_quantity(environment, card_order, 3)
    assert [stripe.get_refunded_amount(charge) for charge in stripe.charges] == [2000, 1000]
    assert_payment(environment, card_order, paid="80.00", refunded="30.00", balance="0.00")
