"""Taking shipped goods back, and voiding a return."""

from decimal import Decimal
from functools import partial
from uuid import UUID

from app.accounts.principals import Principal
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _, pgettext
from app.core.money import format_decimal
from app.events.log import record_event
from app.events.payloads.orders import OrderReturned, ReturnedLine, ReturnVoided
from app.inventory.ledger import OrderMovementKind, record_movement
from app.inventory.rules import StockLevel
from app.inventory.schemas import MovementKind
from app.inventory.shortfalls import report_loss
from app.inventory.stock_lots import StockLot
from app.orders.delivered_lots import load_delivered_lots, resolve_stock_lots
from app.orders.documents import (
    RETURN,
    ReturnLineRow,
    build_stored_lots,
    get_document_order_id,
    insert_document,
    mark_document_voided,
)
from app.orders.fulfillment_schemas import Disposition, ReturnRequest
from app.orders.locking import lock_order
from app.orders.status_errors import build_status_error
from app.orders.stock_lines import bill_changed_lines, lock_stock_lines, match_stock_lines

# The ledger entry with which returned goods leave again.
_REMOVAL_KINDS: dict[Disposition, MovementKind | OrderMovementKind] = {
    "quarantine": "quarantine",
    "discard": "write_off",
}


def return_goods(
    connection: Connection, principal: Principal, order_id: UUID, request: ReturnRequest
) -> None:
    """Credit the returned quantities at their original prices, and refund any overpayment.

    Only restocked goods go back on hand. The ledger shows the others arriving and leaving again.
    """
    unit_of_work, order = lock_order(connection, principal, order_id)
    if not order.confirmed_at:
        raise build_status_error(order, ErrorCode.ORDER_NOT_CONFIRMED)
    matches = match_stock_lines(
        unit_of_work,
        order,
        request.lines,
        lambda line: line.handling_step,
        lambda line: (line.returnable_quantity,),
    )
    lines = [(line, level) for _item, line, level in matches]
    delivered_lots, stock_lots = load_delivered_lots(connection, order_id, lines)
    actor, reason = principal.name, request.reason
    record_entry = partial(
        record_movement, connection, actor=actor, reason=reason, order_id=order_id
    )
    rows: list[ReturnLineRow] = []
    returned_lines: list[ReturnedLine] = []
    for index, (item, line, level) in enumerate(matches):
        if item.quantity > line.returnable_quantity:
            detail = _(
                "At most {limit} of {sku} has been shipped and not yet returned.",
                limit=line.returnable_quantity,
                sku=line.sku,
            )
            raise ConflictError(ErrorCode.OVER_RETURN, detail)
        parts = delivered_lots.select_returned_lots(index, item, level)
        if item.disposition == "restock":
            delivered_lots.check_restock(parts, level)
        line.returned += item.quantity
        for lot, quantity in resolve_stock_lots(stock_lots, level, parts):
            record_entry(level, "return", quantity, lot=lot)
            if removal_kind := _REMOVAL_KINDS.get(item.disposition):
                record_entry(level, removal_kind, -quantity, lot=lot)
        stored_lots = build_stored_lots(parts)
        rows.append(ReturnLineRow(line.stock_id, item.quantity, stored_lots, item.disposition))
        returned_lines.append(
            {
                "sku": line.sku,
                "quantity": format_decimal(item.quantity),
                "disposition": item.disposition,
                "lots": [
                    {"code": delivered_lots.get_lot_code(lot_id), "quantity": format_decimal(part)}
                    for lot_id, part in parts.items()
                    if lot_id
                ],
            }
        )

    return_id = insert_document(connection, RETURN, order_id, rows, actor=actor, text=reason)
    event = OrderReturned(
        order_id=order_id, return_id=return_id, lines=returned_lines, by=actor, reason=reason
    )
    record_event(connection, event)
    bill_changed_lines(unit_of_work, order, pgettext("reason", "goods were returned"))


def void_return(connection: Connection, principal: Principal, return_id: UUID, reason: str) -> UUID:
    """Bill a return's goods again, take restocked ones off hand, and return its order's id."""
    order_id = get_document_order_id(connection, RETURN, return_id)
    unit_of_work, order = lock_order(connection, principal, order_id)
    actor = principal.name
    lines = lock_stock_lines(unit_of_work, order)
    delivered_lots, stock_lots = load_delivered_lots(connection, order_id, lines.values())
    rows = mark_document_voided(connection, RETURN, return_id, actor=actor, reason=reason)
    record_entry = partial(
        record_movement, connection, actor=actor, reason=reason, order_id=order_id
    )
    reduced_levels = []
    restarted_stock_ids = _fetch_restarted_stock_ids(connection, return_id)
    for row in rows:
        line, level = lines[row.stock_id]
        if row.stock_id in restarted_stock_ids:
            row.lots = []  # The goods are now in the opening lot.
        line.returned -= row.quantity
        for lot, quantity in resolve_stock_lots(stock_lots, level, delivered_lots.split_row(row)):
            if row.disposition == "restock" and level.is_tracked:
                _check_removable_quantity(quantity, level, lot)
                record_entry(level, "void", -quantity, lot=lot)
                reduced_levels.append(level)
            elif lot and row.lots:
                # Both entries are reversed, so that the lot's trace no longer has a write-off.
                record_entry(level, _REMOVAL_KINDS[row.disposition], quantity, lot=lot)
                record_entry(level, "void", -quantity, lot=lot)
    event = ReturnVoided(order_id=order_id, return_id=return_id, by=actor, reason=reason)
    record_event(connection, event)
    bill_changed_lines(unit_of_work, order, pgettext("reason", "a return was voided"))
    report_loss(connection, reduced_levels)
    return order_id


def _fetch_restarted_stock_ids(connection: Connection, return_id: UUID) -> list[int]:
    """Return the stock rows of `return_id` for which `tracks_lots` was switched on after it."""
    select = t"""
        SELECT stock_id FROM returns JOIN return_lines ON document_id = returns.id
        JOIN stock ON stock.id = stock_id JOIN lots USING (product_id)
        WHERE returns.id = {return_id} AND is_opening AND lots.created_at > returns.created_at
    """
    return connection.fetch_scalars(int, select)


def _check_removable_quantity(quantity: Decimal, level: StockLevel, lot: StockLot | None) -> None:
    if quantity > (on_hand := lot.on_hand if lot else level.on_hand):
        name = _("Lot {lot} of {sku}", lot=lot.code, sku=level.sku) if lot else level.sku
        detail = _(
            "{name} has {on_hand} on hand; the restocked {quantity} cannot be removed.",
            name=name,
            on_hand=on_hand,
            quantity=quantity,
        )
        raise ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail)
