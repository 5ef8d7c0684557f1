"""Changing the stock lines of a confirmed order, and the date for which they are promised."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.fields import JsonObject
from app.core.money import ZERO, format_decimal
from app.inventory.order_lines import STOCK_ORDER_LINES, StockOrderLine
from app.inventory.promise_planning import PromisePlan
from app.inventory.rules import StockLevel
from app.inventory.schedule import Requirement
from app.inventory.schemas import StockLineChange
from app.inventory.shortages import describe_shortage


class _ProductSnapshot(NamedTuple):
    stock_id: int
    sku: str
    name: str
    unit: str
    step: Decimal
    weight_tolerance: Decimal
    is_tracked: bool


def create_empty_lines(
    connection: Connection,
    order_id: UUID,
    changes: Sequence[StockLineChange],
    requirement: Requirement,
) -> list[StockOrderLine]:
    """Create a tracked line with no quantity for each of `changes`, in the same order."""
    if not changes:
        return []
    select = t"""
        SELECT stock.id AS stock_id, sku, name, unit, step, weight_tolerance, is_tracked
        FROM stock JOIN products ON products.id = product_id
        WHERE stock.id = ANY({[change.stock_id for change in changes]})
    """
    products = {row.stock_id: row for row in connection.fetch_all(_ProductSnapshot, select)}
    return [
        connection.get_tracked_rows(STOCK_ORDER_LINES).add_new_row(
            StockOrderLine(
                **products[change.stock_id]._asdict(),
                **requirement._asdict(),
                order_id=order_id,
                quantity=ZERO,
                on_shortage=change.on_shortage,
                price=change.price,
                tax_rate=change.tax_rate,
            )
        )
        for change in changes
    ]


def amend_line(
    line: StockOrderLine,
    level: StockLevel,
    change: StockLineChange | None,
    requirement: Requirement,
    *,
    vip: bool,
) -> JsonObject | None:
    """Give the unshipped `line` the quantity of `change`, if any, and the dates of `requirement`.

    If the stock does not allow that, change nothing and return the line's `FailedStockLine`. A
    quantity that is already on backorder may stay there. Only a larger quantity reprices the line.
    """
    previous_quantity = line.open_quantity
    quantity = change.quantity if change else previous_quantity
    kept_backorder = min(line.backordered, max(ZERO, quantity - line.allocated - line.incoming))
    plan = PromisePlan(level, line, requirement, quantity - kept_backorder, max_at_risk=line.short)
    if plan.missing_quantity:
        plan.increase_quantity(plan.missing_quantity, vip=vip, all_or_nothing=False)
    if (missing := plan.missing_quantity) and not (change and change.on_shortage == "backorder"):
        if not (change and change.on_shortage == "trim"):
            return describe_shortage(level, requirement, ZERO, missing, vip=vip) | {
                "sku": line.sku,
                "requested": format_decimal(quantity),
                "available": format_decimal(quantity - missing),
            }
        if level.is_below_minimum(quantity - missing, quantity):
            # The line keeps its previous quantity, unless a new date has made that short too.
            is_covered = quantity - missing >= previous_quantity
            kept_change = change.model_copy(
                update={"quantity": previous_quantity if is_covered else ZERO}
            )
            return amend_line(line, level, kept_change, requirement, vip=vip)
        quantity -= missing

    line.release_open_quantity(level)
    line.due_on, line.is_scheduled, line.shelf_life_days = requirement
    line.set_quantities(
        level,
        allocated=plan.quantity - plan.incoming,
        incoming=plan.incoming,
        backordered=quantity - plan.quantity,
    )
    if line.backordered and vip:
        level.recheck_backorders()
    if change and quantity != previous_quantity:
        line.quantity, line.pack = quantity, change.pack or line.pack
        if quantity > previous_quantity:
            line.price, line.tax_rate = change.price, change.tax_rate
    return None


def delete_lines(connection: Connection, lines: Sequence[StockOrderLine]) -> None:
    """Delete the closed and flushed `lines`, whose alerts have therefore been cleared."""
    for line in lines:
        del connection.get_tracked_rows(STOCK_ORDER_LINES)[line.order_id, line.stock_id]
