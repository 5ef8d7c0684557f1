"""Shipping an order's stock, voiding a shipment, and reducing backorders."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from uuid import UUID

from app.accounts.principals import Principal, Role
from app.core.db.connection import Connection
from app.core.errors import ApiError, ConflictError, ErrorCode, FieldError, InvalidRequestError
from app.core.messages import _, join_messages, pgettext
from app.core.money import ZERO, format_decimal
from app.events.log import record_event
from app.events.payloads.orders import BackorderReduced, OrderShipped, ShipmentVoided, ShippedLine
from app.events.types import EventType
from app.inventory.ledger import record_movement
from app.inventory.order_lines import StockOrderLine
from app.inventory.rules import StockLevel
from app.inventory.stock_lots import StockLot
from app.orders.delivered_lots import load_delivered_lots, resolve_stock_lots
from app.orders.documents import (
    SHIPMENT,
    ShipmentLineRow,
    append_to_last_shipment,
    build_stored_lots,
    get_document_order_id,
    insert_document,
    mark_document_voided,
)
from app.orders.fulfillment_schemas import LineQuantity, ShipmentLine, ShipmentRequest
from app.orders.locking import OrderUnitOfWork, lock_order
from app.orders.models import OrderStatus
from app.orders.rules import Order
from app.orders.shipment_lots import LotPicker
from app.orders.status_errors import build_status_error
from app.orders.stock_lines import (
    LockedLine,
    bill_changed_lines,
    lock_stock_lines,
    match_stock_lines,
)
from app.orders.untracked_lines import has_lost_all_goods, plan_untracked_picks


def ship_order(
    connection: Connection, principal: Principal, order_id: UUID, request: ShipmentRequest
) -> None:
    """Ship the picked quantities, and bill the order for them. Its ordered quantities remain."""
    unit_of_work, order = _lock_confirmed_order(connection, principal, order_id)
    matches = match_stock_lines(
        unit_of_work,
        order,
        request.lines,
        lambda line: line.handling_step,
        lambda line: (line.allocated, line.allocated - line.short),
    )
    rows: list[ShipmentLineRow] = []
    shipped_lines: list[ShippedLine] = []
    lot_picker = LotPicker(connection, [level for *_items, level in matches])
    for index, (pick, line, level) in enumerate(matches):
        if principal.role == Role.PICKER and not line.is_tracked:
            detail = _(
                "A picker may not ship or waive {sku}, which is not picked. Ask staff.",
                sku=line.sku,
            )
            raise ApiError(ErrorCode.FORBIDDEN, detail)
        if pick.close is None:
            pick.close = line.is_completed_by(pick.quantity)
        if not (pick.quantity or (pick.close and line.open_quantity)):
            continue
        _check_ordered_quantity(pick.quantity, line)
        lots = lot_picker.select_lots(index, pick, line, level)
        if line.is_tracked:
            _check_available_quantity(pick.quantity, line, level)
        _require_priority_override(pick.quantity, line, ahead_of_others=request.ahead_of_others)
        rows.append(_ship_line(connection, principal, pick, line, level, lots))
        shipped_lines.append(_describe_pick(pick, line, lots))
    if not rows:
        message = _("a shipment must ship a quantity above 0, or close an open line")
        raise InvalidRequestError(FieldError(("lines",), "empty_shipment", message))
    lines = lock_stock_lines(unit_of_work, order)
    listed_ids = {line.stock_id for _pick, line, _level in matches}
    for pick, line in plan_untracked_picks([line for line, _level in lines.values()], listed_ids):
        rows.append(_ship_line(connection, principal, pick, *lines[line.stock_id], lots=()))
        shipped_lines.append(_describe_pick(pick, line, lots=()))

    shipment_id = insert_document(
        connection, SHIPMENT, order_id, rows, actor=principal.name, text=request.reference
    )
    has_goods = any(row.quantity for row in rows)
    event = OrderShipped(
        type=EventType.ORDER_SHIPPED if has_goods else EventType.ORDER_LINES_CLOSED,
        order_id=order_id,
        shipment_id=shipment_id,
        lines=shipped_lines,
        by=principal.name,
    )
    record_event(connection, event)
    bill_changed_lines(unit_of_work, order, _describe_shipment(rows))


def void_shipment(
    connection: Connection, principal: Principal, shipment_id: UUID, reason: str
) -> UUID:
    """Put a shipment's goods back on hand, reopen what it fulfilled, and return its order's id."""
    order_id = get_document_order_id(connection, SHIPMENT, shipment_id)
    unit_of_work, order = lock_order(connection, principal, order_id)
    lines = lock_stock_lines(unit_of_work, order)
    delivered_lots, stock_lots = load_delivered_lots(connection, order_id, lines.values())
    actor = principal.name
    rows = mark_document_voided(connection, SHIPMENT, shipment_id, actor=actor, reason=reason)
    record_entry = partial(
        record_movement, connection, actor=actor, reason=reason, order_id=order_id
    )
    for row in reversed(rows):
        line, level = lines[row.stock_id]
        parts = delivered_lots.split_row(row)
        if not delivered_lots.deduct_parts(row.stock_id, parts):
            detail = _(
                "Some of the shipped {sku} has been returned. Void that return first.", sku=line.sku
            )
            raise ConflictError(ErrorCode.NOT_VOIDABLE, detail)
        delivered_lots.check_restock(parts, level)
        lots = resolve_stock_lots(stock_lots, level, parts)
        required_on = level.get_required_on(line.requirement)
        usable_parts = (part for lot, part in lots if not lot or lot.is_usable_on(required_on))
        _reopen_line(
            row, line, level, sum(usable_parts, ZERO), vip=unit_of_work.get_cart(order).vip
        )
        for lot, quantity in lots:
            record_entry(level, "void", quantity, lot=lot)
    if any(lines[row.stock_id][0].is_tracked for row in rows):
        _reassign_untracked_lines(connection, principal, order_id, lines, rows)
    event = ShipmentVoided(
        order_id=order_id, shipment_id=shipment_id, by=principal.name, reason=reason
    )
    record_event(connection, event)
    bill_changed_lines(unit_of_work, order, pgettext("reason", "a shipment was voided"))
    return order_id


def reduce_backorders(
    connection: Connection, principal: Principal, order_id: UUID, requests: Sequence[LineQuantity]
) -> None:
    """Reduce each backorder to the quantity in `requests`. The remainder keeps its rank."""
    unit_of_work, order = _lock_confirmed_order(connection, principal, order_id)
    matches = match_stock_lines(
        unit_of_work, order, requests, lambda line: line.step, lambda line: (line.backordered,)
    )
    for index, (request, line, level) in enumerate(matches):
        if request.quantity > line.backordered:
            error = FieldError(
                ("lines", index, "quantity"),
                "above_backordered",
                _(
                    "only {backordered} of {sku} is on backorder",
                    backordered=line.backordered,
                    sku=line.sku,
                ),
            )
            raise InvalidRequestError(error)
        line.set_quantities(level, backordered=request.quantity)
        event = BackorderReduced(order_id=order_id, sku=line.sku, backordered=request.quantity)
        record_event(connection, event)
    lines = lock_stock_lines(unit_of_work, order).values()
    if has_lost_all_goods(line for line, _ in lines):
        for line, level in lines:
            line.release_open_quantity(level)
    bill_changed_lines(unit_of_work, order, pgettext("reason", "a backorder was reduced"))


def _lock_confirmed_order(
    connection: Connection, principal: Principal, order_id: UUID
) -> tuple[OrderUnitOfWork, Order]:
    unit_of_work, order = lock_order(connection, principal, order_id)
    if order.status != OrderStatus.CONFIRMED:
        raise build_status_error(order, ErrorCode.ORDER_NOT_CONFIRMED)
    return unit_of_work, order


def _ship_line(
    connection: Connection,
    principal: Principal,
    pick: ShipmentLine,
    line: StockOrderLine,
    level: StockLevel,
    lots: Sequence[tuple[StockLot, Decimal]],
) -> ShipmentLineRow:
    previous_open_quantity = line.open_quantity
    if pick.close:
        line.release_open_quantity(level)
    else:
        line.deduct_picked_quantity(level, pick.quantity)
    line.shipped += pick.quantity
    record_entry = partial(
        record_movement, connection, actor=principal.name, order_id=line.order_id
    )
    for lot, quantity in lots:
        record_entry(level, "shipment", -quantity, lot=lot)
    if pick.quantity and not lots:
        record_entry(level, "shipment", -pick.quantity)
    stored_lots = build_stored_lots({lot.lot_id: quantity for lot, quantity in lots})
    fulfilled_quantity = previous_open_quantity - line.open_quantity
    return ShipmentLineRow(
        line.stock_id, pick.quantity, stored_lots, bool(pick.close), fulfilled_quantity
    )


def _reassign_untracked_lines(
    connection: Connection,
    principal: Principal,
    order_id: UUID,
    lines: Mapping[int, LockedLine],
    voided_rows: Sequence[ShipmentLineRow],
) -> None:
    """Move the untracked lines of a voided shipment to the order's last one with goods, if any.

    Otherwise, cancelling the remainder would waive the fee for goods that were delivered.
    """
    other_ids = lines.keys() - {row.stock_id for row in voided_rows if row.quantity}
    if rows := [
        _ship_line(connection, principal, pick, *lines[line.stock_id], lots=())
        for pick, line in plan_untracked_picks([line for line, _ in lines.values()], other_ids)
    ]:
        append_to_last_shipment(connection, order_id, rows)


def _describe_pick(
    pick: ShipmentLine, line: StockOrderLine, lots: Sequence[tuple[StockLot, Decimal]]
) -> ShippedLine:
    return {
        "sku": line.sku,
        "quantity": format_decimal(pick.quantity),
        "close": bool(pick.close),
        "lots": [{"code": lot.code, "quantity": format_decimal(part)} for lot, part in lots],
    }


def _reopen_line(
    row: ShipmentLineRow,
    line: StockOrderLine,
    level: StockLevel,
    usable_quantity: Decimal,
    *,
    vip: bool,
) -> None:
    """Reopen the quantity that `row` fulfilled, before its goods are put back on hand.

    The `usable_quantity` of those goods is allocated again. A remainder that was closed, or whose
    lot is no longer usable, is allocated from the available stock, or else backordered.
    """
    line.shipped -= row.quantity
    unfulfilled_quantity = max(ZERO, line.quantity - line.shipped - line.open_quantity)
    quantity = min(row.fulfilled_quantity, unfulfilled_quantity)
    available_quantity = level.get_unreserved_quantity(line.requirement, vip=vip)
    available_quantity -= available_quantity % line.handling_step
    allocated = min(quantity, usable_quantity + available_quantity) if line.is_tracked else quantity
    line.set_quantities(
        level,
        allocated=line.allocated + allocated,
        backordered=line.backordered + quantity - allocated,
    )


def _describe_shipment(rows: Sequence[ShipmentLineRow]) -> str:
    """Return the reason for the changes of status and total that the shipment `rows` cause."""
    if not any(row.quantity for row in rows):
        return pgettext("reason", "the remaining lines were closed")
    if any(row.quantity < row.fulfilled_quantity for row in rows):
        return pgettext("reason", "less was shipped than ordered")
    if any(row.quantity > row.fulfilled_quantity for row in rows):
        return pgettext("reason", "more was shipped than ordered")
    return pgettext("reason", "the goods were shipped")


def _check_ordered_quantity(quantity: Decimal, line: StockOrderLine) -> None:
    """Raise a ConflictError if `quantity` is more than `line` may be shipped.

    A pick may exceed its allocation by the line's weight tolerance, out of available stock.
    """
    max_quantity = line.get_max_pick_quantity()
    if quantity > max_quantity:
        detail = _(
            "At most {max_quantity} of {sku} can be shipped.",
            max_quantity=max_quantity,
            sku=line.sku,
        )
        if line.incoming:
            incoming = _("A further {quantity} has not arrived.", quantity=line.incoming)
            detail = join_messages(" ", [detail, incoming])
        raise ConflictError(ErrorCode.OVER_SHIPMENT, detail)


def _check_available_quantity(quantity: Decimal, line: StockOrderLine, level: StockLevel) -> None:
    """Raise a ConflictError unless `quantity` is on hand, and allocated to `line` or free."""
    free_quantity = max(ZERO, level.get_free_quantity(line.requirement))
    on_hand = min(level.on_hand, line.allocated + free_quantity)
    if quantity > on_hand:
        detail = _(
            "At most {on_hand} of {sku} is on hand for this order.", on_hand=on_hand, sku=line.sku
        )
        raise ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail)


def _require_priority_override(
    quantity: Decimal, line: StockOrderLine, *, ahead_of_others: bool
) -> None:
    """Require `ahead_of_others` if `quantity` exceeds the share of a `line` that is short."""
    share = max(ZERO, line.allocated - line.short)
    if line.short and quantity > share and not ahead_of_others:
        detail = _(
            "Only {share} of {sku} is on hand for this order. The rest is for VIPs or older "
            "orders, unless you ship it ahead of others.",
            share=share,
            sku=line.sku,
        )
        raise ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail)
