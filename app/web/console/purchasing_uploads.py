"""Previewing and applying files of purchase-order lines and of purchasing settings."""

from functools import partial
from uuid import UUID

from app.accounts.principals import STAFF_ROLES
from app.core import limits
from app.core.versions import UNCONDITIONAL
from app.spreadsheets.comparisons import compare_purchase_order_lines, compare_purchasing_settings
from app.spreadsheets.imports import import_file
from app.spreadsheets.previews import ImportPreview, preview_file
from app.spreadsheets.purchasing import (
    SETTINGS_IMPORT_TARGET,
    build_purchase_order_import_target,
    import_purchase_order_lines,
)
from app.spreadsheets.schemas import ImportOptions
from app.spreadsheets.uploads import Upload
from app.web.console.purchase_orders import append_affected_orders
from app.web.context import RequestContext
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.uploads import UploadFlow, describe_import, register_upload_routes

line_blueprint = PageBlueprint("console_purchase_order_import", __name__, STAFF_ROLES, "/ops")
settings_blueprint = PageBlueprint("console_purchasing_import", __name__, STAFF_ROLES, "/ops")


def preview_lines(
    context: RequestContext, upload: Upload, options: ImportOptions, purchase_order_id: UUID
) -> ImportPreview:
    connection, actor = context.connection, context.principal.name
    target = build_purchase_order_import_target(
        connection, purchase_order_id, actor, UNCONDITIONAL, []
    )
    compare_rows = partial(compare_purchase_order_lines, purchase_order_id)
    return preview_file(connection, target, compare_rows, upload.data, options)


def apply_lines(
    context: RequestContext, upload: Upload, options: ImportOptions, purchase_order_id: UUID
) -> FormResult:
    connection, actor = context.connection, context.principal.name
    report = import_purchase_order_lines(
        connection, purchase_order_id, upload.data, options, actor, UNCONDITIONAL, upload.id
    )
    return FormResult(append_affected_orders(describe_import(report), report.affected_orders))


def preview_settings(
    context: RequestContext, upload: Upload, options: ImportOptions
) -> ImportPreview:
    return preview_file(
        context.connection,
        SETTINGS_IMPORT_TARGET,
        compare_purchasing_settings,
        upload.data,
        options,
    )


def apply_settings(context: RequestContext, upload: Upload, options: ImportOptions) -> FormResult:
    report = import_file(
        context.connection, SETTINGS_IMPORT_TARGET, upload.data, options, upload_id=upload.id
    )
    return FormResult(describe_import(report))


register_upload_routes(
    line_blueprint,
    "/purchase-orders/<uuid:purchase_order_id>/import",
    UploadFlow(
        "console/import_preview.html",
        "/ops/purchase-orders/{purchase_order_id}",
        limits.MAX_PURCHASING_IMPORT_BYTES,
        preview_lines,
        apply_lines,
    ),
)
register_upload_routes(
    settings_blueprint,
    "/purchasing-settings/import",
    UploadFlow(
        "console/import_preview.html",
        "/ops/suppliers",
        limits.MAX_PURCHASING_IMPORT_BYTES,
        preview_settings,
        apply_settings,
    ),
)
