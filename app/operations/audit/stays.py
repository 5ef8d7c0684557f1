"""Guarantee: no night is sold twice. `unit_nights` has exactly the nights that bookings cover."""

from app.carts.models import CartStatus
from app.core.db.sql import render_value_list
from app.orders.models import LOCKED_STATUSES, OrderStatus
from app.stays.models import BookingKind, NightKind, StayState

# One row for each night of each booking, including its preparation nights.
_COVERED_NIGHTS = t"""(
    SELECT id AS booking_id, unit_id, check_in + day_offset AS night,
           bookings.kind = {BookingKind.STAY:l} AS is_stay,
           CASE WHEN check_in + day_offset < check_out THEN kind ELSE {NightKind.PREP:l} END AS kind
    FROM bookings, generate_series(0, check_out - check_in + prep_nights::int - 1) AS day_offset
) AS covered"""
_SELECT_NIGHT = t"SELECT (SELECT code FROM units WHERE id = unit_id) || ' on ' || night"

STAY_CHECKS = {
    "a night that a booking covers is blocked, and by the stay if there is one": t"""
        {_SELECT_NIGHT:q} FROM {_COVERED_NIGHTS:q} LEFT JOIN unit_nights USING (unit_id, night)
        WHERE unit_nights.kind IS NULL OR (is_stay AND covered.booking_id <> unit_nights.booking_id)
    """,
    "a blocked night is covered by its booking": t"""
        {_SELECT_NIGHT:q} FROM unit_nights
        LEFT JOIN {_COVERED_NIGHTS:q} USING (unit_id, night, kind, booking_id)
        WHERE is_stay IS NULL
    """,
    "an ordered stay has a booking exactly if it is booked or completed": t"""
        SELECT order_id FROM (SELECT * FROM bookings WHERE order_id IS NOT NULL) AS booking
        FULL JOIN (
            SELECT * FROM stay_order_lines
            WHERE state IN ({StayState.BOOKED:l}, {StayState.COMPLETED:l})
        ) AS line USING (order_id, unit_id, check_in, check_out)
        WHERE booking.id IS NULL OR line.id IS NULL
    """,
    "only a confirmed order has a booked stay": t"""
        SELECT order_id FROM stay_order_lines JOIN orders ON orders.id = order_id
        WHERE state = {StayState.BOOKED:l} AND status <> {OrderStatus.CONFIRMED:l}
    """,
    "a held stay belongs to an active cart, and is hard exactly while its order is locked": t"""
        SELECT hold.id FROM bookings AS hold
        LEFT JOIN stay_cart_lines AS line USING (cart_id, unit_id, check_in, check_out)
        LEFT JOIN carts ON carts.id = line.cart_id LEFT JOIN orders ON orders.id = carts.order_id
        WHERE kind = {BookingKind.STAY:l} AND hold.order_id IS NULL AND (
            carts.status IN ({CartStatus.OPEN:l}, {CartStatus.CHECKING_OUT:l})
            AND is_hard = coalesce(orders.status IN {render_value_list(LOCKED_STATUSES):q}, false)
        ) IS NOT TRUE
    """,
}
