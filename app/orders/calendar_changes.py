"""Changing a warehouse's delivery calendar, and what that does to its open orders."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta
from string.templatelib import Template
from uuid import UUID

from pydantic import BaseModel

from app.catalog.delivery_calendar import find_calendar_violation, get_local_date
from app.catalog.schemas import WarehouseRequest, WarehouseView
from app.catalog.warehouses import read_warehouse
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_catalog, lock_matching_rows
from app.core.db.sql import render_value_list
from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.alerts import AlertSubject, clear_alerts, raise_alert_group
from app.events.types import AlertType
from app.holds.schemas import LineTypeName
from app.inventory.availability import ViewerTerms, fetch_warehouse_terms
from app.inventory.warehouses import save_warehouse
from app.orders.cut_offs import set_order_delivery_date
from app.orders.locking import OrderUnitOfWork
from app.orders.models import PIPELINE_STATUSES, OrderStatus
from app.orders.rules import Order

_CUT_OFF_FIELDS = frozenset({"timezone", "cut_off"})
_OPEN_STATUSES = (*PIPELINE_STATUSES, OrderStatus.CONFIRMED)


class OrderOnClosedDate(BaseModel):
    order_id: UUID
    number: int
    """The order's number."""
    customer: str | None
    """The customer's ref. `null` for a guest."""
    delivery_date: date
    """The order's date, on which the warehouse does not deliver."""


class SavedWarehouseView(WarehouseView):
    affected_orders: list[OrderOnClosedDate]
    """The open orders for dates on which the warehouse does not deliver. They keep their dates."""


def save_warehouse_and_update_orders(
    connection: Connection,
    code: str,
    request: WarehouseRequest,
    precondition: Precondition = UNCONDITIONAL,
) -> SavedWarehouseView:
    """Save the warehouse `code`, and update the cut-offs and the alerts of its open orders."""
    lock_catalog(connection)
    return _save_locked_warehouse(connection, code, request, precondition)


def change_closed_dates(
    connection: Connection, code: str, days: Collection[date], *, is_closed: bool
) -> SavedWarehouseView:
    """Close or reopen `days` in the warehouse `code`, and drop its closed dates that are past."""
    lock_catalog(connection)
    closed_dates = set(read_warehouse(connection, code).closed_dates)
    terms = fetch_warehouse_terms(connection, code)
    assert terms
    today = get_local_date(terms, terms.now)
    if is_closed and min(days) < today:
        raise InvalidRequestError(FieldError((), "past_date", _("{day} is past.", day=min(days))))
    closed_dates = closed_dates.union(days) if is_closed else closed_dates.difference(days)
    future_dates = [day for day in closed_dates if day >= today]
    if len(future_dates) > limits.MAX_CLOSED_DATES:
        message = _(
            "a warehouse may have at most {limit} closed dates.", limit=limits.MAX_CLOSED_DATES
        )
        error = FieldError((), "too_long", message)
        raise InvalidRequestError(error)
    request = WarehouseRequest(closed_dates=future_dates)
    return _save_locked_warehouse(connection, code, request, UNCONDITIONAL)


def list_orders_on_closed_dates(
    connection: Connection, terms: ViewerTerms
) -> list[OrderOnClosedDate]:
    """Return the warehouse's open orders of goods for the dates on which it does not deliver."""
    closed_dates = [day for day in _list_days(terms) if find_calendar_violation(terms, day)]
    select = t"""
        SELECT order_id, number, delivery_date,
               (SELECT ref FROM customers WHERE id = customer_id) AS customer
        FROM ({_build_open_orders_sql(terms, closed_dates):q}) AS open_orders
        ORDER BY delivery_date, number
    """
    return connection.fetch_all(OrderOnClosedDate, select)


def _save_locked_warehouse(
    connection: Connection, code: str, request: WarehouseRequest, precondition: Precondition
) -> SavedWarehouseView:
    """Save under the catalog lock. Orders are locked first, because saving may lock stock rows.

    The warehouse's lock waits for every order that `check_order_date` has accepted to commit.
    """
    lock_matching_rows(connection, LockRank.WAREHOUSES, t"code = {code}")
    old_terms = fetch_warehouse_terms(connection, code)
    orders = _lock_affected_orders(connection, old_terms, request) if old_terms else []
    warehouse = save_warehouse(connection, code, request, precondition)
    terms = fetch_warehouse_terms(connection, code)
    assert terms
    for order in orders:
        old_cut_off_at = order.cut_off_at
        if order.delivery_date:  # An amendment may have removed it before the lock.
            set_order_delivery_date(order, terms, order.delivery_date)
        if order.cut_off_at != old_cut_off_at:
            order.mark_changed()
    if old_terms and orders:
        _update_alerts(connection, orders, old_terms, terms)
    affected_orders = list_orders_on_closed_dates(connection, terms)
    return SavedWarehouseView.model_construct(**dict(warehouse), affected_orders=affected_orders)


def _list_days(terms: ViewerTerms) -> list[date]:
    """Return every date that an order may have, from today."""
    today = get_local_date(terms, terms.now)
    return [today + timedelta(offset) for offset in range(limits.MAX_DAYS_AHEAD + 1)]


def _build_open_orders_sql(terms: ViewerTerms, days: list[date]) -> Template:
    """Select the open orders of goods for `days`. Each half of the union has its own index."""
    select = t"""
        SELECT id AS order_id, number, customer_id, delivery_date FROM orders
        WHERE delivery_date = ANY({days}::date[]) AND {LineTypeName.STOCK:l} = ANY(line_types)
          AND (SELECT warehouse_id FROM carts WHERE carts.id = cart_id) = {terms.warehouse_id}
    """
    return t"""
        {select:q} AND status = {OrderStatus.CONFIRMED:l}
        UNION ALL {select:q} AND status IN {render_value_list(PIPELINE_STATUSES):q}
    """


def _lock_affected_orders(
    connection: Connection, terms: ViewerTerms, request: WarehouseRequest
) -> Sequence[Order]:
    """Lock the open orders for the dates whose cut-off or closure `request` changes."""
    changed_values = {
        name: getattr(request, name) for name in _CUT_OFF_FIELDS & request.model_fields_set
    }
    if "delivery_weekdays" in request.model_fields_set:
        changed_values["warehouse_weekdays"] = request.delivery_weekdays
    if "closed_dates" in request.model_fields_set:
        changed_values["closed_dates_json"] = json.dumps(request.closed_dates, default=str)
    new_terms = replace(terms, **changed_values)
    days = [
        day
        for day in _list_days(terms)
        if (terms.timezone, terms.cut_off) != (new_terms.timezone, new_terms.cut_off)
        or find_calendar_violation(terms, day) != find_calendar_violation(new_terms, day)
    ]
    select = t"SELECT order_id FROM ({_build_open_orders_sql(terms, days):q}) AS open_orders"
    if not days or not (order_ids := connection.fetch_scalars(UUID, select)):
        return []
    return OrderUnitOfWork(connection, order_ids, lock_accounts=False).orders


def _update_alerts(
    connection: Connection, orders: Sequence[Order], old_terms: ViewerTerms, terms: ViewerTerms
) -> None:
    """Raise an alert for each of `orders` whose date has just closed, and clear the reopened."""
    alerts_by_date: dict[date, dict[AlertSubject, JsonObject]] = defaultdict(dict)
    deliverable_ids = []
    for order in orders:
        if not (day := order.delivery_date) or order.status not in _OPEN_STATUSES:
            continue
        if not find_calendar_violation(terms, day):
            deliverable_ids.append(order.id)
        elif not find_calendar_violation(old_terms, day):
            alerts_by_date[day][order.id] = {"delivery_date": day.isoformat()}
    for day, alerts in alerts_by_date.items():
        raise_alert_group(connection, AlertType.ORDER_ON_CLOSED_DATE, day.isoformat(), alerts)
    resolution = _("The warehouse delivers on that date again.")
    clear_alerts(connection, [AlertType.ORDER_ON_CLOSED_DATE], deliverable_ids, resolution)
