"""Explaining why the nights of a stay are not free."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.messages import _
from app.holds.expiry import IS_LAPSED_SQL
from app.stays.dates import ONE_DAY
from app.stays.models import NightKind
from app.stays.rules import RentalUnit
from app.stays.schemas import Reason


class RequestedStay(NamedTuple):
    unit: RentalUnit
    check_in: date
    check_out: date


class _Overlap(NamedTuple):
    """The nights of one kind that a booking has within a requested stay and its prep nights."""

    stay_index: int
    kind: NightKind
    first_night: date
    last_night: date
    is_own_hold: bool
    booking_check_in: date
    booking_check_out: date


def explain_taken_nights(
    connection: Connection,
    stays: Sequence[RequestedStay],
    cart_id: UUID | None,
    customer_id: int | None = None,
) -> list[list[Reason]]:
    """Return, for each of `stays`, the reasons why it is not free. A free stay has none.

    The holds of `cart_id`, and of all carts of `customer_id`, are reported as the caller's own.
    """
    unit_ids = [stay.unit.id for stay in stays]
    first_nights = [stay.check_in for stay in stays]
    ends = [stay.check_out + ONE_DAY * stay.unit.prep_nights for stay in stays]
    statement = t"""
        SELECT number - 1 AS stay_index, taken.kind,
               min(night) AS first_night, max(night) AS last_night,
               bool_or(carts.id = {cart_id} OR customer_id = {customer_id}) IS TRUE AS is_own_hold,
               hold.check_in AS booking_check_in, hold.check_out AS booking_check_out
        FROM unnest({unit_ids}::bigint[], {first_nights}::date[], {ends}::date[])
            WITH ORDINALITY AS stay (unit_id, start_night, end_night, number)
        JOIN unit_nights AS taken
            ON taken.unit_id = stay.unit_id AND night >= start_night AND night < end_night
        JOIN bookings AS hold ON hold.id = booking_id AND NOT {IS_LAPSED_SQL:q}
        LEFT JOIN carts ON carts.id = hold.cart_id
        GROUP BY number, hold.id, taken.kind ORDER BY first_night
    """
    overlaps_by_index = defaultdict(list)
    for overlap in connection.fetch_all(_Overlap, statement):
        overlaps_by_index[overlap.stay_index].append(overlap)
    return [
        list(_explain_overlaps(stay, overlaps_by_index[index])) for index, stay in enumerate(stays)
    ]


def _explain_overlaps(stay: RequestedStay, overlaps: Sequence[_Overlap]) -> Iterator[Reason]:
    """Yield a reason for the first own hold in `overlaps`, and one for all other bookings."""
    if own_hold := next((overlap for overlap in overlaps if overlap.is_own_hold), None):
        yield _explain_own_hold(stay, own_hold)
    if others := [overlap for overlap in overlaps if not overlap.is_own_hold]:
        taken = (
            overlap
            for overlap in others
            if overlap.kind != NightKind.PREP and overlap.first_night < stay.check_out
        )
        yield _explain_other_booking(stay, next(taken, others[0]))


def _explain_own_hold(stay: RequestedStay, hold: _Overlap) -> Reason:
    check_in, check_out = hold.booking_check_in, hold.booking_check_out
    message = _(
        "your cart already holds {check_in:d MMMM} to {check_out:d MMMM}",
        check_in=check_in,
        check_out=check_out,
    )
    if (check_in, check_out) != (stay.check_in, stay.check_out):
        message = _("{reason}; remove that stay to choose these dates", reason=message)
    return Reason(code="own_hold", message=message)


def _explain_other_booking(stay: RequestedStay, overlap: _Overlap) -> Reason:
    first_night = overlap.first_night
    if first_night >= stay.check_out:
        message = _(
            "the night of {night:d MMMM} is taken, and must be free to prepare {unit_name} "
            "after your stay",
            night=first_night,
            unit_name=stay.unit.name,
        )
        return Reason(code="prep_night_taken", message=message)
    if overlap.kind == NightKind.PREP:
        message = _(
            "the night of {night:d MMMM} is kept free to prepare {unit_name} after another stay",
            night=first_night,
            unit_name=stay.unit.name,
        )
        return Reason(code="prep_night", message=message)
    last_night = min(overlap.last_night, stay.check_out - ONE_DAY)
    if first_night == last_night:
        message = _("the night of {night:d MMMM} is taken", night=first_night)
    else:
        message = _(
            "the nights of {first_night:d MMMM} to {last_night:d MMMM} are taken",
            first_night=first_night,
            last_night=last_night,
        )
    return Reason(code="nights_taken", message=message)
