"""Sales by day and by product.

Goods are sold when they are shipped, and a return is a negative sale on its own day. A stay is sold
on its check-out date. Sales of goods are summed from `sales_entries`.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from string.templatelib import Template
from typing import NamedTuple

from app.core import limits
from app.core.db.connection import Connection
from app.core.db.reports import open_report_connection
from app.core.db.sql import join_sql
from app.core.errors import FieldError, InvalidRequestError
from app.core.messages import _
from app.core.money import ZERO, get_decimal_places
from app.core.pagination import Page
from app.reports.ranking import NO_LIMIT_SQL, fetch_ranked_page
from app.reports.schemas import (
    DailySalesReport,
    DailySalesRow,
    ProductSalesRow,
    SalesFilter,
    SalesQuery,
    SalesTotals,
)
from app.reports.warehouses import ReportWarehouse, fetch_report_warehouses
from app.stays.models import StayState

DEFAULT_PERIOD_DAYS = 14


class _Scope(NamedTuple):
    start_date: date
    end_date: date
    warehouses: Sequence[ReportWarehouse]
    # A stay belongs to no warehouse, so a report on one warehouse has none.
    includes_stays: bool

    def list_days(self) -> list[date]:
        day_count = (self.end_date - self.start_date).days + 1
        return [self.start_date + timedelta(days=index) for index in range(day_count)]


def read_daily_sales(filters: SalesFilter) -> DailySalesReport:
    """Return the sales of each day of the period, and their totals."""
    with open_report_connection() as connection:
        scope = _resolve_scope(connection, filters)
        rows = connection.fetch_all(DailySalesRow, _build_daily_query(scope))
    totals = {
        name: sum((getattr(row, name) for row in rows), ZERO) for name in SalesTotals.model_fields
    }
    return DailySalesReport(
        start_date=scope.start_date,
        end_date=scope.end_date,
        items=rows,
        totals=SalesTotals(**totals),
    )


def list_product_sales(query: SalesQuery) -> Page[ProductSalesRow]:
    """List the products and rental units that have sales in the period, highest first."""
    with open_report_connection() as connection:
        build_query = partial(_build_product_query, _resolve_scope(connection, query))
        return fetch_ranked_page(connection, ProductSalesRow, build_query, query)


def build_daily_export_query(filters: SalesFilter) -> Template:
    with open_report_connection() as connection:
        return _build_daily_query(_resolve_scope(connection, filters))


def build_product_export_query(filters: SalesFilter) -> Template:
    with open_report_connection() as connection:
        return _build_product_query(_resolve_scope(connection, filters), NO_LIMIT_SQL)


def _resolve_scope(connection: Connection, filters: SalesFilter) -> _Scope:
    """Apply the defaults to `filters`, or raise an InvalidRequestError for an invalid period."""
    warehouses = fetch_report_warehouses(connection, filters.warehouse)
    end_date = filters.end_date or max(warehouse.today for warehouse in warehouses)
    start_date = filters.start_date or end_date - timedelta(days=DEFAULT_PERIOD_DAYS - 1)
    earliest = end_date - timedelta(days=limits.MAX_REPORT_DAYS - 1)
    if not earliest <= start_date <= end_date:
        error = FieldError(
            ("start_date",),
            "invalid_period",
            _(
                "a period has 1 to {max_days} days, "
                "so it must start between {earliest} and {latest}",
                max_days=limits.MAX_REPORT_DAYS,
                earliest=earliest,
                latest=end_date,
            ),
        )
        raise InvalidRequestError(error)
    return _Scope(start_date, end_date, warehouses, includes_stays=filters.warehouse is None)


def _build_daily_query(scope: _Scope) -> Template:
    """Build the query for each DailySalesRow. Each day of each warehouse is one index range."""
    ranges = [
        t"({day:l}::date, {warehouse.id:l}, {start:l}::timestamptz, {end:l}::timestamptz)"
        for day in scope.list_days()
        for warehouse in scope.warehouses
        for start, end in [warehouse.calculate_time_range(day, day)]
    ]
    return t"""
        SELECT day, goods.net + returned AS shipped, returned, coalesce(stays.net, 0) AS stays,
               goods.net + coalesce(stays.net, 0) AS net,
               goods.tax + coalesce(stays.tax, 0) AS tax
        FROM (
            SELECT day, coalesce(sum(net), 0) AS net,
                   coalesce(sum(returned), 0) AS returned, coalesce(sum(tax), 0) AS tax
            FROM (VALUES {join_sql(", ", ranges):q}) AS days (day, id, starts_at, ends_at),
            LATERAL (
                SELECT sum(net) AS net, -sum(net) FILTER (WHERE quantity < 0) AS returned,
                       sum(tax) AS tax
                FROM sales_entries WHERE warehouse_id = days.id AND at >= starts_at AND at < ends_at
            ) AS sums GROUP BY day
        ) AS goods LEFT JOIN (
            SELECT check_out AS day, sum(net) AS net, sum(tax) AS tax
            FROM {_build_stay_source(scope):q} GROUP BY 1
        ) AS stays USING (day) ORDER BY day
    """


def _build_product_query(scope: _Scope, limit_clause: Template) -> Template:
    conditions = [
        t"warehouse_id = {warehouse.id:l} AND at >= {start:l} AND at < {end:l}"
        for warehouse in scope.warehouses
        for start, end in [warehouse.calculate_time_range(scope.start_date, scope.end_date)]
    ]
    return t"""
        SELECT kind, coalesce(sku, units.code) AS code, coalesce(products.name, units.name) AS name,
               coalesce(unit, 'night') AS unit, quantity, net
        FROM (
            SELECT 'product' AS kind, product_id AS id, sum(quantity) AS quantity, sum(net) AS net
            FROM sales_entries WHERE {join_sql(" OR ", conditions):q} GROUP BY product_id
            UNION ALL
            SELECT 'stay', unit_id, sum(nights), sum(net)
            FROM {_build_stay_source(scope):q} GROUP BY unit_id
            ORDER BY net DESC, id, kind {limit_clause:q}
        ) AS page
        LEFT JOIN products ON kind = 'product' AND products.id = page.id
        LEFT JOIN units ON kind = 'stay' AND units.id = page.id
        ORDER BY net DESC, page.id, kind
    """


def _build_stay_source(scope: _Scope) -> Template:
    """Build a FROM item with the stays, and the fees of cancelled ones, that end in the period."""
    decimal_places = get_decimal_places()
    return t"""(
        SELECT unit_id, check_out, net,
               round(net * (terms ->> 'tax_rate')::numeric, {decimal_places:l}) AS tax,
               CASE WHEN state = {StayState.CANCELLED:l} THEN 0 ELSE check_out - check_in END
                   AS nights
        FROM stay_order_lines JOIN units ON units.id = unit_id,
        round(billed, {decimal_places:l}) AS net
        WHERE {scope.includes_stays:l} AND state <> {StayState.PENDING:l}
          AND (state <> {StayState.CANCELLED:l} OR billed > 0)
          AND check_out BETWEEN {scope.start_date:l} AND {scope.end_date:l}
          AND check_out <= (statement_timestamp() AT TIME ZONE timezone)::date
    ) AS ended_stays"""
