"""Receiving goods against a purchase order."""

from functools import partial
from uuid import UUID

from app.catalog.packs import convert_packs
from app.catalog.products import normalize_sku
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError, raise_if_errors
from app.core.messages import _, pgettext
from app.core.money import ZERO
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.payloads.purchasing import PurchaseOrderReceived
from app.inventory.movements import LockedMovements, lock_movements
from app.inventory.schemas import MovementRequest
from app.purchasing.changes import complete_change
from app.purchasing.lines import StockRow, fetch_stock_rows
from app.purchasing.locking import PurchaseOrder, lock_purchase_order
from app.purchasing.models import PurchaseOrderStatus
from app.purchasing.schemas import ReceiptRequest, ReceiptResult


def receive_goods(
    connection: Connection,
    purchase_order_id: UUID,
    request: ReceiptRequest,
    actor: str,
    precondition: Precondition = UNCONDITIONAL,
) -> ReceiptResult:
    """Add the goods of `request` to stock, and close the lines that it marks.

    Promises on this delivery get the goods before backorders and carts do.
    """
    order = lock_purchase_order(connection, purchase_order_id, precondition)
    order.require_status(PurchaseOrderStatus.OPEN)
    request = request.model_copy(update={"lines": convert_packs(connection, request.lines)})
    rows = _resolve_stock_rows(connection, order, request)
    movements = _lock_receipts(connection, order, request, rows)
    for item, row in zip(request.lines, rows, strict=True):
        line = order.lines[row.id]
        line.received += item.quantity
        line.outstanding = ZERO if item.close else max(ZERO, line.outstanding - item.quantity)
    received_quantities = movements.apply_movements(actor, purchase_order_id=order.id)
    build_event = partial(PurchaseOrderReceived, reference=request.reference, by=actor)
    result = complete_change(connection, order, movements.levels, build_event, received_quantities)
    return ReceiptResult(**dict(result), blocked_lots=movements.flush_and_report().blocked_lots)


def _resolve_stock_rows(
    connection: Connection, order: PurchaseOrder, request: ReceiptRequest
) -> list[StockRow]:
    """Return the stock row of each line of `request`, which must be on `order`."""
    skus = [line.sku for line in request.lines]
    rows = fetch_stock_rows(connection, order.warehouse_id, skus)
    ordered_rows = {key: row for key, row in rows.items() if row.id in order.lines}
    raise_if_errors(
        FieldError(
            ("lines", index, "sku"),
            "not_ordered",
            _("SKU {sku!r} is not on this purchase order; add a line for it first", sku=sku),
        )
        for index, sku in enumerate(skus)
        if normalize_sku(sku) not in ordered_rows
    )
    return [ordered_rows[normalize_sku(sku)] for sku in skus]


def _lock_receipts(
    connection: Connection, order: PurchaseOrder, request: ReceiptRequest, rows: list[StockRow]
) -> LockedMovements:
    """Validate the lines that have a quantity as receipts, and lock the rows of all lines."""
    reason = _describe_receipt(order.number, request.reference)
    indexes = [index for index, line in enumerate(request.lines) if line.quantity]
    receipts = [
        MovementRequest(
            **request.lines[index].model_dump(exclude={"close"}),
            kind="receipt",
            warehouse=rows[index].warehouse,
            reason=reason,
        )
        for index in indexes
    ]
    stock_ids = [row.id for row in rows]
    try:
        return lock_movements(connection, receipts, extra_stock_ids=stock_ids, list_name="lines")
    except InvalidRequestError as error:
        # Its locations are indexes into `receipts`, which omits the lines that are only closed.
        field_errors = (
            item.copy_to(("lines", indexes[int(str(item.location[1]))], *item.location[2:]))
            for item in error.field_errors
        )
        raise InvalidRequestError(*field_errors) from None


def _describe_receipt(number: int, reference: str | None) -> str:
    if reference:
        return pgettext(
            "reason", "Purchase order {number}, {reference}", number=number, reference=reference
        )
    return pgettext("reason", "Purchase order {number}", number=number)
