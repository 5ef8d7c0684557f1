"""Building channels' calendars, and reading Earmark's exports. Dates are offsets from today."""

import requests
import vobject

from tests.support.builders import get_date

RESERVED = "Reserved"


def build_labelled_calendar(*spans):
    """Build a calendar with an event for each `(check_in, check_out[, summary])` span."""
    events = [
        f"BEGIN:VEVENT\r\nSUMMARY:{summary[0] if summary else 'Not available'}\r\n"
        f"DTSTART;VALUE=DATE:{get_date(check_in):%Y%m%d}\r\n"
        f"DTEND;VALUE=DATE:{get_date(check_out):%Y%m%d}\r\nEND:VEVENT\r\n"
        for check_in, check_out, *summary in spans
    ]
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{''.join(events)}END:VCALENDAR\r\n"


def fetch_exported_events(feed):
    """Return the UID and the span of each event in the export of `feed`, parsed with vobject."""
    events = vobject.readOne(requests.get(feed["export_url"]).text).contents.get("vevent", [])
    return {
        event.uid.value: tuple(
            (day.value - get_date(0)).days for day in (event.dtstart, event.dtend)
        )
        for event in events
    }


def fetch_exported_nights(feed):
    return sorted(night for span in fetch_exported_events(feed).values() for night in range(*span))


def create_block(environment, first_night, end):
    """Block the nights of the unit `lake`, and return the path that deletes the block."""
    body = {"from": str(get_date(first_night)), "to": str(get_date(end))}
    bookings = environment.staff.post("/units/lake/blocks", body)["items"]
    block_id = max(booking["id"] for booking in bookings if booking["kind"] == "block")
    return f"/units/lake/blocks/{block_id}"
