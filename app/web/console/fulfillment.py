"""The pick list, delivery notes, and the forms that create and void shipments and returns."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from urllib.parse import quote, unquote
from uuid import UUID

from flask import render_template, request
from markupsafe import Markup

from app.accounts.principals import CONSOLE_ROLES, STAFF_ROLES
from app.catalog.warehouses import list_warehouse_names
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError
from app.core.fields import JsonObject, ReasonRequest
from app.core.languages import current_language, find_language
from app.core.messages import Message, _, join_messages
from app.core.money import ZERO
from app.orders import returns, shipments
from app.orders.delivery_notes import read_delivery_note
from app.orders.documents import SHIPMENT, list_documents
from app.orders.fulfillment_schemas import PickListQuery, ReturnRequest, ShipmentRequest
from app.orders.models import OrderStatus
from app.orders.pick_list import read_pick_list
from app.orders.pick_summary import list_order_notes, list_pick_totals
from app.orders.schemas import OrderView
from app.web.console.order_versions import (
    compute_return_version,
    compute_shipment_version,
    read_locked_order,
    require_shown_version,
)
from app.web.console.timeline import ProductNames
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_line_quantity, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.picker_permissions import restrict_shipment

blueprint = PageBlueprint("console_fulfillment", __name__, STAFF_ROLES, "/ops")
picker_blueprint = PageBlueprint("console_pick_documents", __name__, CONSOLE_ROLES, "/ops")


@picker_blueprint.register_page("/pick-list")
def show_pick_list(context: RequestContext) -> str:
    query = parse_query(PickListQuery)
    pick_list = read_pick_list(context.connection, query)
    return render_template(
        "console/pick_list.html",
        pick_list=pick_list,
        items_by_sku={item.sku: item for item in pick_list.items},
        totals=list_pick_totals(context.connection, query, pick_list),
        notes=list_order_notes(context.connection, pick_list),
        query=query,
        warehouses=list_warehouse_names(),
    )


@picker_blueprint.register_page("/shipments/<uuid:shipment_id>/delivery-note")
def show_delivery_note(context: RequestContext, shipment_id: UUID) -> str:
    note = read_delivery_note(context.connection, context.principal, shipment_id)
    locale_name = note.customer.locale if note.customer else None
    language = find_language([locale_name]) or current_language.get()
    with current_language.set(language):
        document = Markup(render_template("console/delivery_note_document.html", note=note))
    return render_template(
        "console/delivery_note.html", note=note, document=document, document_language=language
    )


@blueprint.register_form("/orders/<uuid:order_id>/ship")
def ship_order(context: RequestContext, order_id: UUID) -> FormResult:
    shipment = ship_posted_lines(context, order_id)
    return FormResult(describe_shipment_outcome(shipment))


@blueprint.register_form("/shipments/<uuid:shipment_id>/void")
def void_shipment(context: RequestContext, shipment_id: UUID) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    shipments.void_shipment(context.connection, context.principal, shipment_id, reason)
    return FormResult(_("The shipment is voided."))


@blueprint.register_form("/orders/<uuid:order_id>/returns")
def return_goods(context: RequestContext, order_id: UUID) -> FormResult:
    require_shown_version(
        compute_return_version(read_locked_order(context, order_id)),
        _("Nothing was recorded, because the order's returns have changed. Check them first."),
    )
    form = parse_form(ReturnRequest, lines=_parse_return_lines())
    returns.return_goods(context.connection, context.principal, order_id, form)
    return FormResult(_("The return is recorded."))


@blueprint.register_form("/returns/<uuid:return_id>/void")
def void_return(context: RequestContext, return_id: UUID) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    returns.void_return(context.connection, context.principal, return_id, reason)
    return FormResult(_("The return is voided."))


@blueprint.app_template_global()
def build_lot_input_name(sku: str, lot_code: str) -> str:
    """Return the name of the input for the quantity of a lot. The SKU in it contains no colon."""
    return f"lot:{quote(sku, safe='')}:{lot_code}"


def ship_posted_lines(
    context: RequestContext, order_id: UUID, *, default_close: bool | None = None
) -> ShipmentRequest:
    """Ship the lines of the posted form unless it is stale, and return them as a request.

    `default_close` is the `close` of a line whose checkbox is not checked.
    """
    order = read_locked_order(context, order_id)
    lines = [
        line | {"close": f"close:{line['sku']}" in request.form or default_close}
        for line in _parse_lines("picked")
    ]
    lines += [{"sku": sku, "quantity": 0, "close": True} for sku in request.form.getlist("waive")]
    shipment = parse_form(ShipmentRequest, lines=lines)
    if not get_form_precondition().matches_tags(compute_shipment_version(order)):
        detail = _describe_stale_shipment(context, order, shipment)
        raise ApiError(ErrorCode.PRECONDITION_FAILED, detail)
    with restrict_shipment(context.principal, shipment):
        shipments.ship_order(context.connection, context.principal, order_id, shipment)
    return shipment


def has_goods(shipment: ShipmentRequest) -> bool:
    return any(line.quantity for line in shipment.lines)


def describe_shipment_outcome(shipment: ShipmentRequest) -> str:
    return _("The shipment is recorded.") if has_goods(shipment) else _("The lines are closed.")


def _describe_stale_shipment(
    context: RequestContext, order: OrderView, shipment: ShipmentRequest
) -> Message:
    """Say why `shipment` is refused. Quote its quantities if the form will not restore them."""
    if order.status == OrderStatus.CANCELLED:
        return _("Nothing was shipped, because the order has been cancelled.")
    recorded = list_documents(context.connection, SHIPMENT, order.id)
    if len(recorded) < max(1, request.form.get("sequence_number", 1, int)):
        return _("Nothing was shipped, because the order has changed. Check its lines first.")
    products = ProductNames(order)
    lines = [
        products.describe_line(line.sku, line.quantity, bool(line.close), None)
        for line in shipment.lines
    ]
    return _(
        "Nothing was shipped, because {actor} has recorded a shipment meanwhile. "
        "Check that yours is not the same one. You entered: {lines}.",
        actor=recorded[-1].made_by,
        lines=join_messages("; ", lines),
    )


def _parse_lines(field_name: str) -> Iterator[JsonObject]:
    """Yield each line with its lots' inputs, or else its input `<field_name>:<sku>`.

    An empty quantity counts as 0.
    """
    lots_by_sku: dict[str, list[tuple[str, Decimal]]] = defaultdict(list)
    for name, text in request.form.items():
        if name.startswith("lot:") and text.strip():
            quoted_sku, _separator, code = name.removeprefix("lot:").partition(":")
            sku = unquote(quoted_sku)
            if quantity := parse_line_quantity(field_name, sku, text):
                lots_by_sku[sku].append((code, quantity))
    for sku in request.form.getlist("sku"):
        if lots := lots_by_sku[sku]:
            quantity = sum((part for _code, part in lots), ZERO)
        else:
            text = request.form.get(f"{field_name}:{sku}") or "0"
            quantity = parse_line_quantity(field_name, sku, text)
        yield {
            "sku": sku,
            "quantity": quantity,
            "lots": [{"code": code, "quantity": part} for code, part in lots],
        }


def _parse_return_lines() -> list[JsonObject]:
    """Parse the lines that have a quantity, with their inputs `disposition:<sku>`."""
    lines = [
        line | {"disposition": request.form.get(f"disposition:{line['sku']}")}
        for line in _parse_lines("returned")
        if line["quantity"]
    ]
    if not lines:
        message = _("enter a quantity above 0 for at least one product")
        raise InvalidRequestError(FieldError((), "empty_return", message))
    return lines
