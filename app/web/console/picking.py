"""The picking pages: a day's orders, and the form that ships one of them."""

from urllib.parse import urlencode
from uuid import UUID

from flask import redirect, render_template
from werkzeug import Response

from app.accounts.principals import CONSOLE_ROLES
from app.catalog.warehouses import list_warehouse_names
from app.orders import picking_queue
from app.orders.documents import SHIPMENT, list_documents
from app.orders.lot_proposals import list_lot_options
from app.orders.pick_list import list_delivery_dates
from app.orders.picker_views import read_picker_order
from app.orders.queries import read_order
from app.web.console.fulfillment import describe_shipment_outcome, has_goods, ship_posted_lines
from app.web.console.order_versions import compute_shipment_version
from app.web.context import RequestContext
from app.web.pages.form_versions import compute_version
from app.web.pages.forms import parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_picking", __name__, CONSOLE_ROLES, "/ops/picking")


@blueprint.register_page("")
def show_picking_queue(context: RequestContext) -> str:
    query = parse_query(picking_queue.PickingQuery, limit=50)
    today = picking_queue.fetch_warehouse_date(context.connection, query.warehouse)
    orders = picking_queue.list_queued_orders(context.connection, query, today)
    return render_template(
        "console/picking/queue.html",
        orders=orders,
        version=compute_version((today, orders)),
        query=query,
        today=today,
        later_dates=[day for day in list_delivery_dates(context.connection) if day > today],
        warehouses=list_warehouse_names(),
    )


@blueprint.register_page("/<uuid:order_id>")
def show_picking_form(context: RequestContext, order_id: UUID) -> str:
    connection, principal = context.connection, context.principal
    # It is read first, so that a concurrent change makes the form stale instead of wrongly current.
    version = compute_shipment_version(read_order(connection, principal, order_id))
    return render_template(
        "console/picking/order.html",
        order=read_picker_order(connection, principal, order_id),
        version=version,
        lot_options=list_lot_options(connection, [order_id]),
        shipments=list_documents(connection, SHIPMENT, order_id),
    )


@blueprint.register_form("/<uuid:order_id>")
def ship_picked_order(context: RequestContext, order_id: UUID) -> FormResult:
    """Ship the order, and open its delivery note unless lines were only closed."""
    # The page itself proposes to close a light line, and the picker may overrule that.
    shipment = ship_posted_lines(context, order_id, default_close=False)
    url = f"/ops/picking/{order_id}"
    if has_goods(shipment):
        shipment_id = list_documents(context.connection, SHIPMENT, order_id)[-1].id
        url = f"/ops/shipments/{shipment_id}/delivery-note"
    return FormResult(describe_shipment_outcome(shipment), url)


@blueprint.register_page("/<uuid:order_id>/next")
def open_next_order(context: RequestContext, order_id: UUID) -> Response:
    """Redirect to the next order of the same day, or to that day's list if there is none."""
    order = read_picker_order(context.connection, context.principal, order_id)
    today = picking_queue.fetch_warehouse_date(context.connection, order.warehouse)
    if next_order_id := picking_queue.find_next_order_id(context.connection, order, today):
        return redirect(f"/ops/picking/{next_order_id}")
    parameters = picking_queue.build_queue_query(order, today).model_dump(exclude_defaults=True)
    return redirect(f"/ops/picking?{urlencode(parameters)}")
