"""What shipments, returns and backorder changes share: finding lines, and billing them again."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from app.catalog.packs import convert_packs
from app.catalog.products import normalize_sku
from app.core.errors import FieldError, raise_if_errors
from app.core.messages import _
from app.inventory.expiry_alerts import refresh_expiry_alerts
from app.inventory.order_lines import StockOrderLine
from app.inventory.rules import StockLevel, check_quantity_step
from app.orders.accounting import check_credit_limit
from app.orders.fulfillment_schemas import LineQuantity
from app.orders.locking import OrderUnitOfWork
from app.orders.rules import Order
from app.orders.transitions import recalculate_order

type LockedLine = tuple[StockOrderLine, StockLevel]
type _GetRemainders = Callable[[StockOrderLine], Sequence[Decimal]]


def lock_stock_lines(unit_of_work: OrderUnitOfWork, order: Order) -> dict[int, LockedLine]:
    """Return the tracked stock lines of `order` and their locked stock levels, by stock id."""
    stock = unit_of_work.lock_reservations().stock
    lines = stock.list_order_lines(order.id) if stock else []
    return {line.stock_id: (line, level) for line, level in lines}


def match_stock_lines[Request: LineQuantity](
    unit_of_work: OrderUnitOfWork,
    order: Order,
    requests: Sequence[Request],
    get_step: Callable[[StockOrderLine], Decimal],
    get_remainders: _GetRemainders,
) -> list[tuple[Request, StockOrderLine, StockLevel]]:
    """Return each of `requests` in its product's unit, with its line of `order` and stock level.

    A quantity must be a multiple of `get_step`, or one of `get_remainders`. A remainder can be off
    the step if the product's step changed while the line was in the cart.
    """
    lines = lock_stock_lines(unit_of_work, order).values()
    lines_by_sku = {normalize_sku(line.sku): (line, level) for line, level in lines}
    packs = {key: pack for key, (line, _) in lines_by_sku.items() if (pack := line.ordered_pack)}
    raise_if_errors(
        FieldError(
            ("lines", index, "sku"),
            "not_on_order",
            _("{sku!r} is not on this order", sku=request.sku),
        )
        for index, request in enumerate(requests)
        if normalize_sku(request.sku) not in lines_by_sku
    )
    matches = [
        (request, *lines_by_sku[normalize_sku(request.sku)])
        for request in convert_packs(unit_of_work.connection, requests, ordered_packs=packs)
    ]
    raise_if_errors(
        error
        for index, (request, line, _) in enumerate(matches)
        if request.quantity not in get_remainders(line)
        and (
            error := check_quantity_step(
                ("lines", index, "quantity"), line.sku, get_step(line), request.quantity
            )
        )
    )
    return matches


def bill_changed_lines(unit_of_work: OrderUnitOfWork, order: Order, reason: str) -> None:
    """Recalculate `order` within its customer's credit limit, flush, and update expiry alerts."""
    previous_exposure = order.exposure
    recalculate_order(unit_of_work, order, reason)
    check_credit_limit(unit_of_work, order, previous_exposure)
    unit_of_work.connection.flush_changes()
    lines = lock_stock_lines(unit_of_work, order).values()
    refresh_expiry_alerts(unit_of_work.connection, (level for _, level in lines))
