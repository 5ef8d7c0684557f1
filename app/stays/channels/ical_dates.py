"""The dates of iCalendar events: their spellings, and the nights that they cover."""

import re
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from app.stays.dates import ONE_DAY, NightRange

_FOLD_PATTERN = re.compile(rb"\r?\n[ \t]")
_DATE_PROPERTY_PATTERN = re.compile(
    rb'^(DTSTART|DTEND|RECURRENCE-ID|EXDATE|RDATE)((?:[^:"\n]|"[^"\n]*")*+)'
    rb":([-+:.,\t \w]+)(?=\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
# A Windows time zone name, whose colon some programs do not quote.
_UNQUOTED_ZONE_PATTERN = re.compile(rb";TZID=(\((?:UTC|GMT)[-+]\d\d:\d\d\)[^:;\n]*)")
_DATE_TYPE_PATTERN = re.compile(rb';VALUE="?DATE"?(;|$)', re.IGNORECASE)
_DATE_PATTERN = re.compile(r"\d{4}-?\d\d-?\d\d(?=Z?$)")
# Some programs end an all-day event at 23:59 or 23:59:59 of its last day.
_END_OF_DAY = time(23, 59)


def normalize_dates(body: bytes) -> bytes:
    """Rewrite the date properties of `body` from any ISO 8601 spelling to that of RFC 5545.

    A date loses its parameters, because with a TZID the library would read it as a time.
    """
    body = _UNQUOTED_ZONE_PATTERN.sub(rb';TZID="\1"', _FOLD_PATTERN.sub(b"", body))
    return _DATE_PROPERTY_PATTERN.sub(_normalize_property, body)


def get_night_range(event: Any, zone: ZoneInfo) -> NightRange:
    """Return the nights that `event` covers in `zone`. They are reversed if it is invalid.

    An all-day event has the same dates in every time zone, and covers at least one night. Without
    DTEND or DURATION, an event with a time has no duration (RFC 5545, section 3.6.1). `event` is
    Any because icalendar types each property as a union of all its value types.
    """
    start, end = _get_start_and_end(event)
    if not is_all_day(event):
        return _convert_to_local_date(start, zone), _convert_to_local_date(end, zone)
    first_night, end_date = _get_date(start), _get_date(end)
    if end_date == first_night or _get_time(end) >= _END_OF_DAY:
        end_date += ONE_DAY
    return first_night, end_date


def is_all_day(event: Any) -> bool:
    """Return whether `event` starts on a date, or lasts from midnight to midnight as written."""
    start, end = _get_start_and_end(event)
    if not isinstance(start, datetime):
        return True
    return start.time() == time.min and not time.min < _get_time(end) < _END_OF_DAY


def _normalize_property(match: re.Match[bytes]) -> bytes:
    name, parameters, text = match.groups()
    has_date_type = bool(_DATE_TYPE_PATTERN.search(parameters))
    try:
        values = [_parse_value(value.strip().upper()) for value in text.decode().split(",")]
    except ValueError:
        return match[0]  # the library reports it for its event
    if has_date_type or not any(isinstance(value, datetime) for value in values):
        parameters = b";VALUE=DATE"
        values = [_get_date(value) for value in values]
    return b"%s%s:%s" % (name, parameters, ",".join(map(_format_value, values)).encode())


def _parse_value(text: str) -> date:
    if date_match := _DATE_PATTERN.match(text):
        return date.fromisoformat(date_match[0])
    return datetime.fromisoformat(text.replace("5960", "5959", text.endswith(("5960", "5960Z"))))


def _format_value(value: date) -> str:
    """Format `value` for RFC 5545, which has no UTC offsets. A midnight keeps its date."""
    if not isinstance(value, datetime):
        return value.isoformat().replace("-", "")
    is_utc = value.tzinfo is not None and time.min < value.time() < _END_OF_DAY
    if is_utc:
        value = value.astimezone(UTC)
    suffix = "Z" if is_utc or value.tzinfo == UTC else ""
    return f"{_format_value(value.date())}T{value:%H%M%S}{suffix}"


def _get_start_and_end(event: Any) -> tuple[date, date]:
    start = event["DTSTART"].dt
    if "DTEND" in event:
        return start, event["DTEND"].dt
    return start, start + event["DURATION"].dt if "DURATION" in event else start


def _get_date(value: date) -> date:
    return value.date() if isinstance(value, datetime) else value


def _get_time(value: date) -> time:
    return value.time() if isinstance(value, datetime) else time.min


def _convert_to_local_date(value: date, zone: ZoneInfo) -> date:
    """Return the date of `value` in `zone`. A datetime without a time zone is already local."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(zone).date()
    return _get_date(value)
