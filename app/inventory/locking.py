"""Locking stock rows, and bringing them up to date.

A stock row is stale if it has lapsed holds, a schedule from an earlier day, fillable backorders
or a VIP window that is due. Locking a row resolves all four first, so no decision is ever made on
a stale row. Readers take no lock, and use app/inventory/preview.py instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from string.templatelib import Template
from typing import NamedTuple

from app.catalog.products import build_ttl_sql
from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_rows
from app.core.db.sql import render_sql
from app.core.db.unit_of_work import TableMapping
from app.core.fields import JsonObject
from app.events.log import record_event_data
from app.events.types import EventType
from app.holds.expiry import IS_LAPSED_SQL, build_lapsed_hold_sql
from app.inventory.backorder_alerts import Delay, clear_backorder_alerts, report_delays
from app.inventory.backorders import fill_backorders
from app.inventory.incoming import Arrival, reassign_incoming_promises
from app.inventory.models import StockRecord
from app.inventory.rules import StockLevel
from app.inventory.schedule import DatedPool, Requirement
from app.inventory.schedule_queries import derive_schedules
from app.inventory.shortfalls import record_increased_risk, update_shortfalls
from app.inventory.vip_window import close_vip_windows

STOCK_LEVELS = TableMapping(
    StockRecord,
    StockLevel,
    joined_fields={
        *("sku", "warehouse", "unit", "step", "weight_tolerance", "min_quantity", "ttl_seconds"),
        *("vip_minimum", "vip_window_seconds", "released_quantity", "unfillable_quantity"),
        "has_ended_backorder",
    },
    ignored_columns={"product_id", "warehouse_id"},
)

# The condition that time has made a row of `stock` stale. It reads no backorder.
IS_STALE_SQL = render_sql(t"""(
    least(window_closes_at, schedule_expires_at) <= statement_timestamp()
    OR EXISTS (SELECT FROM stock_holds AS hold WHERE stock_id = stock.id AND {IS_LAPSED_SQL:q})
)""")
_HAS_LAPSED_SQL = render_sql(build_lapsed_hold_sql(t"(SELECT now FROM clock)"))
# The payload is `StockHoldEnded`. It is built in SQL, because a sweep can end many thousand holds.
_EXPIRED_EVENT_DATA_SQL = render_sql(t"""(
    SELECT jsonb_build_object(
        'cart_id', cart_id, 'sku', sku, 'warehouse', code, 'extensions', extensions,
        'quantity', trim_scale(quantity)::text,
        'life_seconds', extract(epoch FROM lapses_at - deleted.created_at)::int
    )
    FROM stock JOIN products ON products.id = product_id
    JOIN warehouses ON warehouses.id = warehouse_id WHERE stock.id = deleted.stock_id
)""")


# The SELECT list of `LapsedTotal`, over holds that are grouped by its first three columns.
LAPSED_TOTALS_SQL = t"""
    stock_id, due_on, shelf_life_days, sum(quantity) AS quantity, sum(incoming) AS incoming
"""


@dataclass(slots=True)
class LapsedTotal:
    """The lapsed holds of one stock row that have the same dates."""

    stock_id: int
    due_on: date
    shelf_life_days: int
    quantity: Decimal
    incoming: Decimal

    def release_promises(self, level: StockLevel) -> None:
        requirement = Requirement.from_promise(self.due_on, self.shelf_life_days, self.incoming)
        level.add_promise(requirement, held=self.incoming - self.quantity, incoming=-self.incoming)


@dataclass(slots=True)
class _ReclaimedQuantity(LapsedTotal):
    """The inherited fields are None in the single row that is returned if no hold had lapsed."""

    now: datetime
    events: list[JsonObject]


class _Counters(NamedTuple):
    sold_pool: DatedPool
    locked: Decimal
    backordered: Decimal


class LockedStockLevels(dict[int, StockLevel]):
    """Locks the stock rows in the SQL array `stock_ids`, and holds them up to date, by id.

    The rows are tracked. Before they are written, backorders get any stock that has become free,
    and shortfalls and alerts are updated. With `is_locked`, the caller has already locked them.
    """

    def __init__(
        self,
        connection: Connection,
        stock_ids: Template,
        *,
        skip_locked: bool = False,
        is_locked: bool = False,
    ) -> None:
        select = build_level_query(stock_ids)
        if is_locked:
            rows = connection.fetch_all(StockLevel, select)
        else:
            rows = lock_rows(
                connection, LockRank.STOCK, StockLevel, select, skip_locked=skip_locked
            )
        levels = connection.get_tracked_rows(STOCK_LEVELS).add_stored_rows(rows)
        super().__init__((level.id, level) for level in levels)
        self._connection = connection
        self._previous_counters = self._get_counters()
        # The database's time, read after locking.
        self.now = self._reclaim_lapsed_holds()
        # The incoming quantities that have become backorders, and are not yet reported.
        self.delays = self._update_stale_rows()
        connection.call_before_flush(self._update_order_lines)

    def rank_shortfalls(self) -> None:
        """Rank the orders on every row again, even if its counters have not changed."""
        update_shortfalls(self._connection, self.values(), self.now)

    def reload_schedules(self, arrivals: Mapping[int, Arrival] = frozendict()) -> None:
        """Derive every row's schedule again, after a lot or a purchase order has been written.

        `arrivals` are the goods that this transaction received on a sellable purchase order, by
        stock id. Call this before any flush, so that those who were promised them get them first.
        """
        self._connection.write_tracked_rows()
        self.delays += update_schedules(self._connection, self, self.now, arrivals=arrivals)

    def _update_stale_rows(self) -> list[Delay]:
        outdated_levels = select_outdated_levels(self, self.now)
        overcommitted = {
            id_: level.overcommitted_quantity for id_, level in outdated_levels.items()
        }
        delays = update_stale_levels(self._connection, self, self.now)
        record_increased_risk(self._connection, self, overcommitted)
        return delays

    def _reclaim_lapsed_holds(self) -> datetime:
        """Delete the rows' lapsed holds, and return the time that expiry was compared with."""
        rows = self._connection.fetch_all(
            _ReclaimedQuantity,
            t"""
            WITH clock AS MATERIALIZED (
                SELECT clock_timestamp() AS now
            ), deleted AS (
                DELETE FROM stock_holds AS hold
                WHERE stock_id = ANY({list(self)}) AND {_HAS_LAPSED_SQL:q} RETURNING *
            )
            SELECT now, {LAPSED_TOTALS_SQL:q}, jsonb_agg({_EXPIRED_EVENT_DATA_SQL:q}) AS events
            FROM clock LEFT JOIN deleted ON true GROUP BY 1, 2, 3, 4
            """,
        )
        for row in rows:
            if row.stock_id:
                row.release_promises(self[row.stock_id])
                for data in row.events:
                    record_event_data(self._connection, EventType.HOLD_EXPIRED, data)
        return rows[0].now

    def _get_counters(self) -> dict[int, _Counters]:
        """Return the counters of the rows that have backorders or shortfalls, by id."""
        return {
            level.id: _Counters(level.sold_pool, level.locked, level.backordered)
            for level in self.values()
            if level.backordered
            or level.short
            or ((level.has_overcommitted_lots or not level.tracks_lots) and level.oversold_quantity)
        }

    def _update_order_lines(self) -> None:
        """Fill backorders, and update the shortfalls and alerts of the changed counters."""
        if any(level.may_fill_backorders for level in self.values()):
            self._connection.write_tracked_rows()  # this transaction's own backorders count too
        fill_backorders(self._connection, self.values(), self.now)
        report_delays(self._connection, self, self.delays)
        self.delays.clear()
        for level in self.values():
            level.has_overcommitted_lots = level.tracks_lots and level.overcommitted_quantity > 0
        previous, current = self._previous_counters, self._get_counters()
        if short_levels := [
            level
            for level in map(self.__getitem__, current)
            if (level.short or level.oversold_quantity)
            and current[level.id] != previous.get(level.id)
        ]:
            update_shortfalls(self._connection, short_levels, self.now)
        clear_backorder_alerts(self._connection, self.values())
        self._previous_counters = current


def build_level_query(stock_ids: Template) -> Template:
    """Build the query for a `StockLevel` of each row in the SQL array `stock_ids`."""
    return t"""
        SELECT {STOCK_LEVELS.columns:q}, sku, code AS warehouse, unit, step, min_quantity,
               {build_ttl_sql():q} AS ttl_seconds, vip_minimum, vip_window_seconds,
               weight_tolerance
        FROM stock
        JOIN products ON products.id = product_id
        JOIN warehouses ON warehouses.id = warehouse_id
        WHERE stock.id = ANY({stock_ids:q})
    """


def select_outdated_levels(
    levels: Mapping[int, StockLevel], now: datetime
) -> dict[int, StockLevel]:
    """Return those of `levels` whose schedule has expired."""
    return {
        level.id: level
        for level in levels.values()
        if level.schedule_expires_at and level.schedule_expires_at <= now
    }


def update_schedules(
    connection: Connection,
    levels: Mapping[int, StockLevel],
    now: datetime,
    is_lapsed: Template = t"false",
    arrivals: Mapping[int, Arrival] = frozendict(),
) -> list[Delay]:
    """Derive the schedules of `levels`, and return the backorders that their deliveries cause."""
    if not levels:
        return []
    derive_schedules(connection, levels, now, is_lapsed)
    return reassign_incoming_promises(connection, levels.values(), now, is_lapsed, arrivals)


def update_stale_levels(
    connection: Connection,
    levels: Mapping[int, StockLevel],
    now: datetime,
    is_lapsed: Template = t"false",
) -> list[Delay]:
    """Renew expired schedules, fill backorders and close due VIP windows, in tracked rows only.

    `is_lapsed` is the SQL condition for a lapsed `hold`, if those have not been deleted.
    """
    delays = update_schedules(connection, select_outdated_levels(levels, now), now, is_lapsed)
    fill_backorders(connection, list(levels.values()), now)
    if due_levels := {
        level.id: level
        for level in levels.values()
        if level.window_closes_at and level.window_closes_at <= now
    }:
        close_vip_windows(connection, due_levels, now, is_lapsed)
        fill_backorders(connection, due_levels.values(), now)  # refused shares have been released
    return delays
