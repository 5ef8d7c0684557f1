"""The calendar of all units."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.core.fields import BoundedDate, Code
from app.core.pagination import PageQuery
from app.stays import units
from app.stays.availability import list_bookings, list_taken_nights
from app.stays.channels.conflicts import get_clashing_nights
from app.stays.dates import ONE_DAY, iterate_nights
from app.stays.models import NightKind
from app.stays.rules import MAX_PREP_NIGHTS
from app.stays.schemas import BookingView, NightView
from app.web.console.units import UnitForm
from app.web.context import RequestContext
from app.web.pages.forms import parse_query
from app.web.pages.handlers import PageBlueprint

CALENDAR_SPAN = 28 * ONE_DAY
UNITS_PER_PAGE = 30

blueprint = PageBlueprint("console_occupancy", __name__, STAFF_ROLES, "/ops")


class CalendarQuery(PageQuery[Code]):
    start: BoundedDate | None = None


class NightSpan(NamedTuple):
    """Consecutive nights that one booking occupies in the same way, or that are free."""

    nights: list[date]
    booking: BookingView | None
    kind: NightKind | None
    is_clash: bool


@blueprint.register_page("/calendar")
def show_calendar(context: RequestContext) -> str:
    connection = context.connection
    query = parse_query(CalendarQuery, limit=UNITS_PER_PAGE)
    page = units.list_units(query, only_active=False)
    now = connection.fetch_current_time()
    today = page.items[0].get_local_date(now) if page.items else now.date()
    start = query.start or today
    end = start + CALENDAR_SPAN
    days = list(iterate_nights(start, end))
    nights = list_taken_nights(connection, page.items, start, end)
    bookings = list_bookings(connection, page.items, start - ONE_DAY * MAX_PREP_NIGHTS, end)
    clashes = get_clashing_nights(connection, page.items)
    spans_by_unit_id = {
        unit.id: _group_nights(
            days, nights[unit.id], bookings, [day for day in days if (unit.id, day) in clashes]
        )
        for unit in page.items
    }
    return render_template(
        "console/calendar.html",
        units=page,
        today=today,
        days=days,
        days_by_month=[list(group) for _month, group in groupby(days, lambda day: day.month)],
        spans_by_unit_id=spans_by_unit_id,
        previous_start=start - CALENDAR_SPAN,
        next_start=end,
        UnitForm=UnitForm,
    )


def _group_nights(
    days: Sequence[date],
    taken_nights: Sequence[NightView],
    bookings: Sequence[BookingView],
    clashing_nights: Collection[date],
) -> Iterator[NightSpan]:
    bookings_by_id = {booking.id: booking for booking in bookings}
    states_by_day = {
        night.night: (bookings_by_id[night.booking_id], night.kind, night.night in clashing_nights)
        for night in taken_nights
        if night.booking_id in bookings_by_id  # it may have been deleted between the two reads
    }
    for state, nights in groupby(days, states_by_day.get):
        yield NightSpan(list(nights), *(state or (None, None, False)))
