"""Dashboard refunds, refunds that stay pending or fail, and refunds stored by release 0.1.0."""

import pytest

from tests.payments.helpers import (
    assert_payment,
    get_alert_amounts,
    process_webhooks,
    return_quantity,
    ship_quantity,
)


@pytest.mark.parametrize("is_webhook_lost", [False, True])
def test_cancellation_refunds_remainder_after_dashboard_refund(
    environment, stripe, buyer, is_webhook_lost
):
    order = environment.complete_order(buyer.place_order(COD=2, method="card"))
    stripe.create_dashboard_refund(stripe.charges[0], 500)
    if not is_webhook_lost:
        process_webhooks(environment, stripe)
        assert_payment(environment, order, paid="15.00", refunded="5.00")
    environment.complete_order(buyer.cancel_order(order))
    assert (stripe.refund_amounts, len(stripe.charges)) == ([500, 1500], 1)
    assert_payment(environment, order, status="refunded", refunded="20.00", balance="0.00")
    assert get_alert_amounts(environment) == []


@pytest.mark.parametrize("initial_status", ["pending", "succeeded"])
def test_failed_refunds_are_summed_and_not_resent(environment, stripe, card_order, initial_status):
    stripe.initial_refund_status = initial_status
    ship_quantity(environment, card_order, 7)
    return_quantity(environment, card_order, 5)
    for refund in stripe.list_objects("refund"):
        stripe.fail_refund(refund)
    process_webhooks(environment, stripe)
    environment.retry_overdue_tasks()
    assert stripe.refund_amounts == [3000, 5000]
    assert_payment(environment, card_order, status="refund_due", balance="-80.00", refunded="0.00")
    assert get_alert_amounts(environment) == [("refund_failed", "80.00")]
    stripe.create_dashboard_refund(stripe.charges[0], 8000)
    process_webhooks(environment, stripe)
    assert_payment(environment, card_order, balance="0.00")
    assert get_alert_amounts(environment) == []


def test_pending_refund_is_reported_as_pending(environment, stripe, buyer, card_order):
    stripe.initial_refund_status = "pending"
    environment.complete_order(buyer.cancel_order(card_order))
    assert_payment(
        environment, card_order, status="refund_pending", refund_pending="100.00", refunded="0.00"
    )
    stripe.complete_refund(stripe.list_objects("refund")[0])
    process_webhooks(environment, stripe)
    assert_payment(
        environment, card_order, status="refunded", refund_pending="0.00", refunded="100.00"
    )


def test_pending_refund_polling_backs_off_to_six_hours(environment, stripe, buyer, card_order):
    stripe.initial_refund_status = "pending"
    environment.complete_order(buyer.cancel_order(card_order))
    initial_read_count, delays = stripe.read_count, []
    for _ in range(14):
        delays.append(environment.fetch_value("SELECT retry_delay_seconds FROM refunds"))
        environment.retry_overdue_tasks(seconds=delays[-1] + 1)
    assert delays == [min(10 * 2**exponent, 6 * 3600) for exponent in range(14)]
    environment.retry_overdue_tasks(seconds=5 * 3600)
    assert stripe.read_count - initial_read_count == 14
    stripe.complete_refund(stripe.list_objects("refund")[0])
    environment.retry_overdue_tasks(seconds=3601)
    assert_payment(environment, card_order, status="refunded")
    assert environment.fetch_value("SELECT due_at FROM refunds") is None


@pytest.mark.parametrize(
    ("stored_status", "stripe_status"),
    [
        ("pending", "pending"),
        ("pending", "succeeded"),
        ("succeeded", "succeeded"),
    ],
)
def test_refund_without_provider_id_is_matched_by_metadata(
    environment, stripe, card_order, stored_status, stripe_status
):
    """Release 0.1.0 stored no `provider_id`, and sent the refund's ID as `earmark_refund`."""
    stripe.initial_refund_status = stored_status
    ship_quantity(environment, card_order, 7)
    (refund,) = stripe.list_objects("refund")
    refund_id = environment.fetch_value("UPDATE refunds SET provider_id = NULL RETURNING id")
    assert refund["metadata"] == {"earmark_refund": str(refund_id)}
    if stripe_status != stored_status:
        stripe.complete_refund(refund)
    stripe.expire_idempotency_keys()
    environment.retry_overdue_tasks()
    process_webhooks(environment, stripe)
    assert stripe.refund_amounts == [3000]
    rows = environment.fetch_rows("SELECT provider_id, status, is_external FROM refunds")
    assert rows == [(refund["id"], stripe_status, False)]
    assert_payment(environment, card_order, paid="70.00", balance="0.00")
    assert len(environment.get_events("refund.succeeded")) == (stripe_status == "succeeded")
