"""Purchase orders: the list, and the pages and forms that create, edit, print and receive one."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from uuid import UUID

from flask import Response, render_template, request

from app.accounts.principals import CONSOLE_ROLES, STAFF_ROLES
from app.catalog.warehouses import list_warehouse_names, read_warehouse
from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import Id, JsonObject
from app.core.messages import Message, _, join_messages, ngettext
from app.core.pagination import PageQuery
from app.purchasing import purchase_orders, queries, receipts, suppliers
from app.purchasing.schemas import (
    AffectedOrder,
    PurchaseOrderCancellationRequest,
    PurchaseOrderQuery,
    PurchaseOrderRequest,
    PurchaseOrderResult,
    PurchaseOrderUpdate,
    ReceiptRequest,
)
from app.spreadsheets.purchasing import (
    build_purchase_order_export_query,
)
from app.web.context import RequestContext
from app.web.downloads import DownloadQuery, build_download_response
from app.web.pages.filters import format_label
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_line_quantity, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.picker_permissions import check_receipt_permission

_ORDER_RULE = "/<uuid:purchase_order_id>"
# A message is stored in the session cookie, whose size is limited.
_MAX_LISTED_ORDERS = 20
_MAX_LISTED_LOTS = 5

blueprint = PageBlueprint("console_purchase_orders", __name__, STAFF_ROLES, "/ops/purchase-orders")
picker_blueprint = PageBlueprint("console_receipts", __name__, CONSOLE_ROLES, "/ops/receiving")


@blueprint.register_page("")
def show_purchase_orders(context: RequestContext) -> str:
    return render_template(
        "console/purchasing/purchase_orders.html",
        purchase_orders=queries.list_purchase_orders(parse_query(PurchaseOrderQuery, limit=50)),
        warehouse_names=dict(list_warehouse_names()),
        PurchaseOrderQuery=PurchaseOrderQuery,
    )


@blueprint.register_page("/new")
def show_creation_form(context: RequestContext) -> str:
    return render_template(
        "console/purchasing/new_purchase_order.html",
        suppliers=suppliers.list_active_supplier_names(),
        warehouses=list_warehouse_names(),
        PurchaseOrderRequest=PurchaseOrderRequest,
    )


@blueprint.register_form("")
def create_purchase_order(context: RequestContext) -> FormResult:
    form = parse_form(PurchaseOrderRequest, lines=_parse_ordered_lines())
    result = purchase_orders.create_purchase_order(context.connection, form, context.principal.name)
    return _build_result(_("The purchase order is created."), result)


@blueprint.register_page(_ORDER_RULE)
def show_purchase_order(context: RequestContext, purchase_order_id: UUID) -> str:
    return render_template(
        "console/purchasing/purchase_order.html",
        order=queries.read_purchase_order(context.connection, purchase_order_id),
        receipts=queries.list_receipts(purchase_order_id, parse_query(PageQuery[Id], limit=50)),
        warehouse_names=dict(list_warehouse_names()),
    )


@blueprint.register_page(f"{_ORDER_RULE}/edit")
def show_edit_form(context: RequestContext, purchase_order_id: UUID) -> str:
    return render_template(
        "console/purchasing/edit_purchase_order.html",
        order=queries.read_purchase_order(context.connection, purchase_order_id),
        PurchaseOrderRequest=PurchaseOrderRequest,
    )


@blueprint.register_form(f"{_ORDER_RULE}/edit")
def update_purchase_order(context: RequestContext, purchase_order_id: UUID) -> FormResult:
    form = parse_form(PurchaseOrderUpdate, lines=_parse_ordered_lines())
    result = purchase_orders.update_purchase_order(
        context.connection, purchase_order_id, form, context.principal.name, get_form_precondition()
    )
    return _build_result(_("The purchase order is saved."), result)


@blueprint.register_form(f"{_ORDER_RULE}/place")
def place_purchase_order(context: RequestContext, purchase_order_id: UUID) -> FormResult:
    result = purchase_orders.place_purchase_order(
        context.connection, purchase_order_id, context.principal.name, get_form_precondition()
    )
    return _build_result(_("The purchase order is open. Send it to the supplier."), result)


@blueprint.register_form(f"{_ORDER_RULE}/cancel")
def cancel_purchase_order(context: RequestContext, purchase_order_id: UUID) -> FormResult:
    reason = parse_form(PurchaseOrderCancellationRequest).reason
    result = purchase_orders.cancel_purchase_order(
        context.connection,
        purchase_order_id,
        reason,
        context.principal.name,
        get_form_precondition(),
    )
    return _build_result(_("Nothing more is expected on this purchase order."), result)


@blueprint.register_form(f"{_ORDER_RULE}/receipts")
def receive_goods(context: RequestContext, purchase_order_id: UUID) -> FormResult:
    form = parse_form(ReceiptRequest, lines=_parse_receipt_lines())
    check_receipt_permission(context.principal, form)
    result = receipts.receive_goods(
        context.connection, purchase_order_id, form, context.principal.name, get_form_precondition()
    )
    lines = [_("The receipt is recorded.")]
    lines += [
        _(
            "Lot {lot} of {sku} cannot be sold. Its status is: {status}.",
            lot=lot.lot,
            sku=lot.sku,
            status=format_label(lot.status),
        )
        for lot in result.blocked_lots[:_MAX_LISTED_LOTS]
    ]
    if (count := len(result.blocked_lots) - _MAX_LISTED_LOTS) > 0:
        lines.append(ngettext("Nor can {count} more lot.", "Nor can {count} more lots.", count))
    return _build_result(join_messages("\n", lines), result)


@picker_blueprint.register_page(_ORDER_RULE)
def show_receipt_form(context: RequestContext, purchase_order_id: UUID) -> str:
    order = queries.read_purchase_order(context.connection, purchase_order_id)
    return render_template("console/picking/receipt.html", order=order)


@picker_blueprint.register_form(_ORDER_RULE)
def receive_delivery(context: RequestContext, purchase_order_id: UUID) -> FormResult:
    return FormResult(receive_goods(context, purchase_order_id).message, request.path)


@blueprint.register_page(f"{_ORDER_RULE}/print")
def show_printable_order(context: RequestContext, purchase_order_id: UUID) -> str:
    order = queries.read_purchase_order(context.connection, purchase_order_id)
    return render_template(
        "console/purchasing/printed_purchase_order.html",
        order=order,
        supplier=suppliers.read_supplier(context.connection, order.supplier),
        warehouse=read_warehouse(context.connection, order.warehouse),
    )


@blueprint.register_page("/export")
def download_purchase_orders(context: RequestContext) -> Response:
    export_query = build_purchase_order_export_query()
    return build_download_response(
        context.principal, "purchase-orders", export_query, parse_query(DownloadQuery).format
    )


@blueprint.register_page(f"{_ORDER_RULE}/export")
def download_purchase_order(context: RequestContext, purchase_order_id: UUID) -> Response:
    order = queries.read_purchase_order_summary(context.connection, purchase_order_id)
    export_query = build_purchase_order_export_query(order.id)
    return build_download_response(
        context.principal,
        f"purchase-order-{order.number}",
        export_query,
        parse_query(DownloadQuery).format,
    )


def _parse_ordered_lines() -> list[JsonObject]:
    """Parse the inputs `sku:<row>` and `quantity:<row>`. A copied row repeats its names."""
    lines: list[JsonObject] = []
    for row_name in (name.removeprefix("sku:") for name in request.form if name.startswith("sku:")):
        for sku, text in _read_rows(row_name, "sku", "quantity"):
            if sku and text:
                lines.append({"sku": sku, "quantity": parse_line_quantity("quantity", sku, text)})
            elif sku:
                raise _build_input_error(_("enter a quantity for SKU {sku}", sku=sku))
            elif text:
                raise _build_input_error(
                    _("enter a SKU for the quantity {quantity}", quantity=text)
                )
    return lines


def _parse_receipt_lines() -> list[JsonObject]:
    """Parse the inputs whose names end in `:<sku>`. They repeat for each lot of a product."""
    lines: list[JsonObject] = []
    for sku in dict.fromkeys(request.form.getlist("sku")):
        for text, lot, expires_on in _read_rows(sku, "quantity", "lot", "expires_on"):
            if quantity := parse_line_quantity("quantity", sku, text or "0"):
                lot_fields = {"lot": lot or None, "expires_on": expires_on or None}
                lines.append({"sku": sku, "quantity": quantity, **lot_fields})
            elif not text and (lot or expires_on):
                raise _build_input_error(_("enter a quantity for the lot of {sku}", sku=sku))
        if f"close:{sku}" in request.form:
            lines.append({"sku": sku, "quantity": 0, "close": True})
    if not lines:
        raise _build_input_error(_("enter a quantity above 0, or close a line"))
    return lines


def _read_rows(row_name: str, *field_names: str) -> Iterator[tuple[str, ...]]:
    """Yield the stripped values of the inputs `<field name>:<row_name>`, for each repetition."""
    columns = (map(str.strip, request.form.getlist(f"{name}:{row_name}")) for name in field_names)
    return zip_longest(*columns, fillvalue="")


def _build_input_error(message: Message) -> InvalidRequestError:
    return InvalidRequestError(FieldError((), "missing", message))


def _build_result(message: str, result: PurchaseOrderResult) -> FormResult:
    message = append_affected_orders(message, result.affected_orders)
    return FormResult(message, f"/ops/purchase-orders/{result.id}")


def append_affected_orders(message: str, affected_orders: Sequence[AffectedOrder]) -> str:
    """Add a line to `message` with the numbers of `affected_orders`, if there are any."""
    if not (numbers := sorted({order.order_number for order in affected_orders})):
        return message
    items = [str(number) for number in numbers[:_MAX_LISTED_ORDERS]]
    if unlisted_count := len(numbers) - len(items):
        items.append(_("and {count} more", count=unlisted_count))
    line = _("Orders that now have a backorder: {numbers}.", numbers=join_messages(", ", items))
    return join_messages("\n", [message, line])
