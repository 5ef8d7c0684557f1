"""Moving a booked stay, and completing stays that have ended."""

from collections.abc import Sequence
from uuid import UUID

from app.accounts.principals import Principal
from app.core.db.connection import Connection, open_connection
from app.core.errors import ConflictError, ErrorCode, NotFoundError, require_found
from app.core.messages import _, pgettext
from app.core.money import format_money
from app.events.log import record_event
from app.events.payloads.orders import StayMoved
from app.holds.schemas import LineChange
from app.orders.accounting import check_credit_limit
from app.orders.change_schemas import StayMoveRequest, StayMoveResult
from app.orders.locking import OrderUnitOfWork, lock_order
from app.orders.models import OrderStatus
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.orders.transitions import recalculate_order
from app.stays.booked_stays import BookedStay
from app.stays.queries import find_orders_with_ended_stays
from app.stays.schemas import StayLineRequest, StayOrderLineView
from app.stays.units import get_unit
from app.stays.validation import build_line_change


def move_stay(
    connection: Connection,
    principal: Principal,
    order_id: UUID,
    stay_id: UUID,
    request: StayMoveRequest,
) -> StayMoveResult:
    """Change a stay's dates, unit or guests. `calculate_moved_terms` gives its new price."""
    unit_of_work, order = lock_order(connection, principal, order_id)
    booked = get_stay_view(read_order(connection, principal, order_id), stay_id)
    line_request = StayLineRequest(
        unit=request.unit or booked.unit,
        check_in=request.check_in,
        check_out=request.check_out,
        guests=request.guests or booked.guests,
        override_rules=request.override_rules,
    )
    change = build_line_change(get_unit(connection, line_request.unit), line_request)
    lock_stay(unit_of_work, stay_id, [change]).move_to(change)
    is_changed = (change.label, change.guests) != (booked.label, booked.guests)

    previous_total, previous_exposure = order.total, order.exposure
    if is_changed:
        recalculate_order(unit_of_work, order, pgettext("reason", "the stay was changed"))
    if request.expected_total not in (None, order.total):
        detail = _("The order's total would be {total:money}.", total=order.total)
        raise ConflictError(ErrorCode.PRICE_CHANGED, detail)
    check_credit_limit(unit_of_work, order, previous_exposure)
    difference = order.total - previous_total
    if is_changed:
        event = StayMoved(
            order_id=order_id,
            stay_id=stay_id,
            by=principal.name,
            was=booked.label,
            now=change.label,
            previous_guests=booked.guests,
            guests=change.guests,
            override_rules=request.override_rules,
            difference=format_money(difference),
        )
        record_event(connection, event)
    connection.flush_changes()
    return StayMoveResult(difference=difference, order=read_order(connection, principal, order_id))


def preview_stay_move(
    connection: Connection,
    principal: Principal,
    order_id: UUID,
    stay_id: UUID,
    request: StayMoveRequest,
) -> StayMoveResult:
    """Return the result of `move_stay` from a dry run."""
    with connection.open_dry_run_transaction():
        return move_stay(connection, principal, order_id, stay_id, request)


def complete_ended_stays() -> None:
    """Complete every booked stay whose check-out date has come, in one transaction per order."""
    with open_connection() as connection:
        for order_id in find_orders_with_ended_stays(connection):
            with connection.open_transaction():
                unit_of_work = OrderUnitOfWork(connection, [order_id], OrderStatus.CONFIRMED)
                if stays := unit_of_work.lock_reservations().stays:
                    (order,) = unit_of_work.orders
                    stays.complete_stays(unit_of_work.get_cart(order))
                    recalculate_order(unit_of_work, order, pgettext("reason", "the stay has ended"))


def lock_stay(
    unit_of_work: OrderUnitOfWork, stay_id: UUID, changes: Sequence[LineChange] = ()
) -> BookedStay:
    """Lock the units of the order and of `changes`, and return the order's stay `stay_id`."""
    stays = unit_of_work.lock_reservations(changes).stays
    return require_found(stays.find_stay(stay_id) if stays else None, "stay")


def get_stay_view(order: OrderView, stay_id: UUID) -> StayOrderLineView:
    for line in order.lines:
        if isinstance(line, StayOrderLineView) and line.id == stay_id:
            return line
    raise NotFoundError("stay")
