"""Finding the stock lines of a cart that a set of changes would lower or remove."""

from collections.abc import Sequence
from decimal import Decimal

from app.carts.changes import read_queued_line_changes
from app.carts.locking import Cart
from app.carts.queries import read_cart_lines
from app.core.db.connection import Connection
from app.core.messages import _
from app.core.money import ZERO
from app.holds.schemas import LineChange
from app.inventory.schemas import StockCartLineView, StockLineChange


def read_requested_quantities(connection: Connection, cart: Cart) -> dict[str, Decimal]:
    """Return the quantity of each stock line by label, as it is after the queued changes."""
    quantities = {
        line.label: line.requested
        for line in read_cart_lines(connection, cart)
        if isinstance(line, StockCartLineView)
    }
    return quantities | get_changed_quantities(read_queued_line_changes(connection, cart))


def get_changed_quantities(line_changes: Sequence[LineChange]) -> dict[str, Decimal]:
    return {
        change.label: change.quantity
        for change in line_changes
        if isinstance(change, StockLineChange)
    }


def describe_reductions(
    connection: Connection, cart: Cart, line_changes: Sequence[LineChange]
) -> dict[str, str]:
    """Describe, by label, each line that `line_changes` lower. Call it before applying them."""
    old_quantities = read_requested_quantities(connection, cart)
    messages: dict[str, str] = {}
    for label, quantity in get_changed_quantities(line_changes).items():
        if quantity < (old_quantity := old_quantities.get(label, ZERO)):
            template = _("lowered from {old} to {new}") if quantity else _("removed, was {old}")
            messages[label] = template.with_parameters(old=old_quantity, new=quantity)
    return messages
