"""The channel calendar row, and the events of a channel. It uses no database."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import NamedTuple

from pydantic import BaseModel

from app.stays.dates import iterate_nights

# A channel is known to repeat exports once this many closures have matched exported nights.
MIN_REPEAT_SCORE = 2


class CalendarEvent(NamedTuple):
    """The nights that one event of a channel's calendar closes."""

    first_night: date
    end: date
    # The channel labels the event as a guest's reservation.
    is_reservation: bool = False

    @property
    def night_count(self) -> int:
        return (self.end - self.first_night).days

    def iterate_nights(self) -> Iterator[date]:
        return iterate_nights(self.first_night, self.end)


class EdgeObservation(BaseModel):
    """An unlabelled event of a labelling channel, and how its edge has moved."""

    first_night: date
    end: date
    # The edge has moved by a day `move_count` times, and stayed about `lead_days` ahead.
    lead_days: int = 0
    move_count: int = 0
    # The nights from this one on are the channel's booking window or notice period.
    window_start: date | None = None
    # How far ahead the window's own edge is. It differs from `lead_days` next to a block.
    window_lead_days: int | None = None
    # The window's edge has been seen to move. Otherwise it is assumed from where the event ends.
    is_confirmed: bool = False


class ChannelBehavior(BaseModel):
    """What is known about how a channel writes its calendar."""

    labels_reservations: bool = False
    # The owner's setting. If it is None, `repeat_score` decides.
    repeats_exports: bool | None = None
    # The closures that have matched exported nights, or -1 if exported nights stayed open.
    repeat_score: int = 0

    @property
    def is_repeating(self) -> bool | None:
        """Whether the channel lists exported nights in its own calendar, or None if unknown."""
        setting = self.repeats_exports
        return self.learned_repeats_exports if setting is None else setting

    @property
    def learned_repeats_exports(self) -> bool | None:
        return None if 0 <= self.repeat_score < MIN_REPEAT_SCORE else self.repeat_score > 0


class ChannelCalendar(ChannelBehavior):
    """A row of `channel_calendars`, with the database's time when it was read."""

    id: int
    unit_id: int
    name: str
    created_at: datetime
    url: str | None
    last_attempt_at: datetime | None
    last_success_at: datetime | None
    was_empty: bool
    edge_observations: list[EdgeObservation]
    read_at: datetime

    @property
    def windows(self) -> list[CalendarEvent]:
        """The channel's booking window and notice period, as of the last sync."""
        return [
            CalendarEvent(observation.window_start, observation.end)
            for observation in self.edge_observations
            if observation.window_start
        ]


def collect_nights(events: Iterable[CalendarEvent]) -> set[date]:
    return {*event.iterate_nights() for event in events}


def format_alert_subject(unit_code: str, calendar_name: str) -> str:
    """Format the subject of a calendar's `feed_stale` alert."""
    return f"{unit_code}/{calendar_name}"
