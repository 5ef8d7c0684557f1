"""Recognizing a channel's booking window and notice period. It uses no database.

A channel lists the nights that are too far ahead or too close to book as an ordinary closure. Such
a closure is told apart by its edge, which moves forward day by day: the first night of a booking
window, or the end of a notice period.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from app.stays.channels.rules import CalendarEvent, EdgeObservation
from app.stays.dates import ONE_DAY

# Airbnb's calendar ends a year ahead, so the closure of its booking window ends within these days.
HORIZON_DAYS = range(364, 369)
MIN_WINDOW_NIGHTS = 28
MAX_NOTICE_NIGHTS = 8
# A nearer edge must move twice, because one move is more likely a block that the owner has edited.
MIN_FAR_LEAD_DAYS = 85
# A closure whose edge has not moved for longer is an ordinary one.
MAX_STATIONARY_DAYS = 2


def observe_edges(
    events: Iterable[CalendarEvent], previous: Sequence[EdgeObservation], today: date
) -> list[EdgeObservation]:
    """Return an observation for each of the unlabelled `events` that could be a window."""
    return [
        _observe_event(event, _find_predecessor(event, previous), today)
        for event in events
        if _could_be_notice_period(event, today) or _could_be_booking_window(event, today)
    ]


def _find_predecessor(
    event: CalendarEvent, previous: Sequence[EdgeObservation]
) -> EdgeObservation | None:
    """Return the last of `previous` that overlaps or touches `event`, and does not end after it."""
    candidates = (old for old in previous if event.first_night <= old.end <= event.end)
    return max(candidates, key=lambda old: old.end, default=None)


def _observe_event(
    event: CalendarEvent, old: EdgeObservation | None, today: date
) -> EdgeObservation:
    has_begun = event.first_night <= today
    edge = event.end if has_begun else event.first_night
    lead_days = (edge - today).days
    shift = (edge - (old.end if has_begun else old.first_night)).days if old else None
    new = EdgeObservation(first_night=event.first_night, end=event.end, lead_days=lead_days)
    # The channel's date may change at another hour than the unit's, so the edge may be a day ahead.
    if old and shift in (0, 1) and -MAX_STATIONARY_DAYS <= lead_days - old.lead_days <= 1:
        new.lead_days, new.move_count = old.lead_days, old.move_count + shift

    is_far = lead_days >= MIN_FAR_LEAD_DAYS
    if new.move_count >= (1 if is_far else 2):
        new.window_lead_days, new.is_confirmed = new.lead_days, True
        new.window_start = event.first_night
    elif not has_begun and _ends_at_horizon(event, today):
        if old and old.window_lead_days is not None:
            has_stood_still = shift == 0 and new.lead_days != old.lead_days
            if old.is_confirmed or not has_stood_still:
                _keep_window(new, old.window_lead_days, today)
                new.is_confirmed = old.is_confirmed
        elif is_far and (shift is None or shift > 0):
            _keep_window(new, lead_days, today)
    return new


def _keep_window(observation: EdgeObservation, window_lead_days: int, today: date) -> None:
    """Make the nights of `observation` from `window_lead_days` ahead its booking window.

    Earlier nights are a block or an echo that the channel has merged with the window.
    """
    observation.window_lead_days = window_lead_days
    expected_start = today + ONE_DAY * window_lead_days
    if (expected_start - observation.first_night).days <= MAX_STATIONARY_DAYS:
        observation.window_start = observation.first_night
    elif expected_start < observation.end:
        observation.window_start = expected_start


def _could_be_notice_period(event: CalendarEvent, today: date) -> bool:
    return event.first_night <= today and event.night_count <= MAX_NOTICE_NIGHTS


def _could_be_booking_window(event: CalendarEvent, today: date) -> bool:
    is_long = event.night_count >= MIN_WINDOW_NIGHTS
    return event.first_night > today and (is_long or _ends_at_horizon(event, today))


def _ends_at_horizon(event: CalendarEvent, today: date) -> bool:
    days_ahead = (event.end - today).days
    is_long = event.night_count >= MIN_WINDOW_NIGHTS
    return days_ahead in HORIZON_DAYS or (is_long and days_ahead >= HORIZON_DAYS.start)
