"""Running a step for a batch of orders, so that one order's error or lock affects no other."""

from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

import structlog
from psycopg.errors import LockNotAvailable

from app.checkout import steps
from app.checkout.batches import (
    enqueue_next_batch,
    enqueue_separately,
    select_order_batch,
    was_any_order_advanced,
)
from app.checkout.blocked_orders import postpone_blocked_orders, postpone_if_contended
from app.checkout.outcomes import Outcomes, read_outcomes
from app.checkout.payment_reconciliation import reconcile_payment
from app.core.db.connection import Connection, open_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS
from app.core.messages import _
from app.events.alerts import raise_alert
from app.events.types import AlertType
from app.orders.locking import OrderUnitOfWork
from app.orders.models import UNLOCKED_STATUSES, FailureCode, OrderStatus
from app.orders.retries import increment_error_count
from app.orders.transitions import fail_order

logger = structlog.get_logger()

MAX_ERROR_COUNT = 5


class StepResult(NamedTuple):
    advanced_ids: list[UUID]
    # It covers every order that the task carried.
    outcomes: Outcomes
    # The database was unavailable, so the requeue job resumes the orders.
    is_postponed: bool = False


class _Step(NamedTuple):
    name: str
    start_status: OrderStatus
    end_status: OrderStatus
    advance_orders: Callable[[Connection, list[UUID]], list[UUID]]


_REVALIDATE = _Step(
    "revalidate", OrderStatus.QUEUED, OrderStatus.VALIDATED, steps.revalidate_orders
)
_HARD_LOCK = _Step("hard_lock", OrderStatus.VALIDATED, OrderStatus.LOCKED, steps.hard_lock_orders)
_PAY = _Step("pay", OrderStatus.LOCKED, OrderStatus.PAID, steps.pay_orders)
_ALLOCATE = _Step("allocate", OrderStatus.PAID, OrderStatus.CONFIRMED, steps.allocate_orders)


def run_revalidate(order_ids: list[UUID], *, alone: bool) -> StepResult:
    """Run the step for a batch, and publish the chain of the orders that remain queued.

    Later orders may rely on this message even if its own were cancelled, so only a duplicate ends.
    A postponed batch ends too, or two batches would publish each other until the database recovers.
    With `alone`, no other order joins the batch.
    """
    if alone:
        return _run_step(_REVALIDATE, order_ids, order_ids)
    batch = select_order_batch(order_ids)
    is_postponed = False
    try:
        result = _run_step(_REVALIDATE, postpone_if_contended(batch), {*order_ids, *batch})
        is_postponed = result.is_postponed
        return result
    except DATABASE_UNAVAILABLE_ERRORS:
        is_postponed = True
        raise
    finally:
        if not is_postponed and (batch or not was_any_order_advanced(order_ids)):
            enqueue_next_batch(batch)


def run_hard_lock(order_ids: list[UUID]) -> StepResult:
    return _run_step(_HARD_LOCK, order_ids, order_ids)


def run_pay(order_ids: list[UUID], *, via_provider: bool) -> StepResult:
    """Run the step. With `via_provider`, then call Stripe, and advance only the paid orders."""
    result = _run_step(_PAY, order_ids, order_ids)
    if not via_provider:
        return result
    paid_ids = list(filter(reconcile_payment, result.advanced_ids))
    return _build_result(_PAY, paid_ids, order_ids)


def run_allocate(order_ids: list[UUID]) -> StepResult:
    return _run_step(_ALLOCATE, order_ids, order_ids)


def _run_step(step: _Step, order_ids: list[UUID], carried_ids: Collection[UUID]) -> StepResult:
    """Run `step` for `order_ids`, and report on all of `carried_ids`.

    After an unexpected exception, each order of a batch gets a chain of its own. The exception is
    raised only by a task with one order, so that Flower shows the failure under that order's id.
    """
    try:
        advanced_ids = _advance_unblocked_orders(step, order_ids)
    except DATABASE_UNAVAILABLE_ERRORS as error:
        _log_step(logger.warning, "order.step_postponed", step, order_ids, error=str(error))
        outcome = f"{step.start_status}: postponed, because the database is unavailable"
        return StepResult([], dict.fromkeys(map(str, carried_ids), outcome), is_postponed=True)
    except Exception as error:
        if len(carried_ids) == 1:
            _log_step(logger.error, "order.step_failed", step, order_ids, error=repr(error))
            _record_step_error(order_ids[0], step.name, type(error).__name__)
            raise
        _log_step(logger.warning, "order.batch_split", step, order_ids, exc_info=error)
        enqueue_separately(step.start_status, order_ids)
        outcome = (
            f"{step.start_status}: retried alone, because the batch raised {type(error).__name__}"
        )
        return StepResult([], dict.fromkeys(map(str, carried_ids), outcome))
    return _build_result(step, advanced_ids, carried_ids)


def _advance_unblocked_orders(step: _Step, order_ids: list[UUID]) -> list[UUID]:
    """Run `step` in one transaction. After a lock timeout, repeat it without the blocked orders."""
    if not order_ids:
        return []
    try:
        with (
            open_connection() as connection,
            connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS),
        ):
            advanced_ids = step.advance_orders(connection, order_ids)
    except LockNotAvailable:
        unblocked_ids = postpone_blocked_orders(order_ids)
        if unblocked_ids != order_ids:
            return _advance_unblocked_orders(step, unblocked_ids)
        return [*_advance_unblocked_orders(step, [order_id]) for order_id in order_ids]
    _log_step(logger.info, "order.step", step, order_ids, moved=len(advanced_ids))
    return advanced_ids


def _build_result(
    step: _Step, advanced_ids: list[UUID], carried_ids: Collection[UUID]
) -> StepResult:
    outcomes = read_outcomes(set(carried_ids).difference(advanced_ids))
    return StepResult(
        advanced_ids, outcomes | dict.fromkeys(map(str, advanced_ids), step.end_status.value)
    )


def _log_step(
    log: Callable[..., object], event: str, step: _Step, order_ids: list[UUID], **fields: object
) -> None:
    log(event, step=step.name, order_ids=list(map(str, order_ids)), **fields)


def _record_step_error(order_id: UUID, step_name: str, exception_name: str) -> None:
    """Count an exception. At MAX_ERROR_COUNT, raise an alert and fail an order that is not charged.

    A paid order is never failed. It is retried until staff have fixed the cause.
    """
    with open_connection() as connection:
        if increment_error_count(connection, order_id) < MAX_ERROR_COUNT:
            return
        with connection.open_transaction():
            raise_alert(
                connection,
                AlertType.ORDER_ERRORS,
                order_id,
                cause=f"{exception_name} in {step_name}",
                step=step_name,
                exception=exception_name,
                count=MAX_ERROR_COUNT,
            )
        with connection.open_transaction():
            unit_of_work = OrderUnitOfWork(connection, [order_id])
            for order in unit_of_work.orders:
                if order.status in (*UNLOCKED_STATUSES, OrderStatus.LOCKED):
                    message = _("An internal error occurred. Nothing was charged.")
                    fail_order(unit_of_work, order, FailureCode.INTERNAL_ERROR, message)
