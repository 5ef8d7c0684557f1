"""Reading and listing orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from pydantic import Field
from sqlalchemy import case, func, select

from app.accounts.models import CustomerRecord
from app.accounts.principals import Principal
from app.carts.line_types import AnyOrderLineView, select_line_types
from app.core.db.connection import Connection
from app.core.db.reports import fetch_list, fetch_page
from app.core.errors import require_found
from app.core.pagination import Page
from app.core.settings import get_settings
from app.orders.locking import ORDER_COLUMNS_SQL
from app.orders.models import PIPELINE_STATUSES, OrderRecord, OrderStatus
from app.orders.rules import Order, build_schedule
from app.orders.schemas import OrderQuery, OrderStatusList, OrderStatusView, OrderView, PaymentView
from app.orders.search import build_order_search_filter

MAX_PAGE_LINES = 5_000

_STUCK_AFTER = timedelta(minutes=1)
_MAX_STUCK_ORDERS = 20


class StuckOrder(NamedTuple):
    id: UUID
    number: int
    status: str
    status_changed_at: datetime
    error_count: int


@dataclass(slots=True, kw_only=True)
class _OrderRow(Order):
    customer_ref: str | None


class _OrderId(NamedTuple):
    id: UUID


class _StatusRow(OrderStatusView):
    cart_id: UUID = Field(exclude=True)
    customer_id: int | None = Field(exclude=True)


def read_order(connection: Connection, principal: Principal, order_id: UUID) -> OrderView:
    return require_found(next(iter(read_orders(connection, principal, [order_id])), None), "order")


def read_orders(
    connection: Connection, principal: Principal, order_ids: list[UUID]
) -> list[OrderView]:
    """Return the orders among `order_ids` that `principal` may access, newest first."""
    statement = t"""
        SELECT {ORDER_COLUMNS_SQL:q}, ref AS customer_ref
        FROM orders LEFT JOIN customers ON customers.id = customer_id
        WHERE orders.id = ANY({order_ids}) ORDER BY orders.id DESC
    """
    orders = [
        order
        for order in connection.fetch_all(_OrderRow, statement)
        if principal.can_access_order(order.cart_id, order.customer_id)
    ]
    lines_by_order: dict[UUID, list[AnyOrderLineView]] = {order.id: [] for order in orders}
    orders_with_lines = [order for order in orders if order.status != OrderStatus.QUEUED]
    ids_with_lines = [order.id for order in orders_with_lines]
    for line_type in select_line_types(*order.line_types for order in orders_with_lines):
        for order_id, lines in line_type.read_order_lines(connection, ids_with_lines).items():
            lines_by_order[order_id] += lines
    return [
        build_order_view(order, order.customer_ref, lines_by_order[order.id]) for order in orders
    ]


def list_orders(connection: Connection, principal: Principal, query: OrderQuery) -> Page[OrderView]:
    """Find one page of order ids with the default planner, then read those orders by key.

    The page ends early after the order with which it reaches MAX_PAGE_LINES.
    """
    statement = select(OrderRecord.id).where(
        principal.build_customer_filter(OrderRecord.customer_id)
    )
    if query.customer:
        customer_id = select(CustomerRecord.id).where(CustomerRecord.ref == query.customer)
        statement = statement.where(OrderRecord.customer_id == customer_id.scalar_subquery())
    if query.q:
        statement = statement.where(build_order_search_filter(query.q))
    if query.since:
        statement = statement.where(OrderRecord.created_at >= query.since)
    filters = query.model_dump(
        include={"external_id", "number", "status", "po_number", "delivery_date"}, exclude_none=True
    )
    page = fetch_page(_OrderId, statement.filter_by(**filters), OrderRecord.id.desc(), query)
    order_ids = limit_total_lines(connection, [row.id for row in page.items])
    next_cursor = page.next if len(order_ids) == len(page.items) else str(order_ids[-1])
    return Page(items=read_orders(connection, principal, order_ids), next=next_cursor)


def limit_total_lines(connection: Connection, order_ids: list[UUID]) -> list[UUID]:
    """Return `order_ids` up to the order with which they have MAX_PAGE_LINES lines."""
    statement = t"""
        WITH RECURSIVE page (size, line_count) AS (
            SELECT 0, 0::int8
            UNION ALL
            SELECT size + 1, line_count
                + (SELECT count(*) FROM stock_order_lines WHERE order_id = next.id)
                + (SELECT count(*) FROM stay_order_lines WHERE order_id = next.id)
            FROM page, LATERAL (SELECT ({order_ids}::uuid[])[size + 1] AS id) AS next
            WHERE next.id IS NOT NULL AND line_count < {MAX_PAGE_LINES}
        )
        SELECT max(size) FROM page
    """
    return order_ids[: connection.fetch_scalar(int, statement)]


def read_order_statuses(
    connection: Connection, principal: Principal, order_ids: list[UUID]
) -> OrderStatusList:
    statement = t"""
        SELECT id, cart_id, customer_id, status, failure FROM orders WHERE id = ANY({order_ids})
    """
    statuses = {
        row.id: row
        for row in connection.fetch_all(_StatusRow, statement)
        if principal.can_access_cart(row.cart_id, row.customer_id)
    }
    return OrderStatusList(
        items=[statuses[order_id] for order_id in order_ids if order_id in statuses],
        unknown=[order_id for order_id in order_ids if order_id not in statuses],
    )


def find_order_status(connection: Connection, order_id: UUID) -> OrderStatus | None:
    status = connection.fetch_optional_scalar(
        str, t"SELECT status FROM orders WHERE id = {order_id}"
    )
    return OrderStatus(status) if status else None


def list_stuck_orders() -> list[StuckOrder]:
    """Return the oldest orders that are a minute late for a worker or for their payment."""
    waiting_since = case(
        (OrderRecord.status == OrderStatus.AWAITING_PAYMENT, OrderRecord.lock_expires_at),
        else_=OrderRecord.status_changed_at,
    )
    statement = (
        select(
            OrderRecord.id,
            OrderRecord.number,
            OrderRecord.status,
            OrderRecord.status_changed_at,
            OrderRecord.error_count,
        )
        .where(OrderRecord.status.in_(PIPELINE_STATUSES), waiting_since < func.now() - _STUCK_AFTER)
        .order_by(OrderRecord.id)
        .limit(_MAX_STUCK_ORDERS)
    )
    return fetch_list(StuckOrder, statement)


def build_order_view(
    order: Order, customer_ref: str | None, lines: Sequence[AnyOrderLineView]
) -> OrderView:
    is_awaiting_payment = order.status == OrderStatus.AWAITING_PAYMENT
    return OrderView(
        id=order.id,
        number=order.number,
        version=order.calculate_public_version(line.version for line in lines),
        status=order.status,
        cart_id=order.cart_id,
        customer=customer_ref,
        contact=order.contact,
        lines=lines,
        net=order.net,
        tax=order.tax,
        total=None if order.net is None else order.total,
        currency=get_settings().currency,
        failure=order.failure,
        payment=PaymentView(
            method=order.method,
            status=order.payment_status,
            paid=order.paid,
            refunded=order.refunded,
            refund_pending=order.refund_pending,
            disputed=order.disputed,
            balance=order.balance,
            due_now=order.due_now,
            schedule=build_schedule(order.list_unpaid_installments()),
            action_url=order.action_url,
            deadline=order.lock_expires_at if is_awaiting_payment else None,
        ),
        delivery_address=order.delivery_address,
        delivery_date=order.delivery_date,
        earliest_delivery_date=order.earliest_delivery_date,
        cut_off_at=order.cut_off_at,
        standing_order_id=order.standing_order_id,
        external_id=order.external_id,
        po_number=order.po_number,
        note=order.note,
        created_at=order.created_at,
        updated_at=max([order.updated_at, *(line.updated_at for line in lines if line.updated_at)]),
        confirmed_at=order.confirmed_at,
    )
