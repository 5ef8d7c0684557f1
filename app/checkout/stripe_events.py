"""Handling Stripe's webhook events.

Events repeat and arrive in any order. Only a captured charge is taken from an event's payload; any
other event just causes the current state to be read from Stripe.
"""

from datetime import timedelta
from uuid import UUID

from app.checkout.batches import build_chain
from app.checkout.charge_reconciliation import reconcile_charge
from app.checkout.outcomes import (
    Outcomes,
    read_charge_outcome,
    read_outcomes,
)
from app.checkout.payment_reconciliation import reconcile_payment
from app.core.broker import publish_task
from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.settings import get_settings
from app.orders.charges import apply_charge, apply_lost_charge, record_unmatched_charge
from app.orders.locking import OrderUnitOfWork
from app.orders.models import ABORTED_STATUSES, OrderStatus
from app.payments.attempts import find_requested_payment
from app.payments.cards import find_setup_customer_id, reconcile_card_setup
from app.payments.charges import find_order_charge
from app.payments.restore_scans import find_restore_after, is_restored_order
from app.payments.stripe_inbox import (
    CHARGE_EVENT_TYPE,
    DISPUTE_EVENT_TYPES,
    PAYMENT_EVENT_TYPES,
    REFUND_EVENT_TYPES,
    SESSION_COMPLETED_EVENT_TYPE,
    StripeEvent,
    find_unhandled_event,
    mark_event_handled,
)
from app.payments.stripe_objects import (
    ORDER_METADATA_KEY,
    CapturedCharge,
    StripeObject,
    get_metadata_value,
    get_payment_reference,
    parse_captured_charge,
    parse_reference,
)

# An event about a refund or a dispute can arrive before the one about its charge.
_UNKNOWN_CHARGE_RETRY_DURATION = timedelta(hours=1)


def handle_stripe_event(event_id: str) -> Outcomes:
    """Handle the event `event_id` unless that is done, and return the outcome of its order."""
    if not (event := find_unhandled_event(event_id)):
        return {}
    if _dispatch_event(event):
        mark_event_handled(event_id)
    if order_id := parse_reference(get_metadata_value(event.object, ORDER_METADATA_KEY)):
        return read_outcomes([order_id])
    return read_charge_outcome(event.object.get("payment_intent") or "")


def reconcile_and_resume(payment_id: UUID) -> None:
    """Reconcile a payment, and resume its order's chain if that is now paid."""
    if reconcile_payment(payment_id):
        _enqueue_allocation(payment_id)  # the payment at checkout has its order's id


def _dispatch_event(event: StripeEvent) -> bool:
    """Act on `event`, and return False if it is to be retried."""
    if event.type in (*REFUND_EVENT_TYPES, *DISPUTE_EVENT_TYPES):
        return _handle_charge_event(event)
    order_reference = get_metadata_value(event.object, ORDER_METADATA_KEY)
    payment_id = parse_reference(get_payment_reference(event.object))
    if event.type == CHARGE_EVENT_TYPE and order_reference:
        return _record_charge(event.object, parse_reference(order_reference), payment_id)
    if event.type in PAYMENT_EVENT_TYPES and payment_id:
        reconcile_and_resume(payment_id)
    elif event.type == SESSION_COMPLETED_EVENT_TYPE:
        with open_connection() as connection:
            customer_id = find_setup_customer_id(connection, event.object["id"])
        if customer_id:
            reconcile_card_setup(customer_id, event.object["id"])
    return True


def _handle_charge_event(event: StripeEvent) -> bool:
    charge_id = event.object.get("payment_intent") or ""
    with open_connection() as connection:
        if not find_order_charge(connection, charge_id):
            return not charge_id or event.age > _UNKNOWN_CHARGE_RETRY_DURATION
    return reconcile_charge(charge_id, read_disputes=event.type in DISPUTE_EVENT_TYPES)


def _record_charge(intent: StripeObject, order_id: UUID | None, payment_id: UUID | None) -> bool:
    """Store the charge of `intent`, and return False if its order is not ready for it yet."""
    charge = parse_captured_charge(intent)
    with open_transaction() as connection:
        unit_of_work = OrderUnitOfWork(connection, [order_id] if order_id else [])
        if not unit_of_work.orders:
            scan_id = find_restore_after(connection, intent)
            record_unmatched_charge(connection, charge, cause=str(scan_id) if scan_id else None)
            return True
        (order,) = unit_of_work.orders
        if not (payment_id and _is_payment_lost(connection, order.id, payment_id, charge)):
            apply_charge(unit_of_work, order, charge)
        elif order.confirmed_at or order.status in ABORTED_STATUSES:
            apply_lost_charge(unit_of_work, order, payment_id, charge)
        else:
            return False  # the chain is repeating the order's steps, and stores its payment again
    if order.status == OrderStatus.PAID:
        _enqueue_allocation(order.id)
    return True


def _is_payment_lost(
    connection: Connection, order_id: UUID, payment_id: UUID, charge: CapturedCharge
) -> bool:
    """Return whether `charge` is new, and was requested after the backup that its order is from."""
    return (
        is_restored_order(connection, order_id)
        and charge.currency == get_settings().currency
        and not find_requested_payment(connection, order_id, payment_id)
        and not find_order_charge(connection, charge.id)
    )


def _enqueue_allocation(order_id: UUID) -> None:
    publish_task(build_chain(OrderStatus.PAID, [order_id], needs_provider=True))
