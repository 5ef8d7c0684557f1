"""Reading lots."""

from collections.abc import Collection
from decimal import Decimal
from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import column

from app.catalog.products import normalize_sku
from app.catalog.warehouses import get_warehouse_id
from app.core.db.connection import Connection
from app.core.db.reports import open_report_connection
from app.core.db.search import build_search_condition, fold_text
from app.core.db.sql import join_sql, render_expression
from app.core.errors import require_found
from app.core.pagination import Page, get_next_cursor
from app.inventory.lot_schemas import LotQuery, LotView
from app.inventory.models import LotStatus

# The date in the row of `warehouses`.
LOCAL_DATE_SQL = t"(statement_timestamp() AT TIME ZONE warehouses.timezone)::date"


def build_unsellable_lot_condition(local_date: Template) -> Template:
    """Build the condition that a row of `lots` cannot be sold on the SQL `local_date`."""
    return t"(status <> {LotStatus.RELEASED:l} OR expires_on < {local_date:q})"


# A subquery on a row of `stock` joined to `products` and `warehouses`. It is null for no quantity.
UNSELLABLE_QUANTITY_SQL = t"""
    SELECT sum(stock_lots.on_hand) FROM stock_lots JOIN lots ON lots.id = lot_id
    WHERE tracks_lots AND stock_id = stock.id AND stock_lots.on_hand > 0
      AND {build_unsellable_lot_condition(LOCAL_DATE_SQL):q}
"""
_FOLDED_CODE_SQL = render_expression(fold_text(column("code_key")))


class ShortLine(NamedTuple):
    order_id: UUID
    order_number: int
    customer: str | None
    short: Decimal


class _LotQuantity(NamedTuple):
    stock_id: int
    code_key: str
    on_hand: Decimal


def normalize_lot_code(code: str) -> str:
    """Return the lookup key of `code`. Lot codes are case-insensitive."""
    return code.casefold()


def read_lot(connection: Connection, lot_id: int) -> LotView:
    """Return the lot `lot_id`, or raise a NotFoundError."""
    select = t"{_build_lot_query(None):q} WHERE lots.id = {lot_id}"
    return require_found(connection.fetch_optional(LotView, select), "lot")


def list_lots(query: LotQuery, *, is_newest_first: bool = False) -> Page[LotView]:
    """Return the page of lots that `query` selects, in order of creation."""
    with open_report_connection() as connection:
        warehouse_id = get_warehouse_id(connection, query.warehouse) if query.warehouse else None
        conditions = _build_conditions(query, warehouse_id)
        if query.after is not None:
            is_after = t"lots.id < {query.after}" if is_newest_first else t"lots.id > {query.after}"
            conditions.append(is_after)
        select = t"""
            {_build_lot_query(warehouse_id):q} WHERE {join_sql(" AND ", conditions):q}
            ORDER BY lots.id {t"DESC" if is_newest_first else t"ASC":q} LIMIT {query.limit + 1}
        """
        lots = connection.fetch_all(LotView, select)
    next_cursor = get_next_cursor(lots, query.limit, lambda lot: lot.id)
    return Page(items=lots[: query.limit], next=next_cursor)


def list_short_orders(connection: Connection, sku: str) -> list[ShortLine]:
    """Return the orders that are short of `sku` in any warehouse, oldest first."""
    select = t"""
        SELECT order_id, number AS order_number, customers.name AS customer, line.short
        FROM products JOIN stock ON product_id = products.id
        JOIN stock_order_lines AS line ON stock_id = stock.id JOIN orders ON orders.id = order_id
        LEFT JOIN customers ON customers.id = customer_id
        WHERE sku_key = {normalize_sku(sku)} AND line.short > 0 ORDER BY number
    """
    return connection.fetch_all(ShortLine, select)


def fetch_lot_quantities(
    connection: Connection, stock_ids: Collection[int]
) -> dict[tuple[int, str], Decimal]:
    """Return the positive quantities of the lots in `stock_ids`, by stock id and lot code key."""
    select = t"""
        SELECT stock_id, code_key, on_hand FROM stock_lots JOIN lots ON lots.id = lot_id
        WHERE stock_id = ANY({list(stock_ids)}) AND on_hand > 0
    """
    rows = connection.fetch_all(_LotQuantity, select)
    return {(row.stock_id, row.code_key): row.on_hand for row in rows}


def _build_lot_query(warehouse_id: int | None) -> Template:
    """Build the query for `LotView`s, with the stock in `warehouse_id` or else everywhere."""
    in_stock = t"{_build_stock_source(warehouse_id):q} AND stock_lots.on_hand > 0"
    return t"""
        SELECT lots.id, lots.version, lots.created_at, sku, name, unit, code, expires_on, status,
               status_reason, status_changed_at,
               (SELECT coalesce(sum(stock_lots.on_hand), 0) FROM {in_stock:q}) AS on_hand,
               ARRAY(
                   SELECT jsonb_build_object(
                       'warehouse', warehouses.code, 'on_hand', stock_lots.on_hand::text,
                       'is_expired', coalesce(expires_on < {LOCAL_DATE_SQL:q}, false)
                   ) FROM {in_stock:q} ORDER BY warehouses.id
               ) AS warehouses
        FROM lots JOIN products ON products.id = product_id
    """


def _build_stock_source(warehouse_id: int | None) -> Template:
    """Build the FROM and WHERE clauses for the `stock_lots` of the row of `lots`."""
    source = t"""
        stock_lots JOIN stock ON stock.id = stock_id JOIN warehouses ON warehouses.id = warehouse_id
        WHERE lot_id = lots.id
    """
    return source + t" AND warehouse_id = {warehouse_id}" if warehouse_id else source


def _build_conditions(query: LotQuery, warehouse_id: int | None) -> list[Template]:
    source = _build_stock_source(warehouse_id)
    has_stock = t"EXISTS (SELECT FROM {source:q} AND stock_lots.on_hand > 0)"
    searched_text = t"concat(search_text, ' ', {_FOLDED_CODE_SQL:q})"
    optional_conditions = (
        (query.sku, t"sku_key = {normalize_sku(query.sku or '')}"),
        (query.code, t"code_key = {normalize_lot_code(query.code or '')}"),
        (query.q, build_search_condition(searched_text, query.q or "")),
        (query.status, t"status = {query.status}"),
        (warehouse_id, t"EXISTS (SELECT FROM {source:q})"),
        (query.in_stock, has_stock if query.in_stock else t"NOT {has_stock:q}"),
        (query.expires_from, t"coalesce(expires_on >= {query.expires_from}, true)"),
        (query.expires_to, t"expires_on <= {query.expires_to}"),
    )
    return [t"true", *(condition for value, condition in optional_conditions if value is not None)]
