"""The alerts about open purchase orders whose date has passed in their warehouse."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_rows
from app.core.db.reports import open_report_transaction
from app.core.fields import JsonObject
from app.core.messages import _
from app.events.alerts import AlertSubject, clear_alerts, raise_alert_group
from app.events.types import AlertType
from app.purchasing.models import PurchaseOrderStatus
from app.purchasing.queries import IS_OVERDUE_SQL, PURCHASE_ORDERS_SQL


class _OverdueOrder(NamedTuple):
    id: UUID
    number: int
    supplier: str
    supplier_name: str
    expected_on: date


class _LockedOrder(NamedTuple):
    id: UUID


def watch_overdue_purchase_orders() -> None:
    """Update the alerts of all purchase orders. One that is locked is left to its transaction."""
    select = t"""
        SELECT purchase_orders.id FROM {PURCHASE_ORDERS_SQL:q}
        WHERE status = {PurchaseOrderStatus.OPEN:l} AND ({IS_OVERDUE_SQL:q} OR EXISTS (
            SELECT FROM alerts WHERE is_active AND type = {AlertType.PURCHASE_ORDER_OVERDUE:l}
              AND subject = purchase_orders.id::text
        ))
    """
    with open_report_transaction() as connection:
        rank = LockRank.PURCHASE_ORDERS
        if rows := lock_rows(connection, rank, _LockedOrder, select, skip_locked=True):
            update_overdue_alerts(connection, [row.id for row in rows])


def update_overdue_alerts(connection: Connection, purchase_order_ids: Collection[UUID]) -> None:
    """Raise, update or clear the alerts of the locked and written `purchase_order_ids`."""
    overdue_orders = connection.fetch_all(
        _OverdueOrder,
        t"""
        SELECT purchase_orders.id, number, ref AS supplier, suppliers.name AS supplier_name,
               expected_on
        FROM {PURCHASE_ORDERS_SQL:q}
        WHERE purchase_orders.id = ANY({list(purchase_order_ids)}) AND {IS_OVERDUE_SQL:q}
        """,
    )
    alerts_by_supplier: dict[str, dict[AlertSubject, JsonObject]] = defaultdict(dict)
    for order in overdue_orders:
        alerts_by_supplier[order.supplier][order.id] = {
            "number": order.number,
            "supplier": order.supplier_name,
            "expected_on": order.expected_on.isoformat(),
        }
    for supplier, alerts in alerts_by_supplier.items():
        raise_alert_group(connection, AlertType.PURCHASE_ORDER_OVERDUE, supplier, alerts)
    if other_ids := set(purchase_order_ids) - {order.id for order in overdue_orders}:
        resolution = _("The purchase order is no longer overdue.")
        clear_alerts(connection, [AlertType.PURCHASE_ORDER_OVERDUE], other_ids, resolution)
