"""Customers, their prices and their keys."""

from urllib.parse import quote

from flask import render_template

from app.accounts import customers
from app.accounts.api_keys import issue_api_key
from app.accounts.principals import STAFF_ROLES, Role
from app.accounts.schemas import CustomerQuery
from app.carts.date_queries import DeliveryDateQuery, list_delivery_dates
from app.carts.relocation import save_customers_and_move_carts
from app.catalog.prices import list_prices, save_prices
from app.catalog.schemas import PriceRequest
from app.core.fields import Id
from app.core.messages import _
from app.core.pagination import PageQuery
from app.spreadsheets.schemas import CustomerRow
from app.standing_orders.queries import list_standing_orders
from app.standing_orders.schemas import StandingOrderQuery
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition, get_upsert_precondition
from app.web.pages.forms import (
    build_duplicate_error,
    is_create_form,
    parse_form,
    parse_query,
)
from app.web.pages.handlers import FormResult, PageBlueprint, build_secret_result

blueprint = PageBlueprint("console_customers", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/customers")
def show_customers(context: RequestContext) -> str:
    page = customers.list_customers(parse_query(CustomerQuery, limit=50))
    return render_template("console/customers.html", customers=page, CustomerRow=CustomerRow)


@blueprint.register_page("/customers/<code:ref>")
def show_customer(context: RequestContext, ref: str) -> str:
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    return render_template(
        "console/customer.html",
        customer=customers.read_customer(context.connection, customer_id),
        delivery_dates=list_delivery_dates(
            context.connection, context.principal, DeliveryDateQuery(customer=ref, limit=4)
        ),
        standing_orders=list_standing_orders(
            context.connection, context.principal, StandingOrderQuery(customer=ref)
        ),
        prices=list_prices(customer_id, parse_query(PageQuery[Id])),
        CustomerRow=CustomerRow,
        PriceRequest=PriceRequest,
    )


@blueprint.register_form("/customers")
def save_customer(context: RequestContext) -> FormResult:
    form = parse_form(CustomerRow)
    if is_create_form() and customers.is_customer_ref_in_use(context.connection, form.ref):
        raise build_duplicate_error("ref", form.ref)
    save_customers_and_move_carts(context.connection, {form.ref: form}, get_upsert_precondition())
    return FormResult(_("The customer is saved."), f"/ops/customers/{quote(form.ref, safe='')}")


@blueprint.register_form("/prices")
def save_price(context: RequestContext) -> FormResult:
    form = parse_form(PriceRequest)
    save_prices(context.connection, [form])
    return FormResult(
        _("The list price applies.") if form.price is None else _("The price is saved.")
    )


@blueprint.register_form("/prices/remove")
def remove_price(context: RequestContext) -> FormResult:
    form = parse_form(PriceRequest, price=None)
    save_prices(context.connection, [form], get_form_precondition())
    return FormResult(_("The list price applies."))


@blueprint.register_form("/customers/<code:ref>/keys")
def issue_buyer_key(context: RequestContext, ref: str) -> FormResult:
    customer_id = customers.get_customer_id(context.connection, context.principal, ref)
    api_key = issue_api_key(context.connection, Role.BUYER, ref, customer_id)
    return build_secret_result(context, _("The key, shown this once:"), api_key.key)
