"""Copying the stay lines of carts to their orders."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from app.core.db.connection import Connection
from app.holds.protocol import CartContext, CheckoutEvaluation
from app.orders.models import FailureCode
from app.stays.lines import STAY_ORDER_LINES, StayOrderLine
from app.stays.queries import read_cart_line_rows


def create_order_lines(
    connection: Connection,
    carts: Sequence[CartContext],
    evaluations: Mapping[UUID, CheckoutEvaluation],
) -> None:
    """Copy the stay lines of `carts` to their orders, and add them to `evaluations` by cart id.

    It reads the stored cart lines, so the caller must flush its changes to them first. The order
    lines are tracked rows.
    """
    order_ids_by_cart = {cart.id: cart.order_id for cart in carts if cart.order_id}
    order_lines = connection.get_tracked_rows(STAY_ORDER_LINES)
    for row in read_cart_line_rows(connection, list(order_ids_by_cart)):
        stay = row.build_stay()
        order_line = StayOrderLine(
            order_id=order_ids_by_cart[row.cart_id],
            unit_id=stay.unit_id,
            unit_name=row.name,
            check_in=stay.check_in,
            check_out=stay.check_out,
            guests=stay.guests,
            terms=stay.terms,
            billed=stay.terms.price,
        )
        order_lines.add_new_row(order_line)

        evaluation = evaluations[row.cart_id]
        if not (row.active or row.override_rules):
            evaluation.add_failed_line(FailureCode.PRODUCT_UNAVAILABLE, {"unit": row.code})
        evaluation.add_line(order_line.amount)
        evaluation.allows_pay_on_arrival.append(row.pay_on_arrival)
