"""Endpoints for suppliers, purchase orders and reorder suggestions."""

from http import HTTPStatus
from uuid import UUID

from flask import Response

from app.accounts.principals import BACK_OFFICE_ROLES, WAREHOUSE_ROLES
from app.core.fields import Batch, Id
from app.core.pagination import Page, PageQuery
from app.core.versions import Precondition, VersionedBatchResult
from app.purchasing import (
    product_settings,
    purchase_orders,
    queries,
    receipts,
    reordering,
    suppliers,
)
from app.purchasing.reorder_schemas import (
    ReorderQuery,
    ReorderRequest,
    ReorderResult,
    ReorderSuggestionView,
)
from app.purchasing.schemas import (
    PurchaseOrderCancellationRequest,
    PurchaseOrderQuery,
    PurchaseOrderRequest,
    PurchaseOrderResult,
    PurchaseOrderSummary,
    PurchaseOrderUpdate,
    PurchaseOrderView,
    ReceiptRequest,
    ReceiptResult,
    ReceiptView,
)
from app.purchasing.supplier_schemas import (
    PurchasingSettingsQuery,
    PurchasingSettingsRequest,
    PurchasingSettingsView,
    SupplierQuery,
    SupplierRequest,
    SupplierView,
)
from app.spreadsheets.imports import import_file
from app.spreadsheets.purchasing import (
    SETTINGS_IMPORT_TARGET,
    PurchaseOrderImportReport,
    build_purchase_order_export_query,
    import_purchase_order_lines,
)
from app.spreadsheets.schemas import ImportOptions, ImportReport
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_download_response
from app.web.endpoints import API_PREFIX, ApiRouter
from app.web.parsing import read_uploaded_file
from app.web.picker_permissions import check_receipt_permission
from app.web.preconditions import require_single_item

_ORDER_RULE = "/purchase-orders/<uuid:purchase_order_id>"

router = ApiRouter("Purchasing")


@router.add_endpoint("PUT /suppliers/<code:ref>", BACK_OFFICE_ROLES)
def put_supplier(
    context: RequestContext, ref: str, body: SupplierRequest, precondition: Precondition
) -> SupplierView:
    """Create or update a supplier. An omitted field keeps its value."""
    return suppliers.save_supplier(context.connection, ref, body, precondition)


@router.add_endpoint("GET /suppliers/<code:ref>", BACK_OFFICE_ROLES)
def get_supplier(context: RequestContext, ref: str) -> SupplierView:
    """Read a supplier."""
    return suppliers.read_supplier(context.connection, ref)


@router.add_endpoint("GET /suppliers", BACK_OFFICE_ROLES)
def list_suppliers(context: RequestContext, query: SupplierQuery) -> Page[SupplierView]:
    """List suppliers by ref."""
    return suppliers.list_suppliers(query)


@router.add_endpoint(
    "POST /purchase-orders",
    BACK_OFFICE_ROLES,
    status=HTTPStatus.CREATED,
    response_headers=["Location"],
)
def create_purchase_order(
    context: RequestContext, body: PurchaseOrderRequest
) -> PurchaseOrderResult:
    """Create a purchase order. It is open, unless `status` is `draft`."""
    order = purchase_orders.create_purchase_order(context.connection, body, context.principal.name)
    context.headers["Location"] = f"{API_PREFIX}/purchase-orders/{order.id}"
    return order


@router.add_endpoint("GET /purchase-orders", WAREHOUSE_ROLES)
def list_purchase_orders(
    context: RequestContext, query: PurchaseOrderQuery
) -> Page[PurchaseOrderSummary]:
    """List purchase orders without their lines, newest first."""
    return queries.list_purchase_orders(query)


@router.add_endpoint(f"GET {_ORDER_RULE}", WAREHOUSE_ROLES)
def get_purchase_order(context: RequestContext, purchase_order_id: UUID) -> PurchaseOrderView:
    """Read a purchase order."""
    return queries.read_purchase_order(context.connection, purchase_order_id)


@router.add_endpoint(f"PATCH {_ORDER_RULE}", BACK_OFFICE_ROLES)
def update_purchase_order(
    context: RequestContext,
    purchase_order_id: UUID,
    body: PurchaseOrderUpdate,
    precondition: Precondition,
) -> PurchaseOrderResult:
    """Change a draft or open purchase order.

    Promises that it no longer covers move to other supply, or else become backorders.
    """
    return purchase_orders.update_purchase_order(
        context.connection, purchase_order_id, body, context.principal.name, precondition
    )


@router.add_endpoint(f"POST {_ORDER_RULE}/place", BACK_OFFICE_ROLES)
def place_purchase_order(
    context: RequestContext, purchase_order_id: UUID, precondition: Precondition
) -> PurchaseOrderResult:
    """Open a draft. Earmark sends nothing to the supplier."""
    return purchase_orders.place_purchase_order(
        context.connection, purchase_order_id, context.principal.name, precondition
    )


@router.add_endpoint(f"POST {_ORDER_RULE}/cancel", BACK_OFFICE_ROLES)
def cancel_purchase_order(
    context: RequestContext,
    purchase_order_id: UUID,
    body: PurchaseOrderCancellationRequest,
    precondition: Precondition,
) -> PurchaseOrderResult:
    """Cancel everything that is outstanding.

    Promises that it covered move to other supply, or else become backorders.
    """
    return purchase_orders.cancel_purchase_order(
        context.connection, purchase_order_id, body.reason, context.principal.name, precondition
    )


@router.add_endpoint(f"POST {_ORDER_RULE}/receipts", WAREHOUSE_ROLES)
def receive_purchase_order(
    context: RequestContext,
    purchase_order_id: UUID,
    body: ReceiptRequest,
    precondition: Precondition,
) -> ReceiptResult:
    """Record a delivery, which may be partial.

    Send an `Idempotency-Key`, so that a retry does not add the goods twice. A picker may not
    close a line.
    """
    check_receipt_permission(context.principal, body)
    return receipts.receive_goods(
        context.connection, purchase_order_id, body, context.principal.name, precondition
    )


@router.add_endpoint(f"GET {_ORDER_RULE}/receipts", WAREHOUSE_ROLES)
def list_receipts(
    context: RequestContext, purchase_order_id: UUID, query: PageQuery[Id]
) -> Page[ReceiptView]:
    """List what has been received, newest first, with one item for each product and lot."""
    queries.read_purchase_order_summary(context.connection, purchase_order_id)
    return queries.list_receipts(purchase_order_id, query)


@router.add_endpoint(
    f"POST {_ORDER_RULE}/import", BACK_OFFICE_ROLES, is_atomic=False, accepts_file=True
)
def import_purchase_order(
    context: RequestContext,
    purchase_order_id: UUID,
    query: ImportOptions,
    precondition: Precondition,
) -> PurchaseOrderImportReport:
    """Set a purchase order's lines from a file of SKUs and quantities. Other lines stay."""
    data, actor = read_uploaded_file(), context.principal.name
    return import_purchase_order_lines(
        context.connection, purchase_order_id, data, query, actor, precondition
    )


@router.add_endpoint(f"GET {_ORDER_RULE}/export", BACK_OFFICE_ROLES)
def export_purchase_order(
    context: RequestContext, purchase_order_id: UUID, query: DownloadQuery
) -> Response:
    """Download a purchase order's lines as CSV or XLSX."""
    order = queries.read_purchase_order_summary(context.connection, purchase_order_id)
    export_query = build_purchase_order_export_query(order.id)
    return build_download_response(
        context.principal, f"purchase-order-{order.number}", export_query, query.format
    )


@router.add_endpoint("GET /purchase-orders/export", BACK_OFFICE_ROLES)
def export_purchase_orders(context: RequestContext, query: DownloadQuery) -> Response:
    """Download the lines of all purchase orders as CSV or XLSX."""
    export_query = build_purchase_order_export_query()
    return build_download_response(context.principal, "purchase-orders", export_query, query.format)


@router.add_endpoint(
    "POST /purchasing-settings/import", BACK_OFFICE_ROLES, is_atomic=False, accepts_file=True
)
def import_purchasing_settings(context: RequestContext, query: ImportOptions) -> ImportReport:
    """Set the purchasing settings of the products in a CSV or XLSX file."""
    return import_file(context.connection, SETTINGS_IMPORT_TARGET, read_uploaded_file(), query)


@router.add_endpoint("PUT /purchasing-settings", BACK_OFFICE_ROLES)
def put_purchasing_settings(
    context: RequestContext, body: Batch[PurchasingSettingsRequest], precondition: Precondition
) -> VersionedBatchResult:
    """Set the supplier, case quantity and safety stock of products.

    An omitted field keeps its value; `null` clears it.
    """
    require_single_item(precondition, len(body.items))
    versions = product_settings.save_purchasing_settings(
        context.connection, body.items, precondition
    )
    return VersionedBatchResult(saved=len(body.items), versions=versions)


@router.add_endpoint("GET /purchasing-settings/<code:sku>", BACK_OFFICE_ROLES)
def get_purchasing_settings(context: RequestContext, sku: str) -> PurchasingSettingsView:
    """Read a product's purchasing settings. Their version is 0 until they are first changed."""
    return product_settings.read_purchasing_settings(context.connection, sku)


@router.add_endpoint("GET /purchasing-settings", BACK_OFFICE_ROLES)
def list_purchasing_settings(
    context: RequestContext, query: PurchasingSettingsQuery
) -> Page[PurchasingSettingsView]:
    """List the products that have purchasing settings, by SKU."""
    return product_settings.list_purchasing_settings(query)


@router.add_endpoint("GET /reorder-suggestions", BACK_OFFICE_ROLES)
def list_reorder_suggestions(
    context: RequestContext, query: ReorderQuery
) -> Page[ReorderSuggestionView]:
    """List what should be ordered for a warehouse, by SKU."""
    return reordering.list_reorder_suggestions(context.connection, query)


@router.add_endpoint(
    "POST /reorder-suggestions/draft",
    BACK_OFFICE_ROLES,
    status=HTTPStatus.CREATED,
    response_headers=["Location"],
)
def create_reorder_draft(context: RequestContext, body: ReorderRequest) -> ReorderResult:
    """Turn a supplier's suggestions into a draft purchase order.

    The draft counts as on order, so a second request orders nothing twice.
    """
    draft = reordering.create_reorder_draft(context.connection, body, context.principal.name)
    context.headers["Location"] = f"{API_PREFIX}/purchase-orders/{draft.id}"
    return draft
