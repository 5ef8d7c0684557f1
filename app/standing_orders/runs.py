"""Recording what a standing order did for a delivery date, and telling the buyer and staff."""

from collections.abc import Sequence
from uuid import UUID

from pydantic import BaseModel

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.messages import _
from app.core.money import ZERO
from app.events.alerts import clear_alerts, raise_alert
from app.events.log import record_event
from app.events.payloads.standing_orders import StandingOrderNotOrdered, StandingOrderOrdered
from app.events.types import AlertType
from app.orders.locking import OrderUnitOfWork
from app.orders.rules import Order
from app.orders.transitions import raise_standing_order_alert
from app.standing_orders.locking import StandingOrder
from app.standing_orders.models import RunStatus
from app.standing_orders.rules import advance_next_date
from app.standing_orders.schemas import LineOutcome


class _PendingRun(BaseModel):
    order_id: UUID
    pending_lines: list[LineOutcome]
    changes: list[LineOutcome]


def record_ordered_run(
    connection: Connection,
    standing_order: StandingOrder,
    order_id: UUID,
    lines: Sequence[LineOutcome],
) -> None:
    """Record that the locked `standing_order` has placed `order_id` for its next date."""
    event = StandingOrderOrdered(
        standing_order_id=standing_order.id,
        customer=standing_order.customer_ref,
        delivery_date=standing_order.next_date,
        order_id=order_id,
    )
    record_event(connection, event)
    _insert_run(connection, standing_order, RunStatus.ORDERED, None, order_id, lines)


def record_unordered_run(
    connection: Connection,
    standing_order: StandingOrder,
    status: RunStatus,
    message: str,
    code: str = "",
) -> None:
    """Record that the locked `standing_order` places no order for its next date.

    `code` is the cause of a run that has failed.
    """
    day, customer = standing_order.next_date, standing_order.customer_ref
    if status == RunStatus.FAILED:
        raise_standing_order_alert(connection, standing_order.id, customer, day, code, message)
    elif status == RunStatus.MISSED:
        alert_type, subject = AlertType.STANDING_ORDER_MISSED, standing_order.id
        raise_alert(
            connection, alert_type, subject, cause=str(day), customer=customer, delivery_date=day
        )
    event = StandingOrderNotOrdered(
        standing_order_id=standing_order.id,
        customer=customer,
        delivery_date=day,
        status=status,
        message=message,
    )
    record_event(connection, event)
    _insert_run(connection, standing_order, status, message, None, [])


def complete_runs(unit_of_work: OrderUnitOfWork, orders: Sequence[Order]) -> None:
    """Store how each of the just confirmed `orders` differs from its standing order.

    That cannot be derived later, because the buyer may amend the order.
    """
    connection = unit_of_work.connection
    select = t"""
        SELECT order_id, pending_lines, changes FROM standing_runs
        WHERE order_id = ANY({[order.id for order in orders]})
    """
    stock = unit_of_work.lock_reservations().stock
    assert stock
    runs = connection.fetch_all(_PendingRun, select)
    for run in runs:
        order_lines = {line.sku: line for line, _level in stock.list_order_lines(run.order_id)}
        for outcome in run.pending_lines:
            line = order_lines.get(outcome.sku)
            outcome.ordered = line.quantity if line else ZERO
            outcome.backordered = line.backordered if line else ZERO
            if outcome.ordered != outcome.requested or outcome.backordered:
                run.changes.append(outcome)
    rows = [run.model_dump(mode="json", include={"order_id", "changes"}) for run in runs]
    connection.execute(t"""
        UPDATE standing_runs SET pending_lines = '[]', changes = new.changes
        FROM jsonb_to_recordset({build_jsonb(rows)}) AS new (order_id uuid, changes jsonb)
        WHERE standing_runs.order_id = new.order_id
    """)
    subjects = [str(order.standing_order_id) for order in orders]
    resolution = _("The standing order has since been confirmed.")
    clear_alerts(connection, [AlertType.STANDING_ORDER_FAILED], subjects, resolution)


def _insert_run(
    connection: Connection,
    standing_order: StandingOrder,
    status: RunStatus,
    message: str | None,
    order_id: UUID | None,
    lines: Sequence[LineOutcome],
) -> None:
    pending_lines = [line.model_dump(mode="json") for line in lines if not line.error]
    changes = [line.model_dump(mode="json") for line in lines if line.error]
    connection.execute(t"""
        INSERT INTO standing_runs (
            standing_order_id, delivery_date, created_at, status, message, order_id,
            pending_lines, changes
        ) VALUES (
            {standing_order.id}, {standing_order.next_date}, {standing_order.now}, {status},
            {message}, {order_id}, {build_jsonb(pending_lines)}, {build_jsonb(changes)}
        )
    """)
    advance_next_date(standing_order)
