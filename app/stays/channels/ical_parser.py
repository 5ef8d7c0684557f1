"""Parsing an iCalendar file (RFC 5545) into the nights that it closes. It uses no database."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from app.core.messages import _
from app.stays.channels.ical_dates import get_night_range, is_all_day, normalize_dates
from app.stays.channels.rules import CalendarEvent
from app.stays.dates import ONE_DAY, NightRange

PARSE_TIMEOUT_SECONDS = 10
# Only events that overlap many times can exceed this.
MAX_EVENT_NIGHTS = 100_000

# The summary of a reservation at Airbnb, and at Vrbo and its French brand, before a guest's name.
_RESERVATION_PATTERN = re.compile(
    r"(reserved|tentative|réservée?|provisoire)( - |$)", re.IGNORECASE
)

# The supported parts of an RRULE. Others can define a rule that has no occurrence, for which the
# library would search thousands of years.
_COMMON_RULE_PARTS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY"}
_MONTHLY_RULE_PARTS = _COMMON_RULE_PARTS | {"BYMONTH", "BYMONTHDAY", "BYSETPOS"}
_RULE_PARTS_BY_FREQUENCY = {
    "DAILY": _COMMON_RULE_PARTS,
    "WEEKLY": _COMMON_RULE_PARTS,
    "MONTHLY": _MONTHLY_RULE_PARTS,
    "YEARLY": _MONTHLY_RULE_PARTS,
}
_MIN_RECURRENCE_YEAR = 1900


class CalendarParseError(Exception):
    """The file as a whole cannot be used."""


class ParsedCalendar(NamedTuple):
    events: set[CalendarEvent]
    labels_reservations: bool
    event_count: int
    # An error message for each series of events that was skipped.
    event_errors: list[str]


def parse_calendar(body: bytes, zone: ZoneInfo, window: NightRange) -> ParsedCalendar:
    """Return the events of `body` that close nights within `window`, as dates in `zone`.

    An invalid event is skipped and reported. An invalid file raises a CalendarParseError.
    """
    documents = _parse_documents(body)
    events = [*document.walk("VEVENT") for document in documents]
    deadline = time.monotonic() + PARSE_TIMEOUT_SECONDS
    events_by_uid = defaultdict(list)
    for index, event in enumerate(events):
        events_by_uid[str(event.get("UID", index))].append(event)

    closing_events: set[CalendarEvent] = set()
    event_errors: list[str] = []
    for uid, series in events_by_uid.items():
        if time.monotonic() > deadline:
            raise CalendarParseError(
                _("expanding the events took over {seconds} s", seconds=PARSE_TIMEOUT_SECONDS)
            )
        try:
            closing_events.update(_iterate_closing_events(series, zone, window))
        except Exception as error:  # the libraries raise many exception types for an invalid event
            event_errors.append(_("event {uid!r}: {reason}", uid=uid[:60], reason=str(error)[:100]))
    if sum(event.night_count for event in closing_events) > MAX_EVENT_NIGHTS:
        raise CalendarParseError(
            _("its events have over {max_nights:,} nights in total", max_nights=MAX_EVENT_NIGHTS)
        )
    labels_reservations = any(event.is_reservation for event in closing_events) or any(
        "Airbnb" in str(document.get("PRODID")) for document in documents
    )
    return ParsedCalendar(closing_events, labels_reservations, len(events), event_errors)


def _parse_documents(body: bytes) -> list[icalendar.Component]:
    if not body.strip():
        raise CalendarParseError(_("the response is empty"))
    if b"BEGIN:VCALENDAR" not in body[:100].upper():
        raise CalendarParseError(_("the response is not a calendar"))
    if not body.rstrip().upper().endswith(b"END:VCALENDAR"):
        raise CalendarParseError(_("the calendar is truncated"))
    try:
        documents = icalendar.Calendar.from_ical(normalize_dates(body), multiple=True)
    except Exception as error:
        raise CalendarParseError(
            _("the calendar is malformed ({reason})", reason=str(error)[:100])
        ) from None
    if not documents:
        raise CalendarParseError(_("the calendar is truncated"))
    return list(documents)


def _iterate_closing_events(
    series: list[icalendar.Component], zone: ZoneInfo, window: NightRange
) -> Iterator[CalendarEvent]:
    """Yield the part within `window` of each occurrence in `series` that closes a night.

    An all-day event closes its nights even if it is transparent, which is Google's default.
    """
    for event in series:
        _validate_event(event, zone)
    for occurrence in _iterate_occurrences(series, window):
        is_cancelled = str(occurrence.get("STATUS")).upper() == "CANCELLED"
        is_transparent = str(occurrence.get("TRANSP")).upper() == "TRANSPARENT"
        # Exchange may write an all-day event with the UTC times of its local midnights.
        has_all_day_flag = str(occurrence.get("X-MICROSOFT-CDO-ALLDAYEVENT")).upper() == "TRUE"
        if is_cancelled or (is_transparent and not (has_all_day_flag or is_all_day(occurrence))):
            continue
        first_night, end = get_night_range(occurrence, zone)
        first_night, end = max(first_night, window[0]), min(end, window[1])
        if first_night < end:
            is_reservation = _RESERVATION_PATTERN.match(str(occurrence.get("SUMMARY")).strip())
            yield CalendarEvent(first_night, end, bool(is_reservation))


def _iterate_occurrences(
    series: list[icalendar.Component], window: NightRange
) -> Iterator[icalendar.Component]:
    """Yield the occurrences of the events in `series`, which share a UID.

    Some channels use one UID for unrelated stays, so only a RECURRENCE-ID links the events.
    """
    if any("RECURRENCE-ID" in event for event in series):
        yield from _expand_recurrences(series, window)
        return
    for event in series:
        if "RRULE" in event or "RDATE" in event:
            yield from _expand_recurrences([event], window)
        else:
            yield event


def _expand_recurrences(
    events: list[icalendar.Component], window: NightRange
) -> list[icalendar.Component]:
    """Return the occurrences of `events` in `window`, plus a day on each side for time zones."""
    document = icalendar.Calendar()
    document.subcomponents = events
    window_start, window_end = window
    query = recurring_ical_events.of(document)
    return list(query.between(window_start - ONE_DAY, window_end + ONE_DAY))


def _validate_event(event: icalendar.Component, zone: ZoneInfo) -> None:
    """Raise a ValueError if `event` ends before it starts, or has an unsupported RRULE."""
    start, end = get_night_range(event, zone)
    if end < start:  # recurring_ical_events would silently swap the two
        raise ValueError(
            _("the event ends before it starts: {start} to {end}", start=str(start), end=str(end))
        )
    if rule := event.get("RRULE"):
        supported_parts = _RULE_PARTS_BY_FREQUENCY.get(rule["FREQ"][0], set())
        if (
            set(rule) - supported_parts
            or start.year < _MIN_RECURRENCE_YEAR
            or rule.get("INTERVAL", [1])[0] < 1
        ):
            raise ValueError(_("the RRULE is not supported"))
