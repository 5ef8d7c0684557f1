"""Sending refunds to Stripe."""

from functools import partial

import pytest

from harness.fake_stripe import (
    VALID_CARD,
    raise_connection_error,
)
from tests.support.concurrency import run_concurrently


@pytest.fixture(autouse=True)
def _stocked_product(environment):
    environment.create_product("COD", 5)


def test_refund_is_retried_until_accepted_and_created_once(environment, stripe):
    buyer = environment.create_buyer(card=VALID_CARD)
    order = environment.complete_order(buyer.place_order(COD=2, method="card"))
    run_concurrently(partial(buyer.cancel_order, order), partial(buyer.cancel_order, order))
    stripe.before_write = raise_connection_error
    environment.drain_queues()
    stripe.before_write, stripe.after_write = lambda: None, raise_connection_error
    environment.retry_overdue_tasks()
    environment.retry_overdue_tasks()
    assert (stripe.refund_amounts, len(environment.get_events("refund.succeeded"))) == ([2000], 1)
    assert buyer.refresh_resource(order)["payment"]["status"] == "refunded"


def test_asynchronous_refund_failure_raises_alert(environment, stripe):
    buyer = environment.create_buyer(card=VALID_CARD)
    environment.complete_order(
        buyer.cancel_order(environment.complete_order(buyer.place_order(COD=2, method="card")))
    )
    stripe.update_object(stripe.list_objects("refund")[0], "refund.failed", status="failed")
    stripe.deliver_all_events()
    environment.drain_queues()
    assert environment.get_alert_types() == ["refund_failed"]
