"""The allowed status transitions of an order, and the functions that make them."""

from collections.abc import Sequence
from datetime import date, timedelta
from uuid import UUID

from app.carts.changes import pop_queued_changes
from app.carts.models import CartStatus
from app.core.db.connection import Connection
from app.core.db.retry_queue import RETRY_DELAY_SECONDS
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import sum_amounts
from app.events.alerts import clear_alert, raise_alert
from app.events.log import record_event
from app.events.payloads.orders import (
    OrderCancelled,
    OrderFailed,
    OrderFulfilled,
    OrderReopened,
    OrderStatusChanged,
)
from app.events.types import AlertType, EventType
from app.orders.accounting import set_order_total, update_exposure
from app.orders.locking import OrderUnitOfWork
from app.orders.models import (
    LOCKED_STATUSES,
    RUNNABLE_STATUSES,
    FailureCode,
    OrderStatus,
)
from app.orders.rules import Order

ALLOWED_TRANSITIONS: dict[OrderStatus, set[OrderStatus]] = {
    OrderStatus.QUEUED: {OrderStatus.VALIDATED, OrderStatus.FAILED, OrderStatus.CANCELLED},
    OrderStatus.VALIDATED: {OrderStatus.LOCKED, OrderStatus.FAILED, OrderStatus.CANCELLED},
    OrderStatus.LOCKED: {
        OrderStatus.AWAITING_PAYMENT,
        OrderStatus.PAID,
        OrderStatus.FAILED,
        OrderStatus.CANCELLED,
    },
    OrderStatus.AWAITING_PAYMENT: {OrderStatus.PAID, OrderStatus.FAILED, OrderStatus.CANCELLED},
    OrderStatus.PAID: {OrderStatus.CONFIRMED, OrderStatus.CANCELLED},  # a paid order never fails
    OrderStatus.CONFIRMED: {OrderStatus.FULFILLED, OrderStatus.CANCELLED},
    OrderStatus.FULFILLED: {OrderStatus.CONFIRMED, OrderStatus.CANCELLED},  # a voided shipment
    OrderStatus.FAILED: {OrderStatus.PAID},  # a charge that arrives after a payment timeout
    OrderStatus.CANCELLED: {OrderStatus.CONFIRMED},  # a voided shipment that closed every line
}

_RESOLUTION_BY_FINAL_STATUS = {
    OrderStatus.CANCELLED: _("The order is cancelled."),
    OrderStatus.FAILED: _("The order is failed."),
    OrderStatus.FULFILLED: _("The order is fulfilled."),
}
_STATUS_BY_EVENT_TYPE = {
    **{EventType(f"order.{status}"): status for status in OrderStatus},
    EventType.ORDER_REOPENED: OrderStatus.CONFIRMED,
}


def transition_order(
    unit_of_work: OrderUnitOfWork, order: Order, event: OrderStatusChanged
) -> None:
    """Move `order` to the status that `event` reports, and record the event.

    If a worker must act on the new status, the order becomes due after the initial retry delay.
    """
    status = _STATUS_BY_EVENT_TYPE[event.type]
    if status not in ALLOWED_TRANSITIONS[order.status]:
        raise RuntimeError(f"order {order.id} may not change from {order.status} to {status}")
    event.order_id = order.id
    event.seconds = (order.now - order.status_changed_at).total_seconds()
    record_event(unit_of_work.connection, event)

    if order.status == OrderStatus.AWAITING_PAYMENT:
        order.action_url = None
    if order.error_count and status == OrderStatus.CONFIRMED:
        resolution = _("The order was confirmed.")
        clear_alert(unit_of_work.connection, AlertType.ORDER_ERRORS, order.id, resolution)
    if order.delivery_date and status in _RESOLUTION_BY_FINAL_STATUS:
        resolution = _RESOLUTION_BY_FINAL_STATUS[status]
        clear_alert(unit_of_work.connection, AlertType.ORDER_ON_CLOSED_DATE, order.id, resolution)
    order.status, order.status_changed_at = status, order.now
    order.mark_changed()
    order.retry_delay_seconds = RETRY_DELAY_SECONDS
    is_runnable = status in RUNNABLE_STATUSES
    order.due_at = order.now + timedelta(seconds=RETRY_DELAY_SECONDS) if is_runnable else None
    update_exposure(unit_of_work, order)


def fail_order(
    unit_of_work: OrderUnitOfWork,
    order: Order,
    code: FailureCode,
    message: str,
    lines: Sequence[JsonObject] = (),
    *,
    release_holds: bool = False,
    min_ttl_seconds: int = 0,
) -> None:
    """Fail `order` and reopen its cart. `reopen_cart` describes the last two parameters."""
    reopen_cart(unit_of_work, order, release_holds=release_holds, min_ttl_seconds=min_ttl_seconds)
    order.failure = {"code": code, "message": message, "lines": list(lines)}
    had_lapsed = any(line.get("had_lapsed") for line in lines)
    event = OrderFailed(code=code, message=message, had_lapsed=had_lapsed)
    transition_order(unit_of_work, order, event)
    if order.standing_order_id:
        customer = unit_of_work.get_cart(order).customer_ref
        raise_standing_order_alert(
            unit_of_work.connection,
            order.standing_order_id,
            customer,
            order.delivery_date,
            code,
            message,
        )


def raise_standing_order_alert(
    connection: Connection,
    standing_order_id: UUID,
    customer_ref: str | None,
    delivery_date: date | None,
    code: str,
    message: str,
) -> None:
    """Tell staff that a standing order has failed for `delivery_date`, with the cause `code`."""
    raise_alert(
        connection,
        AlertType.STANDING_ORDER_FAILED,
        standing_order_id,
        cause=code,
        customer=customer_ref,
        delivery_date=delivery_date,
        reason=message,
    )


def reopen_cart(
    unit_of_work: OrderUnitOfWork, order: Order, *, release_holds: bool, min_ttl_seconds: int = 0
) -> None:
    """Reopen the cart of an `order` that is leaving the pipeline, or abandon a one-call cart.

    Its holds end if `release_holds` is set. Otherwise its hard locks become soft holds that last
    at least `min_ttl_seconds`.
    """
    cart = unit_of_work.get_cart(order)
    cart.status = CartStatus.ABANDONED if cart.is_one_call else CartStatus.OPEN
    if cart.is_one_call:
        pop_queued_changes(unit_of_work.connection, [cart])
    if release_holds or cart.is_one_call:
        for reservations in unit_of_work.lock_reservations():
            reservations.release_holds(cart, EventType.HOLD_RELEASED)
    elif order.status in LOCKED_STATUSES:
        for reservations in unit_of_work.lock_reservations():
            reservations.unlock_holds(cart, min_ttl_seconds)


def recalculate_order(unit_of_work: OrderUnitOfWork, order: Order, reason: str) -> None:
    """Recalculate the total of `order` from its confirmed lines, and close or reopen it."""
    cart = unit_of_work.get_cart(order)
    lines = [
        *reservations.get_billed_lines(cart) for reservations in unit_of_work.lock_reservations()
    ]
    goods_amount = sum_amounts(line.amount for line in lines if line.is_goods)
    amount = sum_amounts(line.amount for line in lines)
    set_order_total(unit_of_work, order, amount, goods_amount.gross, reason)
    event: OrderStatusChanged
    if any(line.is_open for line in lines):
        event = OrderReopened(reason=reason)
    elif any(line.was_delivered for line in lines):
        event = OrderFulfilled(reason=reason)
    else:
        event = OrderCancelled(reason=reason)
    if _STATUS_BY_EVENT_TYPE[event.type] != order.status:
        transition_order(unit_of_work, order, event)
