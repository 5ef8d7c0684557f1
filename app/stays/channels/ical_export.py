"""Exporting a unit's unavailable nights to one channel. The file contains no data about guests."""

from collections.abc import Iterator, Sequence
from datetime import date

lazy import icalendar

from app.core.db.connection import Connection
from app.core.errors import require_found
from app.stays.bookings import Booking, read_current_bookings
from app.stays.channels.export_history import record_export
from app.stays.channels.rules import ChannelCalendar
from app.stays.dates import iterate_nights, merge_nights_into_ranges
from app.stays.units import get_unit_by_id

type _ExportedBooking = tuple[Booking, set[date]]


def export_calendar(connection: Connection, token: str) -> bytes:
    """Return the iCalendar file for the export token `token`, or raise a NotFoundError.

    The file changes only when its bookings do, so its digest is an ETag.
    """
    statement = t"SELECT *, now() AS read_at FROM channel_calendars WHERE export_token = {token}"
    calendar = require_found(connection.fetch_optional(ChannelCalendar, statement), "calendar")
    today = get_unit_by_id(connection, calendar.unit_id).get_local_date(calendar.read_at)
    bookings = read_current_bookings(connection, calendar.unit_id, today)
    exported_bookings = list(_select_nights(calendar, bookings))
    if calendar.url:
        record_export(connection, calendar.id, {*nights for _, nights in exported_bookings})
    return _render_icalendar(exported_bookings)


def _select_nights(
    calendar: ChannelCalendar, bookings: Sequence[Booking]
) -> Iterator[_ExportedBooking]:
    """Yield each of `bookings` that is exported, with the nights that no earlier one has.

    The channel's own closures are omitted, except for their prep nights.
    """
    own_closures = [booking for booking in bookings if booking.is_from_channel(calendar.name)]
    own_nights = {
        *iterate_nights(closure.check_in, closure.check_out)
        for closure in own_closures
        if not closure.is_echo
    }
    unlabelled_nights = {
        *closure.iterate_nights() for closure in own_closures if closure.could_become_echo
    }
    exported_nights: set[date] = set()
    for booking in filter(lambda booking: booking.is_exported, bookings):
        nights = set(booking.iterate_nights()) - exported_nights
        if booking.is_from_channel(calendar.name):
            nights -= own_nights
        elif calendar.is_repeating and booking.could_become_echo:
            # Two channels that repeated each other's closures would never reopen the nights.
            nights -= unlabelled_nights
        exported_nights |= nights
        yield booking, nights


def _render_icalendar(exported_bookings: Sequence[_ExportedBooking]) -> bytes:
    document = icalendar.Calendar(prodid="-//Earmark//Stays//EN", version="2.0")
    for booking, nights in exported_bookings:
        for index, (first_night, end) in enumerate(merge_nights_into_ranges(nights)):
            event = icalendar.Event(uid=f"{booking.id}-{index}@earmark", summary="Not available")
            event.add("dtstamp", booking.created_at)
            event.add("dtstart", first_night)
            event.add("dtend", end)
            document.add_component(event)
    if not document.subcomponents:  # RFC 5545 requires at least one component
        document.add_component(icalendar.Timezone.from_tzid("UTC"))
    return bytes(document.to_ical())
