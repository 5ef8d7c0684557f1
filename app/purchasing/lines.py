"""Validating and setting the lines of a purchase order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from app.catalog.packs import convert_packs
from app.catalog.products import normalize_sku
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import (
    FieldError,
    InvalidRequestError,
    build_unknown_reference_error,
    find_duplicate_keys,
    raise_if_errors,
)
from app.core.messages import _
from app.inventory.rules import check_quantity_step
from app.inventory.stock_tracking import build_untracked_error
from app.purchasing.locking import PURCHASE_ORDER_LINES, PurchaseOrder, PurchaseOrderLine
from app.purchasing.models import PurchaseOrderStatus
from app.purchasing.schemas import PurchaseOrderLineRequest


class StockRow(NamedTuple):
    id: int
    sku_key: str
    sku: str
    step: Decimal
    is_tracked: bool
    warehouse: str


def fetch_stock_rows(
    connection: Connection, warehouse_id: int, skus: Collection[str]
) -> dict[str, StockRow]:
    """Return the stock rows of the known `skus` in `warehouse_id`, by SKU key."""
    select = t"""
        SELECT stock.id, sku_key, sku, step, is_tracked, code AS warehouse FROM products
        JOIN stock ON product_id = products.id JOIN warehouses ON warehouses.id = warehouse_id
        WHERE sku_key = ANY({[normalize_sku(sku) for sku in skus]})
          AND warehouse_id = {warehouse_id}
    """
    return {row.sku_key: row for row in connection.fetch_all(StockRow, select)}


def resolve_line_changes(
    connection: Connection, order: PurchaseOrder, requests: Sequence[PurchaseOrderLineRequest]
) -> dict[int, Decimal]:
    """Validate `requests`, and return the quantities that differ from `order`'s, by stock id."""
    requests = convert_packs(connection, requests)
    rows = fetch_stock_rows(connection, order.warehouse_id, [line.sku for line in requests])
    raise_if_errors(_find_line_errors(order, requests, rows))
    current = {line.stock_id: line.quantity for line in order.lines.values()}
    requested = {rows[normalize_sku(line.sku)].id: line.quantity for line in requests}
    line_count = sum(map(bool, (current | requested).values()))
    if line_count > limits.MAX_PURCHASE_ORDER_LINES:
        limit = limits.MAX_PURCHASE_ORDER_LINES
        message = _("a purchase order may have at most {limit:,} lines", limit=limit)
        raise InvalidRequestError(FieldError(("lines",), "too_long", message))
    if not line_count and order.status != PurchaseOrderStatus.DRAFT:
        raise build_empty_order_error()
    return {key: quantity for key, quantity in requested.items() if quantity != current.get(key, 0)}


def set_line_quantities(
    connection: Connection, order: PurchaseOrder, quantities: Mapping[int, Decimal]
) -> None:
    """Set the ordered `quantities`, by stock id. A line that was closed is expected again."""
    tracked_lines = connection.get_tracked_rows(PURCHASE_ORDER_LINES)
    for stock_id, quantity in quantities.items():
        if not quantity:
            del order.lines[stock_id], tracked_lines[order.id, stock_id]
            continue
        if stock_id not in order.lines:
            new_line = PurchaseOrderLine(purchase_order_id=order.id, stock_id=stock_id)
            order.lines[stock_id] = tracked_lines.add_new_row(new_line)
        line = order.lines[stock_id]
        line.quantity, line.outstanding = quantity, quantity - line.received


def build_empty_order_error() -> InvalidRequestError:
    message = _("a purchase order that is not a draft needs a line with a quantity above 0")
    return InvalidRequestError(FieldError(("lines",), "too_short", message))


def _find_line_errors(
    order: PurchaseOrder,
    requests: Sequence[PurchaseOrderLineRequest],
    rows: Mapping[str, StockRow],
) -> Iterator[FieldError]:
    for duplicate in find_duplicate_keys((normalize_sku(line.sku) for line in requests), "sku"):
        yield duplicate.copy_to(("lines", *duplicate.location[1:]))
    for index, request in enumerate(requests):
        if not (row := rows.get(normalize_sku(request.sku))):
            yield build_unknown_reference_error(("lines", index, "sku"), "SKU", request.sku)
            continue
        line, location = order.lines.get(row.id), ("lines", index, "quantity")
        if line and line.quantity == request.quantity:
            continue
        if request.quantity and not row.is_tracked:
            yield build_untracked_error(("lines", index, "sku"), row.sku)
        elif line and request.quantity < line.received:
            message = _(
                "{received} of {sku} has been received, so the quantity cannot be lower",
                sku=row.sku,
                received=line.received,
            )
            yield FieldError(location, "below_received", message)
        elif not (line and request.quantity == line.received) and (
            error := check_quantity_step(location, row.sku, row.step, request.quantity)
        ):
            yield error
