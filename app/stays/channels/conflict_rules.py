"""Finding the nights that the owner must decide on. It uses no database.

A clash is a range of nights that two parties have both booked. An unconfirmed closure is an echo
whose source has ended: the channel is either slow to reopen the nights, or has sold them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from datetime import date
from itertools import combinations
from typing import NamedTuple

from pydantic import BaseModel

from app.core.fields import JsonObject
from app.events.types import AlertType
from app.stays.bookings import Booking
from app.stays.dates import merge_nights_into_ranges
from app.stays.models import BookingKind
from app.stays.rules import RentalUnit


class Conflict(BaseModel):
    """An entry of `units.conflicts`."""

    # The sorted keys of the two parties of a clash, or the channel of an unconfirmed closure.
    parties: list[str]
    # The first night, and the first night that is excluded.
    first: date
    end: date
    # The subject of the conflict's alert.
    subject: str

    @property
    def alert_type(self) -> AlertType:
        is_clash = len(self.parties) > 1
        return AlertType.CALENDAR_CLASH if is_clash else AlertType.CLOSURE_UNCONFIRMED

    def matches_conflict(self, other: Conflict) -> bool:
        """Return whether `other` has the same parties and shares a night with this conflict."""
        return self.parties == other.parties and self.first < other.end and other.first < self.end


class _Party(NamedTuple):
    key: str
    name: str


class _Parties(NamedTuple):
    members: tuple[_Party, ...]
    # One of the bookings is an echo.
    has_echo: bool


def find_conflicts(
    unit: RentalUnit, bookings: Sequence[Booking], unverified_calendar_ids: Set[int], today: date
) -> Iterator[tuple[Conflict, JsonObject]]:
    """Yield each conflict among `bookings` from `today` on, with the parameters of its alert.

    It is not known whether the channels in `unverified_calendar_ids` repeat exports, so an echo
    of theirs may be a second sale.
    """
    bookings_by_night = defaultdict(list)
    for booking in bookings:
        for night in booking.iterate_nights():
            if night >= today:
                bookings_by_night[night].append(booking)

    nights_by_parties = defaultdict(set)
    for night, night_bookings in bookings_by_night.items():
        groups: list[Sequence[Booking]] = [
            pair
            for pair in combinations(night_bookings, 2)
            if _is_clash(pair, night, unverified_calendar_ids)
        ]
        if not any(booking.is_exported for booking in night_bookings):
            groups += [[booking] for booking in night_bookings if booking.is_echo]
        for group in groups:
            has_echo = any(booking.is_echo for booking in group)
            nights_by_parties[_Parties(tuple(sorted(map(_get_party, group))), has_echo)].add(night)

    for (members, has_echo), nights in nights_by_parties.items():
        keys = [party.key for party in members]
        for first_night, end in merge_nights_into_ranges(nights):
            subject = f"{unit.code} {first_night} {end} {' '.join(keys)}"
            parameters: JsonObject = {
                "unit": unit.name,
                "first_night": first_night,
                "end": end,
                "first_party": members[0].name,
                "second_party": members[-1].name,
                "has_echo": has_echo,
            }
            yield Conflict(parties=keys, first=first_night, end=end, subject=subject), parameters


def _is_clash(pair: Sequence[Booking], night: date, unverified_calendar_ids: Set[int]) -> bool:
    """Return whether the two bookings of `pair`, which both cover `night`, clash on it."""
    occupants = [booking for booking in pair if night < booking.check_out]
    if not occupants or _get_party(pair[0]).key == _get_party(pair[1]).key:
        return False
    echoes = [booking for booking in pair if booking.is_echo]
    if any(booking.kind == BookingKind.BLOCK for booking in pair):
        # Staff may block the nights of a stay that was booked here, and any prep night.
        return not echoes and any(booking.kind == BookingKind.EXTERNAL for booking in occupants)
    return not echoes or (len(echoes) == 1 and echoes[0].calendar_id in unverified_calendar_ids)


def _get_party(booking: Booking) -> _Party:
    """Return the party that `booking` belongs to. All closures of a channel have the same one."""
    if booking.kind == BookingKind.EXTERNAL:
        channel_name = str(booking.reason)
        return _Party(key=channel_name.casefold(), name=channel_name)
    if booking.kind == BookingKind.BLOCK:
        name = "your block"
    elif booking.order_id:
        name = f"order {booking.order_id.hex[-8:]}"
    else:
        name = "a cart"
    return _Party(key=str(booking.id), name=name)
