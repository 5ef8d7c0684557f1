"""The limits on the stays that guests, who have no account, may hold and may book unpaid."""

from typing import NamedTuple
from uuid import UUID

from app.accounts.principals import Role
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.locks import lock_unpaid_stays
from app.core.db.sql import render_value_list
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _, join_messages, ngettext
from app.core.settings import get_settings
from app.orders.models import PIPELINE_STATUSES, OrderStatus, PaymentMethod
from app.stays.bookings import Booking
from app.stays.models import StayState
from app.stays.schemas import Reason


class _UnpaidStay(NamedTuple):
    night_count: int
    is_requested: bool
    has_same_address: bool
    has_same_email: bool


def find_exceeded_hold_limit(
    cart_id: UUID, address_holds: list[Booking], added_count: int
) -> Reason | None:
    """Return the limit, if any, that `added_count` more holds of a guest's cart would exceed.

    `address_holds` are the existing holds of the guest's IP address, in all carts.
    """
    cart_hold_count = sum(hold.cart_id == cart_id for hold in address_holds)
    if cart_hold_count + added_count > limits.MAX_STAY_HOLDS_PER_GUEST_CART:
        message = _(
            "a guest's cart may hold at most {max_stays} stays; remove one, or check out first",
            max_stays=limits.MAX_STAY_HOLDS_PER_GUEST_CART,
        )
        return Reason(code="cart_hold_limit", message=message)
    if len(address_holds) + added_count > limits.MAX_STAY_HOLDS_PER_ADDRESS:
        message = _(
            "other carts from your network address hold {stay_count} stays, and all its carts "
            "together may hold {max_stays}; try again later",
            stay_count=len(address_holds) - cart_hold_count,
            max_stays=limits.MAX_STAY_HOLDS_PER_ADDRESS,
        )
        return Reason(code="address_hold_limit", message=message)
    return None


def check_unpaid_stay_limits(
    connection: Connection, cart_id: UUID, guest_address: str, email: str
) -> None:
    """Raise a ConflictError if a guest may not book the stays of `cart_id` without paying.

    The cart must have no queued changes, and its order must be inserted in this transaction.
    """
    lock_unpaid_stays(connection, {guest_address, email.casefold()})
    stays = _fetch_unpaid_stays(connection, cart_id, guest_address, email)
    requested = [stay.night_count for stay in stays if stay.is_requested]
    if not requested:
        return
    night_counts_by_cause = {
        _("This order has more."): requested,
        _("With its earlier bookings, this e-mail address would have more."): [
            stay.night_count for stay in stays if stay.has_same_email
        ],
        _("With its earlier bookings, your network address would have more."): [
            stay.night_count for stay in stays if stay.has_same_address
        ],
    }
    max_stays = get_settings().guest_max_unpaid_stays
    max_nights = get_settings().guest_max_unpaid_nights
    for cause, night_counts in night_counts_by_cause.items():
        if len(night_counts) > max_stays:
            limit = ngettext(
                "A guest may book at most {count} stay to be paid on arrival.",
                "A guest may book at most {count} stays to be paid on arrival.",
                max_stays,
            )
        elif sum(night_counts) > max_nights:
            limit = ngettext(
                "A guest may book at most {count} night to be paid on arrival.",
                "A guest may book at most {count} nights to be paid on arrival.",
                max_nights,
            )
        else:
            continue
        advice = _("Pay by card, or contact us.") if get_settings().stripe_key else _("Contact us.")
        detail = join_messages(" ", [limit, cause, advice])
        raise ConflictError(ErrorCode.TOO_MANY_UNPAID_STAYS, detail)


def _fetch_unpaid_stays(
    connection: Connection, cart_id: UUID, guest_address: str, email: str
) -> list[_UnpaidStay]:
    """Return the stays of `cart_id`, and the guest's others for which nothing has been paid.

    Nights in the past do not count. An order's stays are cart lines until it is confirmed, so one
    statement reads both tables, and sees each stay once.
    """
    statement = t"""
        WITH stays AS (
            SELECT cart_id, check_in, check_out, {email} AS email
            FROM stay_cart_lines WHERE cart_id = {cart_id}
            UNION ALL
            SELECT cart_id, check_in, check_out, contact ->> 'email'
            FROM orders JOIN stay_cart_lines USING (cart_id)
            WHERE status IN {render_value_list(PIPELINE_STATUSES):q}
              AND placed_by = {Role.GUEST:l} AND method = {PaymentMethod.ON_ARRIVAL:l}
            UNION ALL
            SELECT cart_id, check_in, check_out, contact ->> 'email'
            FROM orders JOIN stay_order_lines ON order_id = orders.id
            WHERE status = {OrderStatus.CONFIRMED:l} AND state = {StayState.BOOKED:l}
              AND placed_by = {Role.GUEST:l} AND paid <= 0 AND net > 0
        )
        SELECT * FROM (
            SELECT check_out - greatest(check_in, current_date) AS night_count,
                   cart_id = {cart_id} AS is_requested,
                   guest_address = {guest_address} AS has_same_address,
                   lower(email) = lower({email}) AS has_same_email
            FROM stays JOIN carts ON carts.id = cart_id
        ) AS stay WHERE night_count > 0 AND (has_same_address OR has_same_email)
    """
    return connection.fetch_all(_UnpaidStay, statement)
