"""The job that places the orders of standing orders.

Each run is one transaction under its standing order's lock. It stores the order, the run and the
next date together, so the job may be killed at any point, or run concurrently with itself.
"""

import time
from datetime import date
from typing import NamedTuple
from uuid import UUID

import structlog
from psycopg.errors import LockNotAvailable

from app.carts.lifecycle import build_cart
from app.checkout.load_shedding import check_capacity
from app.checkout.submission import place_order
from app.core.db.connection import Connection, open_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS
from app.core.errors import ApiError, ConflictError, ErrorCode
from app.core.messages import _, join_messages
from app.core.money import ZERO
from app.orders.schemas import OrderRequest, PaymentRequest
from app.standing_orders import rules
from app.standing_orders.changes import change_status
from app.standing_orders.lines import are_all_goods_invalid, describe_lines
from app.standing_orders.locking import ACTOR_NAME, StandingOrder, lock_standing_orders
from app.standing_orders.models import RunStatus, StandingOrderStatus
from app.standing_orders.runs import record_ordered_run, record_unordered_run
from app.standing_orders.schemas import LineOutcome

logger = structlog.get_logger()

# Standing orders use at most this share of the backlog limit, so that no buyer's order is refused.
_MAX_BACKLOG_SHARE = 0.5
# The next run of the job decides again after one of these.
_POSTPONING_CODES = (ErrorCode.OVERLOADED, ErrorCode.PAST_CUT_OFF)
_MAX_LISTED_ERRORS = 5
# Beat starts the job every 30 seconds. Longer runs would accumulate, and occupy upkeep's threads.
_MAX_JOB_SECONDS = 28


class _DueRun(NamedTuple):
    id: UUID
    next_date: date
    version: int


def run_due_standing_orders() -> None:
    """Decide every delivery date that is due. A locked or failing standing order is passed over."""
    select = t"""
        SELECT standing_orders.id, next_date, standing_orders.version
        FROM warehouses, LATERAL (SELECT {rules.build_last_due_date_sql():q}) AS due (last_date),
        LATERAL (
            SELECT * FROM standing_orders
            WHERE status = {StandingOrderStatus.ACTIVE:l} AND next_date <= last_date OFFSET 0
        ) AS standing_orders
        WHERE warehouses.id = (SELECT warehouse_id FROM customers WHERE id = customer_id)
        ORDER BY next_date, standing_orders.id
    """
    deadline = time.monotonic() + _MAX_JOB_SECONDS
    with open_connection() as connection:
        for first_run in connection.fetch_all(_DueRun, select):
            due_run: _DueRun | None = first_run
            try:
                while due_run and time.monotonic() < deadline:
                    due_run = _decide_run(connection, due_run)
            except LockNotAvailable:
                logger.info("standing_order.postponed", standing_order_id=str(first_run.id))
            except DATABASE_UNAVAILABLE_ERRORS:
                raise
            except Exception:  # it is retried until its cut-off, and is then reported as missed
                logger.exception("standing_order.failed", standing_order_id=str(first_run.id))


def _decide_run(connection: Connection, due_run: _DueRun) -> _DueRun | None:
    """Make `due_run`, and return the standing order's next run if that is due too."""
    try:
        with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
            if standing_order := _lock_if_unchanged(connection, due_run):
                _make_run(connection, standing_order)
    except ApiError as error:
        if error.code in _POSTPONING_CODES:
            return None
        with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
            if standing_order := _lock_if_unchanged(connection, due_run):
                _record_failure(connection, standing_order, error)
    if standing_order and standing_order.next_date != due_run.next_date:
        next_run = _DueRun(standing_order.id, standing_order.next_date, standing_order.version)
        return next_run if rules.is_run_due(standing_order) else None
    return None


def _lock_if_unchanged(connection: Connection, due_run: _DueRun) -> StandingOrder | None:
    condition = t"""
        standing_orders.id = {due_run.id} AND standing_orders.version = {due_run.version}
        AND next_date = {due_run.next_date} AND status = {StandingOrderStatus.ACTIVE:l}
    """
    return next(iter(lock_standing_orders(connection, condition, skip_locked=True)), None)


def _make_run(connection: Connection, standing_order: StandingOrder) -> None:
    if not rules.is_run_due(standing_order):
        return
    select_has_run = t"""SELECT EXISTS (
        SELECT FROM standing_runs
        WHERE standing_order_id = {standing_order.id} AND delivery_date = {standing_order.next_date}
    )"""
    plan = rules.plan_run(standing_order, standing_order.next_date)
    if connection.fetch_scalar(bool, select_has_run):
        rules.advance_next_date(standing_order)
    elif plan.message:
        record_unordered_run(connection, standing_order, plan.status, plan.message)
    else:
        _place_order(connection, standing_order)


def _place_order(connection: Connection, standing_order: StandingOrder) -> None:
    """Accept an order for the valid lines of `standing_order`, or raise an ApiError."""
    if not standing_order.is_customer_active:
        detail = _("The account is closed, so the standing order is now paused.")
        raise ConflictError(ErrorCode.CUSTOMER_INACTIVE, detail)
    check_capacity(connection, _MAX_BACKLOG_SHARE)
    cart, lines = build_cart(connection, standing_order.buyer, None), standing_order.parse_lines()
    views = describe_lines(connection, cart, lines)
    requests = [
        line.to_stock_request() for line, view in zip(lines, views, strict=True) if not view.error
    ]
    if not requests or are_all_goods_invalid(connection, views):
        errors = join_messages(
            "; ", [view.error for view in views if view.error][:_MAX_LISTED_ERRORS]
        )
        detail = (
            _("None of its goods can be ordered: {errors}.", errors=errors)
            if requests
            else _(
                "None of its {count} lines can be ordered: {errors}.",
                count=len(views),
                errors=errors,
            )
        )
        raise ConflictError(ErrorCode.NOTHING_TO_ORDER, detail)
    request = OrderRequest(
        lines=list(requests),
        delivery_date=standing_order.next_date,
        payment=PaymentRequest(method=standing_order.method),
        po_number=standing_order.po_number,
        note=standing_order.note,
    )
    order = place_order(connection, standing_order.buyer, request, standing_order.id)
    outcomes = [
        LineOutcome(
            sku=view.sku,
            name=view.name,
            unit=view.unit,
            requested=view.quantity,
            ordered=ZERO,
            backordered=ZERO,
            error=view.error,
        )
        for view in views
    ]
    record_ordered_run(connection, standing_order, order.id, outcomes)


def _record_failure(connection: Connection, standing_order: StandingOrder, error: ApiError) -> None:
    reasons = [field_error.message for field_error in error.field_errors]
    message = _("The order was refused: {reason}.", reason=reasons[0]) if reasons else error.detail
    record_unordered_run(connection, standing_order, RunStatus.FAILED, message, error.code)
    if error.code == ErrorCode.CUSTOMER_INACTIVE:
        change_status(connection, standing_order, StandingOrderStatus.PAUSED, ACTOR_NAME)
