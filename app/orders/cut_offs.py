"""An order's delivery date, and the cut-off that ends the buyer's right to change its goods."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from psycopg.errors import LockNotAvailable

from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.carts.locking import Cart
from app.catalog.delivery_calendar import (
    DeliveryTerms,
    calculate_cut_off_at,
    calculate_first_delivery_date,
    check_common_weekday,
    check_delivery_date,
)
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _
from app.holds.schemas import LineTypeName
from app.orders.rules import Order


def check_order_date(
    connection: Connection, cart: Cart, day: date | None, *, override_rules: bool
) -> None:
    """Raise an InvalidRequestError unless the order of `cart` may have the date `day`, or none."""
    if day:
        now = _lock_calendar(connection, cart)
        check_delivery_date(cart, day, now, override_rules=override_rules)
    elif LineTypeName.STOCK in cart.line_types and not override_rules:
        check_common_weekday(cart)


def set_order_delivery_date(order: Order, terms: DeliveryTerms, delivery_date: date | None) -> None:
    """Set the `delivery_date` of `order`, and the fields that follow from it and from `terms`.

    The caller validates the date, and advances the order's version.
    """
    order.delivery_date = delivery_date
    order.cut_off_at = order.earliest_delivery_date = None
    if LineTypeName.STOCK not in order.line_types:
        return
    if delivery_date is None:
        order.earliest_delivery_date = calculate_first_delivery_date(terms, order.now)
    elif terms.cut_off is not None:
        order.cut_off_at = calculate_cut_off_at(terms, delivery_date)


def check_before_cut_off(principal: Principal, order: Order, cart: Cart) -> None:
    """Raise a ConflictError if it is too late for `principal` to change the goods of `order`."""
    if principal.role in BACK_OFFICE_ROLES or not order.cut_off_at or order.now < order.cut_off_at:
        return
    local_time = order.cut_off_at.astimezone(ZoneInfo(cart.timezone))
    detail = _(
        "The goods for {delivery_date} could be changed or cancelled until {time} "
        "on {day} ({timezone}). Please contact us.",
        delivery_date=order.delivery_date,
        time=local_time.strftime("%H:%M"),
        day=local_time.date(),
        timezone=cart.timezone,
    )
    raise ConflictError(ErrorCode.PAST_CUT_OFF, detail, cut_off_at=order.cut_off_at)


def _lock_calendar(connection: Connection, cart: Cart) -> datetime:
    """Keep the warehouse's calendar as `cart` read it until the commit, and return the time.

    A later change of the calendar therefore finds the order. The shared lock is out of the lock
    order, so it never waits: LockNotAvailable makes the caller repeat its transaction.
    """
    select = t"""
        SELECT clock_timestamp() FROM warehouses
        WHERE id = {cart.warehouse_id} AND timezone = {cart.timezone}
          AND cut_off IS NOT DISTINCT FROM {cart.cut_off}::time
          AND delivery_weekdays::text[] = {cart.warehouse_weekdays}::text[]
          AND to_json(closed_dates)::text = {cart.closed_dates_json}
        FOR SHARE SKIP LOCKED
    """
    if not (now := connection.fetch_optional_scalar(datetime, select)):
        raise LockNotAvailable(f"the calendar of warehouse {cart.warehouse_id} is being changed")
    return now
