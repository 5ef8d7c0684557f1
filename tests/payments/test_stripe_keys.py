"""A Stripe API key that is rejected, or is replaced by one of the other mode."""

import pytest

from tests.payments.helpers import (
    assert_payment,
    get_alert_amounts,
    process_webhooks,
    ship_quantity,
)
from tests.support.client import get_order_outcome


@pytest.mark.parametrize("method", ["card", "hosted"])
def test_rejected_key_fails_order_and_raises_alert(environment, stripe, buyer, method):
    stripe.accepted_key = "sk_test_other"
    order = environment.complete_order(buyer.place_order(COD=10, method=method))
    assert get_order_outcome(order) == "payment_rejected"
    assert environment.get_stock("COD")["locked"] == 0
    (alert,) = environment.staff.get("/alerts")["items"]
    assert "EARMARK_STRIPE_KEY" in alert["message"]
    stripe.accepted_key = None
    environment.retry_overdue_tasks()
    assert (environment.get_alert_types(), stripe.charges) == ([], [])


def test_refund_is_sent_after_key_is_replaced(environment, stripe, buyer, card_order):
    stripe.accepted_key = "sk_test_other"
    environment.complete_order(buyer.cancel_order(card_order))
    assert environment.get_alert_types() == ["stripe_key_rejected"]
    stripe.accepted_key = None
    environment.retry_overdue_tasks()
    assert (environment.get_alert_types(), stripe.refund_amounts) == ([], [10000])


def test_top_up_is_charged_after_key_is_replaced(environment, stripe, card_order):
    stripe.accepted_key = "sk_test_other"
    ship_quantity(environment, card_order, 11)
    assert environment.get_alert_types() == ["stripe_key_rejected"]
    stripe.accepted_key = None
    environment.retry_overdue_tasks()
    assert_payment(environment, card_order, status="paid", paid="110.00")


def test_card_saved_in_test_mode_is_replaceable_in_live_mode(environment, stripe):
    def save_card():
        buyer.post("/customers/bistro/card-setup", expected_status=201)
        stripe.pay_open_sessions()
        process_webhooks(environment, stripe)

    def place_card_order():
        return environment.complete_order(buyer.place_order(COD=1, method="card"))

    environment.create_product("COD", 5)
    buyer = environment.create_buyer()
    save_card()
    stripe.switch_to_live_mode()
    assert get_order_outcome(place_card_order()) == "payment_rejected"
    save_card()
    assert get_order_outcome(place_card_order()) == "confirmed"
    (live_customer,) = stripe.list_objects("customer")
    assert [charge["customer"] for charge in stripe.charges] == [live_customer["id"]]


def test_refund_of_test_mode_charge_fails_in_live_mode(environment, stripe, buyer, card_order):
    stripe.switch_to_live_mode()
    environment.complete_order(buyer.cancel_order(card_order))
    assert get_alert_amounts(environment) == [("refund_failed", "100.00")]
