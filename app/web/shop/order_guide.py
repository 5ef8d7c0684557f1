"""The order guide: a buyer's usual products in one form, which places an order."""

from itertools import islice
from uuid import UUID

from flask import request

from app.accounts.principals import Role
from app.catalog.delivery_calendar import find_date_violation, iterate_delivery_dates
from app.checkout.reviewed_orders import ReviewedLine, place_reviewed_order
from app.core import limits
from app.core.errors import ApiError
from app.core.fields import RequestModel, parse_model
from app.inventory.availability import fetch_viewer_terms
from app.inventory.schemas import StockLineRequest, StockOrderLineView
from app.orders.order_guide import OrderGuideItem, fetch_guide_items, list_order_numbers
from app.orders.queries import read_order
from app.orders.schemas import CheckoutRequest, PaymentRequest
from app.standing_orders.queries import list_scheduled_orders
from app.web.context import RequestContext
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.line_editor import (
    EditorRow,
    build_line_editor,
    parse_date_input,
    parse_filled_rows,
    parse_rows,
)
from app.web.shop.cart import list_payment_methods
from app.web.shop.delivery_dates import fetch_delivery_dates
from app.web.shop.shoppers import render_shop_page

_MAX_LISTED_PRODUCTS = 150
_MAX_LISTED_DATES = 21

blueprint = PageBlueprint("shop_order_guide", __name__, {Role.BUYER}, "/order-guide")


class SourceOrderQuery(RequestModel):
    order: UUID | None = None


def render_order_guide(context: RequestContext, error: ApiError | None = None) -> str:
    """Render the posted form, the lines of the order in the query, or else the usual products."""
    connection, buyer = context.connection, context.principal
    assert buyer.customer_id
    items, product_count = fetch_guide_items(connection, buyer.customer_id, _MAX_LISTED_PRODUCTS)
    selected_date = fetch_delivery_dates(context).selected
    inputs = request.form.to_dict()
    if inputs:
        rows, selected_date = parse_rows(), parse_date_input("delivery_date")
    elif order_id := parse_query(SourceOrderQuery).order:
        rows = list_order_rows(context, order_id)
        order = read_order(connection, buyer, order_id)
        selected_date = order.delivery_date
        inputs = order.model_dump(include={"po_number", "note"}, exclude_none=True)
        inputs["method"] = order.payment.method
    else:
        rows = list(map(_build_history_row, items))
    items_by_sku = {item.sku: item for item in items}
    for row in rows:
        row.history = items_by_sku.get(row.sku)

    terms = fetch_viewer_terms(connection, buyer, None)
    all_dates = iterate_delivery_dates(terms, terms.now)
    dates = list(islice(all_dates, _MAX_LISTED_DATES))
    is_date_valid = selected_date and not find_date_violation(terms, selected_date, terms.now)
    day = selected_date if is_date_valid else next(iter(dates), None)
    return render_shop_page(
        context,
        "shop/order_guide.html",
        editor=build_line_editor(connection, buyer, rows, day, error),
        unlisted_count=product_count - len(items),
        inputs=inputs,
        day=day,
        has_later_dates=next(all_dates, None) is not None,
        replaced_date=None if is_date_valid else selected_date,
        dates=sorted({*dates, day}) if day else [],
        order_numbers=list_order_numbers(connection, buyer.customer_id, day) if day else {},
        standing_orders=list_scheduled_orders(connection, buyer.customer_id, day) if day else [],
        payment_methods=list_payment_methods(context, allows_on_arrival=False),
    )


@blueprint.register_page("")
def show_order_guide(context: RequestContext) -> str:
    return render_order_guide(context)


@blueprint.register_posted_page("/preview")
def preview_order_guide(context: RequestContext) -> str:
    return render_order_guide(context)


@blueprint.register_form("", render_rejection=render_order_guide)
def submit_order_guide(context: RequestContext) -> FormResult:
    lines = [
        ReviewedLine(
            parse_model(StockLineRequest, row.request_values), row.base_quantity, row.price_text
        )
        for row in parse_filled_rows(limits.MAX_CART_LINES)
    ]
    checkout = parse_form(CheckoutRequest, payment=parse_form(PaymentRequest))
    order = place_reviewed_order(context.connection, context.principal, lines, checkout)
    return FormResult(url=f"/orders/{order.id}")


def list_order_rows(context: RequestContext, order_id: UUID) -> list[EditorRow]:
    """Return a row for each stock line of the order."""
    return [
        EditorRow.from_quantity(line.sku, line.name, line.quantity, line.pack)
        for line in read_order(context.connection, context.principal, order_id).lines
        if isinstance(line, StockOrderLineView) and line.quantity
    ]


def _build_history_row(item: OrderGuideItem) -> EditorRow:
    row = EditorRow.from_quantity(item.sku, item.name, item.last_quantity, item.last_pack)
    if not item.is_usual:
        row.quantity_text = ""
    return row
