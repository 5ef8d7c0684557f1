"""Building and publishing the Celery chain. Under a backlog, queued orders share one chain."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from celery import chain
from celery.canvas import Signature

from app.carts.lock_waits import IS_BLOCKED_SQL
from app.core.broker import build_task, get_publisher, publish_task
from app.core.db.connection import Connection, open_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.retry_queue import RETRY_DELAY_SECONDS
from app.core.db.sql import render_sql, render_value_list
from app.orders.models import PROVIDER_METHODS, OrderStatus
from app.orders.rules import Order

MAX_BATCH_SIZE = 32

# The task of each step, by the status that it starts from, in chain order.
TASK_BY_STATUS = {
    OrderStatus.QUEUED: "checkout.revalidate",
    OrderStatus.VALIDATED: "checkout.hard_lock",
    OrderStatus.LOCKED: "checkout.pay",
    OrderStatus.PAID: "checkout.allocate",
}

_IS_QUEUED_SQL = render_sql(t"status = {OrderStatus.QUEUED}")
# An order gets its own chain if it needs the provider, or was requeued, raised an error or waits.
_IS_BATCHABLE_SQL = render_sql(t"""
    method NOT IN {render_value_list(PROVIDER_METHODS):q}
    AND retry_delay_seconds = {RETRY_DELAY_SECONDS} AND error_count = 0 AND NOT {IS_BLOCKED_SQL:q}
""")


def build_chain(
    status: OrderStatus, order_ids: Sequence[UUID], *, needs_provider: bool, alone: bool = False
) -> Signature[None]:
    """Build the chain from `status` to `confirmed`. Each task passes on the advanced ids."""
    statuses = list(TASK_BY_STATUS)
    tasks = [
        _build_step(start_status, needs_provider=needs_provider)
        for start_status in statuses[statuses.index(status) :]
    ]
    tasks[0]["args"] = ([str(order_id) for order_id in order_ids],)
    if alone and status == OrderStatus.QUEUED:
        tasks[0]["kwargs"] = {"alone": True}
    return chain(*tasks, app=get_publisher())


def enqueue_order(connection: Connection, order: Order) -> None:
    """Publish the chain of a committed `order`, unless a batchable order was queued just before it.

    In that case the earlier order's chain includes this one, or `enqueue_next_batch` publishes it.
    """
    select_earlier_order = t"""
        SELECT id FROM orders WHERE id < {order.id} AND {_IS_QUEUED_SQL:q} AND {_IS_BATCHABLE_SQL:q}
        AND created_at > now() - interval '1 second' ORDER BY id DESC LIMIT 1
    """
    with suppress(*DATABASE_UNAVAILABLE_ERRORS):
        if order.needs_provider or not connection.fetch_scalars(UUID, select_earlier_order):
            publish_task(
                build_chain(OrderStatus.QUEUED, [order.id], needs_provider=order.needs_provider)
            )


def enqueue_separately(status: OrderStatus, order_ids: Sequence[UUID]) -> None:
    """Publish one chain from `status` for each of the batchable `order_ids`, which none joins."""
    for order_id in order_ids:
        publish_task(build_chain(status, [order_id], needs_provider=False, alone=True))


def select_order_batch(order_ids: list[UUID]) -> list[UUID]:
    """Return the queued orders among `order_ids` and, if they are batchable, the oldest others."""
    statement = t"""
        WITH requested AS (
            SELECT id, {_IS_BATCHABLE_SQL:q} AS is_batchable FROM orders
            WHERE id = ANY({order_ids}) AND {_IS_QUEUED_SQL:q}
        )
        SELECT id FROM requested UNION (
            SELECT id FROM orders WHERE {_IS_QUEUED_SQL:q} AND {_IS_BATCHABLE_SQL:q}
            AND (SELECT bool_and(is_batchable) FROM requested)
            ORDER BY id LIMIT {MAX_BATCH_SIZE - 1:l}
        )
    """
    with open_connection() as connection:
        return connection.fetch_scalars(UUID, statement)


def was_any_order_advanced(order_ids: list[UUID]) -> bool:
    """Return whether another chain has advanced one of `order_ids`, as opposed to their ending."""
    statement = t"""
        SELECT id FROM orders WHERE id = ANY({order_ids})
        AND status NOT IN ({OrderStatus.CANCELLED}, {OrderStatus.FAILED})
    """
    with open_connection() as connection:
        return bool(connection.fetch_scalars(UUID, statement))


def enqueue_next_batch(processed_ids: list[UUID]) -> None:
    """Publish a chain for the oldest batchable order that is not among `processed_ids`.

    Call it after `revalidate`, for the orders that arrived meanwhile and published no message.
    """
    statement = t"""
        SELECT id FROM orders WHERE {_IS_QUEUED_SQL:q} AND {_IS_BATCHABLE_SQL:q}
        AND id <> ALL({processed_ids}) ORDER BY id LIMIT 1
    """
    with open_connection() as connection:
        order_ids = connection.fetch_scalars(UUID, statement)
    if order_ids:
        publish_task(build_chain(OrderStatus.QUEUED, order_ids, needs_provider=False))


def _build_step(start_status: OrderStatus, *, needs_provider: bool) -> Signature[None]:
    task_name = TASK_BY_STATUS[start_status]
    if needs_provider and start_status == OrderStatus.LOCKED:
        # It runs on its own queue, so that a slow provider delays no other order.
        return build_task(task_name, via_provider=True).set(queue="payments")
    return build_task(task_name)
