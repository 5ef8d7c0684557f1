"""Updating an order to match its payment at Stripe.

The chain, webhooks and the requeue job all call `reconcile_payment`.
"""

from datetime import timedelta
from uuid import UUID

import structlog

from app.core.db.connection import open_connection, open_transaction
from app.core.messages import _
from app.core.money import format_money
from app.events.alerts import clear_alert, raise_alert
from app.events.log import record_event
from app.events.payloads.payments import TopUpChanged, TopUpEventType
from app.events.types import AlertType, EventType
from app.orders.accounting import update_balance
from app.orders.charges import apply_charge
from app.orders.locking import OrderUnitOfWork
from app.orders.models import VOLUNTARY_STAGES, FailureCode, OrderStatus, PaymentMethod
from app.orders.queries import find_order_status
from app.orders.rules import Order
from app.orders.top_ups import is_top_up_owed, start_top_up
from app.orders.transitions import fail_order
from app.payments import stripe_gateway
from app.payments.attempts import (
    UndecidedPayment,
    find_undecided_payment,
    mark_payment_timed_out,
    update_payment,
)
from app.payments.key_alert import STRIPE_CAUSE, clear_key_alert, raise_key_alert
from app.payments.stripe_gateway import (
    ProviderKeyRejectedError,
    ProviderOutcomeUnknownError,
    ProviderRejectedError,
)
from app.payments.stripe_objects import PaymentResult, PaymentState

logger = structlog.get_logger()

# A Checkout Session lasts at least 30 minutes.
MIN_HOSTED_SESSION_DURATION = timedelta(minutes=31)
# After a cart's first decline, its holds last this long, so that the buyer can try another card.
DECLINE_HOLD_SECONDS = 5 * 60
# A request that was in flight at the deadline may still take effect for this long.
LATE_RESULT_WINDOW = timedelta(minutes=5)


def reconcile_payment(payment_id: UUID) -> bool:
    """Apply Stripe's result for a payment. Return whether its order now waits to be allocated."""
    with open_connection() as connection:
        if not (payment := find_undecided_payment(connection, payment_id)):
            return find_order_status(connection, payment_id) == OrderStatus.PAID
    result, is_key_rejected = None, False
    try:
        result = _fetch_payment_result(payment)
    except ProviderKeyRejectedError:
        is_key_rejected = True
    except (ProviderOutcomeUnknownError, ProviderRejectedError) as error:
        logger.warning("payment.unknown", order_ids=[str(payment.order_id)], error=str(error))

    with open_transaction() as connection:
        unit_of_work = OrderUnitOfWork(connection, [payment.order_id])
        (order,) = unit_of_work.orders
        if is_key_rejected:
            _handle_rejected_key(unit_of_work, order, payment)
        elif result and result.state != PaymentState.PROCESSING:
            _apply_payment_result(unit_of_work, order, payment, result)
            clear_key_alert(connection)
        elif _is_past_late_window(payment):
            raise_alert(connection, AlertType.PAYMENT_UNKNOWN, order.id, cause=STRIPE_CAUSE)
    return order.status == OrderStatus.PAID


def _fetch_payment_result(payment: UndecidedPayment) -> PaymentResult:
    """Retrieve, create or find `payment` at Stripe. Cancel it if the order no longer needs it."""
    if payment.may_have_lost_charge and not payment.provider_id:
        raise ProviderOutcomeUnknownError("the Stripe scan after a restore has not ended")
    method = payment.method
    has_enough_time = (
        method == PaymentMethod.CARD or payment.time_left >= MIN_HOSTED_SESSION_DURATION
    )
    if payment.provider_id:
        result = stripe_gateway.retrieve_payment(method, payment.provider_id)
    elif payment.is_needed and has_enough_time:
        result = stripe_gateway.create_payment(method, payment.request, payment.id)
    else:
        result = stripe_gateway.find_payment(
            method, payment.request, payment.created_at, payment.deadline
        )
    if result.state == PaymentState.OPEN and result.provider_id and not payment.is_needed:
        return stripe_gateway.cancel_payment(method, result.provider_id)
    return result


def _apply_payment_result(
    unit_of_work: OrderUnitOfWork, order: Order, payment: UndecidedPayment, result: PaymentResult
) -> None:
    connection, is_open = unit_of_work.connection, result.state == PaymentState.OPEN
    # A top-up that appears after all is applied by its webhook, so it need not block the next one.
    may_still_appear = result.state == PaymentState.ABSENT and not (
        payment.is_top_up or _is_past_late_window(payment)
    )
    is_decided = not (is_open or may_still_appear)
    was_undecided = update_payment(
        connection, payment.id, result.provider_id, is_decided=is_decided
    )
    if result.charge:
        apply_charge(unit_of_work, order, result.charge)
    elif payment.is_top_up:
        if was_undecided:
            _apply_unpaid_top_up(unit_of_work, order, payment, result)
    elif order.status == OrderStatus.AWAITING_PAYMENT and is_open:
        order.set_action_url(result.action_url)
    elif order.status == OrderStatus.AWAITING_PAYMENT:
        _fail_unpaid_order(unit_of_work, order, result)
    if _is_past_late_window(payment):
        clear_alert(connection, AlertType.PAYMENT_UNKNOWN, order.id, _("Stripe responded."))


def _apply_unpaid_top_up(
    unit_of_work: OrderUnitOfWork, order: Order, payment: UndecidedPayment, result: PaymentResult
) -> None:
    """Publish the link of an open top-up, or follow up on one that has ended without a charge.

    A declined card is followed by a payment link, and a withdrawn top-up by one for the current
    balance. After an expired link or a refused request, only the alert remains.
    """
    if result.state == PaymentState.OPEN:
        if is_top_up_owed(order, payment) and order.action_url != result.action_url:
            order.set_action_url(result.action_url)
            _record_top_up_event(unit_of_work, payment, EventType.ORDER_PAYMENT_REQUESTED)
        return
    order.set_action_url(None)
    _record_top_up_event(unit_of_work, payment, EventType.ORDER_PAYMENT_FAILED)
    amount = min(payment.amount, order.calculate_balance_without(VOLUNTARY_STAGES))
    if result.state == PaymentState.DECLINED and amount:
        start_top_up(unit_of_work.connection, order, amount, may_use_saved_card=False)
    was_withdrawn = not payment.is_needed and payment.time_left > timedelta()
    update_balance(unit_of_work, order, collect=was_withdrawn)


def _record_top_up_event(
    unit_of_work: OrderUnitOfWork, payment: UndecidedPayment, event_type: TopUpEventType
) -> None:
    event = TopUpChanged(
        type=event_type,
        order_id=payment.order_id,
        payment_id=payment.id,
        amount=format_money(payment.amount),
    )
    record_event(unit_of_work.connection, event)


def _handle_rejected_key(
    unit_of_work: OrderUnitOfWork, order: Order, payment: UndecidedPayment
) -> None:
    """Raise the key alert, and fail the order unless its buyer has a page on which to pay.

    The payment stays undecided. If an earlier request took effect, its charge is found and refunded
    when the key works again.
    """
    has_open_page = payment.provider_id and payment.time_left > timedelta()
    if order.status == OrderStatus.AWAITING_PAYMENT and not has_open_page:
        message = _("Card payments are unavailable, because Stripe rejects the shop's API key.")
        fail_order(unit_of_work, order, FailureCode.PAYMENT_REJECTED, message)
    raise_key_alert(unit_of_work.connection)


def _fail_unpaid_order(unit_of_work: OrderUnitOfWork, order: Order, result: PaymentResult) -> None:
    cart = unit_of_work.get_cart(order)
    if result.state == PaymentState.DECLINED:
        min_ttl_seconds = 0 if cart.was_declined else DECLINE_HOLD_SECONDS
        cart.was_declined = True
        code, message = FailureCode.PAYMENT_DECLINED, result.message or _("The card was declined.")
        fail_order(unit_of_work, order, code, message, min_ttl_seconds=min_ttl_seconds)
    elif result.state == PaymentState.REJECTED:
        message = _("Stripe refused the payment: {message}", message=result.message)
        fail_order(unit_of_work, order, FailureCode.PAYMENT_REJECTED, message)
    else:
        message = _("The payment was not made in time.")
        fail_order(unit_of_work, order, FailureCode.PAYMENT_TIMEOUT, message, release_holds=True)
        if result.state == PaymentState.ENDED:  # the buyer could have paid, so the timeout counts
            mark_payment_timed_out(unit_of_work.connection, order.id)


def _is_past_late_window(payment: UndecidedPayment) -> bool:
    return payment.time_left < -LATE_RESULT_WINDOW
