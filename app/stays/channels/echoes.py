"""Telling a channel's own bookings from echoes. It uses no database.

A channel may list the nights that were exported to it as closed in its own calendar. Such a closure
is an echo. It keeps its nights off sale here, but is not exported, or it would never end.
"""

from collections.abc import Collection, Iterator, Mapping, Set
from datetime import date, datetime, timedelta
from typing import NamedTuple

from app.stays.channels.rules import CalendarEvent, ChannelBehavior, collect_nights
from app.stays.dates import ONE_DAY, iterate_nights, merge_nights_into_ranges

# A channel that repeats exports is assumed to list an exported night within this time.
MAX_REPEAT_DELAY = timedelta(hours=6)
# A night that is still closed this long after its release is the channel's own booking.
MAX_REOPEN_DELAY = timedelta(days=2)
# Channels omit nights that are too near or too far ahead, so only these are evidence.
_EVIDENCE_DAYS = range(2, 180)


class ExportedNight(NamedTuple):
    """A night that a channel has fetched, and has not been seen open on since its release."""

    night: date
    exported_at: datetime
    # The time of the first fetch that no longer had the night.
    released_at: datetime | None


class ChannelSnapshot(NamedTuple):
    """What a sync knows about a channel's closures that are not labelled as reservations."""

    events: Collection[CalendarEvent]
    # Whether each night of the previous sync's closures was an echo.
    was_echo_by_night: Mapping[date, bool]
    exports: Collection[ExportedNight]
    now: datetime

    def iterate_new_closures(self, event: CalendarEvent) -> Iterator[set[date]]:
        """Yield each range of `event` that was open before. Channels merge adjacent closures."""
        new_nights = set(event.iterate_nights()) - self.was_echo_by_night.keys()
        return (set(iterate_nights(*nights)) for nights in merge_nights_into_ranges(new_nights))

    def get_current_exports(self) -> set[date]:
        return {export.night for export in self.exports if not export.released_at}


def update_repeat_score(
    score: int, snapshot: ChannelSnapshot, ignored_nights: Set[date], today: date
) -> int:
    """Return the `repeat_score` after `snapshot`. `ignored_nights` are closed for other reasons."""
    closed_nights = collect_nights(snapshot.events)
    expected_nights = {
        export.night
        for export in snapshot.exports
        if not export.released_at
        and export.exported_at <= snapshot.now - MAX_REPEAT_DELAY
        and (export.night - today) // ONE_DAY in _EVIDENCE_DAYS
    } - ignored_nights
    if len(expected_nights - closed_nights) > len(expected_nights & closed_nights):
        return -1
    current_exports = snapshot.get_current_exports()
    match_count = sum(
        nights <= current_exports
        for event in snapshot.events
        for nights in snapshot.iterate_new_closures(event)
    )
    return max(score, 0) + match_count if match_count else score


def find_echo_nights(
    behavior: ChannelBehavior, snapshot: ChannelSnapshot, held_nights: Set[date]
) -> set[date]:
    """Return the nights of `snapshot` that may only repeat an export.

    A new closure is judged as a whole: it is the channel's own if any of its nights cannot be an
    echo. A released night that a cart now holds (`held_nights`) is judged on the safe side.
    """
    if behavior.is_repeating is False:
        return set()
    current_exports = snapshot.get_current_exports()
    recently_released = {
        export.night
        for export in snapshot.exports
        if export.released_at and export.released_at > snapshot.now - MAX_REOPEN_DELAY
    }
    # Only a channel that is known to repeat is expected to list a night after its release.
    late_echoes = recently_released - held_nights if behavior.is_repeating else set()

    own_nights = {night for night, was_echo in snapshot.was_echo_by_night.items() if not was_echo}
    closed_nights: set[date] = set()
    for event in snapshot.events:
        event_nights = set(event.iterate_nights())
        closed_nights |= event_nights
        for nights in snapshot.iterate_new_closures(event):
            if nights - current_exports - late_echoes:
                own_nights |= nights | (event_nights - current_exports)
    return (closed_nights & (current_exports | recently_released)) - own_nights
