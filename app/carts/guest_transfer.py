"""Moving a guest's cart into the cart of the customer as whom they sign in."""

from collections.abc import Sequence
from uuid import UUID

from app.accounts.principals import Principal
from app.carts.changes import (
    CartChange,
    accept_changes,
    apply_changes,
    flatten_changes,
    pop_queued_changes,
    restart_hold_period,
)
from app.carts.lifecycle import abandon_cart, create_cart, release_and_abandon_cart
from app.carts.line_types import ReservationsByType, validate_lines_leniently
from app.carts.locking import Cart, lock_carts
from app.carts.models import CartStatus
from app.carts.queries import find_customer_cart_id, read_cart_lines
from app.catalog.delivery_calendar import find_date_violation
from app.core.db.connection import Connection
from app.core.errors import ApiError
from app.holds.schemas import CartLineView
from app.inventory.schemas import StockCartLineView


def transfer_guest_cart(
    connection: Connection, buyer: Principal, guest_cart_id: UUID
) -> list[tuple[str, str]] | None:
    """Abandon the guest's cart, and request its lines in the shop's cart of `buyer`.

    Both happen under the same stock locks, so no other cart can take the goods in between. Return
    the name and the difference of each line that changed, or None if there was nothing to move.
    """
    cart_ids = [
        guest_cart_id,
        *filter(None, [find_customer_cart_id(connection, buyer.customer_id)]),
    ]
    open_carts = {
        cart.id: cart
        for cart in lock_carts(connection, t"{cart_ids}")
        if cart.status == CartStatus.OPEN
    }
    if not (guest_cart := open_carts.pop(guest_cart_id, None)):
        return None
    if not (guest_lines := read_cart_lines(connection, guest_cart)):
        abandon_cart(connection, guest_cart)
        return None
    cart = next(iter(open_carts.values()), None) or create_cart(
        connection, buyer, None, check_cart_limit=False
    )
    restart_hold_period(connection, cart)
    own_lines = read_cart_lines(connection, cart)
    if not own_lines:
        _copy_delivery_date(connection, guest_cart, cart)
    lines = _select_transferred_lines(guest_lines, own_lines)
    line_changes, differences = validate_lines_leniently(connection, cart, lines)
    try:
        accept_changes(connection, cart, line_changes)
    except ApiError as error:  # a full cart must not prevent signing in
        line_changes, differences = [], {line.label: error.detail for line in lines}

    changes = [*pop_queued_changes(connection, [cart]), CartChange(cart, line_changes)]
    reservations = ReservationsByType(connection, [guest_cart, cart], flatten_changes(changes))
    release_and_abandon_cart(connection, guest_cart, reservations)
    apply_changes(reservations, changes)
    connection.flush_changes()

    moved_lines = {line.label: line for line in lines}
    for line in read_cart_lines(connection, cart):
        if (guest_line := moved_lines.get(line.label)) and (
            difference := line.describe_change_since(guest_line)
        ):
            differences.setdefault(line.label, difference)
    return [(line.name, differences[line.label]) for line in lines if line.label in differences]


def _copy_delivery_date(connection: Connection, source: Cart, target: Cart) -> None:
    day = source.delivery_date
    if day and not find_date_violation(target, day, connection.fetch_current_time()):
        target.delivery_date, target.override_rules = day, False


def _select_transferred_lines[Line: CartLineView](
    guest_lines: Sequence[Line], own_lines: Sequence[CartLineView]
) -> list[Line]:
    """Return `guest_lines`, except the products of which `own_lines` request a larger quantity."""
    quantities = {
        line.label: line.requested for line in own_lines if isinstance(line, StockCartLineView)
    }
    return [
        line
        for line in guest_lines
        if not isinstance(line, StockCartLineView)
        or line.requested >= quantities.get(line.label, line.requested)
    ]
