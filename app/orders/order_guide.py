"""The order guide: what a customer has recently ordered, at today's price and availability."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field

from app.accounts.principals import Principal, Role
from app.carts.lifecycle import build_cart, check_cart_customer
from app.catalog.pack_schemas import PackView
from app.catalog.products import normalize_sku
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import BoundedDate, Code, Number, PageLimit, RequestModel
from app.core.messages import _
from app.inventory.product_queries import read_shop_products
from app.inventory.product_schemas import ShopProductView
from app.inventory.schemas import AvailabilityQuery
from app.orders.models import OrderStatus

# The guide reads only this many orders, so its cost does not grow with the customer's history.
HISTORY_ORDER_COUNT = 100
# A product is usual if it is in the latest order, or in half of this many.
RECENT_ORDER_COUNT = 10

_IS_IN_HISTORY_SQL = t"status IN ({OrderStatus.CONFIRMED:l}, {OrderStatus.FULFILLED:l})"


class OrderGuideQuery(RequestModel):
    customer: Code | None = Field(None, description="A buyer's key implies the customer.")
    delivery_date: BoundedDate | None = Field(
        None, description="Availability is for this date. The default is as soon as possible."
    )
    limit: PageLimit = 100


class OrderGuideItem(BaseModel):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of `last_quantity`."""
    last_quantity: Number
    """The quantity in the latest order that has the product."""
    last_pack: PackView | None
    """The pack in which that quantity was ordered."""
    last_ordered_at: datetime
    """When that order was placed."""
    order_count: int
    """How many of the customer's 100 latest orders have the product."""
    is_usual: bool
    """It is in the latest order, or in half of the 10 latest. Standing orders do not count."""


class OrderGuideItemView(OrderGuideItem):
    product: ShopProductView | None
    """The product with the customer's price and availability. `null` if it is no longer sold."""


class OrderGuideView(BaseModel):
    items: list[OrderGuideItemView]
    """The usual products and then the others, each by name."""
    product_count: int
    """The number of products in the history. Beyond `limit`, the least ordered are left out."""


class _HistoryRow(OrderGuideItem):
    product_count: int = Field(exclude=True)


class _OrderNumber(NamedTuple):
    id: UUID
    number: int


def read_order_guide(
    connection: Connection, principal: Principal, query: OrderGuideQuery
) -> OrderGuideView:
    if query.customer or not principal.customer_id:
        cart = build_cart(connection, principal, query.customer)
        check_cart_customer(cart, query.customer)
        principal = replace(principal, role=Role.BUYER, customer_id=cart.customer_id)
    if principal.customer_id is None:
        error = FieldError(("customer",), "missing", _("an order guide needs a customer"))
        raise InvalidRequestError(error)
    items, product_count = fetch_guide_items(connection, principal.customer_id, query.limit)
    skus = [item.sku for item in items]
    products = read_shop_products(
        connection, principal, skus, AvailabilityQuery(delivery_date=query.delivery_date)
    )
    return OrderGuideView(
        items=[
            OrderGuideItemView(**dict(item), product=products.get(normalize_sku(item.sku)))
            for item in items
        ],
        product_count=product_count,
    )


def has_order_history(connection: Connection, customer_id: int) -> bool:
    """Return whether the order guide of `customer_id` lists any product."""
    statement = t"""
        SELECT 1 FROM orders WHERE customer_id = {customer_id} AND {_IS_IN_HISTORY_SQL:q}
        AND 'stock' = ANY(line_types) ORDER BY customer_id DESC, id DESC LIMIT 1
    """
    return bool(connection.fetch_scalars(int, statement))


def list_order_numbers(
    connection: Connection, customer_id: int, delivery_date: date
) -> dict[UUID, int]:
    """Return the number of each confirmed order of the customer for `delivery_date`, by id."""
    statement = t"""
        SELECT id, number FROM orders WHERE delivery_date = {delivery_date}
        AND status = {OrderStatus.CONFIRMED:l} AND customer_id = {customer_id} ORDER BY number
    """
    return dict(connection.fetch_all(_OrderNumber, statement))


def fetch_guide_items(
    connection: Connection, customer_id: int, limit: int
) -> tuple[Sequence[OrderGuideItem], int]:
    """Return the `limit` most ordered products, and the number of products in the history."""
    # `position` ranks the orders that no standing order placed, from the latest.
    statement = t"""
        WITH latest AS (
            SELECT id, created_at, standing_order_id IS NULL AS is_manual FROM orders
            WHERE customer_id = {customer_id} AND {_IS_IN_HISTORY_SQL:q}
            AND 'stock' = ANY(line_types)
            ORDER BY customer_id DESC, id DESC LIMIT {HISTORY_ORDER_COUNT:l}
        ), history AS (
            SELECT *, CASE WHEN is_manual
                THEN row_number() OVER (PARTITION BY is_manual ORDER BY id DESC)
            END AS position FROM latest
        ), totals AS (
            SELECT sku, count(*) AS order_count, max(history.created_at) AS last_ordered_at,
                   (array_agg(quantity ORDER BY history.id DESC))[1] AS last_quantity,
                   (array_agg(pack ORDER BY history.id DESC))[1] AS last_pack,
                   min(position) IS NOT DISTINCT FROM 1
                   OR 2 * count(*) FILTER (WHERE position <= {RECENT_ORDER_COUNT:l}) >= (
                       SELECT greatest(1, least(max(position), {RECENT_ORDER_COUNT:l})) FROM history
                   ) AS is_usual,
                   min(stock_id) AS stock_id, count(*) OVER () AS product_count
            FROM history, LATERAL (
                SELECT sku, stock_id, quantity, pack FROM stock_order_lines
                WHERE order_id = history.id AND quantity > 0 OFFSET 0
            ) AS line
            GROUP BY sku ORDER BY is_usual DESC, order_count DESC, last_ordered_at DESC, sku
            LIMIT {limit}
        )
        SELECT products.sku, name, unit, last_quantity, last_ordered_at, order_count, is_usual,
               last_pack, product_count
        FROM totals JOIN products
            ON products.id = (SELECT product_id FROM stock WHERE stock.id = stock_id)
    """
    rows = connection.fetch_all(_HistoryRow, statement)
    rows.sort(key=lambda row: (not row.is_usual, row.name.casefold()))
    return rows, rows[0].product_count if rows else 0
