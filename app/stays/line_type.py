"""Stays as a `LineType`."""

from app.holds.protocol import LineType
from app.stays.locking import reclaim_lapsed_holds
from app.stays.order_lines import create_order_lines
from app.stays.queries import read_cart_lines, read_order_lines
from app.stays.schemas import StayCartLineView, StayOrderLineView
from app.stays.validation import validate_lines

STAY_LINE_TYPE: LineType[StayCartLineView, StayOrderLineView] = LineType(
    validate_lines=validate_lines,
    create_order_lines=create_order_lines,
    read_cart_lines=read_cart_lines,
    read_order_lines=read_order_lines,
    reclaim_lapsed_holds=reclaim_lapsed_holds,
    soft_holds_sql=t"""
        SELECT cart_id, expires_at, false AS is_extendable FROM bookings WHERE NOT is_hard
    """,
)
