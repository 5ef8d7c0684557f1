"""Builders for request bodies and iCalendar documents. Dates are offsets in days from today."""

from datetime import UTC, datetime, timedelta

CONTACT = {"name": "A Guest", "email": "guest@example.com"}


def get_date(day_offset):
    """Return the date `day_offset` days after the current UTC date."""
    return datetime.now(UTC).date() + timedelta(day_offset)


def build_lines(on_shortage=None, **quantities):
    """Build one stock line for each SKU in `quantities`."""
    options = {"on_shortage": on_shortage} if on_shortage else {}
    return [{"sku": sku, "quantity": quantity, **options} for sku, quantity in quantities.items()]


def build_dates(check_in, check_out):
    return {"check_in": str(get_date(check_in)), "check_out": str(get_date(check_out))}


def build_stay(check_in, check_out, unit="lake", guests=2):
    return {"unit": unit, "guests": guests, **build_dates(check_in, check_out)}


def build_calendar(*spans):
    """Build an iCalendar document with an event for each `(check_in, check_out[, uid])` span."""
    events = [
        f"BEGIN:VEVENT\r\nUID:{uid[0] if uid else check_in}\r\n"
        f"DTSTART;VALUE=DATE:{get_date(check_in):%Y%m%d}\r\n"
        f"DTEND;VALUE=DATE:{get_date(check_out):%Y%m%d}\r\nEND:VEVENT\r\n"
        for check_in, check_out, *uid in spans
    ]
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{''.join(events)}END:VCALENDAR\r\n"
