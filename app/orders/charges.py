"""Applying a captured charge. Every charge ends in a confirmed order, a refund or an open alert."""

from uuid import UUID

from app.carts.models import CartStatus
from app.core.db.connection import Connection
from app.core.messages import _, pgettext
from app.core.money import format_money
from app.core.settings import get_settings
from app.events.alerts import clear_alert, raise_alert
from app.events.log import record_event
from app.events.payloads.orders import OrderPaidByCharge
from app.events.payloads.payments import TopUpChanged
from app.events.types import AlertType, EventType
from app.holds.protocol import CheckoutEvaluation
from app.orders.accounting import update_balance
from app.orders.external_ids import try_to_claim_external_id
from app.orders.locking import OrderUnitOfWork
from app.orders.models import FailureCode, OrderStatus
from app.orders.rules import Order
from app.orders.transitions import transition_order
from app.payments.attempts import (
    find_requested_payment,
    find_undecided_order_payment,
    insert_lost_payment,
    update_payment,
)
from app.payments.charges import insert_charge_if_new
from app.payments.refunds import create_refund
from app.payments.stripe_objects import CapturedCharge, parse_reference


def apply_charge(unit_of_work: OrderUnitOfWork, order: Order, charge: CapturedCharge) -> None:
    """Count `charge` towards `order`, and refund what is not owed. A known charge is ignored."""
    connection, payment_id = unit_of_work.connection, parse_reference(charge.payment_reference)
    payment = find_requested_payment(connection, order.id, payment_id) if payment_id else None
    is_duplicate = payment is not None and payment.has_charge
    is_requested = payment is not None and (charge.amount, charge.currency) == (
        payment.amount,
        get_settings().currency,
    )
    if not payment_id or is_duplicate or not is_requested:
        _refund_unrequested_charge(connection, order, charge, is_duplicate=is_duplicate)
        return
    insert_charge_if_new(connection, charge, order.id, payment_id)
    was_undecided = update_payment(connection, payment_id, None, is_decided=True)
    if was_undecided and payment and payment.is_past_deadline:
        clear_alert(
            connection, AlertType.PAYMENT_UNKNOWN, order.id, _("Stripe reported the charge.")
        )

    if payment_id != order.id:
        if was_undecided or not find_undecided_order_payment(connection, order.id):
            order.set_action_url(None)
        _record_charged_event(connection, order, payment_id, charge)
        reason = pgettext("reason", "it was no longer owed")
    else:
        if order.status == OrderStatus.AWAITING_PAYMENT or _try_to_reinstate(unit_of_work, order):
            transition_order(unit_of_work, order, OrderPaidByCharge(charge=charge.id))
        if order.status == OrderStatus.CANCELLED:
            reason = pgettext("reason", "it arrived after the order was cancelled")
        else:
            reason = pgettext("reason", "it arrived after the order had ended")
    update_balance(unit_of_work, order, refund_limit=charge.amount, reason=reason, collect=True)


def apply_lost_charge(
    unit_of_work: OrderUnitOfWork, order: Order, payment_id: UUID, charge: CapturedCharge
) -> None:
    """Count towards `order` a `charge` whose payment was lost in a restore, and refund nothing.

    The goods may have been shipped since the backup. Any overpayment is left to staff, as an alert.
    """
    connection = unit_of_work.connection
    insert_lost_payment(connection, payment_id, order.id, order.method, charge)
    insert_charge_if_new(connection, charge, order.id, payment_id)
    _record_charged_event(connection, order, payment_id, charge)
    update_balance(unit_of_work, order)


def record_unmatched_charge(
    connection: Connection, charge: CapturedCharge, *, cause: str | None
) -> None:
    """Store a `charge` that matches no order, and raise an alert for it in the group `cause`."""
    if insert_charge_if_new(connection, charge, None, None):
        _raise_charge_alert(connection, AlertType.STRAY_CHARGE, charge, cause=cause)


def _record_charged_event(
    connection: Connection, order: Order, payment_id: UUID, charge: CapturedCharge
) -> None:
    event = TopUpChanged(
        type=EventType.ORDER_CHARGED,
        order_id=order.id,
        payment_id=payment_id,
        amount=format_money(charge.amount),
    )
    record_event(connection, event)


def _refund_unrequested_charge(
    connection: Connection, order: Order, charge: CapturedCharge, *, is_duplicate: bool
) -> None:
    if insert_charge_if_new(connection, charge, order.id, None):
        reason = (
            pgettext("reason", "it was a second charge")
            if is_duplicate
            else pgettext("reason", "it was not the requested amount")
        )
        create_refund(connection, order.id, charge.id, charge.amount, reason)
        _raise_charge_alert(connection, AlertType.WRONG_CHARGE, charge, is_duplicate=is_duplicate)


def _try_to_reinstate(unit_of_work: OrderUnitOfWork, order: Order) -> bool:
    """Lock the lines of an `order` whose payment timed out again, and return whether that worked.

    The cart must be unchanged, no other order may have taken its `external_id`, and every line must
    be available at the same total.
    """
    cart = unit_of_work.get_cart(order)
    has_timed_out = order.failure and order.failure["code"] == FailureCode.PAYMENT_TIMEOUT
    is_cart_unchanged = (
        cart.status == CartStatus.OPEN
        and cart.order_id == order.id
        and cart.revision == order.cart_revision
    )
    if not (has_timed_out and is_cart_unchanged):
        return False
    if order.external_id and not try_to_claim_external_id(
        unit_of_work.connection, order.external_id
    ):
        return False
    evaluation = CheckoutEvaluation()
    for reservations in unit_of_work.lock_reservations():
        reservations.evaluate_order(cart, evaluation, may_defer=False)
    if (
        evaluation.failed_lines
        or evaluation.dropped_lines
        or evaluation.amount.gross != order.total
    ):
        return False
    for reservations in unit_of_work.lock_reservations():
        reservations.lock_holds(cart)
    cart.status, order.failure = CartStatus.CHECKING_OUT, None
    return True


def _raise_charge_alert(
    connection: Connection,
    alert_type: AlertType,
    charge: CapturedCharge,
    *,
    cause: str | None = None,
    **parameters: bool,
) -> None:
    raise_alert(
        connection,
        alert_type,
        charge.id,
        cause=cause,
        amount=format_money(charge.amount),
        currency=charge.currency,
        order=charge.order_reference,
        charge=charge.id,
        **parameters,
    )
