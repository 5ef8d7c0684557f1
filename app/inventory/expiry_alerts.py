"""The alerts about stock that will expire unsold, and about expired stock that is still on hand.

There is one for each product, warehouse and expiry date. A warehouse's alerts for one date are a
group, so staff get one e-mail for them. They change only under the lock of their stock row.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from decimal import Decimal
from itertools import batched
from typing import NamedTuple

from app.core.db.connection import Connection, open_connection
from app.core.db.reports import open_report_connection
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import ZERO, format_decimal
from app.core.settings import get_settings
from app.events.alerts import AlertSubject, clear_alerts, raise_alert_group
from app.events.types import AlertType
from app.inventory.expiry_forecast import calculate_unsold_quantities, fetch_daily_demand
from app.inventory.locking import LockedStockLevels
from app.inventory.models import LotStatus
from app.inventory.rules import StockLevel

BATCH_SIZE = 200

_RESOLUTIONS = {
    AlertType.EXPIRING_STOCK: _("No sellable stock is now expected to expire unsold on this date."),
    AlertType.EXPIRED_STOCK: _("The expired stock is no longer on hand."),
}
_IS_EXPIRY_ALERT_SQL = t"""
    is_active AND type IN ({AlertType.EXPIRING_STOCK:l}, {AlertType.EXPIRED_STOCK:l})
"""


class _AlertKey(NamedTuple):
    type: AlertType
    cause: str
    # The SKU.
    subject: str


class _ActiveAlert(NamedTuple):
    type: AlertType
    cause: str
    subject: str
    warehouse: str


class _DatedStock(NamedTuple):
    stock_id: int
    expires_on: date
    on_hand: Decimal
    codes: list[str]
    released_codes: list[str] | None


def watch_expiring_stock() -> None:
    """Raise, update and clear the expiry alerts of every stock row that is not locked."""
    # A warehouse's date can be one day ahead of the database's.
    days = get_settings().expiry_warning_days + 1
    select = t"""
        SELECT stock_id FROM stock_lots JOIN lots ON lots.id = lot_id
        WHERE on_hand > 0 AND expires_on <= current_date + {days}::int
        UNION
        SELECT stock.id FROM alerts JOIN products ON sku = subject
        JOIN warehouses ON code = parameters ->> 'warehouse'
        JOIN stock ON product_id = products.id AND warehouse_id = warehouses.id
        WHERE {_IS_EXPIRY_ALERT_SQL:q} ORDER BY 1
    """
    with open_report_connection() as connection:
        stock_ids = connection.fetch_scalars(int, select)
    with open_connection() as connection:
        for batch in batched(stock_ids, BATCH_SIZE, strict=False):
            with connection.open_transaction():
                levels = LockedStockLevels(connection, t"{list(batch)}", skip_locked=True)
                connection.flush_changes()
                active_keys = _fetch_active_keys(connection, levels.values())
                _store_alerts(connection, _build_alerts(connection, levels), active_keys)


def refresh_expiry_alerts(connection: Connection, levels: Iterable[StockLevel]) -> None:
    """Update or clear the active expiry alerts of the locked and flushed `levels`. Raise none."""
    tracked_levels = [level for level in levels if level.tracks_lots]
    if tracked_levels and (active_keys := _fetch_active_keys(connection, tracked_levels)):
        skus = {key.subject for key in active_keys}
        alerted_levels = {level.id: level for level in tracked_levels if level.sku in skus}
        alerts = _build_alerts(connection, alerted_levels)
        updated_alerts = {key: alerts[key] for key in active_keys if key in alerts}
        _store_alerts(connection, updated_alerts, active_keys)


def _fetch_active_keys(connection: Connection, levels: Collection[StockLevel]) -> list[_AlertKey]:
    select = t"""
        SELECT type, cause, subject, parameters ->> 'warehouse' AS warehouse FROM alerts
        WHERE {_IS_EXPIRY_ALERT_SQL:q} AND subject = ANY({[level.sku for level in levels]})
    """
    rows = {(level.sku, level.warehouse) for level in levels}
    return [
        _AlertKey(alert.type, alert.cause, alert.subject)
        for alert in connection.fetch_all(_ActiveAlert, select)
        if (alert.subject, alert.warehouse) in rows
    ]


def _build_alerts(
    connection: Connection, levels: Mapping[int, StockLevel]
) -> dict[_AlertKey, JsonObject]:
    """Return the parameters of each alert whose condition is true for `levels`."""
    daily_demand = fetch_daily_demand(connection, levels)
    unsold_quantities = {
        level.id: calculate_unsold_quantities(level.schedule, daily_demand[level.id])
        for level in levels.values()
    }
    alerts: dict[_AlertKey, JsonObject] = {}
    for stock in _fetch_dated_stock(connection, list(levels)):
        level, expires_on = levels[stock.stock_id], stock.expires_on
        assert level.schedule
        remaining_days = (expires_on - level.schedule.today).days
        if remaining_days < 0:
            alert_type, quantity, codes = AlertType.EXPIRED_STOCK, stock.on_hand, stock.codes
        elif remaining_days <= get_settings().expiry_warning_days:
            alert_type, codes = AlertType.EXPIRING_STOCK, stock.released_codes or []
            quantity = level.round_down_to_handling_step(
                unsold_quantities[level.id].get(expires_on, ZERO)
            )
        else:
            continue
        if quantity:
            alerts[_AlertKey(alert_type, f"{expires_on} in {level.warehouse}", level.sku)] = {
                "sku": level.sku,
                "warehouse": level.warehouse,
                "quantity": format_decimal(quantity),
                "unit": level.unit,
                "expires_on": str(expires_on),
                "lots": codes,
            }
    return alerts


def _fetch_dated_stock(connection: Connection, stock_ids: list[int]) -> list[_DatedStock]:
    select = t"""
        SELECT stock_id, expires_on, sum(on_hand) AS on_hand, array_agg(code ORDER BY id) AS codes,
               array_agg(code ORDER BY id) FILTER (WHERE status = {LotStatus.RELEASED:l})
                   AS released_codes
        FROM stock_lots JOIN lots ON lots.id = lot_id
        WHERE stock_id = ANY({stock_ids}) AND on_hand > 0 AND expires_on IS NOT NULL GROUP BY 1, 2
    """
    return connection.fetch_all(_DatedStock, select)


def _store_alerts(
    connection: Connection,
    alerts: Mapping[_AlertKey, JsonObject],
    active_keys: Iterable[_AlertKey],
) -> None:
    """Raise or update `alerts`, and clear the others among `active_keys`."""
    ended_subjects = defaultdict(list)
    for key in active_keys:
        if key not in alerts:
            ended_subjects[key.type, key.cause].append(key.subject)
    for (alert_type, cause), subjects in ended_subjects.items():
        clear_alerts(connection, [alert_type], subjects, _RESOLUTIONS[alert_type], cause=cause)
    groups: dict[tuple[AlertType, str], dict[AlertSubject, JsonObject]] = defaultdict(dict)
    for key, parameters in alerts.items():
        groups[key.type, key.cause][key.subject] = parameters
    for (alert_type, cause), group in groups.items():
        # A forecast changes with every sale, which must not reopen an alert that staff resolved.
        is_expired = alert_type == AlertType.EXPIRED_STOCK
        raise_alert_group(connection, alert_type, cause, group, reopen=is_expired)
