"""The booking row, and the reads of bookings that need no lock on a unit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from string.templatelib import Template
from uuid import UUID, uuid7

from app.core.db.connection import Connection
from app.core.db.sql import render_sql
from app.core.db.unit_of_work import TableMapping
from app.holds.expiry import IS_LAPSED_SQL
from app.stays.dates import ONE_DAY, iterate_nights
from app.stays.models import BookingKind, BookingRecord
from app.stays.rules import MAX_PREP_NIGHTS

# The condition that a block or a channel's own closure overlaps the booking aliased `hold`. A
# block may overlap its prep nights.
IS_DISPLACED_SQL = render_sql(t"""EXISTS (
    SELECT FROM bookings AS other
    WHERE other.unit_id = hold.unit_id AND other.kind <> {BookingKind.STAY:l} AND NOT other.is_echo
      AND other.check_out + other.prep_nights::int > hold.check_in
      AND other.check_in
          < hold.check_out + hold.prep_nights::int * (other.kind = {BookingKind.EXTERNAL:l})::int
)""")

# The unit id, check-in and check-out, which identify a stay within a cart or an order.
type StayKey = tuple[int, date, date]


@dataclass(slots=True, kw_only=True)
class Booking:
    id: UUID = field(default_factory=uuid7)
    unit_id: int
    kind: BookingKind
    check_in: date
    check_out: date
    created_at: datetime
    prep_nights: int = 0
    is_hard: bool = True
    cart_id: UUID | None = None
    guest_address: str | None = None
    expires_at: datetime | None = None
    lapses_at: datetime | None = None
    order_id: UUID | None = None
    reason: str | None = None
    calendar_id: int | None = None
    is_echo: bool = False
    is_reservation: bool = False

    @property
    def stay_key(self) -> StayKey:
        return self.unit_id, self.check_in, self.check_out

    @property
    def end(self) -> date:
        """The first night after the booking and its preparation nights."""
        return self.check_out + ONE_DAY * self.prep_nights

    @property
    def is_exported(self) -> bool:
        """False for a soft hold, whose nights a channel would keep closed for hours after it."""
        return self.is_hard and not self.is_echo

    @property
    def could_become_echo(self) -> bool:
        """Whether it is a channel's own closure that an echo could replace unnoticed."""
        return self.kind == BookingKind.EXTERNAL and not (self.is_echo or self.is_reservation)

    def is_from_channel(self, name: str) -> bool:
        return self.kind == BookingKind.EXTERNAL and str(self.reason).casefold() == name.casefold()

    def iterate_nights(self) -> Iterator[date]:
        """Iterate over the nights that the booking covers, including preparation nights."""
        return iterate_nights(self.check_in, self.end)

    def overlaps_booking(self, other: Booking) -> bool:
        is_same_unit = self.unit_id == other.unit_id
        return is_same_unit and self.check_in < other.end and other.check_in < self.end


BOOKINGS = TableMapping(BookingRecord, Booking)


def read_current_bookings(connection: Connection, unit_id: int, today: date) -> list[Booking]:
    """Return the bookings of the unit that cover a night from `today` on, oldest first."""
    statement = t"""
        SELECT * FROM bookings
        WHERE unit_id = {unit_id} AND check_out > {today - ONE_DAY * MAX_PREP_NIGHTS}
          AND check_out + prep_nights::int > {today}
        ORDER BY id
    """
    return connection.fetch_all(Booking, statement)


def find_guest_holds(connection: Connection, guest_address: str) -> list[Booking]:
    """Return the holds of the IP address `guest_address` that have not lapsed, in all carts."""
    statement = t"""
        SELECT * FROM bookings AS hold
        WHERE guest_address = {guest_address} AND NOT {IS_LAPSED_SQL:q}
    """
    return connection.fetch_all(Booking, statement)


def build_taken_night_sql(
    unit_id: int, first_night: date, end: date, ignored_booking_id: UUID | None = None
) -> Template:
    """Build a SELECT that returns true if a night from `first_night` to `end` is taken.

    The nights of `ignored_booking_id` count as free. If all nights are free, it returns no row.
    """
    return t"""
        SELECT true FROM unit_nights
        WHERE unit_id = {unit_id} AND night >= {first_night} AND night < {end}
          AND booking_id IS DISTINCT FROM {ignored_booking_id}::uuid
        LIMIT 1
    """
