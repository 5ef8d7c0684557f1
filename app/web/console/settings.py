"""The settings page: categories, warehouses and the changes made by tuning."""

from contextlib import suppress

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.catalog import products
from app.catalog.schemas import CategoryRequest, WarehouseRequest
from app.catalog.warehouses import is_warehouse_code_in_use, list_warehouses
from app.core.addresses import AddressFields
from app.core.errors import NotFoundError
from app.core.fields import Code, RequestModel
from app.core.messages import _
from app.core.pagination import PageQuery
from app.inventory import tuning
from app.inventory.schemas import TuningQuery
from app.orders.calendar_changes import save_warehouse_and_update_orders
from app.web.context import RequestContext
from app.web.pages.form_versions import get_upsert_precondition
from app.web.pages.forms import (
    build_duplicate_error,
    is_create_form,
    parse_address,
    parse_form,
    parse_query,
)
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_settings", __name__, STAFF_ROLES, "/ops")


class CategoryForm(CategoryRequest):
    name: Code


class WarehouseForm(WarehouseRequest, AddressFields):
    code: Code


class SettingsQuery(RequestModel):
    categories_after: Code | None = None
    warehouses_after: Code | None = None


@blueprint.register_page("/settings")
def show_settings(context: RequestContext) -> str:
    query = parse_query(SettingsQuery)
    return render_template(
        "console/settings.html",
        categories=products.list_categories(PageQuery(after=query.categories_after)),
        warehouses=list_warehouses(PageQuery(after=query.warehouses_after)),
        tuning_changes=tuning.list_tuning_changes(parse_query(TuningQuery, limit=30)),
        CategoryForm=CategoryForm,
        WarehouseForm=WarehouseForm,
    )


@blueprint.register_form("/categories")
def save_category(context: RequestContext) -> FormResult:
    form = parse_form(CategoryForm)
    if is_create_form():
        with suppress(NotFoundError):
            products.read_category(context.connection, form.name)
            raise build_duplicate_error("name", form.name)
    products.save_category(
        context.connection, form.name, form.ttl_seconds, get_upsert_precondition()
    )
    return FormResult(_("The category is saved."))


@blueprint.register_form("/warehouses")
def save_warehouse(context: RequestContext) -> FormResult:
    code = parse_form(WarehouseForm).code
    if is_create_form() and is_warehouse_code_in_use(context.connection, code):
        raise build_duplicate_error("code", code)
    form = parse_form(WarehouseRequest, address=parse_address())
    save_warehouse_and_update_orders(context.connection, code, form, get_upsert_precondition())
    return FormResult(_("The warehouse is saved."))


@blueprint.register_form("/tuning/<id:change_id>/revert")
def revert_tuning_change(context: RequestContext, change_id: int) -> FormResult:
    tuning.revert_tuning_change(context.connection, change_id, context.principal.name)
    return FormResult(_("The change is reverted."))
