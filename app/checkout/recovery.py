"""Requeuing orders whose message was lost, and staff's actions on stuck orders."""

from collections import defaultdict
from itertools import batched
from uuid import UUID

from app.accounts.principals import Principal
from app.carts.changes import requeue_changes
from app.carts.lock_waits import pop_unblocked_carts
from app.checkout.batches import MAX_BATCH_SIZE, TASK_BY_STATUS, build_chain
from app.core.broker import publish_after_commit, publish_task
from app.core.db.connection import Connection, open_connection
from app.core.db.retry_queue import RETRY_DELAY_SECONDS
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _
from app.events.alerts import clear_alert
from app.events.log import record_event
from app.events.payloads.orders import OrderReleased, OrderRetried
from app.events.types import AlertType
from app.orders.locking import lock_order
from app.orders.models import PIPELINE_STATUSES, PROVIDER_METHODS, FailureCode, OrderStatus
from app.orders.retries import RunnableOrder, claim_overdue_orders, list_runnable_orders
from app.orders.status_errors import build_status_error, describe_status
from app.orders.transitions import fail_order
from app.payments.attempts import schedule_reconciliation


def requeue_overdue_orders() -> None:
    _requeue_orders(claim_overdue_orders())


def resume_unblocked_work() -> None:
    """Requeue the changes and orders of the carts that no longer wait for a locked row."""
    if cart_ids := pop_unblocked_carts():
        with open_connection() as connection:
            requeue_changes(connection, cart_ids)
            _requeue_orders(list_runnable_orders(connection, cart_ids))


def _requeue_orders(orders: list[RunnableOrder]) -> None:
    """Publish a chain from each order's status. After its first retry, an order is not batched."""
    batchable_ids: dict[OrderStatus, list[UUID]] = defaultdict(list)
    for order in orders:
        needs_provider = order.method in PROVIDER_METHODS
        if needs_provider or order.retry_delay_seconds > 2 * RETRY_DELAY_SECONDS:
            publish_task(build_chain(order.status, [order.id], needs_provider=needs_provider))
        else:
            batchable_ids[order.status].append(order.id)
    for status, order_ids in batchable_ids.items():
        for batch in batched(order_ids, MAX_BATCH_SIZE, strict=False):
            publish_task(build_chain(status, batch, needs_provider=False))


def retry_order(connection: Connection, principal: Principal, order_id: UUID) -> None:
    """Reset the error count of an order in the pipeline, and resume it from its status."""
    _unit_of_work, order = lock_order(connection, principal, order_id)
    if order.status not in PIPELINE_STATUSES:
        raise build_status_error(order, ErrorCode.ORDER_NOT_STUCK)
    order.error_count = 0
    clear_alert(
        connection, AlertType.ORDER_ERRORS, order.id, _("Retried by {actor}.", actor=principal.name)
    )
    record_event(connection, OrderRetried(order_id=order.id, by=principal.name))
    if order.status in TASK_BY_STATUS:
        chain = build_chain(order.status, [order.id], needs_provider=order.needs_provider)
        publish_after_commit(connection, chain)
    else:
        schedule_reconciliation(connection, order.id)


def release_order(
    connection: Connection, principal: Principal, order_id: UUID, reason: str
) -> None:
    """Fail an unpaid order in the pipeline, and release its holds.

    Its payment is still reconciled afterwards, so any charge for it is refunded.
    """
    unit_of_work, order = lock_order(connection, principal, order_id)
    if order.status not in PIPELINE_STATUSES or order.status == OrderStatus.PAID:
        detail = _("The order {status}. Cancel it instead.", status=describe_status(order.status))
        raise ConflictError(ErrorCode.ORDER_NOT_STUCK, detail)
    record_event(connection, OrderReleased(order_id=order.id, by=principal.name, reason=reason))
    fail_order(unit_of_work, order, FailureCode.RELEASED_BY_STAFF, reason, release_holds=True)
    schedule_reconciliation(connection, order.id)
    connection.flush_changes()
