"""Endpoints for lots: their status, expiry date and trace."""

from flask import Response

from app.accounts.principals import BACK_OFFICE_ROLES, WAREHOUSE_ROLES
from app.core.pagination import Page
from app.core.versions import Precondition
from app.inventory import lot_queries
from app.inventory.lot_schemas import (
    LotChangeResult,
    LotCorrectionRequest,
    LotQuery,
    LotStatusRequest,
    LotStatusResult,
    LotTrace,
    LotView,
)
from app.inventory.lot_trace import trace_lot
from app.inventory.lots import correct_expiry_date
from app.notifications.recalls import change_lot_status
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_recipient_response
from app.web.endpoints import ApiRouter

router = ApiRouter("Lots")


@router.add_endpoint("GET /lots", WAREHOUSE_ROLES)
def list_lots(context: RequestContext, query: LotQuery) -> Page[LotView]:
    """List lots, oldest first, including those that have no stock left."""
    return lot_queries.list_lots(query)


@router.add_endpoint("GET /lots/<id:lot_id>", WAREHOUSE_ROLES)
def get_lot(context: RequestContext, lot_id: int) -> LotView:
    """Read a lot."""
    return lot_queries.read_lot(context.connection, lot_id)


@router.add_endpoint("PATCH /lots/<id:lot_id>", BACK_OFFICE_ROLES)
def patch_lot(
    context: RequestContext, lot_id: int, body: LotCorrectionRequest, precondition: Precondition
) -> LotChangeResult:
    """Correct a lot's expiry date. The response lists the orders that are short afterwards."""
    actor = context.principal.name
    return correct_expiry_date(context.connection, lot_id, body, actor, precondition)


@router.add_endpoint("POST /lots/<id:lot_id>/status", BACK_OFFICE_ROLES)
def post_lot_status(
    context: RequestContext, lot_id: int, body: LotStatusRequest, precondition: Precondition
) -> LotStatusResult:
    """Quarantine, recall or release a lot.

    Open orders are covered from other lots where possible. The response lists the orders that are
    short and everyone who received the lot. Repeating a recall e-mails only those not yet told.
    """
    actor = context.principal.name
    return change_lot_status(context.connection, lot_id, body, actor, precondition)


@router.add_endpoint("GET /lots/<id:lot_id>/trace", BACK_OFFICE_ROLES)
def get_lot_trace(context: RequestContext, lot_id: int) -> LotTrace:
    """Trace a lot from its suppliers to every customer and guest who received it."""
    return trace_lot(lot_id)


@router.add_endpoint("GET /lots/<id:lot_id>/recipients", BACK_OFFICE_ROLES)
def export_lot_recipients(context: RequestContext, lot_id: int, query: DownloadQuery) -> Response:
    """Download the customers and guests who received a lot, as CSV or XLSX."""
    return build_recipient_response(context, lot_id, query.format)
