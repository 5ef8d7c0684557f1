"""Reading which nights are taken, and which bookings have them."""

from collections.abc import Sequence
from datetime import date

from app.core.db.connection import Connection
from app.stays.locking import reclaim_stale_units
from app.stays.rules import RentalUnit
from app.stays.schemas import BookingView, NightView


class _TakenNight(NightView):
    unit_id: int


def list_taken_nights(
    connection: Connection, units: Sequence[RentalUnit], first_night: date, end: date
) -> dict[int, list[NightView]]:
    """Return the nights from `first_night` to `end` that are not free, by the id of each unit."""
    reclaim_stale_units(connection)
    nights_by_unit: dict[int, list[NightView]] = {unit.id: [] for unit in units}
    statement = t"""
        SELECT unit_id, night, kind, booking_id FROM unit_nights
        WHERE unit_id = ANY({list(nights_by_unit)}) AND night >= {first_night} AND night < {end}
        ORDER BY unit_id, night
    """
    for night in connection.fetch_all(_TakenNight, statement):
        nights_by_unit[night.unit_id].append(night)
    return nights_by_unit


def list_bookings(
    connection: Connection, units: Sequence[RentalUnit], first_night: date, end: date
) -> list[BookingView]:
    """Return the bookings of `units` that have a night from `first_night` to `end`."""
    reclaim_stale_units(connection)
    statement = t"""
        SELECT id, kind, check_in, check_out, cart_id IS NOT NULL AS is_hold, is_echo, order_id,
               is_reservation, reason, (
                   SELECT coalesce(contact ->> 'name', name) FROM orders
                   LEFT JOIN customers ON customers.id = customer_id WHERE orders.id = order_id
               ) AS guest
        FROM bookings
        WHERE unit_id = ANY({[unit.id for unit in units]})
          AND check_out > {first_night} AND check_in < {end}
        ORDER BY check_in, id
    """
    return connection.fetch_all(BookingView, statement)
