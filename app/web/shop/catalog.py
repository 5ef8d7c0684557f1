"""The product catalog."""

from flask import redirect, request
from werkzeug import Response

from app.accounts.principals import ALL_ROLES
from app.core.fields import Code
from app.core.pagination import PageQuery
from app.inventory.product_list_query import ProductQuery
from app.inventory.product_queries import list_products, list_shop_categories
from app.orders.order_guide import has_order_history
from app.web.context import RequestContext
from app.web.pages.forms import parse_query
from app.web.pages.handlers import PageBlueprint
from app.web.shop.delivery_dates import fetch_delivery_dates
from app.web.shop.line_forms import compute_line_version
from app.web.shop.shoppers import get_shopper, render_shop_page

_MAX_LISTED_CATEGORIES = 40

blueprint = PageBlueprint("shop_catalog", __name__, ALL_ROLES)


@blueprint.register_page("/")
def show_start_page(context: RequestContext) -> str | Response:
    """Redirect a buyer who has ordered goods to the order guide. A query is for the catalog."""
    customer_id = context.principal.customer_id
    if customer_id and not request.args and has_order_history(context.connection, customer_id):
        return redirect("/order-guide")
    return show_catalog(context)


@blueprint.register_page("/catalogue")
def show_catalog(context: RequestContext) -> str:
    delivery = fetch_delivery_dates(context)
    query = parse_query(ProductQuery, limit=48, sort="name")
    query = query.model_copy(update={"delivery_date": delivery.effective})
    shopper, category_query = get_shopper(context), PageQuery[Code](limit=_MAX_LISTED_CATEGORIES)
    return render_shop_page(
        context,
        "shop/catalog.html",
        query=query,
        products=list_products(context.connection, shopper, query),
        categories=list_shop_categories(context.connection, shopper, category_query),
        delivery=delivery,
        compute_line_version=compute_line_version,
    )
