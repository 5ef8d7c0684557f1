"""Reading the stay lines of carts and orders."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple, TypedDict
from uuid import UUID

from pydantic.dataclasses import dataclass as validated_dataclass
from sqlalchemy import select

from app.core.db.connection import Connection
from app.core.db.reports import fetch_list
from app.core.messages import _
from app.core.money import Amount
from app.holds.expiry import IS_LAPSED_SQL, build_expiring_hold_sql
from app.holds.schemas import HoldState
from app.stays.bookings import IS_DISPLACED_SQL, find_guest_holds
from app.stays.dates import format_stay_label
from app.stays.guest_limits import find_exceeded_hold_limit
from app.stays.lines import Stay, StayOrderLine
from app.stays.models import RentalUnitRecord, StayState
from app.stays.reasons import RequestedStay, explain_taken_nights
from app.stays.rules import RentalUnit, StayTerms
from app.stays.schemas import Reason, StayCartLineView, StayOrderLineView

_NOT_HELD_REASON = Reason(
    code="free_again", message=_("these nights are free now; request them again to hold them")
)


class CartLineRow(RentalUnit):
    """A unit joined with one of its cart lines, and with the line's hold unless it has lapsed."""

    cart_id: UUID
    check_in: date
    check_out: date
    guests: int
    was_held: bool
    override_rules: bool
    stored_terms: StayTerms
    expires_at: datetime | None
    is_expiring: bool
    is_at_risk: bool

    @property
    def hold_state(self) -> HoldState:
        if self.expires_at:
            return HoldState.HELD
        return HoldState.LAPSED if self.was_held else HoldState.UNAVAILABLE

    def build_stay(self) -> Stay:
        """Build the line's stay, with the stored terms if it is held, else with current ones."""
        if self.hold_state == HoldState.HELD:
            terms = self.stored_terms
        else:
            terms = self.calculate_terms(self.check_in, self.check_out)
        return Stay(
            unit_id=self.id,
            check_in=self.check_in,
            check_out=self.check_out,
            guests=self.guests,
            terms=terms,
        )


@validated_dataclass(kw_only=True)
class _OrderLineRow(StayOrderLine):
    unit_code: str


class StayFields(TypedDict):
    """The fields that all views of a stay share."""

    label: str
    unit: str
    name: str
    check_in: date
    check_out: date
    guests: int
    terms: StayTerms
    net: Decimal
    tax: Decimal


class UnitName(NamedTuple):
    code: str
    name: str


def read_cart_lines(connection: Connection, cart_id: UUID) -> list[StayCartLineView]:
    rows = read_cart_line_rows(connection, [cart_id])
    unavailable_rows = [row for row in rows if row.hold_state == HoldState.UNAVAILABLE]
    reasons = _explain_unavailable_lines(connection, cart_id, unavailable_rows)
    return [
        _build_cart_line_view(
            row, next(reasons) if row.hold_state == HoldState.UNAVAILABLE else None
        )
        for row in rows
    ]


def read_cart_line_rows(connection: Connection, cart_ids: list[UUID]) -> list[CartLineRow]:
    """Return the stored stay lines of `cart_ids`, ordered by check-in."""
    statement = t"""
        SELECT units.*, line.cart_id, line.check_in, line.check_out, line.guests, line.was_held,
               line.override_rules, line.terms AS stored_terms, hold.expires_at,
               {build_expiring_hold_sql():q} IS TRUE AS is_expiring,
               (NOT hold.is_hard AND {IS_DISPLACED_SQL:q}) IS TRUE AS is_at_risk
        FROM stay_cart_lines AS line
        JOIN units ON units.id = line.unit_id
        LEFT JOIN bookings AS hold
            ON (hold.cart_id, hold.unit_id, hold.check_in, hold.check_out)
             = (line.cart_id, line.unit_id, line.check_in, line.check_out)
            AND NOT {IS_LAPSED_SQL:q}
        WHERE line.cart_id = ANY({cart_ids})
        ORDER BY line.check_in, units.code, line.check_out
    """
    return connection.fetch_all(CartLineRow, statement)


def read_order_lines(
    connection: Connection, order_ids: list[UUID]
) -> Mapping[UUID, Sequence[StayOrderLineView]]:
    """Return the stay lines of `order_ids` by order id, ordered by check-in."""
    statement = t"""
        SELECT line.*, units.code AS unit_code
        FROM stay_order_lines AS line JOIN units ON units.id = line.unit_id
        WHERE line.order_id = ANY({order_ids}) ORDER BY line.check_in, units.code
    """
    views_by_order = defaultdict(list)
    for row in connection.fetch_all(_OrderLineRow, statement):
        fields = build_stay_fields(row.unit_code, row.unit_name, row, row.amount)
        views_by_order[row.order_id].append(StayOrderLineView(**fields, id=row.id, state=row.state))
    return views_by_order


def allows_pay_on_arrival(connection: Connection, cart_id: UUID | None) -> bool:
    """Return whether the cart has a stay, and each stay's unit allows payment on arrival."""
    statement = t"""
        SELECT bool_and(pay_on_arrival) FROM stay_cart_lines JOIN units ON units.id = unit_id
        WHERE cart_id = {cart_id}
    """
    return bool(connection.fetch_optional_scalar(bool, statement))


def find_orders_with_ended_stays(connection: Connection) -> list[UUID]:
    """Return the ids of orders with a booked stay whose check-out date has come at its unit."""
    # The first date condition holds in every time zone, and can use the index on check_out.
    statement = t"""
        SELECT DISTINCT order_id FROM stay_order_lines JOIN units ON units.id = unit_id
        WHERE state = {StayState.BOOKED:l} AND check_out <= current_date + 1
          AND check_out <= (now() AT TIME ZONE timezone)::date
    """
    return connection.fetch_scalars(UUID, statement)


def list_unit_names() -> list[UnitName]:
    statement = select(RentalUnitRecord.code, RentalUnitRecord.name)
    return fetch_list(UnitName, statement.order_by(RentalUnitRecord.name))


def build_stay_fields(unit_code: str, unit_name: str, stay: Stay, amount: Amount) -> StayFields:
    return StayFields(
        label=format_stay_label(unit_code, stay.check_in, stay.check_out),
        unit=unit_code,
        name=unit_name,
        check_in=stay.check_in,
        check_out=stay.check_out,
        guests=stay.guests,
        terms=stay.terms,
        net=amount.net,
        tax=amount.tax,
    )


def _explain_unavailable_lines(
    connection: Connection, cart_id: UUID, rows: Sequence[CartLineRow]
) -> Iterator[Reason]:
    """Yield, for each of `rows`, the reason why the cart `cart_id` has no hold for it now."""
    if not rows:
        return
    select = t"SELECT guest_address FROM carts WHERE id = {cart_id}"
    limit_reason = None
    if guest_address := connection.fetch_optional_scalar(str, select):
        guest_holds = find_guest_holds(connection, guest_address)
        limit_reason = find_exceeded_hold_limit(cart_id, guest_holds, added_count=1)
    now = connection.fetch_current_time()
    stays = [RequestedStay(row, row.check_in, row.check_out) for row in rows]
    for row, reasons in zip(rows, explain_taken_nights(connection, stays, cart_id), strict=True):
        violations = row.find_rule_violations(
            row.check_in,
            row.check_out,
            row.guests,
            row.get_local_date(now),
            override_rules=row.override_rules,
        )
        reasons.extend(map(Reason.from_error, violations))
        yield reasons[0] if reasons else limit_reason or _NOT_HELD_REASON


def _build_cart_line_view(row: CartLineRow, reason: Reason | None) -> StayCartLineView:
    stay = row.build_stay()
    return StayCartLineView(
        **build_stay_fields(row.code, row.name, stay, stay.terms.amount),
        state=row.hold_state,
        reason=reason,
        expires_at=row.expires_at,
        stored_terms=row.stored_terms,
        override_rules=row.override_rules,
        is_on_sale=row.active or row.override_rules,
        is_expiring=row.is_expiring,
        is_at_risk=row.is_at_risk,
    )
