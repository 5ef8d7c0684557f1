"""Orders that staff take by phone: the form, its product search, and the order's outcome."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from itertools import islice
from urllib.parse import quote, urlencode
from uuid import UUID

from flask import redirect, render_template, request
from werkzeug import Response

from app.accounts.customers import get_customer_id, read_customer
from app.accounts.principals import STAFF_ROLES, Principal, Role
from app.catalog.delivery_calendar import iterate_delivery_dates
from app.catalog.products import normalize_sku
from app.checkout.order_estimates import estimate_order
from app.checkout.submission import place_order
from app.core.errors import ApiError, InvalidRequestError
from app.core.fields import parse_model
from app.core.messages import _, join_messages
from app.inventory.availability import fetch_viewer_terms
from app.inventory.product_list_query import ProductQuery
from app.inventory.product_queries import list_products, read_shop_products
from app.inventory.schemas import AvailabilityQuery
from app.orders.failure_descriptions import parse_failure_message
from app.orders.models import PIPELINE_STATUSES
from app.orders.queries import read_order
from app.orders.schemas import OrderRequest
from app.web.console import phone_order_rows
from app.web.console.phone_order_rows import OrderRow
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.forms import format_form_value, get_last_values, parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

_BLANK_ROW_COUNT = 3
_MAX_SUGGESTIONS = 10
_OFFERED_DATE_COUNT = 30
# The checkboxes that an order does not record. They are carried in the URL of its outcome.
_OPTION_NAMES = ("backorder", "override_rules")

blueprint = PageBlueprint("console_phone_orders", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/customers/<code:ref>/orders")
def show_order_form(context: RequestContext, ref: str) -> str:
    return _render_form(context, ref, [], {})


@blueprint.register_posted_page("/customers/<code:ref>/order-estimate")
def show_estimate(context: RequestContext, ref: str) -> str:
    """Show the posted form again, with current prices, availability and total."""
    rows = phone_order_rows.read_posted_rows()
    return _render_form(context, ref, rows, get_last_values(request.form))


def _render_rejected_order(context: RequestContext, error: ApiError, ref: str) -> str:
    rows = phone_order_rows.read_posted_rows()
    message = format_form_error(error)
    if error.field_errors:
        error.field_errors = phone_order_rows.attach_errors(rows, error.field_errors)
        message = format_form_error(error) if error.field_errors else _("Correct the marked lines.")
    values = get_last_values(request.form)
    message = join_messages(" ", [_("Nothing was ordered."), message])
    return _render_form(context, ref, rows, values, message)


@blueprint.register_form("/customers/<code:ref>/orders", render_rejection=_render_rejected_order)
def place_phone_order(context: RequestContext, ref: str) -> FormResult:
    lines = phone_order_rows.parse_rows(phone_order_rows.read_posted_rows())
    values = get_last_values(request.form)
    delivery_date = _get_date_text(values)
    form = parse_form(OrderRequest, customer=ref, lines=lines, delivery_date=delivery_date)
    order = place_order(context.connection, context.principal, form)
    options = urlencode({name: "true" for name in _OPTION_NAMES if name in values})
    return FormResult(url=f"/ops/orders/{order.id}/outcome?{options}")


@blueprint.register_page("/orders/<uuid:order_id>/outcome")
def show_outcome(context: RequestContext, order_id: UUID) -> str | Response:
    """Wait for checkout. Then show the order, or if it has failed, its form for correction."""
    order = read_order(context.connection, context.principal, order_id)
    if order.status in PIPELINE_STATUSES:
        html = render_template("console/phone_order_pending.html", order=order)
        return Response(html, mimetype="text/html", headers={"Refresh": "1"})
    if not (order.failure and order.customer):
        return redirect(f"/ops/orders/{order_id}", HTTPStatus.SEE_OTHER)
    values = {name: "true" for name in _OPTION_NAMES if name in request.args} | {
        name: format_form_value(getattr(order, name))
        for name in ("delivery_date", "po_number", "note")
    }
    rows = phone_order_rows.build_failed_order_rows(order)
    summary = _("Order {number} failed, so nothing is ordered.", number=order.number)
    cause = parse_failure_message(order.failure.code, order.failure.message)
    message = join_messages(" ", [summary, cause])
    return _render_form(context, order.customer, rows, values, message)


@blueprint.register_page("/customers/<code:ref>/products")
def show_suggestions(context: RequestContext, ref: str) -> str:
    """Render the options of the product search, at the customer's prices."""
    connection, buyer = context.connection, _build_buyer_principal(context, ref)
    query = parse_query(ProductQuery, limit=_MAX_SUGGESTIONS)
    page = list_products(connection, buyer, query)
    # A SKU that is typed in full comes first, however many other products contain it.
    exact_matches = read_shop_products(connection, buyer, [query.q or ""], query)
    products = exact_matches | {normalize_sku(item.sku): item for item in page.items}
    return render_template(
        "console/phone_order_suggestions.html", products=products.values(), has_more=bool(page.next)
    )


def _render_form(
    context: RequestContext,
    ref: str,
    rows: list[OrderRow],
    values: Mapping[str, str],
    error_message: str = "",
) -> str:
    connection, buyer = context.connection, _build_buyer_principal(context, ref)
    assert buyer.customer_id
    query = AvailabilityQuery()
    with suppress(InvalidRequestError):  # submitting the order reports an invalid date
        query = parse_model(AvailabilityQuery, {"delivery_date": _get_date_text(values)})
    products = read_shop_products(connection, buyer, [row.sku for row in rows], query)
    requests = phone_order_rows.convert_valid_rows(rows, products)
    terms = fetch_viewer_terms(connection, buyer, None)
    blank_row_count = _BLANK_ROW_COUNT - sum(row.is_blank for row in rows)
    return render_template(
        "console/phone_order.html",
        customer=read_customer(connection, buyer.customer_id),
        action=f"/ops/customers/{quote(ref, safe='')}",
        rows=rows + [OrderRow() for _index in range(blank_row_count)],
        row_products=[products.get(normalize_sku(row.sku)) for row in rows],
        estimate=estimate_order(requests, products),
        dates=list(islice(iterate_delivery_dates(terms, terms.now), _OFFERED_DATE_COUNT)),
        selected_date=query.delivery_date,
        values=values,
        error_message=error_message,
    )


def _build_buyer_principal(context: RequestContext, ref: str) -> Principal:
    """Build a principal that reads products with the prices and terms of the customer `ref`."""
    customer_id = get_customer_id(context.connection, context.principal, ref)
    return Principal(Role.BUYER, context.principal.name, customer_id=customer_id)


def _get_date_text(values: Mapping[str, str]) -> str | None:
    """Return the date that was typed, or else the one that was selected."""
    return values.get("other_date") or values.get("delivery_date") or None
