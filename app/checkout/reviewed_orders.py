"""Placing an order exactly as its buyer saw it on a page, or not at all."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from app.accounts.principals import Principal
from app.carts.changes import set_cart_lines
from app.carts.delivery_dates import set_delivery_date
from app.carts.lifecycle import create_cart
from app.carts.queries import read_cart
from app.catalog.products import normalize_sku
from app.checkout.submission import check_out_cart
from app.core.db.connection import Connection
from app.core.errors import FieldError, raise_if_errors
from app.core.messages import _
from app.core.money import format_decimal
from app.holds.schemas import HoldState
from app.inventory.schemas import StockCartLineView, StockLineRequest
from app.orders.schemas import CheckoutRequest, OrderView


class ReviewedLine(NamedTuple):
    request: StockLineRequest
    # What the page showed: the quantity in the product's unit, and the price by `format_decimal`.
    base_quantity: Decimal
    price_text: str


def place_reviewed_order(
    connection: Connection,
    principal: Principal,
    lines: Sequence[ReviewedLine],
    request: CheckoutRequest,
) -> OrderView:
    """Hold `lines` in a cart of their own, and accept its order. The open cart is not affected.

    Raise an InvalidRequestError that has each line that is short, or differs from what was shown.
    """
    cart = create_cart(connection, principal, None, check_cart_limit=False)
    cart.is_one_call = True
    set_delivery_date(connection, cart, request.delivery_date)
    set_cart_lines(connection, cart, [line.request for line in lines], apply_now=True)
    view = read_cart(connection, cart)
    cart_lines = {
        normalize_sku(line.sku): line for line in view.lines if isinstance(line, StockCartLineView)
    }
    raise_if_errors(
        *_find_differences(index, line, cart_lines[normalize_sku(line.request.sku)])
        for index, line in enumerate(lines)
    )
    request = request.model_copy(update={"expected_total": view.total})
    return check_out_cart(connection, principal, cart, request)


def _find_differences(
    index: int, line: ReviewedLine, cart_line: StockCartLineView
) -> Iterator[FieldError]:
    location = ("lines", index, "quantity")
    if cart_line.requested != line.base_quantity:
        yield FieldError(location, "pack_changed", _("the size of this pack has changed"))
    elif format_decimal(cart_line.price) != line.price_text:
        yield FieldError(
            location, "price_changed", _("the price is now {price:money}", price=cart_line.price)
        )
    elif cart_line.state not in (HoldState.HELD, HoldState.WAITING):
        yield FieldError(
            location,
            "insufficient_stock",
            _(
                "{requested} {unit} is more than is available for this date",
                requested=cart_line.requested,
                unit=cart_line.unit,
            ),
        )
