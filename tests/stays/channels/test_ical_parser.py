"""Parsing of iCalendar documents into closed nights."""

from contextlib import suppress
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.stays.channels.ical_parser import CalendarParseError, parse_calendar
from app.stays.channels.rules import collect_nights

MARCH = date(2027, 3, 1), date(2027, 4, 1)


def build_document(*events):
    """Build an iCalendar document from `events`, each a string of space-separated properties."""
    components = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\n{components.replace(' ', chr(10))}END:VCALENDAR".encode()


def parse_events(*events):
    return parse_calendar(build_document(*events), ZoneInfo("Europe/Warsaw"), MARCH)


@pytest.mark.parametrize(
    ("event", "expected_days"),
    [
        ("DTSTART;VALUE=DATE:20270305 DTEND;VALUE=DATE:20270307", [5, 6]),
        ("DTSTART;VALUE=DATE:20270305", [5]),
        ("DTSTART:20270305 DURATION:P2D", [5, 6]),
        ("DTSTART:20270305T150000 DTEND:20270306T100000", [5]),
        ("DTSTART:20270305T230000Z DTEND:20270307T090000Z", [6]),
        ("DTSTART:20270327T220000Z DTEND:20270328T220000Z", [27, 28]),
        ("DTSTART:20270305T090000 DTEND:20270305T170000", []),
        ("DTSTART:20270305 STATUS:CANCELLED", []),
        ("DTSTART:20270305 TRANSP:TRANSPARENT", [5]),
        ("DTSTART:20270305T150000 DTEND:20270306T100000 TRANSP:TRANSPARENT", []),
        ("DTSTART:20270305T000000 DTEND:20270306T000000 TRANSP:TRANSPARENT", [5]),
        ("DTSTART;VALUE=DATE:20270305 DTEND;VALUE=DATE:20270305", [5]),
        ("DTSTART:20270305 DURATION:P0D", [5]),
        ("DTSTART:20270305 DTEND:20270305 RRULE:FREQ=WEEKLY;COUNT=2", [5, 12]),
        ("DTSTART;VALUE=DATE;TZID=Pacific/Auckland:20270305 DURATION:P2D", [5, 6]),
        ("DTSTART;TZID=Pacific/Auckland:20270305 DTEND;TZID=Pacific/Auckland:20270307", [5, 6]),
        ("DTSTART;TZID=Asia/Tokyo:20270305T000000 DTEND;TZID=Asia/Tokyo:20270306T000000", [5]),
        ('dtstart;value="date":20270305T230000Z dtend;value=date:20270307T230000Z', [5, 6]),
        ("DTSTART:20270305T000000Z DTEND:20270306T235959Z", [5, 6]),
        ("DTSTART:20270305T000000 DTEND:20270305T235900", [5]),
        ("DTSTART:20270305 DTEND:20270307T100000", [5, 6]),
        ("DTSTART:20270305T150000 DTEND:20270307", [5, 6]),
        ("DTSTART:2027-03-05 DTEND;VALUE=DATE:20270307Z", [5, 6]),
        ("DTSTART:2027-03-05T15:00:00.000Z DTEND:20270306t1000", [5]),
        ("DTSTART:2027-03-05T20:00:00-05:00 DTEND:2027-03-07T10:00:00-05:00", [6]),
        ("DTSTART:2027-03-05T00:00:00+13:00 DTEND:2027-03-06T00:00:00+13:00", [5]),
        ("DTSTART:20270305T150000 DTEND:20270305T240000", [5]),
        ("DTSTART:20270305T150000Z DTEND:20270306T105960Z", [5]),
        ('DTSTART;TZID="(UTC+01:00)":20270305T150000 DTEND;TZID=Nowhere:20270306T100000', [5]),
        ("DTSTART;TZID=(UTC+01:00):20270305T150000 DTEND;TZID=(GMT-05:00):20270307T100000", [5, 6]),
        (
            "DTSTART:20270304T230000Z DTEND:20270306T230000Z TRANSP:TRANSPARENT "
            "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
            [5, 6],
        ),
        ("DTSTART:20270305\t", [5]),
        ("DTSTART:2027\n\t0305", [5]),
        ("DTSTART:20270305 RDATE;VALUE=DATE:2027-03-09,20270311", [5, 9, 11]),
        (
            "DTSTART:20270305T150000Z DURATION:P1D RDATE;VALUE=PERIOD:20270309T150000Z/P2D",
            [5, 9, 10],
        ),
        ("DTSTART:20270305 RRULE:FREQ=WEEKLY EXDATE:20270312", [5, 19, 26]),
        ("DTSTART:20270330 DTEND:90000101", [30, 31]),
    ],
)
def test_event_is_parsed_into_closed_nights(event, expected_days):
    parsed = parse_events(event)
    assert (sorted(night.day for night in collect_nights(parsed.events)), parsed.event_errors) == (
        expected_days,
        [],
    )


@pytest.mark.parametrize(
    ("summary", "is_reservation"),
    [
        ("Reserved", True),
        ("Réservée - A", True),
        ("Reserved for repairs", False),
        ("CLOSED", False),
    ],
)
def test_reservation_is_recognized_by_its_summary(summary, is_reservation):
    document = build_document("SUMMARY:? DTSTART:20270305").replace(b"?", summary.encode())
    parsed = parse_calendar(document, ZoneInfo("UTC"), MARCH)
    assert [event.is_reservation for event in parsed.events] == [is_reservation]
    assert parsed.labels_reservations == is_reservation


def test_events_with_duplicate_uid_are_both_parsed():
    assert (
        len(collect_nights(parse_events("UID:a DTSTART:20270305", "UID:a DTSTART:20270309").events))
        == 2
    )


def test_recurrence_id_overrides_one_occurrence():
    series = "UID:a DTSTART:20270305 RRULE:FREQ=WEEKLY;COUNT=2"
    parsed = parse_events(series, "UID:a RECURRENCE-ID:20270312 DTSTART:20270313")
    assert sorted(night.day for night in collect_nights(parsed.events)) == [5, 13]


@pytest.mark.parametrize(
    "event",
    [
        "SUMMARY:no-start",
        "DTSTART:soon",
        "DTSTART:20270305 DURATION:-P2D",
        "DTSTART:20270305T000000 RRULE:FREQ=SECONDLY",
        "DTSTART:20270305 RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        "DTSTART:20270305 RRULE:FREQ=DAILY;INTERVAL=0",
    ],
)
def test_invalid_event_is_reported_and_valid_events_are_parsed(event):
    parsed = parse_events(event, "DTSTART:20270320")
    assert (collect_nights(parsed.events), len(parsed.event_errors)) == ({date(2027, 3, 20)}, 1)


@settings(max_examples=300)
@given(
    st.integers(0, 170),
    st.integers(0, 8),
    st.binary(max_size=6) | st.sampled_from([b"\n", b";", b"9"]),
)
def test_corrupted_calendar_raises_only_parse_error(offset, deleted_length, inserted_bytes):
    document = build_document(
        "UID:a DTSTART;TZID=Europe/Oslo:20270305T100000 DURATION:P2D RRULE:FREQ=WEEKLY;COUNT=3"
    )
    with suppress(CalendarParseError):
        parsed = parse_calendar(
            document[:offset] + inserted_bytes + document[offset + deleted_length :],
            ZoneInfo("UTC"),
            MARCH,
        )
        assert all(MARCH[0] <= night < MARCH[1] for night in collect_nights(parsed.events))
