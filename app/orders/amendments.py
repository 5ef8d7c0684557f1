"""Amending a confirmed order. The whole change is made, or the order stays as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import cast
from uuid import UUID

from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.carts.changes import check_override_permission
from app.carts.locking import Cart
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import (
    ApiError,
    ConflictError,
    ErrorCode,
    FieldError,
    InvalidRequestError,
    build_inactive_customer_error,
)
from app.core.fields import JsonObject
from app.core.messages import Message, _, join_messages, pgettext
from app.core.money import ZERO, format_decimal, format_money
from app.events.alerts import clear_alert
from app.events.log import record_event
from app.events.payloads.orders import AmendedLine, OrderAmended
from app.events.types import AlertType
from app.holds.schemas import LineTypeName
from app.inventory.order_amendments import amend_line, create_empty_lines, delete_lines
from app.inventory.order_lines import StockOrderLine
from app.inventory.rules import build_requirement
from app.inventory.schemas import StockLineChange
from app.inventory.validation import validate_lines
from app.orders.amendment_schemas import AmendmentRequest
from app.orders.cut_offs import check_before_cut_off, check_order_date, set_order_delivery_date
from app.orders.failure_descriptions import describe_shortage_causes
from app.orders.failure_schemas import FailedStockLine
from app.orders.locking import OrderUnitOfWork, lock_order
from app.orders.models import OrderStatus
from app.orders.queries import read_order
from app.orders.rules import Order
from app.orders.schemas import OrderView
from app.orders.status_errors import build_status_error
from app.orders.stock_lines import bill_changed_lines
from app.orders.untracked_lines import has_lost_all_goods

_MAX_SHORTAGES_IN_DETAIL = 3


def amend_order(
    connection: Connection, principal: Principal, order_id: UUID, request: AmendmentRequest
) -> OrderView:
    """Set the lines and the date that `request` names. A repeated call changes nothing."""
    check_override_permission(principal.role, override_rules=request.override_rules)
    unit_of_work, order = lock_order(connection, principal, order_id)
    if order.status != OrderStatus.CONFIRMED:
        raise build_status_error(order, ErrorCode.ORDER_NOT_CONFIRMED)
    cart, previous_date = unit_of_work.get_cart(order), order.delivery_date
    check_before_cut_off(principal, order, cart)
    changes = _validate_changes(connection, cart, order, request)
    lines = _lock_lines(unit_of_work, order, changes, request.expected_version)
    adds_first_goods = not lines and any(change.quantity for change in changes.values())
    _schedule_order(connection, order, cart, request, adds_first_goods=adds_first_goods)

    previous_quantities = {line.stock_id: line.open_quantity for line in lines}
    previous_total = order.total
    lines += _amend_lines(unit_of_work, order, lines, changes, order.delivery_date != previous_date)
    amended_lines = _describe_changes(lines, previous_quantities)
    if amended_lines or order.delivery_date != previous_date:
        _check_result(cart, lines, previous_quantities)
        if principal.role not in BACK_OFFICE_ROLES:
            _check_fees_are_kept(lines, previous_quantities)
        bill_changed_lines(unit_of_work, order, pgettext("reason", "the order was amended"))
        if order.status != OrderStatus.CONFIRMED:
            message = _("an amendment must leave a line; cancel the order instead")
            raise InvalidRequestError(FieldError(("lines",), "empty_order", message))
        event = OrderAmended(
            order_id=order_id,
            lines=amended_lines,
            previous_delivery_date=previous_date,
            delivery_date=order.delivery_date,
            difference=format_money(order.total - previous_total),
            by=principal.name,
            reason=request.reason,
        )
        record_event(connection, event)
    if request.expected_total not in (None, order.total):
        detail = _(
            "The order's total would be {total:money}. Nothing was changed.", total=order.total
        )
        raise ConflictError(ErrorCode.PRICE_CHANGED, detail)
    _remove_empty_lines(connection, order, lines)
    connection.flush_changes()
    return read_order(connection, principal, order_id)


def preview_amendment(
    connection: Connection, principal: Principal, order_id: UUID, request: AmendmentRequest
) -> OrderView:
    """Return the result of `amend_order` from a dry run."""
    with connection.open_dry_run_transaction():
        return amend_order(connection, principal, order_id, request)


def _validate_changes(
    connection: Connection, cart: Cart, order: Order, request: AmendmentRequest
) -> dict[int, StockLineChange]:
    """Validate and price the lines of `request`, and return them by stock id."""
    if not request.lines:
        return {}
    # Only staff can amend a guest's order, and the limits on guests do not apply to them.
    context = replace(cart, guest_address=None)
    changes = validate_lines(connection, context, request.lines, order.id)
    return {change.stock_id: change for change in changes}


def _lock_lines(
    unit_of_work: OrderUnitOfWork,
    order: Order,
    changes: Mapping[int, StockLineChange],
    expected_version: int | None,
) -> list[StockOrderLine]:
    """Lock the stock rows of `order` and of `changes`, and return its lines if none has shipped."""
    stock = unit_of_work.lock_reservations(list(changes.values())).stock
    lines = [line for line, _level in stock.list_order_lines(order.id)] if stock else []
    version = order.calculate_public_version(line.version for line in lines)
    if expected_version not in (None, version):
        detail = _(
            "The order has changed: it is at version {version}, not {expected_version}.",
            version=version,
            expected_version=expected_version,
        )
        raise ConflictError(ErrorCode.CHANGED_SINCE, detail, current_version=version)
    if any(line.shipped for line in lines):
        detail = _("Goods of this order have been shipped, so it can no longer be amended.")
        raise ConflictError(ErrorCode.ALREADY_SHIPPED, detail)
    return lines


def _schedule_order(
    connection: Connection,
    order: Order,
    cart: Cart,
    request: AmendmentRequest,
    *,
    adds_first_goods: bool,
) -> None:
    """Validate and set the date of `order`, if `request` moves it or adds its first goods."""
    is_given = "delivery_date" in request.model_fields_set
    day = request.delivery_date if is_given else order.delivery_date
    if adds_first_goods:
        cart.line_types = order.line_types = sorted({*order.line_types, LineTypeName.STOCK})
    if day != order.delivery_date:
        clear_alert(connection, AlertType.ORDER_ON_CLOSED_DATE, order.id, _("The order was moved."))
    elif not adds_first_goods:
        return
    check_order_date(connection, cart, day, override_rules=request.override_rules)
    set_order_delivery_date(order, cart, day)


def _amend_lines(
    unit_of_work: OrderUnitOfWork,
    order: Order,
    lines: Sequence[StockOrderLine],
    changes: Mapping[int, StockLineChange],
    is_rescheduled: bool,
) -> list[StockOrderLine]:
    """Apply `changes` and the order's date to `lines`, and return the lines that were added."""
    if not (stock := unit_of_work.lock_reservations().stock):
        return []
    cart, stock_ids = unit_of_work.get_cart(order), {line.stock_id for line in lines}
    requirement = build_requirement(cart, order.delivery_date, order.now)
    if lines and not is_rescheduled:
        requirement = lines[0].requirement
    additions = [
        change
        for change in changes.values()
        if change.quantity and change.stock_id not in stock_ids
    ]
    new_lines = create_empty_lines(unit_of_work.connection, order.id, additions, requirement)
    stock.add_order_lines(order.id, new_lines)
    if shortages := [
        shortage
        for line, level in stock.list_order_lines(order.id)
        if is_rescheduled or line.stock_id in changes
        if (
            shortage := amend_line(
                line, level, changes.get(line.stock_id), requirement, vip=cart.vip
            )
        )
    ]:
        units = {line.sku: line.unit for line in (*lines, *new_lines)}
        raise _build_shortage_error(shortages, units)
    return new_lines


def _build_shortage_error(
    shortages: Sequence[JsonObject], units: Mapping[str, str]
) -> ConflictError:
    sentences = [
        _describe_shortage(cast("FailedStockLine", shortage), units)
        for shortage in shortages[:_MAX_SHORTAGES_IN_DETAIL]
    ]
    if other_count := len(shortages) - len(sentences):
        sentences.append(_("Other lines that are short: {count}.", count=other_count))
    detail = join_messages(" ", [*sentences, _("Nothing was changed.")])
    return ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail, lines=shortages)


def _describe_shortage(shortage: FailedStockLine, units: Mapping[str, str]) -> Message:
    message = _("Only {available} of {requested} {sku} is available.")
    if "message" in shortage:
        message = _("Only {available} of {requested} {sku} is available: {cause}.")
    causes = describe_shortage_causes(shortage, units[shortage["sku"]])
    return message.with_parameters(
        available=Decimal(shortage["available"]),
        requested=Decimal(shortage["requested"]),
        sku=shortage["sku"],
        cause=causes.with_api_text(shortage.get("message", "")),
    )


def _describe_changes(
    lines: Sequence[StockOrderLine], previous_quantities: Mapping[int, Decimal]
) -> list[AmendedLine]:
    return [
        AmendedLine(
            sku=line.sku,
            name=line.name,
            unit=line.unit,
            previous_quantity=format_decimal(previous_quantity),
            quantity=format_decimal(line.open_quantity),
            price=format_money(line.price),
        )
        for line in sorted(lines, key=lambda line: line.sku)
        if (previous_quantity := previous_quantities.get(line.stock_id, ZERO)) != line.open_quantity
    ]


def _check_result(
    cart: Cart, lines: Sequence[StockOrderLine], previous_quantities: Mapping[int, Decimal]
) -> None:
    if sum(line.quantity > 0 for line in lines) > limits.MAX_CART_LINES:
        message = _("an order has at most {maximum:,} lines", maximum=limits.MAX_CART_LINES)
        error = FieldError(("lines",), "too_many_lines", message)
        raise InvalidRequestError(error)
    if has_lost_all_goods(lines) and any(line.open_quantity for line in lines):
        message = _("an amendment must leave goods besides a fee; cancel the order instead")
        raise InvalidRequestError(FieldError(("lines",), "empty_order", message))
    if not cart.is_customer_active and any(
        line.open_quantity > previous_quantities.get(line.stock_id, ZERO) for line in lines
    ):
        raise build_inactive_customer_error(cart.customer_ref)


def _check_fees_are_kept(
    lines: Sequence[StockOrderLine], previous_quantities: Mapping[int, Decimal]
) -> None:
    """Raise an ApiError if an untracked line, which staff may have added, was reduced."""
    for line in lines:
        if not line.is_tracked and line.open_quantity < previous_quantities.get(
            line.stock_id, ZERO
        ):
            detail = _(
                "Only staff can reduce or remove {name}. Nothing was changed.", name=line.name
            )
            raise ApiError(ErrorCode.FORBIDDEN, detail)


def _remove_empty_lines(
    connection: Connection, order: Order, lines: Sequence[StockOrderLine]
) -> None:
    """Delete the lines with no quantity, except those that a shipment refers to."""
    if not (empty_lines := [line for line in lines if not line.quantity]):
        return
    select = t"""
        SELECT stock_id FROM shipments JOIN shipment_lines ON document_id = id
        WHERE order_id = {order.id}
    """
    referenced_ids = set(connection.fetch_scalars(int, select))
    removed_lines = [line for line in empty_lines if line.stock_id not in referenced_ids]
    # The public version includes the lines' versions, and must not fall.
    order.version = order.calculate_public_version(line.version for line in removed_lines)
    delete_lines(connection, removed_lines)
