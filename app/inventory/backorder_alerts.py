"""Reporting backorders that are old, or that a late, short or cancelled delivery has caused."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.sql import render_value_list
from app.core.fields import JsonObject
from app.core.messages import _
from app.events.alerts import AlertSubject, clear_alerts, raise_alert_group
from app.events.log import record_event
from app.events.payloads.orders import OrderDelayed
from app.events.types import AlertType
from app.inventory.order_lines import StockOrderLine
from app.inventory.rules import StockLevel

OLD_BACKORDER_DAYS = 7

IS_OLD_BACKORDER_SQL = t"""(
    backordered > 0 AND confirmed_at < now() - {OLD_BACKORDER_DAYS:l} * interval '1 day'
)"""
_ALERT_TYPES = (AlertType.OLD_BACKORDER, AlertType.DELAYED_ORDER)
_ALERT_TYPES_SQL = render_value_list(_ALERT_TYPES)


class Delay(NamedTuple):
    """A `quantity` of `line` that was incoming, and has become a backorder."""

    line: StockOrderLine
    quantity: Decimal


class _LineKey(NamedTuple):
    order_id: UUID
    stock_id: int


def report_delays(
    connection: Connection, levels: Mapping[int, StockLevel], delays: Collection[Delay]
) -> None:
    """Record an event and raise an alert for each of `delays` that has not been filled since."""
    keys = []
    for line, quantity in delays:
        if line.backordered:
            event = OrderDelayed(
                order_id=line.order_id,
                sku=line.sku,
                quantity=min(quantity, line.backordered),
                backordered=line.backordered,
            )
            record_event(connection, event)
            keys.append(_LineKey(line.order_id, line.stock_id))
    _raise_alerts(connection, AlertType.DELAYED_ORDER, levels, keys)


def raise_old_backorder_alerts(connection: Connection, levels: Mapping[int, StockLevel]) -> None:
    """Raise an alert for each old backorder on the locked `levels`."""
    connection.flush_changes()
    select = t"""
        SELECT order_id, stock_id FROM stock_order_lines
        WHERE stock_id = ANY({list(levels)}) AND {IS_OLD_BACKORDER_SQL:q}
    """
    keys = connection.fetch_all(_LineKey, select)
    _raise_alerts(connection, AlertType.OLD_BACKORDER, levels, keys, days=OLD_BACKORDER_DAYS)


def clear_backorder_alerts(connection: Connection, levels: Collection[StockLevel]) -> None:
    """Clear the alerts of the backorders on the locked `levels` that are filled or cancelled."""
    if changed_levels := [level for level in levels if level.has_ended_backorder]:
        connection.write_tracked_rows()
    for level in changed_levels:
        level.has_ended_backorder = False
        order_ids = connection.fetch_scalars(
            str,
            t"""
            SELECT subject FROM alerts
            WHERE is_active AND type IN {_ALERT_TYPES_SQL:q} AND cause = {level.label}
              AND NOT EXISTS (
                SELECT FROM stock_order_lines
                WHERE order_id = subject::uuid AND stock_id = {level.id} AND backordered > 0
            )
            """,
        )
        if order_ids:
            resolution = _("The line is no longer on backorder.")
            clear_alerts(connection, _ALERT_TYPES, order_ids, resolution, cause=level.label)


def _raise_alerts(
    connection: Connection,
    alert_type: AlertType,
    levels: Mapping[int, StockLevel],
    keys: Iterable[_LineKey],
    **parameters: int,
) -> None:
    alerts_by_stock: dict[int, dict[AlertSubject, JsonObject]] = defaultdict(dict)
    for order_id, stock_id in keys:
        alerts_by_stock[stock_id][order_id] = {"sku": levels[stock_id].sku, **parameters}
    for stock_id, alerts in alerts_by_stock.items():
        raise_alert_group(connection, alert_type, levels[stock_id].label, alerts)
