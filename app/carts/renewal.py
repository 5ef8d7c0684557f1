"""Extending holds, and holding lines again after they have lapsed."""

from collections.abc import Sequence

from app.accounts.principals import Principal
from app.carts.changes import change_cart, read_queued_line_changes
from app.carts.lifecycle import create_cart
from app.carts.line_types import ReservationsByType, validate_lines_leniently
from app.carts.locking import Cart
from app.carts.models import CartStatus
from app.carts.queries import build_line_notice, read_cart, read_cart_lines
from app.carts.reductions import describe_reductions
from app.carts.schemas import CartView, NoticeType
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _
from app.holds.schemas import CartLineView, HoldState, LineChange, PricedLine


def extend_cart_holds(connection: Connection, cart: Cart) -> None:
    """Extend the holds of the locked `cart` for a heartbeat, unless it or its account is closed."""
    if cart.status == CartStatus.OPEN and cart.is_customer_active:
        for reservations in ReservationsByType(connection, [cart]):
            reservations.extend_holds(cart)
        connection.flush_changes()


def restore_cart(connection: Connection, cart: Cart) -> CartView:
    """Request each lapsed line of the locked `cart` again, and add a notice of what differs."""
    lines = [line for line in read_cart_lines(connection, cart) if line.state == HoldState.LAPSED]
    return _restore_lines(connection, cart, lines, [])


def renew_cart(
    connection: Connection, cart: Cart, line_changes: Sequence[LineChange] = ()
) -> CartView:
    """Apply `line_changes` to the locked `cart`, and restore its other renewable lines.

    A cart that may hold nothing more restores none, so that it can still be reduced.
    """
    lines = [line for line in read_cart_lines(connection, cart) if line.is_renewable]
    if lines and line_changes and not cart.can_hold_more(connection.fetch_current_time()):
        lines = []
    return _restore_lines(connection, cart, lines, line_changes)


def copy_cart(connection: Connection, principal: Principal, cart: Cart) -> CartView:
    """Abandon the locked `cart`, and create one with the same lines and a new hold deadline.

    All holds of `cart` must have lapsed, so the copy competes for stock like any other cart.
    """
    cart.require_open()
    if cart.pending_changes:
        detail = _("The cart has pending changes. Try again in a moment.")
        raise ConflictError(ErrorCode.CHANGES_PENDING, detail)
    lines = read_cart_lines(connection, cart)
    if any(line.expires_at for line in lines):
        detail = _("A cart can be copied only after its holds have lapsed.")
        raise ConflictError(ErrorCode.CART_STILL_HOLDS, detail)
    cart.status = CartStatus.ABANDONED
    new_cart = create_cart(connection, principal, cart.customer_ref, check_cart_limit=False)
    new_cart.delivery_date, new_cart.override_rules = cart.delivery_date, cart.override_rules
    return refill_cart(connection, new_cart, lines)


def refill_cart(connection: Connection, cart: Cart, lines: Sequence[PricedLine]) -> CartView:
    """Set the `lines` of another cart or an order in `cart`.

    Notices name the invalid lines, and those of `cart` that are lowered.
    """
    line_changes, errors_by_label = validate_lines_leniently(connection, cart, lines)
    reductions = describe_reductions(connection, cart, line_changes)
    change_cart(connection, cart, line_changes, apply_now=True)
    view = read_cart(connection, cart)
    if errors_by_label:
        view.notices.insert(0, build_line_notice(NoticeType.LINE_LEFT_OUT, errors_by_label))
    if reductions:
        view.notices.insert(0, build_line_notice(NoticeType.LINE_LOWERED, reductions))
    return view


def _restore_lines(
    connection: Connection,
    cart: Cart,
    lines: Sequence[CartLineView],
    line_changes: Sequence[LineChange],
) -> CartView:
    """Apply `line_changes`, and request each of the lapsed `lines` that no change replaces."""
    changed_labels = {
        change.label for change in (*read_queued_line_changes(connection, cart), *line_changes)
    }
    lapsed_lines = {line.label: line for line in lines if line.label not in changed_labels}
    repeated_changes, differences = validate_lines_leniently(
        connection, cart, list(lapsed_lines.values())
    )
    change_cart(connection, cart, [*repeated_changes, *line_changes], apply_now=True)
    view = read_cart(connection, cart)
    for line in view.lines:
        if (lapsed_line := lapsed_lines.get(line.label)) and (
            difference := line.describe_change_since(lapsed_line)
        ):
            differences.setdefault(line.label, difference)
    if lapsed_lines:
        notice = build_line_notice(NoticeType.CART_RESTORED, differences)
        notice.message = notice.message or "Everything is held again."
        view.notices.insert(0, notice)
    return view
