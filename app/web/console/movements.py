"""The forms that move stock: one movement on a product's page, and the receipt of a delivery."""

from flask import render_template, request

from app.accounts.principals import CONSOLE_ROLES, STAFF_ROLES
from app.catalog.warehouses import list_warehouse_names
from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import JsonObject
from app.core.limits import MAX_PAGE_ITEMS
from app.core.messages import Message, _, join_messages
from app.core.pagination import Page
from app.inventory.lot_queries import list_lots, normalize_lot_code
from app.inventory.lot_schemas import LotQuery, LotView
from app.inventory.models import LotStatus
from app.inventory.movements import move_stock
from app.inventory.schedule import NO_EXPIRY
from app.inventory.schemas import MovementRequest, MovementsResult
from app.purchasing.models import PurchaseOrderStatus
from app.purchasing.queries import list_purchase_orders
from app.purchasing.schemas import PurchaseOrderQuery
from app.web.context import RequestContext
from app.web.pages.forms import parse_form, parse_line_quantity, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

RECEIVING_ROW_COUNT = 20
_BLOCKED_LOT_WARNINGS = {
    LotStatus.QUARANTINED: _("Lot {lot} of {sku} is quarantined, so it cannot be sold."),
    LotStatus.RECALLED: _("Lot {lot} of {sku} is recalled, so it cannot be sold."),
}

blueprint = PageBlueprint("console_movements", __name__, STAFF_ROLES, "/ops")
picker_blueprint = PageBlueprint("console_receiving", __name__, CONSOLE_ROLES, "/ops")


@blueprint.app_template_global()
def list_stocked_lots(sku: str, warehouse: str) -> Page[LotView]:
    """Return the lots of `sku` that have stock in `warehouse`, the first to expire first."""
    page = list_lots(LotQuery(sku=sku, warehouse=warehouse, in_stock=True, limit=MAX_PAGE_ITEMS))
    page.items.sort(key=lambda lot: lot.expires_on or NO_EXPIRY)
    return page


@blueprint.register_form("/movements")
def record_movement(context: RequestContext) -> FormResult:
    match request.form.get("kind"):
        case "count":
            movement = parse_count()
        case "transfer":
            movement = parse_form(MovementRequest, expected_on_hand=None)
        case _other:  # the destination is hidden, but is still submitted
            movement = parse_form(MovementRequest, expected_on_hand=None, to_warehouse=None)
    return FormResult(record_posted_movement(context, movement))


@picker_blueprint.register_page("/receiving")
def show_receiving_form(context: RequestContext) -> str:
    query = parse_query(PurchaseOrderQuery, limit=20)
    query.status = PurchaseOrderStatus.OPEN
    return render_template(
        "console/receiving.html",
        row_count=RECEIVING_ROW_COUNT,
        warehouses=list_warehouse_names(),
        purchase_orders=list_purchase_orders(query),
    )


@picker_blueprint.register_form("/receiving")
def receive_goods(context: RequestContext) -> FormResult:
    receipts = [
        parse_form(MovementRequest, kind="receipt", **values)
        for index in range(RECEIVING_ROW_COUNT)
        if (values := _parse_receiving_row(index))
    ]
    if not receipts:
        raise InvalidRequestError(FieldError((), "empty_receipt", _("enter at least one product.")))
    result = move_stock(context.connection, receipts, context.principal.name)
    summary = _("Receipts recorded: {count}.", count=result.saved)
    return FormResult(join_messages(" ", [summary, *_list_warnings(result)]))


def parse_count() -> MovementRequest:
    """Parse the posted count. The form sends the quantities that it showed, for it to check."""
    fixed_values = {"kind": "count", "to_warehouse": None}
    if code := request.form.get("lot", "").strip():
        shown_quantity = _get_shown_lot_quantity(code)
        return parse_form(MovementRequest, **fixed_values, expected_on_hand=shown_quantity)
    return parse_form(MovementRequest, **fixed_values)


def record_posted_movement(context: RequestContext, movement: MovementRequest) -> str:
    """Record `movement`, and return the message for its form."""
    result = move_stock(context.connection, [movement], context.principal.name)
    return join_messages(" ", [_("Recorded."), *_list_warnings(result)])


def _get_shown_lot_quantity(code: str) -> str:
    """Return the input `on_hand:<code>`, or 0 if the page showed no stock of the lot `code`."""
    quantities = {normalize_lot_code(name): value for name, value in request.form.items()}
    return quantities.get(f"on_hand:{normalize_lot_code(code)}", "0")


def _parse_receiving_row(index: int) -> JsonObject:
    """Parse the inputs with the suffix `:<index>`. The result is empty if they all are."""
    names = ("sku", "lot", "expires_on", "quantity")
    texts = {name: request.form.get(f"{name}:{index}", "").strip() for name in names}
    if not any(texts.values()):
        return {}
    for name in ("sku", "quantity"):
        if not texts[name]:
            message = _("the value is missing in row {row_number}", row_number=index + 1)
            raise InvalidRequestError(FieldError((name,), "missing", message))
    quantity = parse_line_quantity("quantity", texts["sku"], texts["quantity"])
    return {name: text or None for name, text in texts.items()} | {"quantity": quantity}


def _list_warnings(result: MovementsResult) -> list[Message]:
    warnings = [
        _BLOCKED_LOT_WARNINGS[lot.status].with_parameters(lot=lot.lot, sku=lot.sku)
        for lot in result.blocked_lots
    ]
    if result.short_orders:
        warnings.append(_("Orders that are now short: {count}.", count=len(result.short_orders)))
    return warnings
