"""Creating, editing, pausing and deleting standing orders. No change affects a placed order."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import date
from uuid import UUID, uuid7

from app.accounts.principals import Principal
from app.carts.lifecycle import build_cart, check_cart_customer
from app.catalog.delivery_calendar import get_local_date
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_matching_rows
from app.core.errors import (
    ApiError,
    ConflictError,
    ErrorCode,
    FieldError,
    InvalidRequestError,
    build_inactive_customer_error,
)
from app.core.messages import _
from app.core.versions import Precondition
from app.events.alerts import clear_alerts
from app.events.log import record_event
from app.events.payloads.standing_orders import StandingOrderEdited, StandingOrderEditType
from app.events.types import AlertType, EventType
from app.holds.protocol import BuyerTerms
from app.orders.models import ABORTED_STATUSES, PaymentMethod
from app.payments.cards import require_saved_card
from app.standing_orders import rules
from app.standing_orders.lines import serialize_lines
from app.standing_orders.locking import STANDING_ORDERS, StandingOrder, lock_standing_order
from app.standing_orders.models import RunStatus, StandingOrderStatus
from app.standing_orders.queries import build_view, fetch_runs
from app.standing_orders.schemas import StandingOrderRequest, StandingOrderUpdate, StandingOrderView

_EVENT_TYPE_BY_STATUS: dict[StandingOrderStatus, StandingOrderEditType] = {
    StandingOrderStatus.ACTIVE: EventType.STANDING_ORDER_RESUMED,
    StandingOrderStatus.PAUSED: EventType.STANDING_ORDER_PAUSED,
    StandingOrderStatus.DELETED: EventType.STANDING_ORDER_DELETED,
}


def create_standing_order(
    connection: Connection, principal: Principal, request: StandingOrderRequest
) -> StandingOrderView:
    cart = build_cart(connection, principal, request.customer)
    check_cart_customer(cart, request.customer)
    if cart.customer_id is None or cart.customer_ref is None:
        error = FieldError(("customer",), "missing", _("a standing order needs a customer"))
        raise InvalidRequestError(error)
    lines = serialize_lines(connection, cart, request.lines)
    if request.payment.method == PaymentMethod.CARD:
        require_saved_card(connection, cart.customer_id)
    _check_customer_limit(connection, cart.customer_id)
    now = connection.fetch_current_time()
    standing_order = StandingOrder(
        **{field.name: getattr(cart, field.name) for field in fields(BuyerTerms)},
        id=uuid7(),
        version=0,
        created_at=now,
        customer_id=cart.customer_id,
        customer_ref=cart.customer_ref,
        is_customer_active=True,
        status=StandingOrderStatus.ACTIVE,
        name=request.name,
        weekdays=list(request.weekdays),
        skip_dates=[],
        lines=lines,
        method=request.payment.method,
        po_number=request.po_number,
        note=request.note,
        next_date=get_local_date(cart, now),
        now=now,
    )
    standing_order.skip_dates = rules.discard_past_dates(standing_order, request.skip_dates)
    standing_order.next_date = rules.calculate_first_date(standing_order)
    connection.get_tracked_rows(STANDING_ORDERS).add_new_row(standing_order)
    _record_edit(connection, standing_order, EventType.STANDING_ORDER_CREATED, [], principal.name)
    return build_view(connection, standing_order)


def update_standing_order(
    connection: Connection,
    principal: Principal,
    standing_order_id: UUID,
    request: StandingOrderUpdate,
    precondition: Precondition,
) -> StandingOrderView:
    """Set the fields that `request` has. A cut-off that has passed by now is not missed."""
    standing_order = lock_standing_order(connection, principal, standing_order_id)
    precondition.check_version(standing_order.version)
    if request.expected_version not in (None, standing_order.version):
        detail = _(
            "Nothing was saved, because the standing order has been changed since version "
            "{expected_version}.",
            expected_version=request.expected_version,
        )
        version = standing_order.version
        raise ApiError(ErrorCode.PRECONDITION_FAILED, detail, current_version=version)
    values = request.model_dump(
        include={"name", "weekdays", "po_number", "note"}, exclude_unset=True
    )
    if request.lines:
        cart = build_cart(connection, standing_order.buyer, None)
        stored_lines = standing_order.parse_lines()
        values["lines"] = serialize_lines(connection, cart, request.lines, stored_lines)
    changed = [name for name, value in values.items() if getattr(standing_order, name) != value]
    for name in changed:
        setattr(standing_order, name, values[name])
    if request.payment and request.payment.method != standing_order.method:
        if request.payment.method == PaymentMethod.CARD:
            require_saved_card(connection, standing_order.customer_id)
        standing_order.method = request.payment.method
        changed.append("payment")
    if changed:
        standing_order.next_date = rules.calculate_date_after_edit(standing_order)
    if "skip_dates" in request.model_fields_set:
        changed += _set_skip_dates(connection, standing_order, request.skip_dates)
    return _complete_update(connection, principal, standing_order, changed)


def set_date_skipped(
    connection: Connection,
    principal: Principal,
    standing_order_id: UUID,
    day: date,
    precondition: Precondition,
    *,
    is_skipped: bool,
) -> StandingOrderView:
    """Add `day` to the skipped dates or remove it, and leave the others as they are."""
    standing_order = lock_standing_order(connection, principal, standing_order_id)
    precondition.check_version(standing_order.version)
    skip_dates = set(standing_order.skip_dates)
    if is_skipped:
        _check_not_ordered(connection, standing_order, [day])
        rules.check_skippable_date(standing_order, day)
        skip_dates.add(day)
    elif day in skip_dates:
        rules.check_cut_off(standing_order, day)
        skip_dates.remove(day)
    changed = _set_skip_dates(connection, standing_order, skip_dates)
    return _complete_update(connection, principal, standing_order, changed)


def set_standing_order_status(
    connection: Connection,
    principal: Principal,
    standing_order_id: UUID,
    status: StandingOrderStatus,
    precondition: Precondition,
) -> StandingOrderView:
    """Pause, resume or delete a standing order. Repeating a pause or a resumption does nothing."""
    standing_order = lock_standing_order(connection, principal, standing_order_id)
    precondition.check_version(standing_order.version)
    if status != standing_order.status:
        change_status(connection, standing_order, status, principal.name)
    return build_view(connection, standing_order)


def change_status(
    connection: Connection, standing_order: StandingOrder, status: StandingOrderStatus, actor: str
) -> None:
    """Move the locked `standing_order` to another `status`."""
    if status == StandingOrderStatus.ACTIVE:
        if not standing_order.is_customer_active:
            raise build_inactive_customer_error(standing_order.customer_ref)
        standing_order.next_date = rules.calculate_first_date(standing_order)
    elif status == StandingOrderStatus.DELETED:
        alert_types = (AlertType.STANDING_ORDER_FAILED, AlertType.STANDING_ORDER_MISSED)
        resolution = _("The standing order was deleted.")
        clear_alerts(connection, alert_types, [standing_order.id], resolution)
    standing_order.status = status
    _record_edit(connection, standing_order, _EVENT_TYPE_BY_STATUS[status], ["status"], actor)


def _set_skip_dates(
    connection: Connection, standing_order: StandingOrder, days: Collection[date]
) -> list[str]:
    """Replace the skipped dates by `days`, and return the names of the fields that changed.

    A date that is no longer skipped is run again, if its cut-off has not passed.
    """
    old_days = rules.discard_past_dates(standing_order, standing_order.skip_dates)
    new_days = rules.discard_past_dates(standing_order, days)
    if new_days == old_days:
        return []
    if len(new_days) > limits.MAX_SKIP_DATES:
        message = _(
            "a standing order has at most {maximum} skipped dates", maximum=limits.MAX_SKIP_DATES
        )
        error = FieldError(("skip_dates",), "too_long", message)
        raise InvalidRequestError(error)
    _check_not_ordered(connection, standing_order, [day for day in new_days if day not in old_days])
    standing_order.skip_dates = new_days
    restored_days = [
        day
        for day in old_days
        if day not in new_days and not rules.is_past_cut_off(standing_order, day)
    ]
    delete = t"""
        DELETE FROM standing_runs WHERE standing_order_id = {standing_order.id}
        AND delivery_date = ANY({restored_days}::date[]) AND status = {RunStatus.SKIPPED:l}
        RETURNING delivery_date
    """
    first_date = min([standing_order.next_date, *connection.fetch_scalars(date, delete)])
    standing_order.next_date = next(rules.iterate_dates(standing_order, first_date))
    return ["skip_dates"]


def _check_not_ordered(
    connection: Connection, standing_order: StandingOrder, days: Sequence[date]
) -> None:
    condition = t"""
        run.standing_order_id = {standing_order.id} AND run.delivery_date = ANY({days}::date[])
        AND orders.status <> ALL({list(ABORTED_STATUSES)})
    """
    for run in fetch_runs(connection, condition, 1):
        detail = _(
            "Order {order_number} has already been placed for {delivery_date}. Change or cancel "
            "that order instead.",
            order_number=run.order_number,
            delivery_date=run.delivery_date,
        )
        raise ConflictError(ErrorCode.ALREADY_ORDERED, detail, order_id=run.order_id)


def _check_customer_limit(connection: Connection, customer_id: int) -> None:
    lock_matching_rows(connection, LockRank.CUSTOMERS, t"id = {customer_id}")
    select_count = t"""
        SELECT count(*) FROM standing_orders
        WHERE customer_id = {customer_id} AND status <> {StandingOrderStatus.DELETED:l}
    """
    maximum = limits.MAX_STANDING_ORDERS_PER_CUSTOMER
    if connection.fetch_scalar(int, select_count) >= maximum:
        detail = _(
            "A customer may have {maximum} standing orders. Delete one first.", maximum=maximum
        )
        raise ConflictError(ErrorCode.TOO_MANY_STANDING_ORDERS, detail)


def _complete_update(
    connection: Connection, principal: Principal, standing_order: StandingOrder, changed: list[str]
) -> StandingOrderView:
    if changed:
        event_type: StandingOrderEditType = EventType.STANDING_ORDER_UPDATED
        _record_edit(connection, standing_order, event_type, changed, principal.name)
    return build_view(connection, standing_order)


def _record_edit(
    connection: Connection,
    standing_order: StandingOrder,
    event_type: StandingOrderEditType,
    changed: list[str],
    actor: str,
) -> None:
    """Advance the version of `standing_order`, write it, and record the event."""
    standing_order.version += 1
    connection.flush_changes()
    event = StandingOrderEdited(
        type=event_type,
        standing_order_id=standing_order.id,
        customer=standing_order.customer_ref,
        version=standing_order.version,
        changed=sorted(changed),
        by=actor,
    )
    record_event(connection, event)
