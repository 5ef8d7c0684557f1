"""Endpoints for imports and exports."""

from uuid import UUID

from flask import Response

from app.accounts.principals import AUTHENTICATED_ROLES, BACK_OFFICE_ROLES
from app.carts.locking import Cart, get_cart
from app.carts.queries import read_cart
from app.core.versions import Precondition
from app.spreadsheets.child_process import ImportJob, run_import_job
from app.spreadsheets.import_targets import build_cart_import_target
from app.spreadsheets.imports import import_file
from app.spreadsheets.schemas import (
    CartImportOptions,
    ExportKind,
    ExportQuery,
    ImportKind,
    ImportOptions,
    ImportReport,
)
from app.web.context import RequestContext
from app.web.downloads import EXPORT_KIND_RULE, DownloadQuery, build_export_response
from app.web.endpoints import ApiRouter
from app.web.parsing import read_uploaded_file
from app.web.preconditions import check_view

router = ApiRouter("Files")


class TableDownloadQuery(DownloadQuery, ExportQuery):
    pass


@router.add_endpoint(
    "POST /imports/<any(products, counts, customers, prices):kind>",
    BACK_OFFICE_ROLES,
    is_atomic=False,
    accepts_file=True,
)
def import_table(context: RequestContext, kind: ImportKind, query: ImportOptions) -> ImportReport:
    """Import a CSV or XLSX file: all of its rows, or none."""
    job = ImportJob(kind, context.principal.name, read_uploaded_file(), query)
    return run_import_job(context.connection, job)


@router.add_endpoint(
    "POST /carts/<uuid:cart_id>/import", AUTHENTICATED_ROLES, is_atomic=False, accepts_file=True
)
def import_lines(
    context: RequestContext, cart_id: UUID, query: CartImportOptions, precondition: Precondition
) -> ImportReport:
    """Set a cart's lines from a list of SKUs and quantities."""

    def check_precondition(cart: Cart) -> None:
        if precondition.is_set:
            check_view(precondition, read_cart(context.connection, cart))

    get_cart(context.connection, context.principal, cart_id).require_open()
    target = build_cart_import_target(context.principal, cart_id, check_precondition)
    return import_file(context.connection, target, read_uploaded_file(), query)


@router.add_endpoint(f"GET /exports/{EXPORT_KIND_RULE}", BACK_OFFICE_ROLES)
def export_table(context: RequestContext, kind: ExportKind, query: TableDownloadQuery) -> Response:
    """Download a table as CSV or XLSX."""
    return build_export_response(context.principal, kind, query.since, query.format)
