"""Importing purchase-order lines and purchasing settings, and exporting purchase orders."""

from string.templatelib import Template
from uuid import UUID

from app.catalog.products import normalize_sku
from app.core import limits
from app.core.db.connection import Connection
from app.core.versions import Precondition
from app.purchasing.product_settings import resolve_purchasing_settings, save_purchasing_settings
from app.purchasing.purchase_orders import check_line_changes, update_purchase_order
from app.purchasing.queries import PURCHASE_ORDERS_SQL, read_purchase_order_summary
from app.purchasing.schemas import (
    AffectedOrder,
    PurchaseOrderLineRequest,
    PurchaseOrderUpdate,
)
from app.purchasing.supplier_schemas import PurchasingSettingsRequest
from app.spreadsheets.exports import escape_formula
from app.spreadsheets.import_targets import ImportTarget
from app.spreadsheets.imports import import_file
from app.spreadsheets.layouts import ORDER_LAYOUT, PURCHASING_SETTINGS_LAYOUT
from app.spreadsheets.references import resolve_supplier_rows
from app.spreadsheets.schemas import ImportOptions, ImportReport

SETTINGS_IMPORT_TARGET = ImportTarget(
    PurchasingSettingsRequest,
    PURCHASING_SETTINGS_LAYOUT,
    save_purchasing_settings,
    resolve_purchasing_settings,
    resolve_rows=resolve_supplier_rows,
    get_row_key=lambda row: normalize_sku(row.sku),
    max_rows=limits.MAX_BULK_ITEMS,
    max_bytes=limits.MAX_PURCHASING_IMPORT_BYTES,
)


class PurchaseOrderImportReport(ImportReport):
    affected_orders: list[AffectedOrder]
    """The order lines for which the new quantities left no supply in time."""


def import_purchase_order_lines(
    connection: Connection,
    purchase_order_id: UUID,
    data: bytes,
    options: ImportOptions,
    actor: str,
    precondition: Precondition,
    upload_id: UUID | None = None,
) -> PurchaseOrderImportReport:
    """Set the lines that the file `data` lists. This opens its own transaction."""
    affected_orders: list[AffectedOrder] = []
    target = build_purchase_order_import_target(
        connection, purchase_order_id, actor, precondition, affected_orders
    )
    report = import_file(connection, target, data, options, upload_id=upload_id)
    return PurchaseOrderImportReport(**dict(report), affected_orders=affected_orders)


def build_purchase_order_import_target(
    connection: Connection,
    purchase_order_id: UUID,
    actor: str,
    precondition: Precondition,
    affected_orders: list[AffectedOrder],
) -> ImportTarget[PurchaseOrderLineRequest]:
    """Build the target, or raise a NotFoundError. Saving to it extends `affected_orders`."""

    def save_lines(connection: Connection, lines: list[PurchaseOrderLineRequest]) -> None:
        update = PurchaseOrderUpdate(lines=lines)
        result = update_purchase_order(connection, purchase_order_id, update, actor, precondition)
        affected_orders.extend(result.affected_orders)

    def check_lines(connection: Connection, lines: list[PurchaseOrderLineRequest]) -> None:
        check_line_changes(connection, purchase_order_id, lines, precondition)

    read_purchase_order_summary(connection, purchase_order_id)
    return ImportTarget(
        PurchaseOrderLineRequest,
        ORDER_LAYOUT,
        save_lines,
        check_lines,
        get_row_key=lambda row: normalize_sku(row.sku),
        max_rows=limits.MAX_PURCHASE_ORDER_LINES,
        max_bytes=limits.MAX_PURCHASING_IMPORT_BYTES,
    )


def build_purchase_order_export_query(purchase_order_id: UUID | None = None) -> Template:
    """Build a query with one row per line of one purchase order, or of all."""
    condition = t"purchase_order_id = {purchase_order_id:l}" if purchase_order_id else t"true"
    return t"""
        SELECT number, status, {escape_formula(t"ref"):q} AS supplier,
               {escape_formula(t"reference"):q} AS reference,
               {escape_formula(t"code"):q} AS warehouse, expected_on,
               {escape_formula(t"sku"):q} AS sku, {escape_formula(t"products.name"):q} AS name,
               {escape_formula(t"unit"):q} AS unit, trim_scale(quantity) AS quantity,
               trim_scale(received) AS received, trim_scale(outstanding) AS outstanding
        FROM {PURCHASE_ORDERS_SQL:q}
        JOIN purchase_order_lines ON purchase_order_id = purchase_orders.id
        JOIN stock ON stock.id = stock_id JOIN products ON products.id = product_id
        WHERE {condition:q} ORDER BY number, sku_key
    """
