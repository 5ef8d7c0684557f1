"""The list of products, and a product's page with its stock, holds, orders and settings."""

from typing import Annotated
from urllib.parse import quote

from flask import render_template
from pydantic import Field

from app.accounts.principals import STAFF_ROLES
from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.products import is_sku_in_use
from app.catalog.schemas import ProductRequest
from app.catalog.warehouses import list_warehouse_names
from app.core.fields import Id
from app.core.messages import _
from app.core.money import format_decimal
from app.core.versions import MISSING_VERSION
from app.inventory import holds
from app.inventory.ledger import list_movements
from app.inventory.product_list_query import ProductQuery
from app.inventory.product_promises import read_allocation_page, read_hold_page
from app.inventory.product_queries import list_products
from app.inventory.products import save_products
from app.inventory.projection import ProjectionQuery, read_stock_outlook
from app.inventory.schemas import (
    HoldReleaseRequest,
    MovementQuery,
    MovementRequest,
)
from app.web.console.product_settings import calculate_settings_version, read_staff_product
from app.web.console.report_charts import build_projection_chart
from app.web.context import RequestContext
from app.web.pages.forms import build_duplicate_error, parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

# The number of holds, of orders and of ledger entries that a product's page shows at a time.
ROW_COUNT = 20
_MAX_OFFSET = 10_000_000

blueprint = PageBlueprint("console_products", __name__, STAFF_ROLES, "/ops")

_Offset = Annotated[int, Field(ge=0, le=_MAX_OFFSET)]


class ProductPageQuery(ProjectionQuery):
    holds_offset: _Offset = 0
    orders_offset: _Offset = 0
    ledger_after: Id | None = None


@blueprint.register_page("/products")
def show_products(context: RequestContext) -> str:
    query = parse_query(ProductQuery, limit=50)
    return render_template(
        "console/products.html",
        products=list_products(context.connection, context.principal, query),
        query=query,
        warehouse_code=query.warehouse or DEFAULT_WAREHOUSE_CODE,
        warehouses=list_warehouse_names(),
        ProductRequest=ProductRequest,
    )


@blueprint.register_page("/products/<code:sku>")
def show_product(context: RequestContext, sku: str) -> str:
    connection, query = context.connection, parse_query(ProductPageQuery)
    outlook = read_stock_outlook(connection, context.principal, sku, query)
    stock_id, warehouse = outlook.stock_id, outlook.stock.warehouse
    product = read_staff_product(context, sku)
    ledger_query = MovementQuery(
        sku=sku, warehouse=warehouse, after=query.ledger_after, limit=ROW_COUNT
    )
    return render_template(
        "console/product.html",
        product=product,
        settings_version=calculate_settings_version(product),
        shown_vip_minimum=format_decimal(product.vip_minimum),
        outlook=outlook,
        projection_chart=build_projection_chart(outlook.projection),
        holds=read_hold_page(connection, stock_id, query.holds_offset, ROW_COUNT),
        allocations=read_allocation_page(connection, stock_id, query.orders_offset, ROW_COUNT),
        movements=list_movements(ledger_query),
        page_size=ROW_COUNT,
        warehouses=list_warehouse_names(),
        MovementRequest=MovementRequest,
        ProductRequest=ProductRequest,
    )


@blueprint.register_form("/products")
def create_product(context: RequestContext) -> FormResult:
    form = parse_form(ProductRequest, expected_version=MISSING_VERSION)
    if is_sku_in_use(context.connection, form.sku):
        raise build_duplicate_error("sku", form.sku)
    save_products(context.connection, [form])
    return FormResult(_("The product is added."), f"/ops/products/{quote(form.sku, safe='')}")


@blueprint.register_form("/holds/release")
def release_hold(context: RequestContext) -> FormResult:
    holds.release_hold(context.connection, parse_form(HoldReleaseRequest), context.principal.name)
    return FormResult(_("The hold is released."))
