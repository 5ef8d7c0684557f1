"""Cancelling an order in any status or one of its stays, and ending a stay early.

Each use case returns its outcome, so its preview is the same call in a dry run.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Concatenate
from uuid import UUID

from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.core.db.connection import Connection
from app.core.errors import ApiError, ConflictError, ErrorCode
from app.core.messages import _, pgettext
from app.core.money import ZERO, Amount, format_money
from app.events.log import record_event
from app.events.payloads.orders import (
    OrderCancelled,
    OrderRemainderCancelled,
    StayCancelled,
    StayEndedEarly,
)
from app.events.types import EventType
from app.orders.accounting import set_order_total
from app.orders.change_schemas import CancellationPreview, CancelRequest, StayEndRequest
from app.orders.cut_offs import check_before_cut_off
from app.orders.locking import OrderUnitOfWork, lock_order
from app.orders.models import PIPELINE_STATUSES, OrderStatus
from app.orders.rules import Order
from app.orders.stay_changes import lock_stay
from app.orders.transitions import recalculate_order, reopen_cart, transition_order
from app.payments.attempts import schedule_reconciliation
from app.stays.models import StayState

# No cart has this revision, so a late charge is refunded instead of reinstating the order.
_INVALID_CART_REVISION = -1


def cancel_order(
    connection: Connection, principal: Principal, order_id: UUID, request: CancelRequest
) -> CancellationPreview:
    """Cancel whatever the order has not delivered. A repeated call changes nothing."""
    _check_waiver_allowed(principal, request)
    reason = request.reason or pgettext("reason", "cancelled by {actor}", actor=principal.name)
    unit_of_work, order = lock_order(connection, principal, order_id)
    paid, fee = order.paid, ZERO
    if order.status in PIPELINE_STATUSES:
        _cancel_pipeline_order(unit_of_work, order, reason)
    elif order.status == OrderStatus.CONFIRMED:
        if _has_open_goods(unit_of_work, order):
            check_before_cut_off(principal, order, unit_of_work.get_cart(order))
        fee = _cancel_confirmed_order(
            unit_of_work, order, reason, principal.name, waive_fees=request.waive_fees
        )
    elif order.status == OrderStatus.FAILED:
        order.cart_revision = _INVALID_CART_REVISION
    return _finish_cancellation(connection, order, request, paid=paid, fee=fee)


def cancel_stay(
    connection: Connection,
    principal: Principal,
    order_id: UUID,
    stay_id: UUID,
    request: CancelRequest,
) -> CancellationPreview:
    """Cancel one stay, and leave the order's other lines. A repeated call changes nothing."""
    _check_waiver_allowed(principal, request)
    unit_of_work, order = lock_order(connection, principal, order_id)
    stay = lock_stay(unit_of_work, stay_id)
    paid, fee = order.paid, ZERO
    if stay.line.state != StayState.CANCELLED:
        stay.complete_if_ended()
        stay.cancel_with_fee(waive_fees=request.waive_fees)
        fee = stay.line.fee
        event = StayCancelled(
            type=EventType.ORDER_STAY_CANCELLED,
            order_id=order_id,
            stay_id=stay_id,
            stay=stay.label,
            fee=format_money(fee),
            by=principal.name,
            reason=request.reason
            or pgettext("reason", "a stay was cancelled by {actor}", actor=principal.name),
        )
        record_event(connection, event)
        recalculate_order(unit_of_work, order, event.reason)
    return _finish_cancellation(connection, order, request, paid=paid, fee=fee)


def end_stay(
    connection: Connection,
    principal: Principal,
    order_id: UUID,
    stay_id: UUID,
    request: StayEndRequest,
) -> CancellationPreview:
    """Record a no-show or an early departure, and free the unused nights."""
    unit_of_work, order = lock_order(connection, principal, order_id)
    stay = lock_stay(unit_of_work, stay_id)
    paid, booked_label = order.paid, stay.label
    event: StayCancelled | StayEndedEarly
    if request.no_show:
        stay.record_no_show(waive_fees=request.waive_fees)
        event = StayCancelled(
            type=EventType.ORDER_STAY_NO_SHOW,
            order_id=order_id,
            stay_id=stay_id,
            stay=booked_label,
            fee=format_money(stay.line.fee),
            by=principal.name,
            reason=request.reason or pgettext("reason", "the guest did not arrive"),
        )
    else:
        stay.record_early_departure(request.check_out, waive_fees=request.waive_fees)
        event = StayEndedEarly(
            order_id=order_id,
            stay_id=stay_id,
            stay=booked_label,
            check_out=stay.line.check_out,
            fee=format_money(stay.line.fee),
            by=principal.name,
            reason=request.reason or pgettext("reason", "the guest left early"),
        )
    record_event(connection, event)
    recalculate_order(unit_of_work, order, event.reason)
    return _finish_cancellation(connection, order, request, paid=paid, fee=stay.line.fee)


def preview_cancellation[**P](
    use_case: Callable[Concatenate[Connection, P], CancellationPreview],
    connection: Connection,
    /,
    *arguments: P.args,
    **keyword_arguments: P.kwargs,
) -> CancellationPreview:
    """Call `use_case`, one of this module's, in a dry run and return its outcome."""
    with connection.open_dry_run_transaction():
        return use_case(connection, *arguments, **keyword_arguments)


def _check_waiver_allowed(principal: Principal, request: CancelRequest) -> None:
    if request.waive_fees and principal.role not in BACK_OFFICE_ROLES:
        raise ApiError(ErrorCode.FORBIDDEN, _("Only staff may waive a cancellation fee."))


def _has_open_goods(unit_of_work: OrderUnitOfWork, order: Order) -> bool:
    return any(
        line.is_goods and line.is_open
        for reservations in unit_of_work.lock_reservations()
        for line in reservations.get_billed_lines(unit_of_work.get_cart(order))
    )


def _finish_cancellation(
    connection: Connection, order: Order, request: CancelRequest, *, paid: Decimal, fee: Decimal
) -> CancellationPreview:
    """Check `request.expected_total`, and return the outcome. `paid` is from before any refund."""
    total = order.billed_total
    if request.expected_total is not None and request.expected_total != total:
        detail = _(
            "The remaining charge would now be {total:money}, not {expected_total:money}. "
            "Nothing was changed. Please confirm again.",
            total=total,
            expected_total=request.expected_total,
        )
        raise ConflictError(ErrorCode.PRICE_CHANGED, detail)
    connection.flush_changes()
    return CancellationPreview(
        status=order.status,
        total=total,
        fee=fee,
        refund=max(ZERO, paid - total),
        balance_due=max(ZERO, total - paid),
    )


def _cancel_pipeline_order(unit_of_work: OrderUnitOfWork, order: Order, reason: str) -> None:
    reopen_cart(unit_of_work, order, release_holds=True)
    set_order_total(unit_of_work, order, Amount(), ZERO, reason)
    transition_order(unit_of_work, order, OrderCancelled(reason=reason))
    if order.needs_provider:
        schedule_reconciliation(unit_of_work.connection, order.id)  # closes its payment page


def _cancel_confirmed_order(
    unit_of_work: OrderUnitOfWork, order: Order, reason: str, actor: str, *, waive_fees: bool
) -> Decimal:
    """Cancel the open lines of `order`, and return the gross sum of their cancellation fees."""
    cart, previous_total = unit_of_work.get_cart(order), order.total
    stays = unit_of_work.lock_reservations().stays
    booked_stays = stays.list_booked_stays(cart) if stays else []
    for reservations in unit_of_work.lock_reservations():
        reservations.cancel_order(cart, waive_fees=waive_fees)
    fees = [stay.line.fee for stay in booked_stays if stay.line.state == StayState.CANCELLED]
    recalculate_order(unit_of_work, order, reason)
    if order.status == OrderStatus.FULFILLED and (fees or order.total != previous_total):
        event = OrderRemainderCancelled(order_id=order.id, by=actor, reason=reason)
        record_event(unit_of_work.connection, event)
    return sum(fees, ZERO)
