"""Deriving the schedule of a stock row from its lots, purchase orders, holds and order lines."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from string.templatelib import Template
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from app.core.db.connection import Connection
from app.core.money import ZERO
from app.inventory.models import LotStatus
from app.inventory.rules import StockLevel
from app.inventory.schedule import NO_EXPIRY, Requirement, StockSchedule, add_quantity
from app.purchasing.models import PurchaseOrderStatus


class _RowSettings(NamedTuple):
    id: int
    tracks_lots: bool
    timezone: str


class _DatedTotal(NamedTuple):
    stock_id: int
    kind: Literal["lots", "expected", "held", "sold"]
    day: date
    shelf_life_days: int
    quantity: Decimal
    incoming: Decimal


def derive_schedules(
    connection: Connection, levels: Mapping[int, StockLevel], now: datetime, is_lapsed: Template
) -> None:
    """Set the schedule of each of `levels` from the stored rows, until its next local midnight.

    A row aliased `hold` that matches the SQL condition `is_lapsed` is ignored.
    """
    totals_by_stock = defaultdict(list)
    for total in _fetch_totals(connection, list(levels), is_lapsed):
        totals_by_stock[total.stock_id].append(total)
    select = t"""
        SELECT stock.id, tracks_lots, timezone FROM stock JOIN products ON products.id = product_id
        JOIN warehouses ON warehouses.id = warehouse_id WHERE stock.id = ANY({list(levels)})
    """
    for stock_id, tracks_lots, timezone in connection.fetch_all(_RowSettings, select):
        level, zone = levels[stock_id], ZoneInfo(timezone)
        schedule = StockSchedule(now.astimezone(zone).date(), tracks_lots)
        for total in totals_by_stock[stock_id]:
            schedule = _add_total(schedule, total)
        if level.is_tracked and (tracks_lots or schedule.expected or schedule.incoming):
            midnight = datetime.combine(schedule.today + timedelta(1), time(), zone)
            level.schedule, level.schedule_expires_at = schedule, midnight
        else:
            level.schedule = level.schedule_expires_at = None


def _add_total(schedule: StockSchedule, total: _DatedTotal) -> StockSchedule:
    """Return `schedule` with `total` added, unless it is an expired lot or an overdue delivery."""
    _, kind, day, shelf_life_days, quantity, incoming = total
    if kind in ("held", "sold"):
        held, sold = (quantity, ZERO) if kind == "held" else (ZERO, quantity)
        requirement = Requirement.from_promise(day, shelf_life_days, incoming)
        return schedule.add_promise(requirement, held, sold, incoming)
    if day < schedule.today:
        return schedule
    if kind == "lots":
        return replace(schedule, lots=add_quantity(schedule.lots, day, quantity))
    return replace(schedule, expected=add_quantity(schedule.expected, day, quantity))


def _fetch_totals(
    connection: Connection, stock_ids: list[int], is_lapsed: Template
) -> list[_DatedTotal]:
    return connection.fetch_all(
        _DatedTotal,
        t"""
        SELECT stock_id, kind, day, shelf_life_days, sum(quantity) AS quantity,
               sum(incoming) AS incoming
        FROM (
            SELECT stock_id, 'lots', coalesce(expires_on, {NO_EXPIRY:l}), 0, on_hand, 0
            FROM stock_lots JOIN lots ON lots.id = lot_id
            WHERE on_hand > 0 AND status = {LotStatus.RELEASED:l}
            UNION ALL
            SELECT stock_id, 'expected', expected_on, 0, outstanding, 0
            FROM purchase_order_lines JOIN purchase_orders ON id = purchase_order_id
            WHERE outstanding > 0 AND is_sellable AND status = {PurchaseOrderStatus.OPEN:l}
            UNION ALL
            SELECT stock_id, CASE WHEN is_hard THEN 'sold' ELSE 'held' END, due_on,
                   shelf_life_days, quantity - incoming, incoming
            FROM stock_holds AS hold WHERE NOT {is_lapsed:q}
            UNION ALL
            SELECT stock_id, 'sold', due_on, shelf_life_days, allocated, incoming
            FROM stock_order_lines WHERE allocated > 0 OR incoming > 0
        ) AS entries (stock_id, kind, day, shelf_life_days, quantity, incoming)
        WHERE stock_id = ANY({stock_ids}) GROUP BY 1, 2, 3, 4
        """,
    )
