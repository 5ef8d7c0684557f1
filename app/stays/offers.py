"""Quoting a stay and searching for one, with reasons and alternatives if it cannot be booked."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice

from app.accounts.principals import Principal
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError
from app.core.pagination import get_next_cursor
from app.core.weekdays import get_weekday
from app.stays.alternatives import find_alternatives
from app.stays.lines import Stay
from app.stays.locking import reclaim_stale_units
from app.stays.queries import build_stay_fields
from app.stays.reasons import RequestedStay, explain_taken_nights
from app.stays.rules import RentalUnit
from app.stays.schemas import (
    OfferPage,
    OfferView,
    QuoteQuery,
    QuoteView,
    Reason,
    SearchQuery,
    UnavailableUnitView,
)

# A search with fewer offers than this is filled up to this number with unavailable units.
MIN_SEARCH_RESULTS = 20


def quote_stay(
    connection: Connection, principal: Principal, unit: RentalUnit, query: QuoteQuery
) -> QuoteView:
    """Price the stay of `query` in `unit`, or raise its rule violations with alternatives."""
    explanation = explain_stay(connection, principal, unit, query)
    if violations := list(_find_rule_violations(unit, query, connection.fetch_current_time())):
        error = InvalidRequestError(*violations)
        error.extra.update(reasons=explanation.reasons, alternatives=explanation.alternatives)
        raise error
    return QuoteView(
        **dict(build_offer(unit, query, is_free=not explanation.reasons)),
        reasons=explanation.reasons,
        alternatives=explanation.alternatives if explanation.reasons else [],
    )


def explain_stay(
    connection: Connection, principal: Principal, unit: RentalUnit, query: QuoteQuery
) -> UnavailableUnitView:
    """Return the reasons, if any, why `unit` cannot be booked for `query`, and the best dates."""
    reclaim_stale_units(connection)
    return _explain_units(connection, principal, [unit], query, connection.fetch_current_time())[0]


def search_units(connection: Connection, principal: Principal, query: SearchQuery) -> OfferPage:
    """Return a page of offers for the units that can be booked for `query`, ordered by code."""
    reclaim_stale_units(connection)
    now = connection.fetch_current_time()
    units = list(islice(_iterate_bookable_units(connection, query, now), query.limit + 1))
    next_cursor = get_next_cursor(units, query.limit, lambda unit: unit.code)
    is_only_page = not (query.after or next_cursor)
    unavailable = []
    if is_only_page and len(units) < MIN_SEARCH_RESULTS:
        unavailable = _list_unavailable_units(connection, principal, query, units, now)
    return OfferPage(
        items=[build_offer(unit, query, is_free=True) for unit in units[: query.limit]],
        next=next_cursor,
        unavailable=unavailable,
    )


def _iterate_bookable_units(
    connection: Connection, query: SearchQuery, now: datetime
) -> Iterator[RentalUnit]:
    """Iterate in batches, because the rules that depend on seasons and time zones are not SQL."""
    cursor, batch_size = query.after or "", max(query.limit + 1, MIN_SEARCH_RESULTS)
    while True:
        statement = t"""
            SELECT * FROM units
            WHERE code > {cursor} AND active AND max_guests >= {query.guests}
              AND max_nights >= {query.night_count}
              AND (min_nights <= {query.night_count} OR jsonb_array_length(seasons) > 0)
              AND (cardinality(check_in_weekdays) = 0
                   OR {get_weekday(query.check_in)} = ANY(check_in_weekdays))
              AND NOT EXISTS (
                  SELECT FROM unit_nights
                  WHERE unit_id = units.id
                    AND night >= {query.check_in} AND night < {query.check_out} + prep_nights::int
              )
            ORDER BY code LIMIT {batch_size}
        """
        units = connection.fetch_all(RentalUnit, statement)
        yield from (unit for unit in units if not any(_find_rule_violations(unit, query, now)))
        if len(units) < batch_size:
            return
        cursor = units[-1].code


def _list_unavailable_units(
    connection: Connection,
    principal: Principal,
    query: QuoteQuery,
    offered_units: Sequence[RentalUnit],
    now: datetime,
) -> list[UnavailableUnitView]:
    """Explain some active units besides `offered_units`, those with the nearest dates first."""
    statement = t"""
        SELECT * FROM units WHERE active AND id <> ALL({[unit.id for unit in offered_units]})
        ORDER BY id NOT IN (SELECT unit_id FROM bookings WHERE cart_id = {principal.cart_id}),
                 max_guests < {query.guests}, code
        LIMIT {MIN_SEARCH_RESULTS - len(offered_units)}
    """
    units = connection.fetch_all(RentalUnit, statement)
    views = _explain_units(connection, principal, units, query, now) if units else []

    def get_distance(view: UnavailableUnitView) -> timedelta:
        shifts = (abs(dates.check_in - query.check_in) for dates in view.alternatives)
        return min(shifts, default=timedelta.max)

    # A unit has no reason if it became free after the offers were read.
    return sorted((view for view in views if view.reasons), key=get_distance)


def _explain_units(
    connection: Connection,
    principal: Principal,
    units: Sequence[RentalUnit],
    query: QuoteQuery,
    now: datetime,
) -> list[UnavailableUnitView]:
    stays = [RequestedStay(unit, query.check_in, query.check_out) for unit in units]
    night_reasons = explain_taken_nights(
        connection, stays, principal.cart_id, principal.customer_id
    )
    alternatives = find_alternatives(connection, units, query, now)
    return [
        UnavailableUnitView(
            unit=unit.code,
            name=unit.name,
            reasons=[*map(Reason.from_error, _find_rule_violations(unit, query, now)), *reasons],
            alternatives=dates,
        )
        for unit, reasons, dates in zip(units, night_reasons, alternatives, strict=True)
    ]


def _find_rule_violations(
    unit: RentalUnit, query: QuoteQuery, now: datetime
) -> Iterator[FieldError]:
    today = unit.get_local_date(now)
    return unit.find_rule_violations(query.check_in, query.check_out, query.guests, today)


def build_offer(unit: RentalUnit, query: QuoteQuery, *, is_free: bool) -> OfferView:
    stay = Stay(
        unit_id=unit.id,
        check_in=query.check_in,
        check_out=query.check_out,
        guests=query.guests,
        terms=unit.calculate_terms(query.check_in, query.check_out),
    )
    amount = stay.terms.amount
    return OfferView(
        **build_stay_fields(unit.code, unit.name, stay, amount),
        description=unit.description,
        photo_id=unit.photo_id,
        max_guests=unit.max_guests,
        total=amount.gross,
        is_free=is_free,
    )
