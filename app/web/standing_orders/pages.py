"""Listing standing orders, showing one, and pausing, skipping and deleting."""

from uuid import UUID

from flask import render_template

from app.accounts.principals import STAFF_ROLES, Role
from app.core.errors import ConflictError, ErrorCode
from app.core.fields import BoundedDate
from app.core.messages import _, join_messages
from app.core.pagination import PageQuery
from app.core.versions import UNCONDITIONAL, Precondition
from app.standing_orders import changes, queries
from app.standing_orders.models import StandingOrderStatus
from app.standing_orders.schemas import SkipRequest, StandingOrderQuery
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.shop.shoppers import render_shop_page

SHOP_PATH, CONSOLE_PATH = "/standing-orders", "/ops/standing-orders"

shop_blueprint = PageBlueprint("shop_standing_orders", __name__, {Role.BUYER}, SHOP_PATH)
console_blueprint = PageBlueprint("console_standing_orders", __name__, STAFF_ROLES, CONSOLE_PATH)


@shop_blueprint.register_page("")
@console_blueprint.register_page("")
def show_standing_orders(context: RequestContext) -> str:
    query = parse_query(StandingOrderQuery, limit=50)
    page = queries.list_standing_orders(context.connection, context.principal, query)
    return render_standing_order_page(context, "list.html", standing_orders=page)


@shop_blueprint.register_page("/<uuid:standing_order_id>")
@console_blueprint.register_page("/<uuid:standing_order_id>")
def show_standing_order(context: RequestContext, standing_order_id: UUID) -> str:
    connection, principal = context.connection, context.principal
    query = parse_query(PageQuery[BoundedDate], limit=10)
    return render_standing_order_page(
        context,
        "detail.html",
        standing_order=queries.read_standing_order(connection, principal, standing_order_id),
        runs=queries.list_runs(connection, principal, standing_order_id, query),
    )


@shop_blueprint.register_form("/<uuid:standing_order_id>/skip")
@console_blueprint.register_form("/<uuid:standing_order_id>/skip")
def skip_date(context: RequestContext, standing_order_id: UUID) -> FormResult:
    """Skip a date. If its order has been placed, redirect to that order."""
    day = parse_form(SkipRequest).delivery_date
    connection, principal = context.connection, context.principal
    try:
        changes.set_date_skipped(
            connection, principal, standing_order_id, day, UNCONDITIONAL, is_skipped=True
        )
    except ConflictError as error:
        if error.code != ErrorCode.ALREADY_ORDERED:
            raise
        url = f"{_get_site_prefix(context)}/orders/{error.extra['order_id']}"
        message = join_messages(" ", [_("The date is not skipped."), error.detail])
        return FormResult(message, url, is_error=True)
    return FormResult(_("Nothing is ordered for {day}.", day=day))


@shop_blueprint.register_form("/<uuid:standing_order_id>/unskip")
@console_blueprint.register_form("/<uuid:standing_order_id>/unskip")
def unskip_date(context: RequestContext, standing_order_id: UUID) -> FormResult:
    day = parse_form(SkipRequest).delivery_date
    changes.set_date_skipped(
        context.connection,
        context.principal,
        standing_order_id,
        day,
        UNCONDITIONAL,
        is_skipped=False,
    )
    return FormResult(_("{day} is no longer skipped.", day=day))


@shop_blueprint.register_form("/<uuid:standing_order_id>/pause")
@console_blueprint.register_form("/<uuid:standing_order_id>/pause")
def pause_standing_order(context: RequestContext, standing_order_id: UUID) -> FormResult:
    _set_status(context, standing_order_id, StandingOrderStatus.PAUSED, UNCONDITIONAL)
    return FormResult(_("The standing order is paused. Orders that it has already placed remain."))


@shop_blueprint.register_form("/<uuid:standing_order_id>/resume")
@console_blueprint.register_form("/<uuid:standing_order_id>/resume")
def resume_standing_order(context: RequestContext, standing_order_id: UUID) -> FormResult:
    _set_status(context, standing_order_id, StandingOrderStatus.ACTIVE, get_form_precondition())
    return FormResult(_("The standing order is active again."))


@shop_blueprint.register_form("/<uuid:standing_order_id>/delete")
@console_blueprint.register_form("/<uuid:standing_order_id>/delete")
def delete_standing_order(context: RequestContext, standing_order_id: UUID) -> FormResult:
    _set_status(context, standing_order_id, StandingOrderStatus.DELETED, get_form_precondition())
    message = _("The standing order is deleted. Orders that it has already placed remain.")
    return FormResult(message, get_list_path(context))


def get_list_path(context: RequestContext) -> str:
    return _get_site_prefix(context) + SHOP_PATH


def render_standing_order_page(context: RequestContext, name: str, **variables: object) -> str:
    """Render the template `name` in the layout of the user's site."""
    variables |= {"prefix": _get_site_prefix(context), "list_path": get_list_path(context)}
    template_name = f"standing_orders/{name}"
    if context.principal.role == Role.BUYER:
        return render_shop_page(context, template_name, layout="shop/base.html", **variables)
    return render_template(template_name, layout="console/base.html", **variables)


def _get_site_prefix(context: RequestContext) -> str:
    return "" if context.principal.role == Role.BUYER else "/ops"


def _set_status(
    context: RequestContext,
    standing_order_id: UUID,
    status: StandingOrderStatus,
    precondition: Precondition,
) -> None:
    changes.set_standing_order_status(
        context.connection, context.principal, standing_order_id, status, precondition
    )
