"""The orders that sellable stock on hand no longer covers. No allocation is ever withdrawn.

Each order line stores its shortfall in `short`, and has an alert while that is not zero.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import ZERO, format_decimal
from app.events.alerts import AlertSubject, clear_alerts, raise_alert_group
from app.events.log import record_event
from app.events.payloads.holds import HoldAtRisk
from app.events.payloads.orders import OrderShortfallChanged
from app.events.types import AlertType, EventType
from app.inventory.cart_lines import StockHold
from app.inventory.formulas import SHORTAGE_RANKING_SQL
from app.inventory.order_lines import STOCK_ORDER_LINES, StockOrderLine
from app.inventory.rules import StockLevel
from app.inventory.schedule import Requirement
from app.inventory.schemas import ShortOrder


class _Claim(NamedTuple):
    """An order's allocation or hard lock."""

    order_id: UUID
    stock_id: int
    quantity: Decimal
    due_on: date
    is_scheduled: bool
    shelf_life_days: int


class ShortClaim(NamedTuple):
    order_id: UUID
    stock_id: int
    required_on: date
    short: Decimal


class _StoredShortfall(NamedTuple):
    order_id: UUID
    stock_id: int
    short: Decimal


# Quantities by order id and stock id.
type _Shortfalls = dict[tuple[UUID, int], Decimal]


def update_shortfalls(
    connection: Connection, levels: Collection[StockLevel], now: datetime
) -> None:
    """Rank the orders on the locked `levels` again, and update their shortfalls and alerts."""
    connection.write_tracked_rows()
    claims = find_short_claims(connection, levels)
    shortfalls = {(claim.order_id, claim.stock_id): claim.short for claim in claims}
    changes_by_stock = defaultdict(list)
    for line in _track_changed_lines(connection, [level.id for level in levels], shortfalls):
        short = shortfalls.get((line.order_id, line.stock_id), ZERO)
        changes_by_stock[line.stock_id].append((line, short))
    for level in levels:
        level.short = level.oversold_quantity
        for line, short in changes_by_stock[level.id]:
            event = OrderShortfallChanged(
                type=EventType.ORDER_SHORT if short > line.short else EventType.ORDER_SHORT_REDUCED,
                order_id=line.order_id,
                sku=level.sku,
                warehouse=level.warehouse,
                short=short,
            )
            if short or line.open_quantity:  # closing a line has its own event
                record_event(connection, event)
            line.short = short
            line.mark_changed(now)
        _update_alerts(connection, level, [line for line, _ in changes_by_stock[level.id]])


def record_holds_at_risk(connection: Connection, levels: Mapping[int, StockLevel]) -> None:
    """Record an event for each stored soft hold on `levels` that may not get its stock."""
    select = t"""
        SELECT * FROM stock_holds
        WHERE stock_id = ANY({list(levels)}) AND NOT is_hard
          AND (quantity > incoming OR waiting > 0)
    """
    for hold in connection.fetch_all(StockHold, select):
        level = levels[hold.stock_id]
        if level.get_free_quantity(hold.requirement) < 0:
            record_event(connection, HoldAtRisk(cart_id=hold.cart_id, sku=level.sku))


def record_increased_risk(
    connection: Connection,
    levels: Mapping[int, StockLevel],
    previous_quantities: Mapping[int, Decimal],
) -> None:
    """Record the holds at risk on the rows that are overcommitted by more than they were.

    `previous_quantities` has the earlier `overcommitted_quantity` of each row to check, by id.
    """
    if levels_at_risk := {
        stock_id: levels[stock_id]
        for stock_id, quantity in previous_quantities.items()
        if levels[stock_id].overcommitted_quantity > quantity
    }:
        record_holds_at_risk(connection, levels_at_risk)


def report_loss(connection: Connection, levels: Collection[StockLevel]) -> list[ShortOrder]:
    """Record the holds at risk on the flushed `levels`, and return the orders that are short."""
    if short_levels := {level.id: level for level in levels if level.overcommitted_quantity}:
        record_holds_at_risk(connection, short_levels)
    return fetch_short_orders(connection, levels)


def fetch_short_orders(connection: Connection, levels: Collection[StockLevel]) -> list[ShortOrder]:
    """Return the orders that are short on the flushed `levels`, by SKU and rank."""
    if not (stock_ids := [level.id for level in levels if level.short]):
        return []
    return connection.fetch_all(
        ShortOrder,
        t"""
        SELECT order_id, sku, code AS warehouse, line.short FROM stock_order_lines AS line
        JOIN stock ON stock.id = stock_id JOIN warehouses ON warehouses.id = stock.warehouse_id
        JOIN orders ON orders.id = order_id LEFT JOIN customers ON customers.id = customer_id
        WHERE stock_id = ANY({stock_ids}) AND line.short > 0
        ORDER BY sku, {SHORTAGE_RANKING_SQL:q}
        """,
    )


def _update_alerts(connection: Connection, level: StockLevel, lines: list[StockOrderLine]) -> None:
    alerts: dict[AlertSubject, JsonObject] = {
        line.order_id: {"sku": line.sku, "short": format_decimal(line.short)}
        for line in lines
        if line.short
    }
    if alerts:
        raise_alert_group(connection, AlertType.SHORT_ORDER, level.label, alerts)
    if order_ids := [line.order_id for line in lines if not line.short]:
        resolution = _("The line is no longer short.")
        clear_alerts(connection, [AlertType.SHORT_ORDER], order_ids, resolution, cause=level.label)


def find_short_claims(connection: Connection, levels: Collection[StockLevel]) -> list[ShortClaim]:
    """Give the sellable stock of `levels` to their orders by rank, and return what they lack."""
    oversold_levels = [level for level in levels if level.oversold_quantity]
    claims_by_stock = defaultdict(list)
    for claim in _fetch_doubtful_claims(connection, oversold_levels):
        claims_by_stock[claim.stock_id].append(claim)
    short_claims = []
    for level in oversold_levels:
        pool, claims = level.sold_pool, claims_by_stock[level.id]
        promises = [
            (level.get_required_on(Requirement(*claim[3:])), claim.quantity) for claim in claims
        ]
        covered_promises = dict(pool.promises)
        for required_on, quantity in promises:
            covered_promises[required_on] -= quantity
        matches = pool.match_promises([*covered_promises.items(), *promises])
        claim_matches = matches[len(covered_promises) :]
        for claim, (required_on, _quantity), parts in zip(
            claims, promises, claim_matches, strict=True
        ):
            if short := claim.quantity - sum(parts.values()):
                short_claims.append(ShortClaim(claim.order_id, level.id, required_on, short))
    return short_claims


def _fetch_doubtful_claims(connection: Connection, levels: list[StockLevel]) -> list[_Claim]:
    """Return the claims on `levels` by rank, but not the first ones, which are certainly covered.

    Those are the claims that fit into the stock that every claim can use.
    """
    if not levels:
        return []
    bounds = [{"id": level.id, "bound": level.sold_pool.common_supply} for level in levels]
    stock_ids = [level.id for level in levels]
    return connection.fetch_all(
        _Claim,
        t"""
        WITH claims AS (
            SELECT order_id, stock_id, allocated AS quantity, due_on, is_scheduled, shelf_life_days
            FROM stock_order_lines WHERE stock_id = ANY({stock_ids}) AND allocated > 0
            UNION ALL
            SELECT order_id, stock_id, quantity - incoming, due_on, is_scheduled, shelf_life_days
            FROM stock_holds JOIN carts ON carts.id = cart_id
            WHERE stock_id = ANY({stock_ids}) AND is_hard AND quantity > incoming
        ), ranked_claims AS (
            SELECT claims.*, sum(quantity) OVER (
                PARTITION BY stock_id ORDER BY {SHORTAGE_RANKING_SQL:q}
            ) AS running_total
            FROM claims JOIN orders ON orders.id = order_id
            LEFT JOIN customers ON customers.id = customer_id
        )
        SELECT order_id, stock_id, quantity, due_on, is_scheduled, shelf_life_days
        FROM ranked_claims
        JOIN jsonb_to_recordset({build_jsonb(bounds)}) AS bounds (id bigint, bound numeric)
            ON bounds.id = stock_id
        WHERE running_total > bound ORDER BY stock_id, running_total
        """,
    )


def _track_changed_lines(
    connection: Connection, stock_ids: list[int], shortfalls: _Shortfalls
) -> list[StockOrderLine]:
    """Load and track the lines on `stock_ids` whose `short` differs from `shortfalls`."""
    select = t"""
        SELECT order_id, stock_id, short FROM stock_order_lines
        WHERE stock_id = ANY({stock_ids}) AND short > 0
    """
    rows = connection.fetch_all(_StoredShortfall, select)
    stored_shortfalls = {(row.order_id, row.stock_id): row.short for row in rows}
    if not (keys := {key for key, _ in shortfalls.items() ^ stored_shortfalls.items()}):
        return []
    order_ids, line_stock_ids = map(list, zip(*keys, strict=True))
    select = t"""
        SELECT * FROM stock_order_lines
        JOIN unnest({order_ids}::uuid[], {line_stock_ids}::bigint[]) AS keys (order_id, stock_id)
        USING (order_id, stock_id) ORDER BY order_id
    """
    lines = connection.fetch_all(StockOrderLine, select)
    return connection.get_tracked_rows(STOCK_ORDER_LINES).add_stored_rows(lines)
