"""Reorder suggestions, and the draft purchase order that is made from them.

SQL finds the products that may need an order. The pure functions then decide, so only those
products cost any work in Python.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import batched
from typing import NamedTuple

from app.catalog.products import normalize_sku
from app.catalog.warehouses import get_warehouse_id
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.reports import open_report_connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _
from app.core.money import ZERO
from app.core.pagination import Page, get_next_cursor
from app.inventory.expiry_forecast import build_daily_demand_sql, calculate_unsold_quantities
from app.inventory.formulas import SOLD_QUANTITY_SQL
from app.inventory.models import LotStatus
from app.inventory.preview import read_stock_levels
from app.inventory.rules import StockLevel
from app.purchasing.purchase_orders import create_purchase_order
from app.purchasing.queries import IS_OVERDUE_SQL, PURCHASE_ORDERS_SQL, TODAY_SQL
from app.purchasing.reorder_schemas import (
    ReorderQuery,
    ReorderRequest,
    ReorderResult,
    ReorderSuggestionView,
)
from app.purchasing.rules import ReorderInputs, calculate_reorder_quantity
from app.purchasing.schemas import PurchaseOrderLineRequest, PurchaseOrderRequest
from app.purchasing.suppliers import get_supplier_id, require_active_supplier

# The catalog is read in ranges of this many products, so a page that fills early is cheap.
_FIRST_RANGE_SIZE, _MAX_RANGE_SIZE = 1_000, 16_000


class _SkuRange(NamedTuple):
    after_key: str
    last_key: str


@dataclass(frozen=True, slots=True, kw_only=True)
class _Candidate(ReorderInputs):
    stock_id: int
    sku: str
    name: str
    unit: str
    supplier: str
    supplier_name: str
    overdue: Decimal
    # The first day that the next order, and not this one, has to cover.
    horizon: date
    # Whether a lot is unsellable, or expires before the horizon.
    has_stock_at_risk: bool


def list_reorder_suggestions(
    connection: Connection, query: ReorderQuery
) -> Page[ReorderSuggestionView]:
    """List the products that should be ordered for a warehouse, by SKU."""
    warehouse_id = get_warehouse_id(connection, query.warehouse)
    supplier_id = get_supplier_id(connection, query.supplier) if query.supplier else None
    rows = _fetch_suggestions(warehouse_id, supplier_id, query.after or "", query.limit + 1)
    cursor = get_next_cursor(rows, query.limit, lambda row: row.sku)
    return Page(items=rows[: query.limit], next=cursor)


def create_reorder_draft(
    connection: Connection, request: ReorderRequest, actor: str
) -> ReorderResult:
    """Create a draft with a supplier's suggestions, or raise a ConflictError if there are none.

    A draft counts as on order, and the supplier's lock makes a concurrent request see it.
    """
    warehouse_id = get_warehouse_id(connection, request.warehouse)
    supplier_id = get_supplier_id(connection, request.supplier)
    expected_on = connection.fetch_scalar(
        date,
        t"""
        SELECT {TODAY_SQL:q} + lead_days::int FROM suppliers, warehouses
        WHERE suppliers.id = {supplier_id} AND warehouses.id = {warehouse_id}
        FOR NO KEY UPDATE OF suppliers
        """,
    )
    require_active_supplier(connection, supplier_id)
    max_lines = limits.MAX_PURCHASE_ORDER_LINES
    if not (suggestions := _fetch_suggestions(warehouse_id, supplier_id, "", max_lines + 1)):
        detail = _(
            "There is nothing to order. Stock, drafts and open purchase orders cover demand."
        )
        raise ConflictError(ErrorCode.NOTHING_TO_ORDER, detail)
    # A suggestion is not bounded by the limit on the quantities of requests.
    lines = [
        PurchaseOrderLineRequest.model_construct(sku=suggestion.sku, quantity=suggestion.quantity)
        for suggestion in suggestions[:max_lines]
    ]
    draft_request = PurchaseOrderRequest(
        **dict(request), expected_on=expected_on, status="draft", lines=lines
    )
    draft = create_purchase_order(connection, draft_request, actor)
    return ReorderResult(**dict(draft), has_more_suggestions=len(suggestions) > max_lines)


def _fetch_suggestions(
    warehouse_id: int, supplier_id: int | None, after_sku: str, limit: int
) -> list[ReorderSuggestionView]:
    suggestions: list[ReorderSuggestionView] = []
    with open_report_connection() as connection:
        for sku_range in _iterate_sku_ranges(connection, normalize_sku(after_sku)):
            candidates = _fetch_candidates(connection, warehouse_id, supplier_id, sku_range)
            for batch in batched(candidates, limit, strict=False):
                suggestions += _build_suggestions(connection, batch)
                if len(suggestions) >= limit:
                    return suggestions[:limit]
    return suggestions


def _iterate_sku_ranges(connection: Connection, after_key: str) -> Iterator[_SkuRange]:
    """Yield consecutive ranges of growing size, which cover all SKU keys after `after_key`."""
    size = _FIRST_RANGE_SIZE
    while last_key := connection.fetch_optional_scalar(
        str,
        t"""
        SELECT max(sku_key) FROM (
            SELECT sku_key FROM products WHERE sku_key > {after_key} ORDER BY 1 LIMIT {size}
        ) AS next_products
        """,
    ):
        yield _SkuRange(after_key, last_key)
        after_key, size = last_key, min(2 * size, _MAX_RANGE_SIZE)


def _build_suggestions(
    connection: Connection, candidates: Sequence[_Candidate]
) -> Iterator[ReorderSuggestionView]:
    stock_ids = [candidate.stock_id for candidate in candidates if candidate.has_stock_at_risk]
    levels = read_stock_levels(connection, stock_ids)
    for candidate in candidates:
        if level := levels.get(candidate.stock_id):
            candidate = _add_losses(candidate, level)
        if quantity := calculate_reorder_quantity(candidate):
            yield ReorderSuggestionView(
                **asdict(candidate),
                target=candidate.target,
                position=candidate.position,
                quantity=quantity,
            )


def _add_losses(candidate: _Candidate, level: StockLevel) -> _Candidate:
    """Return `candidate` with the stock of `level` that is unsellable or will expire unsold."""
    if not (level.schedule and level.tracks_lots):
        return candidate
    unsold = calculate_unsold_quantities(level.schedule, candidate.daily_demand)
    expiring = sum((quantity for day, quantity in unsold.items() if day < candidate.horizon), ZERO)
    return replace(
        candidate,
        on_hand=level.on_hand,
        unsellable=max(ZERO, level.on_hand - sum(level.schedule.lots.values())),
        expiring_unsold=expiring,
    )


def _fetch_candidates(
    connection: Connection, warehouse_id: int, supplier_id: int | None, sku_range: _SkuRange
) -> list[_Candidate]:
    """Return the products that would be below their target if all stock at risk were lost."""
    is_selected = t"suppliers.id = {supplier_id}" if supplier_id else t"true"
    return connection.fetch_all(
        _Candidate,
        t"""
        WITH selected AS MATERIALIZED (
            SELECT stock.id AS stock_id, sku_key, sku, products.name, unit, step, ref AS supplier,
                   suppliers.name AS supplier_name, lead_days, review_days, case_quantity,
                   safety_stock, on_hand,
                   {TODAY_SQL:q} + (lead_days + review_days)::int AS horizon,
                   {SOLD_QUANTITY_SQL:q} + backordered AS owed
            FROM purchasing_settings JOIN suppliers ON suppliers.id = supplier_id
            JOIN stock USING (product_id) JOIN warehouses ON warehouses.id = warehouse_id
            JOIN products ON products.id = product_id
            WHERE warehouse_id = {warehouse_id} AND suppliers.active AND {is_selected:q}
              AND products.active AND tracks_stock
              AND sku_key > {sku_range.after_key} AND sku_key <= {sku_range.last_key}
        ), demand AS MATERIALIZED (
            {build_daily_demand_sql(t"stock.id IN (SELECT stock_id FROM selected)"):q}
        ), ordered AS MATERIALIZED (
            SELECT stock_id, sum(outstanding) AS on_order,
                   sum(outstanding) FILTER (WHERE {IS_OVERDUE_SQL:q}) AS overdue
            FROM {PURCHASE_ORDERS_SQL:q}
            JOIN purchase_order_lines ON purchase_order_id = purchase_orders.id
            JOIN selected USING (stock_id)
            WHERE outstanding > 0 AND expected_on <= horizon GROUP BY 1
        ), promised AS MATERIALIZED (
            SELECT stock_id, sum(incoming) AS incoming FROM (
                SELECT stock_id, incoming FROM stock_order_lines WHERE incoming > 0
                UNION ALL
                SELECT stock_id, incoming FROM stock_holds WHERE incoming > 0 AND is_hard
            ) AS promises GROUP BY 1
        ), losses AS MATERIALIZED (
            SELECT stock_id, sum(stock_lots.on_hand) AS at_risk
            FROM stock_lots JOIN lots ON lots.id = lot_id JOIN selected USING (stock_id)
            WHERE stock_lots.on_hand > 0
              AND (status <> {LotStatus.RELEASED:l} OR expires_on < horizon)
            GROUP BY 1
        ), figures AS (
            SELECT selected.*, daily_demand, owed + coalesce(incoming, 0) AS committed,
                   coalesce(on_order, 0) AS on_order, coalesce(overdue, 0) AS overdue,
                   coalesce(at_risk, 0) AS at_risk
            FROM selected JOIN demand USING (stock_id) LEFT JOIN ordered USING (stock_id)
            LEFT JOIN promised USING (stock_id) LEFT JOIN losses USING (stock_id)
        )
        SELECT stock_id, sku, name, unit, step, supplier, supplier_name, lead_days, review_days,
               horizon, case_quantity, safety_stock, daily_demand, on_hand, on_order, overdue,
               committed, at_risk > 0 AS has_stock_at_risk
        FROM figures WHERE on_hand - at_risk + on_order - committed
            < daily_demand * (lead_days + review_days) + safety_stock
        ORDER BY sku_key
        """,
    )
