"""Suppliers, the purchasing settings of products, and reorder suggestions."""

from typing import NamedTuple
from urllib.parse import quote

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.catalog.warehouses import list_warehouse_names
from app.core.addresses import Address
from app.core.db.reports import open_report_connection
from app.core.fields import Code
from app.core.messages import _, join_messages
from app.purchasing import product_settings, reordering, suppliers
from app.purchasing.queries import ExpectedDelivery, list_expected_deliveries
from app.purchasing.reorder_schemas import ReorderQuery, ReorderRequest
from app.purchasing.supplier_schemas import (
    PurchasingSettingsQuery,
    PurchasingSettingsRequest,
    PurchasingSettingsView,
    SupplierQuery,
    SupplierRequest,
)
from app.web.context import RequestContext
from app.web.pages.form_versions import check_form_version, get_upsert_precondition
from app.web.pages.forms import (
    build_duplicate_error,
    is_create_form,
    parse_address,
    parse_form,
    parse_query,
)
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_suppliers", __name__, STAFF_ROLES, "/ops")


class SupplierForm(SupplierRequest):
    ref: Code


class ProductPurchasing(NamedTuple):
    deliveries: list[ExpectedDelivery]
    settings: PurchasingSettingsView
    settings_model: type[PurchasingSettingsRequest] = PurchasingSettingsRequest


@blueprint.app_template_global()
def read_product_purchasing(sku: str) -> ProductPurchasing:
    # The page's handler already holds a connection of the pool for transactions.
    with open_report_connection() as connection:
        return ProductPurchasing(
            list_expected_deliveries(connection, sku),
            product_settings.read_purchasing_settings(connection, sku),
        )


@blueprint.register_page("/suppliers")
def show_suppliers(context: RequestContext) -> str:
    return render_template(
        "console/purchasing/suppliers.html",
        suppliers=suppliers.list_suppliers(parse_query(SupplierQuery, limit=50)),
        Address=Address,
        SupplierForm=SupplierForm,
    )


@blueprint.register_page("/suppliers/<code:ref>")
def show_supplier(context: RequestContext, ref: str) -> str:
    query = parse_query(PurchasingSettingsQuery, limit=50).model_copy(update={"supplier": ref})
    return render_template(
        "console/purchasing/supplier.html",
        supplier=suppliers.read_supplier(context.connection, ref),
        products=product_settings.list_purchasing_settings(query),
        Address=Address,
        PurchasingSettingsRequest=PurchasingSettingsRequest,
        SupplierForm=SupplierForm,
    )


@blueprint.register_form("/suppliers")
def save_supplier(context: RequestContext) -> FormResult:
    form = parse_form(SupplierForm, address=parse_address())
    if is_create_form() and suppliers.is_supplier_ref_in_use(context.connection, form.ref):
        raise build_duplicate_error("ref", form.ref)
    suppliers.save_supplier(context.connection, form.ref, form, get_upsert_precondition())
    return FormResult(_("The supplier is saved."), f"/ops/suppliers/{quote(form.ref, safe='')}")


@blueprint.register_form("/suppliers/<code:ref>/products")
def add_supplier_product(context: RequestContext, ref: str) -> FormResult:
    """Make `ref` the supplier of a product, and keep the product's other settings."""
    form = parse_form(PurchasingSettingsRequest, supplier=ref)
    product_settings.save_purchasing_settings(context.connection, [form])
    return FormResult(_("{sku} is now bought from this supplier.", sku=form.sku))


@blueprint.register_form("/purchasing-settings")
def save_purchasing_settings(context: RequestContext) -> FormResult:
    form = parse_form(PurchasingSettingsRequest)
    version = product_settings.read_purchasing_settings(context.connection, form.sku).version
    # A precondition never matches version 0, which a product has until its settings are saved.
    check_form_version(str(version))
    form = form.model_copy(update={"expected_version": version})
    product_settings.save_purchasing_settings(context.connection, [form])
    return FormResult(_("The purchasing settings are saved."))


@blueprint.register_page("/reorder-suggestions")
def show_reorder_suggestions(context: RequestContext) -> str:
    query = parse_query(ReorderQuery)
    return render_template(
        "console/purchasing/reorder_suggestions.html",
        suggestions=reordering.list_reorder_suggestions(context.connection, query),
        query=query,
        warehouses=list_warehouse_names(),
    )


@blueprint.register_form("/reorder-suggestions/draft")
def create_reorder_draft(context: RequestContext) -> FormResult:
    form = parse_form(ReorderRequest)
    draft = reordering.create_reorder_draft(context.connection, form, context.principal.name)
    message = _("The draft is created. Check it, and then place it.")
    if draft.has_more_suggestions:
        advice = _("It is full, so create another draft for the other suggestions.")
        message = join_messages(" ", [message, advice])
    return FormResult(message, f"/ops/purchase-orders/{draft.id}")
