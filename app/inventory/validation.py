"""Validating and pricing the stock lines of a request, before anything is queued."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.catalog.packs import convert_packs
from app.catalog.prices import build_price_sql
from app.catalog.products import normalize_sku
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import FieldError, Location, build_unknown_reference_error, raise_if_errors
from app.core.messages import _
from app.core.money import ZERO
from app.holds.protocol import CartContext
from app.holds.schemas import LineRequest
from app.inventory.guest_limits import GuestUsage, fetch_guest_usage
from app.inventory.rules import check_quantity_step
from app.inventory.schemas import StockLineChange, StockLineRequest

# The requests for one SKU, by their index in the request.
type _SkuRequests = dict[int, StockLineRequest]


class _Product(NamedTuple):
    sku_key: str
    sku: str
    stock_id: int
    price: Decimal
    tax_rate: Decimal
    unit: str
    step: Decimal
    min_quantity: Decimal
    active: bool
    # The open quantity on the order that is being amended. It is 0 for an active product.
    ordered_quantity: Decimal


def validate_lines(
    connection: Connection,
    cart: CartContext,
    requests: Sequence[LineRequest],
    order_id: UUID | None = None,
) -> list[StockLineChange]:
    """Return one priced change per SKU in `requests`. The quantities of a repeated SKU add up.

    The order `order_id` may keep its open quantities of products that are no longer sold.
    """
    requests_by_sku: dict[str, _SkuRequests] = defaultdict(dict)
    converted_requests = convert_packs(connection, requests, is_guest=bool(cart.guest_address))
    for index, request in enumerate(converted_requests):
        if isinstance(request, StockLineRequest):
            requests_by_sku[normalize_sku(request.sku)][index] = request
    rows = connection.fetch_all(
        _Product,
        t"""
        SELECT sku_key, sku, stock.id AS stock_id, tax_rate, unit, step, min_quantity, active,
               {build_price_sql(t"{cart.customer_id}"):q} AS price,
               CASE WHEN active THEN 0 ELSE (
                   SELECT coalesce(sum(line.allocated + line.incoming + line.backordered), 0)
                   FROM stock_order_lines AS line
                   WHERE order_id = {order_id}::uuid AND stock_id = stock.id
               ) END AS ordered_quantity
        FROM products JOIN stock ON product_id = products.id AND warehouse_id = {cart.warehouse_id}
        WHERE sku_key = ANY({list(requests_by_sku)}) AND (public OR {not cart.guest_address})
        """,
    )
    products = {product.sku_key: product for product in rows}
    guest_usage = {}
    if cart.guest_address:
        stock_ids = [product.stock_id for product in rows]
        guest_usage = fetch_guest_usage(connection, cart.guest_address, stock_ids, [cart.id])
    raise_if_errors(
        *_find_errors(products.get(sku_key), sku_requests, guest_usage)
        for sku_key, sku_requests in requests_by_sku.items()
    )
    return [
        _build_line_change(cart, products[sku_key], sku_requests)
        for sku_key, sku_requests in requests_by_sku.items()
    ]


def _build_line_change(
    cart: CartContext, product: _Product, requests: _SkuRequests
) -> StockLineChange:
    quantity = sum((request.quantity for request in requests.values()), ZERO)
    policies = (request.on_shortage for request in requests.values() if request.on_shortage)
    packs = (pack for request in requests.values() if (pack := request.source_pack))
    pack = min(packs, key=lambda pack: pack.quantity, default=None)
    return StockLineChange(
        label=product.sku,
        removes=not quantity,
        stock_id=product.stock_id,
        quantity=quantity,
        pack=pack.model_dump(mode="json") if pack else None,
        on_shortage=next(policies, "refuse" if cart.is_one_call else "ask"),
        price=product.price,
        tax_rate=product.tax_rate,
    )


def _find_errors(
    product: _Product | None,
    requests: _SkuRequests,
    guest_usage: Mapping[int, GuestUsage],
) -> Iterator[FieldError]:
    if product is None:
        for index, request in requests.items():
            yield build_unknown_reference_error(("lines", index, "sku"), "SKU", request.sku)
        return

    sku = product.sku
    for index, request in requests.items():
        location = ("lines", index, "quantity")
        if error := check_quantity_step(location, sku, product.step, request.quantity):
            yield error

    first_line = ("lines", min(requests))
    quantity = sum((request.quantity for request in requests.values()), ZERO)
    if not product.active and quantity > product.ordered_quantity:
        yield FieldError((*first_line, "sku"), "inactive", _("{sku} is no longer sold", sku=sku))
    if 0 < quantity < product.min_quantity:
        yield FieldError(
            (*first_line, "quantity"),
            "below_minimum",
            _(
                "the minimum quantity of {sku} is {minimum} {unit}",
                sku=sku,
                minimum=product.min_quantity,
                unit=product.unit,
            ),
        )
    if quantity > limits.MAX_QUANTITY:
        yield FieldError(
            (*first_line, "quantity"),
            "above_maximum",
            _(
                "the quantities of {sku} add up to more than {maximum:,}",
                sku=sku,
                maximum=limits.MAX_QUANTITY,
            ),
        )
    if quantity and (usage := guest_usage.get(product.stock_id)):
        yield from _find_guest_limit_errors((*first_line, "quantity"), product, quantity, usage)
    if len({request.on_shortage for request in requests.values()} - {None}) > 1:
        message = _("the lines for {sku} have different values of on_shortage", sku=sku)
        yield FieldError((*first_line, "on_shortage"), "inconsistent", message)


def _find_guest_limit_errors(
    location: Location, product: _Product, quantity: Decimal, usage: GuestUsage
) -> Iterator[FieldError]:
    if quantity > usage.cart_limit:
        yield FieldError(
            location,
            "above_guest_maximum",
            _(
                "a guest may order at most {maximum} {unit} of {sku}, not {quantity}",
                sku=product.sku,
                unit=product.unit,
                maximum=usage.cart_limit,
                quantity=quantity,
            ),
        )
    elif quantity > usage.remaining_quantity:
        yield FieldError(
            location,
            "above_address_maximum",
            _(
                "other carts from your network address hold {held} {unit} of {sku}, and all its "
                "carts together may hold {maximum}",
                sku=product.sku,
                unit=product.unit,
                held=usage.held_by_other_carts,
                maximum=usage.address_limit,
            ),
        )
