"""The carts and orders to which a stock row is promised, one page at a time, with their totals."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.money import ZERO
from app.inventory.formulas import BACKORDER_RANKING_SQL
from app.inventory.holds import HoldRow, list_largest_holds
from app.inventory.preview import StockPreview, open_stock_preview


@dataclass(frozen=True, slots=True)
class Allocation:
    """An order line that has stock, or waits for it."""

    order_id: UUID
    order_number: int
    customer_name: str | None
    delivery_date: date | None
    allocated: Decimal
    incoming: Decimal
    backordered: Decimal
    short: Decimal
    # The number of such lines on the stock row.
    line_count: int


class PromisePage[Row](NamedTuple):
    rows: list[Row]
    # The index of the first of `rows`, among all `row_count` rows.
    offset: int
    row_count: int


class HoldPage(NamedTuple):
    page: PromisePage[HoldRow]
    # The quantity that the holds of all pages have from purchase orders.
    incoming: Decimal


def read_hold_page(connection: Connection, stock_id: int, offset: int, limit: int) -> HoldPage:
    """Return the holds from `offset`, largest first, or the first ones if there are no more."""
    holds = list_largest_holds(connection, [stock_id], None)
    offset = offset if offset < len(holds) else 0
    page = PromisePage(holds[offset : offset + limit], offset, len(holds))
    return HoldPage(page, sum((hold.incoming for hold in holds), ZERO))


def read_allocation_page(
    connection: Connection, stock_id: int, offset: int, limit: int
) -> PromisePage[Allocation]:
    """Return the order lines from `offset`, or the first ones if there are no more.

    Short lines come first, and then backorders in the order in which they are filled.
    """
    # Each branch of the union has a partial index.
    lines = t"""
        SELECT order_id, allocated, incoming, backordered, short, due_on, is_scheduled
        FROM stock_order_lines WHERE stock_id = {stock_id}
    """
    select = t"""
        SELECT order_id, orders.number AS order_number, customers.name AS customer_name,
               CASE WHEN is_scheduled THEN due_on END AS delivery_date,
               allocated, incoming, backordered, short, count(*) OVER () AS line_count
        FROM (
            {lines:q} AND allocated > 0
            UNION {lines:q} AND incoming > 0
            UNION {lines:q} AND backordered > 0
        ) AS line
        JOIN orders ON orders.id = order_id LEFT JOIN customers ON customers.id = customer_id
        ORDER BY short > 0 DESC, backordered > 0 DESC, {BACKORDER_RANKING_SQL:q}
        OFFSET {offset} LIMIT {limit}
    """
    with open_stock_preview(connection, [stock_id]) as preview:
        stored_rows = connection.fetch_all(Allocation, select)
        rows = [_apply_preview(row, stock_id, preview) for row in stored_rows]
    if offset and not rows:
        return read_allocation_page(connection, stock_id, 0, limit)
    return PromisePage(rows, offset, rows[0].line_count if rows else 0)


def _apply_preview(row: Allocation, stock_id: int, preview: StockPreview | None) -> Allocation:
    if not (preview and (line := preview.find_order_line(row.order_id, stock_id))):
        return row
    return replace(
        row, allocated=line.allocated, incoming=line.incoming, backordered=line.backordered
    )
