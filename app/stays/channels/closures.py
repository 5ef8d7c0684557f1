"""Making a channel's closures match its calendar.

Closures are reconciled by night, not by UID, because channels change UIDs when closures merge.
"""

from collections.abc import Collection, Set
from datetime import date
from typing import NamedTuple

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.messages import _
from app.events.log import record_event
from app.events.payloads.administration import ChannelCalendarChanged
from app.stays.bookings import Booking
from app.stays.channels.echoes import ChannelSnapshot, find_echo_nights, update_repeat_score
from app.stays.channels.export_history import delete_reopened_nights, read_exported_nights
from app.stays.channels.ical_parser import ParsedCalendar
from app.stays.channels.rules import CalendarEvent, ChannelCalendar, collect_nights
from app.stays.channels.windows import observe_edges
from app.stays.dates import merge_nights_into_ranges
from app.stays.locking import LockedUnits
from app.stays.models import BookingKind


class _ClosureKey(NamedTuple):
    check_in: date
    check_out: date
    is_echo: bool = False
    is_reservation: bool = False
    prep_nights: int = 0


def apply_calendar(
    connection: Connection, units: LockedUnits, calendar: ChannelCalendar, parsed: ParsedCalendar
) -> str | None:
    """Make the closures of `calendar` match `parsed`. Return an error message, or None.

    `calendar.read_at` must be the time at which the download started.
    """
    unit, today = units[calendar.unit_id], units.get_local_date(calendar.unit_id)
    old_closures = units.find_bookings(t"calendar_id = {calendar.id}")
    old_events = [
        CalendarEvent(max(closure.check_in, today), closure.check_out, closure.is_reservation)
        for closure in old_closures
        if closure.check_out > today
    ]
    if old_events and parsed.event_count == 0 and not calendar.was_empty:
        return "The calendar suddenly has no events. Its nights are freed if the next sync agrees."

    events = _remove_windows(calendar, parsed, today)
    if parsed.event_errors:  # a skipped event may be the one that closed a night
        events |= set(old_events)
    new_keys = _classify_events(connection, units, calendar, events, old_closures)
    # A reservation leaves the calendar on its check-out day, before its prep nights have ended.
    new_keys |= {
        _get_key(closure) for closure in old_closures if closure.check_out <= today < closure.end
    }
    _replace_closures(units, calendar, old_closures, new_keys)
    _store_behavior(connection, calendar)

    nights, old_nights = collect_nights(events), collect_nights(old_events)
    delete_reopened_nights(connection, calendar, nights, today)
    if nights != old_nights:
        event = ChannelCalendarChanged(
            unit=unit.code,
            feed=calendar.name,
            closed=len(nights - old_nights),
            freed=len(old_nights - nights),
        )
        record_event(connection, event)
    if parsed.event_errors:
        return _(
            "No night is freed while an event cannot be read: {reason}.",
            reason=parsed.event_errors[0],
        )
    return None


def _remove_windows(
    calendar: ChannelCalendar, parsed: ParsedCalendar, today: date
) -> set[CalendarEvent]:
    """Update the edge observations of `calendar`, and return the events without the windows."""
    calendar.labels_reservations |= parsed.labels_reservations
    if calendar.labels_reservations:
        unlabelled_events = sorted(event for event in parsed.events if not event.is_reservation)
        calendar.edge_observations = observe_edges(
            unlabelled_events, calendar.edge_observations, today
        )
    events = set(parsed.events)
    for observation in calendar.edge_observations:
        if observation.window_start:
            events.discard(CalendarEvent(observation.first_night, observation.end))
            if observation.first_night < observation.window_start:
                events.add(CalendarEvent(observation.first_night, observation.window_start))
    return events


def _classify_events(
    connection: Connection,
    units: LockedUnits,
    calendar: ChannelCalendar,
    events: Set[CalendarEvent],
    old_closures: Collection[Booking],
) -> set[_ClosureKey]:
    """Update the repeat score of `calendar`, and return the closures that `events` amount to."""
    reservations = {event for event in events if event.is_reservation}
    snapshot = ChannelSnapshot(
        events=events - reservations,
        was_echo_by_night={
            night: closure.is_echo
            for closure in old_closures
            if not closure.is_reservation
            for night in closure.iterate_nights()
        },
        exports=read_exported_nights(connection, calendar.id),
        now=units.now,
    )
    calendar.repeat_score = update_repeat_score(
        calendar.repeat_score,
        snapshot,
        ignored_nights=collect_nights(reservations | set(calendar.windows)),
        today=units.get_local_date(calendar.unit_id),
    )
    held_nights = {*hold.iterate_nights() for hold in units.find_bookings(t"NOT is_hard")}
    nights = collect_nights(snapshot.events) - collect_nights(reservations)
    echo_nights = nights & find_echo_nights(calendar, snapshot, held_nights)
    prep_nights = units[calendar.unit_id].prep_nights
    return {
        *(_ClosureKey(*span) for span in merge_nights_into_ranges(nights - echo_nights)),
        *(_ClosureKey(*span, is_echo=True) for span in merge_nights_into_ranges(echo_nights)),
        *(
            _ClosureKey(event.first_night, event.end, is_reservation=True, prep_nights=prep_nights)
            for event in reservations
        ),
    }


def _get_key(closure: Booking) -> _ClosureKey:
    return _ClosureKey(*(getattr(closure, name) for name in _ClosureKey._fields))


def _replace_closures(
    units: LockedUnits,
    calendar: ChannelCalendar,
    old_closures: Collection[Booking],
    new_keys: set[_ClosureKey],
) -> None:
    """Delete the `old_closures` that are not in `new_keys`, and insert those that are missing.

    A closure that changes keeps its id, which is its UID in the exports.
    """
    removed_closures = [closure for closure in old_closures if _get_key(closure) not in new_keys]
    units.delete_bookings(removed_closures)
    new_closures = []
    for key in sorted(new_keys - set(map(_get_key, old_closures))):
        closure = Booking(
            unit_id=calendar.unit_id,
            kind=BookingKind.EXTERNAL,
            calendar_id=calendar.id,
            reason=calendar.name,
            created_at=units.now,
            **key._asdict(),
        )
        if predecessor := next(filter(closure.overlaps_booking, removed_closures), None):
            removed_closures.remove(predecessor)
            closure.id = predecessor.id
        new_closures.append(closure)
    units.insert_bookings(new_closures)


def _store_behavior(connection: Connection, calendar: ChannelCalendar) -> None:
    connection.execute(t"""
        UPDATE channel_calendars
        SET labels_reservations = {calendar.labels_reservations},
            repeat_score = {calendar.repeat_score},
            edge_observations = {build_jsonb(calendar.edge_observations)}
        WHERE id = {calendar.id}
    """)
