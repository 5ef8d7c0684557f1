"""Locking units and reclaiming their lapsed holds. Only this module inserts or deletes bookings."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import partial
from string.templatelib import Template
from typing import Self, TypedDict
from uuid import UUID

from app.core.db.connection import Connection, open_connection
from app.core.db.locks import LockRank, lock_rows
from app.core.db.sql import build_jsonb
from app.events.log import record_event
from app.events.payloads.holds import HoldEndType, StayHoldEnded
from app.events.types import EventType
from app.holds.expiry import IS_LAPSED_SQL, build_lapsed_hold_sql
from app.stays.bookings import (
    BOOKINGS,
    IS_DISPLACED_SQL,
    Booking,
    build_taken_night_sql,
)
from app.stays.channels.conflicts import update_conflicts
from app.stays.models import BookingKind, NightKind
from app.stays.rules import RentalUnit

RECLAIM_BATCH_SIZE = 1_000


class _LockedUnit(RentalUnit):
    has_channels: bool


class _UnitNight(TypedDict):
    unit_id: int
    night: date
    kind: NightKind
    booking_id: UUID


class LockedUnits(dict[int, RentalUnit]):
    """Locked units by id, with the operations on their bookings.

    Bookings are inserted and deleted immediately, not at commit, because each availability check
    reads `unit_nights`. The commit updates the units' conflicts, whatever changed their bookings.
    """

    def __init__(
        self, connection: Connection, unit_ids_sql: Template, *, skip_locked: bool = False
    ) -> None:
        """Lock the units in the SQL array `unit_ids_sql`, and end their lapsed holds."""
        select = t"""
            SELECT *,
                   EXISTS (SELECT FROM channel_calendars WHERE unit_id = units.id) AS has_channels
            FROM units WHERE id = ANY({unit_ids_sql:q})
        """
        units = lock_rows(connection, LockRank.UNITS, _LockedUnit, select, skip_locked=skip_locked)
        super().__init__((unit.id, unit) for unit in units)
        self._connection = connection
        self.now = connection.fetch_current_time()
        self.end_holds(self._find_lapsed_holds(), EventType.HOLD_EXPIRED)
        for unit in units:
            if unit.has_channels:
                today = self.get_local_date(unit.id)
                connection.call_before_commit(partial(update_conflicts, connection, unit, today))

    @classmethod
    def from_ids(
        cls, connection: Connection, unit_ids: list[int], *, skip_locked: bool = False
    ) -> Self:
        return cls(connection, t"{unit_ids}::bigint[]", skip_locked=skip_locked)

    def get_local_date(self, unit_id: int) -> date:
        """Return the date at the unit `unit_id` when it was locked."""
        return self[unit_id].get_local_date(self.now)

    def find_bookings(self, condition: Template) -> list[Booking]:
        """Return the stored bookings of the locked units that match `condition`, by id."""
        statement = t"""
            SELECT * FROM bookings WHERE unit_id = ANY({list(self)}) AND {condition:q} ORDER BY id
        """
        return self._connection.fetch_all(Booking, statement)

    def are_nights_free(self, booking: Booking, ignored_booking_id: UUID | None = None) -> bool:
        """Return whether each night of `booking` is free or belongs to `ignored_booking_id`."""
        statement = build_taken_night_sql(
            booking.unit_id, booking.check_in, booking.end, ignored_booking_id
        )
        return not self._connection.fetch_optional_scalar(bool, statement)

    def is_displaced(self, hold: Booking) -> bool:
        """Return whether a channel or a block has closed a night of `hold` since it was taken."""
        statement = t"SELECT {IS_DISPLACED_SQL:q} FROM bookings AS hold WHERE id = {hold.id}"
        return bool(self._connection.fetch_optional_scalar(bool, statement))

    def insert_bookings(self, bookings: Sequence[Booking]) -> None:
        """Insert `bookings` and their nights.

        A stay must get every night, or it violates the primary key of `unit_nights`. A block or a
        closure gets only the nights that are free.
        """
        if not bookings:
            return
        self._connection.execute(t"""
            INSERT INTO bookings
            SELECT * FROM jsonb_populate_recordset(NULL::bookings, {build_jsonb(bookings)})
        """)
        stays = [booking for booking in bookings if booking.kind == BookingKind.STAY]
        other_bookings = [booking for booking in bookings if booking.kind != BookingKind.STAY]
        self._insert_nights(stays, skip_taken=False)
        self._insert_nights(other_bookings, skip_taken=True)

    def delete_bookings(
        self, bookings: Collection[Booking], replacement: Booking | None = None
    ) -> None:
        """Delete `bookings`, and insert `replacement`, which gets their nights first.

        A freed night that a block or a closure also covers is assigned to it, so that the night is
        never on sale.
        """
        if not bookings:
            return
        booking_ids = [booking.id for booking in bookings]
        self._connection.execute(t"DELETE FROM bookings WHERE id = ANY({booking_ids})")
        tracked_bookings = self._connection.get_tracked_rows(BOOKINGS)
        for booking_id in booking_ids:
            tracked_bookings.pop(booking_id, None)
        if replacement:
            self.insert_bookings([replacement])
        self._reassign_freed_nights(bookings)

    def end_holds(self, holds: Collection[Booking], event_type: HoldEndType) -> None:
        """Delete `holds`, and record an event of `event_type` for each."""
        for hold in holds:
            self.record_hold_end(hold, event_type)
        self.delete_bookings(holds)

    def record_hold_end(self, hold: Booking, event_type: HoldEndType) -> None:
        event = StayHoldEnded(
            type=event_type,
            cart_id=hold.cart_id,
            unit=self[hold.unit_id].code,
            check_in=hold.check_in,
            check_out=hold.check_out,
            life_seconds=int((self.now - hold.created_at).total_seconds()),
        )
        record_event(self._connection, event)

    def _find_lapsed_holds(self) -> list[Booking]:
        is_lapsed = build_lapsed_hold_sql(t"{self.now}")
        statement = t"""
            SELECT * FROM bookings AS hold
            WHERE unit_id = ANY({list(self)}) AND {is_lapsed:q} ORDER BY id
        """
        return self._connection.fetch_all(Booking, statement)

    def _reassign_freed_nights(self, deleted_bookings: Collection[Booking]) -> None:
        """Assign the nights of `deleted_bookings` to the blocks and closures that overlap them."""
        first_night = min(booking.check_in for booking in deleted_bookings)
        end = max(booking.end for booking in deleted_bookings)
        candidates = self.find_bookings(
            t"""
            kind <> {BookingKind.STAY:l} AND check_in < {end}
            AND check_out + prep_nights::int > {first_night}
            """
        )
        overlapping_bookings = [
            candidate
            for candidate in candidates
            if any(map(candidate.overlaps_booking, deleted_bookings))
        ]
        self._insert_nights(overlapping_bookings, skip_taken=True)

    def _insert_nights(self, bookings: Iterable[Booking], *, skip_taken: bool) -> None:
        unit_nights = [
            _UnitNight(
                unit_id=booking.unit_id,
                night=night,
                kind=NightKind(booking.kind) if night < booking.check_out else NightKind.PREP,
                booking_id=booking.id,
            )
            for booking in bookings
            for night in booking.iterate_nights()
        ]
        unit_nights.sort(key=lambda night: night["kind"] == NightKind.PREP)  # guests come first
        if not unit_nights:
            return
        conflict_clause = t"ON CONFLICT DO NOTHING" if skip_taken else t""
        self._connection.execute(t"""
            INSERT INTO unit_nights
            SELECT * FROM jsonb_populate_recordset(NULL::unit_nights, {build_jsonb(unit_nights)})
            {conflict_clause:q}
        """)


def reclaim_stale_units(connection: Connection) -> bool:
    """End the lapsed holds of up to RECLAIM_BATCH_SIZE units, and return whether any was locked.

    Readers call it before they read `unit_nights`. Inside a transaction it does nothing: a writer
    has already reclaimed the units that it locked, and the lock order forbids it to lock more.
    A locked unit is skipped: the transaction that holds its lock reclaims it.
    """
    if connection.is_in_transaction:
        return False
    statement = t"""
        SELECT DISTINCT unit_id FROM bookings AS hold
        WHERE {IS_LAPSED_SQL:q} LIMIT {RECLAIM_BATCH_SIZE:l}
    """
    unit_ids = connection.fetch_scalars(int, statement)
    if not unit_ids:
        return False
    with connection.open_transaction():
        return bool(LockedUnits.from_ids(connection, unit_ids, skip_locked=True))


def reclaim_lapsed_holds() -> None:
    """End all lapsed holds, in batches. Units that another transaction has locked are skipped."""
    with open_connection() as connection:
        while reclaim_stale_units(connection):
            pass
