"""Disputes, and their effect on balances, alerts and refunds."""

import pytest

from tests.payments.helpers import assert_payment, get_alert_amounts, process_webhooks


@pytest.mark.parametrize("is_webhook_lost", [False, True])
@pytest.mark.parametrize(
    ("outcome", "expected_paid", "expected_alerts"),
    [("won", "100.00", []), ("lost", "0.00", [("balance_due", "100.00")])],
)
def test_dispute_is_recorded_and_alerted_until_closed(
    environment, stripe, card_order, is_webhook_lost, outcome, expected_paid, expected_alerts
):
    dispute = stripe.open_dispute(stripe.charges[0])
    process_webhooks(environment, stripe)
    assert_payment(environment, card_order, paid="100.00", disputed="100.00")
    assert get_alert_amounts(environment) == [("dispute", "100.00")]
    stripe.close_dispute(dispute, outcome)
    if is_webhook_lost:
        environment.retry_overdue_tasks(seconds=3601)
    else:
        process_webhooks(environment, stripe)
    assert_payment(environment, card_order, paid=expected_paid, disputed="0.00")
    assert get_alert_amounts(environment) == expected_alerts
    assert len(stripe.charges) == 1
    assert len(environment.get_events("order.dispute_opened")) == 1
    assert len(environment.get_events("order.dispute_closed")) == 1


@pytest.mark.parametrize("is_webhook_lost", [False, True])
@pytest.mark.parametrize(("outcome", "expected_refunds"), [("won", [10000]), ("lost", [])])
def test_refund_of_disputed_charge_waits_for_outcome(
    environment, stripe, buyer, card_order, is_webhook_lost, outcome, expected_refunds
):
    dispute = stripe.open_dispute(stripe.charges[0])
    if not is_webhook_lost:
        process_webhooks(environment, stripe)
    environment.complete_order(buyer.cancel_order(card_order))
    assert stripe.refund_amounts == []
    assert get_alert_amounts(environment) == [("dispute", "100.00"), ("refund_due", "100.00")]
    stripe.close_dispute(dispute, outcome)
    process_webhooks(environment, stripe)
    assert stripe.refund_amounts == expected_refunds
    assert_payment(environment, card_order, paid="0.00", balance="0.00")
    assert get_alert_amounts(environment) == []
