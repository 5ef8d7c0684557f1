"""Finding the bookable dates that are nearest to those of a requested stay."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

from app.core.db.connection import Connection
from app.stays.dates import ONE_DAY
from app.stays.rules import RentalUnit
from app.stays.schemas import QuoteQuery, StayDates

# The maximum distance of an alternative's check-in from the requested one.
MAX_SHIFT_DAYS = 90


class _TakenNights(NamedTuple):
    unit_id: int
    nights: list[date]


def find_alternatives(
    connection: Connection, units: Sequence[RentalUnit], query: QuoteQuery, now: datetime
) -> list[list[StayDates]]:
    """Return the result of `calculate_alternatives` for each of `units`."""
    max_shift = ONE_DAY * MAX_SHIFT_DAYS
    ends = [
        max(query.check_in, unit.get_local_date(now))
        + max_shift
        + ONE_DAY * (max(query.night_count, unit.highest_min_nights) + unit.prep_nights)
        for unit in units
    ]
    statement = t"""
        SELECT unit_id, ARRAY(
            SELECT night FROM unit_nights
            WHERE unit_id = unit.unit_id
              AND night >= {query.check_in - max_shift} AND night < end_night
            ORDER BY night
        ) AS nights
        FROM unnest({[unit.id for unit in units]}::bigint[], {ends}::date[])
            AS unit (unit_id, end_night)
    """
    nights_by_unit = dict(connection.fetch_all(_TakenNights, statement))
    return [
        calculate_alternatives(unit, query, nights_by_unit[unit.id], unit.get_local_date(now))
        for unit in units
    ]


def calculate_alternatives(
    unit: RentalUnit, query: QuoteQuery, taken_nights: Sequence[date], today: date
) -> list[StayDates]:
    """Return the nearest bookable stay in each direction from `query`, the nearer one first.

    Each has the requested number of nights, or the closest number that the rules of `unit` allow.
    `taken_nights` must be sorted.
    """

    def iterate_bookable_stays(check_ins: Iterable[date]) -> Iterator[StayDates]:
        for check_in in check_ins:
            night_count = max(query.night_count, unit.get_min_nights(check_in))
            check_out = check_in + ONE_DAY * min(night_count, unit.max_nights)
            end = check_out + ONE_DAY * unit.prep_nights
            is_free = bisect_left(taken_nights, check_in) == bisect_left(taken_nights, end)
            violations = unit.find_rule_violations(check_in, check_out, query.guests, today)
            if is_free and not any(violations):
                yield StayDates(check_in=check_in, check_out=check_out)

    origin = max(query.check_in, today)
    later_days = (origin + ONE_DAY * shift for shift in range(MAX_SHIFT_DAYS + 1))
    earlier_days = (origin - ONE_DAY * shift for shift in range(1, MAX_SHIFT_DAYS + 1))
    stays = (next(iterate_bookable_stays(days), None) for days in (later_days, earlier_days))
    return sorted(filter(None, stays), key=lambda stay: abs(stay.check_in - origin))
