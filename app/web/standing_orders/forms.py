"""The form that creates or edits a standing order."""

from dataclasses import replace
from uuid import UUID

from flask import request

from app.accounts.customers import get_customer_id
from app.accounts.principals import STAFF_ROLES, Principal, Role
from app.catalog.delivery_calendar import list_common_weekdays
from app.core import limits
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError
from app.core.fields import Code, RequestModel
from app.core.messages import _
from app.core.weekdays import Weekday, get_weekday
from app.inventory.availability import fetch_viewer_terms
from app.orders.queries import read_order
from app.payments.cards import find_saved_card
from app.standing_orders import changes
from app.standing_orders.queries import read_standing_order
from app.standing_orders.schemas import StandingOrderRequest, StandingOrderUpdate
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.line_editor import (
    EditorRow,
    build_line_editor,
    parse_date_input,
    parse_filled_rows,
    parse_rows,
)
from app.web.shop.order_guide import list_order_rows
from app.web.standing_orders.pages import (
    CONSOLE_PATH,
    SHOP_PATH,
    get_list_path,
    render_standing_order_page,
)

_EDIT_RULE = "/<uuid:standing_order_id>/edit"

shop_blueprint = PageBlueprint("shop_standing_order_forms", __name__, {Role.BUYER}, SHOP_PATH)
console_blueprint = PageBlueprint(
    "console_standing_order_forms", __name__, STAFF_ROLES, CONSOLE_PATH
)


class _NewFormQuery(RequestModel):
    customer: Code | None = None
    # The order whose lines and weekday are copied.
    order: UUID | None = None


def render_new_form(context: RequestContext, error: ApiError | None = None) -> str:
    query = parse_query(_NewFormQuery)
    rows, values, weekdays = parse_rows(), request.form.to_dict(), request.form.getlist("weekday")
    ordered_date = parse_date_input("ordered_date")
    if query.order and not request.form:
        rows = list_order_rows(context, query.order)
        order = read_order(context.connection, context.principal, query.order)
        if ordered_date := order.delivery_date:
            weekdays, values = [get_weekday(ordered_date)], {"skips_ordered_date": "on"}
    buyer = _get_buyer(context, query.customer)
    return _render_form(
        context,
        buyer,
        rows,
        error,
        values,
        weekdays,
        "/new",
        customer=query.customer,
        ordered_date=ordered_date,
    )


def render_edit_form(
    context: RequestContext, error: ApiError | None = None, *, standing_order_id: UUID
) -> str:
    """Render the form. After a conflict it has the current version, so it can be saved again."""
    view = read_standing_order(context.connection, context.principal, standing_order_id)
    rows, values, weekdays = parse_rows(), request.form.to_dict(), request.form.getlist("weekday")
    if not request.form:
        rows = [
            replace(
                EditorRow.from_quantity(line.sku, line.name, line.quantity, line.pack),
                is_backorder=line.on_shortage == "backorder",
            )
            for line in view.lines
        ]
        values = view.model_dump(include={"name", "po_number", "note"}, exclude_none=True)
        values["method"], weekdays = view.payment.method, list(view.weekdays)
    has_conflict = error is not None and error.code == ErrorCode.PRECONDITION_FAILED
    if has_conflict or not request.form:
        values["shown_version"] = str(view.version)
    if has_conflict:
        detail = _("Someone has changed this standing order. Save again to replace their changes.")
        error = ApiError(ErrorCode.CHANGED_SINCE, detail)
    buyer, path = _get_buyer(context, view.customer), f"/{view.id}/edit"
    return _render_form(
        context,
        buyer,
        rows,
        error,
        values,
        weekdays,
        path,
        standing_order=view,
        has_conflict=has_conflict,
    )


@shop_blueprint.register_page("/new")
@console_blueprint.register_page("/new")
def show_new_form(context: RequestContext) -> str:
    return render_new_form(context)


@shop_blueprint.register_posted_page("/new/preview")
@console_blueprint.register_posted_page("/new/preview")
def preview_new_form(context: RequestContext) -> str:
    return render_new_form(context)


@shop_blueprint.register_form("/new", render_rejection=render_new_form)
@console_blueprint.register_form("/new", render_rejection=render_new_form)
def create_standing_order(context: RequestContext) -> FormResult:
    skips_date = "skips_ordered_date" in request.form
    form = parse_form(
        StandingOrderRequest,
        **_parse_common_values(),
        customer=parse_query(_NewFormQuery).customer,
        skip_dates=request.form.getlist("ordered_date") if skips_date else [],
    )
    view = changes.create_standing_order(context.connection, context.principal, form)
    return FormResult(_("The standing order is created."), f"{get_list_path(context)}/{view.id}")


@shop_blueprint.register_page(_EDIT_RULE)
@console_blueprint.register_page(_EDIT_RULE)
def show_edit_form(context: RequestContext, standing_order_id: UUID) -> str:
    return render_edit_form(context, standing_order_id=standing_order_id)


@shop_blueprint.register_posted_page(f"{_EDIT_RULE}/preview")
@console_blueprint.register_posted_page(f"{_EDIT_RULE}/preview")
def preview_edit_form(context: RequestContext, standing_order_id: UUID) -> str:
    return render_edit_form(context, standing_order_id=standing_order_id)


@shop_blueprint.register_form(_EDIT_RULE, render_rejection=render_edit_form)
@console_blueprint.register_form(_EDIT_RULE, render_rejection=render_edit_form)
def save_standing_order(context: RequestContext, standing_order_id: UUID) -> FormResult:
    form = parse_form(StandingOrderUpdate, **_parse_common_values())
    changes.update_standing_order(
        context.connection, context.principal, standing_order_id, form, get_form_precondition()
    )
    message = _("The standing order is saved. Orders that it has already placed do not change.")
    return FormResult(message, f"{get_list_path(context)}/{standing_order_id}")


def _parse_common_values() -> dict[str, object]:
    rows = parse_filled_rows(limits.MAX_STANDING_ORDER_LINES)
    if not (weekdays := request.form.getlist("weekday")):
        raise InvalidRequestError(FieldError((), "missing", _("choose at least one delivery day")))
    return {
        "weekdays": weekdays,
        "payment": {"method": request.form.get("method")},
        "lines": [
            row.request_values | {"on_shortage": "backorder" if row.is_backorder else "trim"}
            for row in rows
        ],
    }


def _get_buyer(context: RequestContext, customer_ref: str | None) -> Principal:
    """Return the principal whose prices the form shows."""
    principal = context.principal
    if principal.role == Role.BUYER:
        return principal
    customer_id = get_customer_id(context.connection, principal, customer_ref or "")
    return replace(principal, role=Role.BUYER, customer_id=customer_id)


def _render_form(
    context: RequestContext,
    buyer: Principal,
    rows: list[EditorRow],
    error: ApiError | None,
    values: dict[str, str],
    weekdays: list[str],
    path: str,
    **variables: object,
) -> str:
    connection = context.connection
    return render_standing_order_page(
        context,
        "form.html",
        editor=build_line_editor(connection, buyer, rows, None, error),
        inputs=values,
        path=path,
        Weekday=Weekday,
        selected_weekdays=weekdays,
        delivery_weekdays=list_common_weekdays(fetch_viewer_terms(connection, buyer, None)),
        has_card=find_saved_card(connection, buyer.customer_id) is not None,
        **variables,
    )
