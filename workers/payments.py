"""The `payments` queue. `checkout.pay` also runs on it for an order that needs Stripe."""

from uuid import UUID

from app.checkout import charge_reconciliation, stripe_events
from app.checkout.outcomes import (
    Outcomes,
    read_charge_outcome,
    read_payment_outcome,
    read_refund_outcome,
)
from app.payments import cards, restore_scans
from workers.app import celery


@celery.task(name="payments.follow_up")
def reconcile_payment(payment_id: str) -> Outcomes:
    stripe_events.reconcile_and_resume(UUID(payment_id))
    return read_payment_outcome(UUID(payment_id))


@celery.task(name="payments.handle_event")
def handle_event(event_id: str) -> Outcomes:
    return stripe_events.handle_stripe_event(event_id)


@celery.task(name="payments.send_refund")
def send_refund(refund_id: str) -> Outcomes:
    charge_reconciliation.reconcile_refund(UUID(refund_id))
    return read_refund_outcome(UUID(refund_id))


@celery.task(name="payments.check_disputes")
def reconcile_disputes(charge_id: str) -> Outcomes:
    charge_reconciliation.reconcile_charge(charge_id, read_disputes=True)
    return read_charge_outcome(charge_id)


@celery.task(name="payments.check_card")
def reconcile_card_setup(customer_id: str, session_id: str) -> None:
    cards.reconcile_card_setup(int(customer_id), session_id)


@celery.task(name="payments.scan_after_restore")
def run_restore_scan(scan_id: str) -> None:
    restore_scans.run_restore_scan(UUID(scan_id))
