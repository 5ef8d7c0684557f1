"""The retry state of orders in the pipeline."""

from dataclasses import dataclass
from uuid import UUID

from app.carts.lock_waits import IS_BLOCKED_SQL
from app.core.db.connection import Connection
from app.core.db.retry_queue import claim_overdue_rows
from app.core.db.sql import render_value_list
from app.orders.models import RUNNABLE_STATUSES, OrderRecord, OrderStatus, PaymentMethod


@dataclass
class RunnableOrder:
    id: UUID
    status: OrderStatus
    method: PaymentMethod
    retry_delay_seconds: int


def claim_overdue_orders() -> list[RunnableOrder]:
    return claim_overdue_rows(OrderRecord, RunnableOrder, unless=IS_BLOCKED_SQL)


def list_runnable_orders(connection: Connection, cart_ids: list[UUID]) -> list[RunnableOrder]:
    """Return the orders of `cart_ids` that wait for a worker, oldest first."""
    statement = t"""
        SELECT id, status, method, retry_delay_seconds FROM orders
        WHERE id = ANY(ARRAY(SELECT order_id FROM carts WHERE id = ANY({cart_ids})))
        AND status IN {render_value_list(RUNNABLE_STATUSES):q} ORDER BY id
    """
    return connection.fetch_all(RunnableOrder, statement)


def increment_error_count(connection: Connection, order_id: UUID) -> int:
    """Count one more exception in the order's steps, and return the new count."""
    statement = t"""
        UPDATE orders SET error_count = error_count + 1 WHERE id = {order_id} RETURNING error_count
    """
    return connection.fetch_scalar(int, statement)
