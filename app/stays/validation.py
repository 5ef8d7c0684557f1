"""Validating and pricing the stay lines of a request, before any change is queued."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import (
    ApiError,
    ErrorCode,
    FieldError,
    InvalidRequestError,
    build_unknown_reference_error,
    raise_if_errors,
)
from app.core.messages import _
from app.holds.protocol import CartContext
from app.holds.schemas import LineRequest
from app.stays.bookings import find_guest_holds
from app.stays.dates import format_stay_label
from app.stays.guest_limits import find_exceeded_hold_limit
from app.stays.rules import RentalUnit
from app.stays.schemas import StayLineChange, StayLineRequest


class _StayDates(NamedTuple):
    unit_code: str
    check_in: date
    check_out: date


def validate_lines(
    connection: Connection, cart: CartContext, line_requests: Sequence[LineRequest]
) -> list[StayLineChange]:
    """Validate and price the stays among `line_requests`, and raise all field errors together.

    If a stay is requested more than once, the last request applies.
    """
    requests_by_index = {
        index: request
        for index, request in enumerate(line_requests)
        if isinstance(request, StayLineRequest)
    }
    if not requests_by_index:
        return []
    _check_night_limit(connection, cart, requests_by_index.values())
    now = connection.fetch_current_time()
    units_by_code = _find_units_by_code(connection, requests_by_index.values())

    changes_by_label: dict[str, StayLineChange] = {}
    errors: list[FieldError] = []
    for index, request in requests_by_index.items():
        unit = units_by_code.get(request.unit)
        if unit is None:
            location = ("lines", index, "unit")
            errors.append(build_unknown_reference_error(location, "unit", request.unit))
            continue
        change = build_line_change(unit, request)
        changes_by_label[change.label] = change
        if not change.removes:
            violations = unit.find_rule_violations(
                request.check_in,
                request.check_out,
                request.guests,
                unit.get_local_date(now),
                override_rules=request.override_rules,
            )
            errors += [error.copy_to(("lines", index, *error.location)) for error in violations]
    raise_if_errors(errors)

    changes = list(changes_by_label.values())
    _check_guest_hold_limit(connection, cart, changes)
    return changes


def build_line_change(unit: RentalUnit, request: StayLineRequest) -> StayLineChange:
    """Price `request` by the current rate plan of `unit`, without checking the booking rules."""
    return StayLineChange(
        label=format_stay_label(unit.code, request.check_in, request.check_out),
        removes=request.guests == 0,
        unit_id=unit.id,
        check_in=request.check_in,
        check_out=request.check_out,
        guests=request.guests,
        terms=unit.calculate_terms(request.check_in, request.check_out),
        override_rules=request.override_rules,
    )


def _find_units_by_code(
    connection: Connection, requests: Iterable[StayLineRequest]
) -> dict[str, RentalUnit]:
    codes = [request.unit for request in requests]
    units = connection.fetch_all(RentalUnit, t"SELECT * FROM units WHERE code = ANY({codes})")
    return {unit.code: unit for unit in units}


def _check_night_limit(
    connection: Connection, cart: CartContext, requests: Iterable[StayLineRequest]
) -> None:
    """Raise an error if the cart's stays and `requests` together exceed MAX_CART_NIGHTS.

    The limit bounds the work of a request, because each night is priced and held separately.
    """
    statement = t"""
        SELECT code AS unit_code, check_in, check_out
        FROM stay_cart_lines JOIN units ON units.id = unit_id WHERE cart_id = {cart.id}
    """
    stays = set(connection.fetch_all(_StayDates, statement))
    stays.update(
        _StayDates(request.unit, request.check_in, request.check_out)
        for request in requests
        if request.guests
    )
    night_count = sum(
        min((stay.check_out - stay.check_in).days, limits.MAX_STAY_NIGHTS) for stay in stays
    )
    if night_count > limits.MAX_CART_NIGHTS:
        message = _("a cart has at most {max_nights:,} nights", max_nights=limits.MAX_CART_NIGHTS)
        raise InvalidRequestError(FieldError(("lines",), "too_many_nights", message))


def _check_guest_hold_limit(
    connection: Connection, cart: CartContext, changes: Collection[StayLineChange]
) -> None:
    """Raise an error if `changes` would exceed the hold limit of a guest's cart or address."""
    if not cart.guest_address:
        return
    changed_keys = {(change.unit_id, change.check_in, change.check_out) for change in changes}
    other_holds = [
        hold
        for hold in find_guest_holds(connection, cart.guest_address)
        if hold.cart_id != cart.id or hold.stay_key not in changed_keys
    ]
    requested_count = sum(not change.removes for change in changes)
    if requested_count and (
        reason := find_exceeded_hold_limit(cart.id, other_holds, requested_count)
    ):
        raise ApiError(ErrorCode.TOO_MANY_HOLDS, reason.sentence)
