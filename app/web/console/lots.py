"""The list of lots, and a lot's page with its trace, status and expiry date."""

from flask import Response, render_template, request

from app.accounts.principals import STAFF_ROLES
from app.core.messages import Message, _, join_messages
from app.core.settings import get_settings
from app.inventory.ledger import list_movements
from app.inventory.lot_queries import list_lots, list_short_orders, read_lot
from app.inventory.lot_schemas import (
    LotChangeResult,
    LotCorrectionRequest,
    LotQuery,
    LotStatusRequest,
)
from app.inventory.lot_trace import trace_lot
from app.inventory.lots import correct_expiry_date
from app.inventory.models import LotStatus
from app.inventory.schemas import MovementQuery
from app.notifications.recalls import change_lot_status
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_recipient_response
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

_MESSAGE_BY_STATUS = {
    LotStatus.RELEASED: _("The lot is released."),
    LotStatus.QUARANTINED: _("The lot is quarantined."),
    LotStatus.RECALLED: _("The lot is recalled."),
}

blueprint = PageBlueprint("console_lots", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/lots")
def show_lots(context: RequestContext) -> str:
    query = parse_query(LotQuery, limit=50)
    lots = list_lots(query, is_newest_first=True)
    return render_template("console/lots.html", lots=lots, query=query, LotStatus=LotStatus)


@blueprint.register_page("/lots/<id:lot_id>")
def show_lot(context: RequestContext, lot_id: int) -> str:
    lot = read_lot(context.connection, lot_id)
    query, trace = parse_query(MovementQuery, limit=20), trace_lot(lot_id)
    return render_template(
        "console/lot.html",
        lot=lot,
        trace=trace,
        order_ids={shipment.order_number: shipment.order_id for shipment in trace.shipments},
        short_orders=list_short_orders(context.connection, lot.sku),
        movements=list_movements(query.model_copy(update={"sku": lot.sku, "lot": lot.code})),
        LotCorrectionRequest=LotCorrectionRequest,
    )


@blueprint.register_page("/lots/<id:lot_id>/recipients")
def download_recipients(context: RequestContext, lot_id: int) -> Response:
    return build_recipient_response(context, lot_id, parse_query(DownloadQuery).format)


@blueprint.register_form("/lots/<id:lot_id>/status")
def change_status(context: RequestContext, lot_id: int) -> FormResult:
    is_notifying = "true" in request.form.getlist("notify_customers")
    form = parse_form(LotStatusRequest, **({} if is_notifying else {"message": None}))
    lot = change_lot_status(
        context.connection, lot_id, form, context.principal.name, get_form_precondition()
    )
    sentences = [_MESSAGE_BY_STATUS[lot.status], *_list_shortage_warnings(lot)]
    if form.notify_customers:
        sentences.append(_("E-mails created: {count}.", count=lot.notified))
        if lot.notified and not get_settings().smtp_url:
            sentences.append(_("They cannot be sent, because no mail server is configured."))
        if count := len(lot.unreachable):
            sentences.append(_("Customers with no e-mail address: {count}.", count=count))
    return FormResult(join_messages(" ", sentences))


@blueprint.register_form("/lots/<id:lot_id>/expiry")
def correct_expiry(context: RequestContext, lot_id: int) -> FormResult:
    form, precondition = parse_form(LotCorrectionRequest), get_form_precondition()
    lot = correct_expiry_date(
        context.connection, lot_id, form, context.principal.name, precondition
    )
    if precondition.matches_tags(str(lot.version)):
        return FormResult(_("Nothing was changed."))
    sentences = [_("The expiry date is saved."), *_list_shortage_warnings(lot)]
    return FormResult(join_messages(" ", sentences))


def _list_shortage_warnings(lot: LotChangeResult) -> list[Message]:
    count = len(lot.short_orders)
    return [_("Orders that are now short: {count}.", count=count)] if count else []
