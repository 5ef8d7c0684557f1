"""Saving products, together with the effects on their stock rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from app.carts.models import CartStatus
from app.catalog.barcodes import find_duplicate_gtins
from app.catalog.packs import find_pack_errors
from app.catalog.products import (
    fetch_product_versions,
    insert_product_rows,
    normalize_sku,
    update_product_rows,
)
from app.catalog.schemas import ProductRequest
from app.core.db.bulk_locks import lock_many_rows
from app.core.db.connection import Connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.locks import LockRank, lock_catalog
from app.core.db.sql import build_jsonb
from app.core.errors import (
    ConflictError,
    ErrorCode,
    FieldError,
    find_duplicate_keys,
    raise_if_errors,
)
from app.core.fields import find_omitted_fields
from app.core.messages import _
from app.core.versions import MISSING_VERSION, UNCONDITIONAL, Precondition, check_item_versions
from app.inventory.backorders import HAS_FILLABLE_BACKORDERS_SQL
from app.inventory.locking import LockedStockLevels
from app.inventory.lot_tracking import (
    LotTrackingChange,
    apply_lot_tracking_changes,
    find_lot_tracking_changes,
)
from app.inventory.stock_tracking import (
    StockTrackingChange,
    apply_stock_tracking_changes,
    find_stock_tracking_changes,
)
from app.standing_orders.models import StandingOrderStatus

type TrackingChange = LotTrackingChange | StockTrackingChange


class _SavePlan(NamedTuple):
    new_requests: list[ProductRequest]
    updates: list[ProductRequest]
    # The changes to `tracks_lots` and `tracks_stock`.
    tracking_changes: list[TrackingChange]


class _UsedUnit(NamedTuple):
    item_index: int
    sku: str
    unit: str


def save_products(
    connection: Connection,
    requests: Sequence[ProductRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> None:
    sku_keys = (normalize_sku(request.sku) for request in requests)
    raise_if_errors(find_duplicate_keys(sku_keys, "sku"))
    lock_catalog(connection)
    apply_tracking_changes(connection, upsert_products(connection, requests, precondition))
    fill_backorders_after_commit(connection)


def check_products(
    connection: Connection,
    requests: Sequence[ProductRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> _SavePlan:
    """Raise an error for a stale version, an incomplete new product, or a unit or lots in use."""
    versions = fetch_product_versions(connection, requests)
    check_item_versions(requests, versions, precondition)
    new_requests: dict[int, ProductRequest] = {}
    updates: dict[int, ProductRequest] = {}
    for index, (request, version) in enumerate(zip(requests, versions, strict=True)):
        (new_requests if version == MISSING_VERSION else updates)[index] = request
    raise_if_errors(
        *find_omitted_fields(request, f"SKU {request.sku!r}", ("items", index))
        for index, request in new_requests.items()
    )
    raise_if_errors(find_duplicate_gtins(connection, requests))
    with_packs = {index: request for index, request in new_requests.items() if request.packs}
    raise_if_errors(find_pack_errors(connection, updates | with_packs))
    _check_unit_changes(connection, updates)
    tracking_changes: list[TrackingChange] = [
        *find_stock_tracking_changes(connection, requests),
        *find_lot_tracking_changes(connection, requests),
    ]
    return _SavePlan(list(new_requests.values()), list(updates.values()), tracking_changes)


def upsert_products(
    connection: Connection,
    requests: Sequence[ProductRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> list[TrackingChange]:
    """Save products, and create the stock rows of new ones. The caller holds the catalog lock.

    It must pass the result to `apply_tracking_changes` before it commits.
    """
    plan = check_products(connection, requests, precondition)
    if plan.new_requests:
        insert_product_rows(connection, plan.new_requests)
        sku_keys = [normalize_sku(request.sku) for request in plan.new_requests]
        connection.execute(t"""
            INSERT INTO stock (product_id, warehouse_id, is_tracked, schedule_expires_at)
            SELECT products.id, warehouses.id, tracks_stock, CASE WHEN tracks_lots THEN now() END
            FROM products, warehouses WHERE sku_key = ANY({sku_keys})
        """)
    if plan.updates:
        update_product_rows(connection, plan.updates)
    return plan.tracking_changes


def apply_tracking_changes(connection: Connection, changes: Sequence[TrackingChange]) -> None:
    """Lock the stock rows of `changes`, and make them match their saved products.

    The caller holds the catalog lock. It can call this only once.
    """
    if not changes:
        return
    select = t"SELECT id FROM stock WHERE product_id = ANY({[row.product_id for row in changes]})"
    lock_many_rows(connection, LockRank.STOCK, connection.fetch_scalars(int, select))
    apply_stock_tracking_changes(
        connection, [change for change in changes if isinstance(change, StockTrackingChange)]
    )
    apply_lot_tracking_changes(
        connection, [change for change in changes if isinstance(change, LotTrackingChange)]
    )


def fill_waiting_backorders(connection: Connection) -> None:
    """Fill every backorder that available stock covers, after a VIP minimum or status changed.

    A locked row is left to the sweep, because waiting for it would keep the other rows locked.
    """
    stock_ids = t"ARRAY(SELECT id FROM stock WHERE {HAS_FILLABLE_BACKORDERS_SQL:q})"
    for level in LockedStockLevels(connection, stock_ids, skip_locked=True).values():
        level.recheck_backorders()


def fill_backorders_after_commit(connection: Connection) -> None:
    """Fill backorders in a later transaction, so no stock row is locked while events are added."""

    def fill_backorders() -> None:
        with connection.open_transaction():
            fill_waiting_backorders(connection)

    anticipate_sweep(connection, fill_backorders)


def anticipate_sweep(connection: Connection, job: Callable[[], None]) -> None:
    """Run `job` after the commit. If the database is busy or down, the sweep does its work."""

    def run_job() -> None:
        with suppress(*DATABASE_UNAVAILABLE_ERRORS):
            job()

    connection.call_after_commit(run_job)


def _check_unit_changes(connection: Connection, requests: Mapping[int, ProductRequest]) -> None:
    """Raise a ConflictError if `requests`, by index, change a unit that has quantities."""
    items = [
        {"item_index": index, "sku_key": normalize_sku(request.sku), "new_unit": request.unit}
        for index, request in requests.items()
        if "unit" in request.model_fields_set
    ]
    if not items:
        return
    used_units = connection.fetch_all(
        _UsedUnit,
        t"""
        WITH changed AS MATERIALIZED (
            SELECT item_index, id, sku, unit FROM jsonb_to_recordset({build_jsonb(items)})
                AS item (item_index int, sku_key text, new_unit text)
            JOIN products USING (sku_key) WHERE unit <> new_unit
        )
        SELECT item_index, sku, unit FROM changed WHERE EXISTS (
            SELECT FROM stock WHERE product_id = changed.id AND (
                backordered > 0 OR EXISTS (SELECT FROM stock_movements WHERE stock_id = stock.id)
            )
        ) OR id = ANY(ARRAY(
            SELECT product_id FROM stock_cart_lines JOIN stock ON stock.id = stock_id
            JOIN carts ON carts.id = cart_id WHERE status <> {CartStatus.ABANDONED:l}
            UNION ALL
            SELECT product_id FROM purchase_order_lines JOIN stock ON stock.id = stock_id
        )) OR sku = ANY(ARRAY(
            SELECT jsonb_array_elements(lines) ->> 'sku' FROM standing_orders
            WHERE status <> {StandingOrderStatus.DELETED:l}
        ))
        ORDER BY item_index
        """,
    )
    code = ErrorCode.UNIT_IN_USE
    message = _(
        "the unit of {sku} must stay {unit!r}, because it has stock movements, backorders, "
        "cart lines, purchase orders or standing orders; create a new product for another unit"
    )
    if errors := [
        FieldError(("items", index, "unit"), code, message.with_parameters(sku=sku, unit=unit))
        for index, sku, unit in used_units
    ]:
        raise ConflictError(code, errors[0].message, field_errors=errors)
