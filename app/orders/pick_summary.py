"""What the pick list's page adds to a page of picks: the totals of all pages, and buyers' notes."""

from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.catalog.warehouses import get_warehouse_id
from app.core.db.connection import Connection
from app.core.db.reports import open_report_connection
from app.orders.fulfillment_schemas import PickList, PickListQuery
from app.orders.models import OrderStatus


class PickTotal(NamedTuple):
    sku: str
    name: str
    unit: str
    quantity: Decimal
    order_count: int


def list_pick_totals(
    connection: Connection, query: PickListQuery, pick_list: PickList
) -> list[PickTotal]:
    """Return each product's total over all pages of `query`, of which `pick_list` is one."""
    if not (query.after or pick_list.next):
        return [
            PickTotal(item.sku, item.name, item.unit, item.quantity, len(item.picks))
            for item in pick_list.items
        ]
    date_condition = t"= {query.delivery_date}" if query.delivery_date else t"IS NULL"
    statement = t"""
        SELECT sku, max(line.name) AS name, max(unit) AS unit,
               sum(line.allocated - line.short) AS quantity, count(*) AS order_count
        FROM orders JOIN stock_order_lines AS line ON order_id = orders.id
        JOIN stock ON stock.id = stock_id
        WHERE status = {OrderStatus.CONFIRMED:l} AND delivery_date {date_condition:q}
          AND line.allocated + incoming > 0 AND line.is_tracked
          AND warehouse_id = {get_warehouse_id(connection, query.warehouse)}
        GROUP BY sku ORDER BY sku
    """
    with open_report_connection() as report_connection:
        return report_connection.fetch_all(PickTotal, statement)


class OrderNote(NamedTuple):
    order_id: UUID
    order_number: int
    customer: str | None
    text: str


def list_order_notes(connection: Connection, pick_list: PickList) -> list[OrderNote]:
    """Return the buyers' notes on the orders in `pick_list`, oldest order first."""
    order_ids = list({pick.order_id for item in pick_list.items for pick in item.picks})
    statement = t"""
        SELECT orders.id AS order_id, number AS order_number, note AS text,
               coalesce(customers.name, contact ->> 'name') AS customer
        FROM orders LEFT JOIN customers ON customers.id = customer_id
        WHERE orders.id = ANY({order_ids}::uuid[]) AND note <> '' ORDER BY orders.id
    """
    return connection.fetch_all(OrderNote, statement)
