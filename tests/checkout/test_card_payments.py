"""Checkout with a saved card."""

from threading import Event, Thread

import pytest

from harness.fake_stripe import (
    DECLINED_CARD,
    THREE_D_SECURE_CARD,
    VALID_CARD,
    raise_connection_error,
)
from tests.support.builders import build_lines
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


@pytest.fixture(autouse=True)
def _stocked_product(environment):
    environment.create_product("COD", 5)


def test_task_delivered_to_three_workers_takes_effect_once(environment, stripe):
    order = environment.create_buyer(card=VALID_CARD).place_order(COD=2, method="card")
    while run_task := environment.fetch_task():
        run_concurrently(run_task, run_task, run_task)
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"
    assert [charge["amount"] for charge in stripe.charges] == [2000]
    assert environment.get_stock("COD")["allocated"] == 2
    assert len(environment.get_events("order.confirmed")) == 1


def test_slow_stripe_call_does_not_delay_invoice_order(environment, stripe):
    environment.create_product("HAM", 5)
    card_buyer, invoice_buyer = (
        environment.create_buyer("a", card=VALID_CARD),
        environment.create_buyer("b"),
    )
    card_orders = [card_buyer.place_order(COD=1, HAM=1, method="card") for _ in range(3)]
    environment.drain_queues("checkout")
    response_allowed, calls = Event(), []
    stripe.before_write = lambda: (calls.append(1), response_allowed.wait(20))
    payment_threads = [Thread(target=environment.fetch_task(["payments"])) for _ in card_orders]
    for thread in payment_threads:
        thread.start()
    invoice_order = invoice_buyer.place_order(HAM=1, COD=1)
    environment.drain_queues("checkout")
    assert get_order_outcome(invoice_buyer.refresh_resource(invoice_order)) == "confirmed"
    assert stripe.charges == []
    response_allowed.set()
    for thread in payment_threads:
        thread.join()
    assert {get_order_outcome(environment.complete_order(order)) for order in card_orders} == {
        "confirmed"
    }


def test_declined_card_keeps_hold_for_retry(environment, stripe):
    buyer = environment.create_buyer(card=DECLINED_CARD)
    cart = buyer.create_cart(COD=5)
    environment.advance_time(minutes=14)
    order = environment.complete_order(buyer.check_out_cart(cart, "card"))
    assert get_order_outcome(order) == "payment_declined"
    environment.advance_time(minutes=5)
    assert environment.get_available_quantity("COD") == 0
    buyer_with_valid_card = environment.create_buyer(card=VALID_CARD)
    order = environment.complete_order(buyer_with_valid_card.check_out_cart(cart, "card"))
    assert get_order_outcome(order) == "confirmed"
    assert (environment.get_stock("COD")["allocated"], len(stripe.charges)) == (5, 1)


def test_only_first_decline_extends_hold(environment):
    buyer = environment.create_buyer(card=DECLINED_CARD)
    cart = buyer.create_cart(COD=5)
    for minutes in (14, 4):
        environment.advance_time(minutes=minutes)
        environment.complete_order(buyer.check_out_cart(cart, "card"))
    environment.advance_time(minutes=2, seconds=1)
    assert environment.get_available_quantity("COD") == 5


def test_webhook_before_stripe_response_confirms_once(environment, stripe):
    order = environment.create_buyer(card=VALID_CARD).place_order(COD=1, method="card")
    stripe.after_write = lambda: (stripe.deliver_all_events(), environment.drain_queues())
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"
    assert len(stripe.charges) == 1
    assert (stripe.refund_amounts, environment.get_alert_types()) == ([], [])


def test_duplicate_failure_webhook_releases_stock_once(environment, stripe):
    order = environment.complete_order(
        environment.create_buyer(card=THREE_D_SECURE_CARD).place_order(COD=2, method="card")
    )
    stripe.decline_intent(stripe.get_order_object(order, "payment_intent"))
    stripe.deliver_all_events(times=2)
    assert get_order_outcome(environment.complete_order(order)) == "payment_declined"
    assert environment.get_available_quantity("COD") == 5


def test_order_confirms_after_3d_secure_authentication(environment, stripe):
    order = environment.complete_order(
        environment.create_buyer(card=THREE_D_SECURE_CARD).place_order(COD=2, method="card")
    )
    assert order["payment"]["status"] == "action_required"
    assert "/bank/" in order["payment"]["action_url"]
    stripe.approve_intent(stripe.get_order_object(order, "payment_intent"))
    stripe.deliver_all_events()
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"


def test_3d_secure_timeout_cancels_intent_and_releases_stock(environment, stripe):
    order = environment.complete_order(
        environment.create_buyer(card=THREE_D_SECURE_CARD).place_order(COD=2, method="card")
    )
    environment.retry_overdue_tasks(seconds=301)
    assert stripe.get_order_object(order, "payment_intent")["status"] == "canceled"
    assert get_order_outcome(environment.complete_order(order)) == "payment_timeout"
    assert environment.get_available_quantity("COD") == 5


def test_off_session_payment_requiring_authentication_is_declined(environment):
    environment.create_buyer(card=THREE_D_SECURE_CARD)
    body = {"customer": "bistro", "lines": build_lines(COD=1), "payment": {"method": "card"}}
    order = environment.complete_order(environment.staff.post("/orders", body))
    assert get_order_outcome(order) == "payment_declined"


@pytest.mark.parametrize("hook_name", ["before_write", "after_write"])
@pytest.mark.parametrize("seconds", [41, 3600])
def test_stripe_connection_error_is_not_treated_as_decline(environment, stripe, hook_name, seconds):
    setattr(stripe, hook_name, raise_connection_error)
    order = environment.complete_order(
        environment.create_buyer(card=VALID_CARD).place_order(COD=1, method="card")
    )
    assert order["status"] == "awaiting_payment"
    setattr(stripe, hook_name, lambda: None)
    environment.retry_overdue_tasks(seconds)
    is_charged = hook_name == "after_write" or seconds < 300
    assert get_order_outcome(environment.complete_order(order)) == (
        "confirmed" if is_charged else "payment_timeout"
    )
    assert len(stripe.charges) == is_charged


def test_unknown_payment_outcome_alerts_staff_and_keeps_stock_locked(environment, stripe):
    order = environment.complete_order(
        environment.create_buyer(card=THREE_D_SECURE_CARD).place_order(COD=5, method="card")
    )
    stripe.before_write = raise_connection_error
    environment.retry_overdue_tasks(seconds=700)
    assert environment.get_alert_types() == ["payment_unknown"]
    assert environment.get_available_quantity("COD") == 0
    environment.staff.post(f"/orders/{order['id']}/release", {"reason": "Stripe is down"})
    stripe.approve_intent(stripe.get_order_object(order, "payment_intent"))
    stripe.before_write = lambda: None
    environment.retry_overdue_tasks()
    assert stripe.refund_amounts == [5000]
    assert environment.get_alert_types() == []
    assert environment.get_available_quantity("COD") == 5


def test_missing_stripe_key_rejects_card_payment_but_allows_invoice(environment, override_settings):
    override_settings(stripe_key=None)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=1)
    error = buyer.check_out_cart(cart, "hosted", expected_status=422)
    assert "EARMARK_STRIPE_KEY" in error["detail"]
    assert get_order_outcome(environment.complete_order(buyer.check_out_cart(cart))) == "confirmed"
