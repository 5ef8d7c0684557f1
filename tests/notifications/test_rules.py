"""Outcomes, retry delays and the send window."""

from datetime import UTC, datetime

import pytest

from app.core.http_client import parse_retry_after
from app.notifications.rules import (
    AttemptResult,
    Message,
    Outcome,
    SendWindow,
    calculate_retry_delay,
    classify_http_status,
    classify_smtp_refusal,
)

SENT, FAILED = AttemptResult(Outcome.SENT), AttemptResult(Outcome.FAILED, "error")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("550 5.1.1 User unknown in relay recipient table", Outcome.REJECTED),
        ("552 5.3.4 Message too big", Outcome.REJECTED),
        ("451 4.7.1 Greylisted", Outcome.DEFERRED),
        ("421 4.7.0 Too many connections", Outcome.FAILED),
        ("530 5.7.0 Must issue a STARTTLS command first", Outcome.FAILED),
        ("554 5.7.1 Relay access denied", Outcome.FAILED),
        ("553 5.7.1 Sender address rejected: not owned by user", Outcome.FAILED),
        ("553 5.1.8 Domain not found", Outcome.FAILED),
        ("554 Message rejected: Email address is not verified", Outcome.FAILED),
    ],
)
def test_smtp_refusal_is_attributed_to_message_or_server(reply, expected):
    assert classify_smtp_refusal(int(reply[:3]), reply, "chef@example.com") is expected


@pytest.mark.parametrize(
    ("header", "expected_seconds"),
    [
        ("120", 120),
        ("Fri, 01 Jan 2027 00:01:30 GMT", 90),
        ("Thu, 31 Dec 2026 00:00:00 GMT", 0),
        ("Fri, 01 Jan 99999 00:00:00 GMT", None),
        *((header, None) for header in ("", "-5", "soon", "nan", "²")),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, expected_seconds):
    assert parse_retry_after(header, datetime(2027, 1, 1, tzinfo=UTC)) == expected_seconds


def calculate_delay(attempts, result=FAILED):
    return calculate_retry_delay(Message(None, {}, None, attempts), result)


def test_retries_have_jitter_and_span_three_days():
    first_delays = {calculate_delay(0) for _ in range(20)}
    assert len(first_delays) > 1
    assert all(5 <= delay <= 6 for delay in first_delays)
    assert 3 <= sum(map(calculate_delay, range(79))) / 86400 < 3.5
    assert calculate_delay(79) is None
    assert 3600 <= calculate_delay(0, AttemptResult(Outcome.THROTTLED, "error", 1e30)) <= 4320


@pytest.mark.parametrize(
    ("status", "is_stopped"), [(410, True), (429, True), (502, True), (504, True), (500, False)]
)
def test_only_throttling_and_410_outlast_a_later_success(status, is_stopped):
    window = SendWindow(8, 32)
    for result in (AttemptResult(classify_http_status(status, False), "error"), FAILED, SENT):
        window.record_result(result, 0.05, is_full=True)
    assert bool(window.failure) == is_stopped


def test_window_grows_only_while_responses_are_quick_and_slowly_after_a_failure():
    window = SendWindow(1, 32)

    def record_results(result, duration_seconds, count, is_full=True):
        for _ in range(count):
            window.record_result(result, duration_seconds, is_full)
        return int(window.size)

    assert record_results(SENT, 9, count=5) == 1
    assert record_results(SENT, 0.05, count=5, is_full=False) == 1
    assert record_results(SENT, 0.05, count=99) == 32
    assert record_results(SENT, 4, count=20) == 12
    assert record_results(FAILED, 0.05, count=2) == 10
    assert record_results(SENT, 0.05, count=60) == 11
