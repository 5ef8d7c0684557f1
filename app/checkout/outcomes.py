"""The outcome of each order that a task carried. It is the task's result, which Flower shows."""

from collections.abc import Collection
from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID

from app.carts.lock_waits import IS_BLOCKED_SQL
from app.core.db.connection import open_connection
from app.orders.models import OrderStatus

# An order's status, by its id. A colon and the reason follow if the order has failed or waits.
type Outcomes = dict[str, str]


class _OrderState(NamedTuple):
    id: UUID
    status: OrderStatus
    failure_code: str | None
    is_blocked: bool
    was_deferred: bool

    @property
    def outcome(self) -> str:
        if self.status == OrderStatus.FAILED:
            return f"{self.status}: {self.failure_code}"
        if self.is_blocked:
            return f"{self.status}: waits for a locked row"
        if self.was_deferred and self.status == OrderStatus.VALIDATED:
            return f"{self.status}: waits for a VIP window"
        return str(self.status)


def read_outcomes(order_ids: Collection[UUID]) -> Outcomes:
    return _read_outcomes(t"{list(order_ids)}") if order_ids else {}


def read_payment_outcome(payment_id: UUID) -> Outcomes:
    return _read_outcomes(t"ARRAY(SELECT order_id FROM payments WHERE id = {payment_id})")


def read_charge_outcome(charge_id: str) -> Outcomes:
    return _read_outcomes(t"ARRAY(SELECT order_id FROM charges WHERE id = {charge_id})")


def read_refund_outcome(refund_id: UUID) -> Outcomes:
    return _read_outcomes(t"""ARRAY(
        SELECT order_id FROM refunds JOIN charges ON charges.id = charge_id
        WHERE refunds.id = {refund_id}
    )""")


def _read_outcomes(order_ids: Template) -> Outcomes:
    statement = t"""
        SELECT id, status, failure ->> 'code' AS failure_code, {IS_BLOCKED_SQL:q} AS is_blocked,
               was_deferred
        FROM orders WHERE id = ANY({order_ids:q})
    """
    with open_connection() as connection:
        return {
            str(state.id): state.outcome for state in connection.fetch_all(_OrderState, statement)
        }
