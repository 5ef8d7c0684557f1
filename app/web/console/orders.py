"""Orders: their list and page, and recovery."""

from contextlib import suppress
from uuid import UUID

from flask import render_template

from app.accounts.customers import fetch_customer_names
from app.accounts.principals import STAFF_ROLES
from app.checkout import recovery
from app.core.db.connection import Connection
from app.core.errors import ConflictError
from app.core.fields import ReasonRequest
from app.core.messages import _
from app.notifications.outbox import read_order_history
from app.orders import cancellation
from app.orders.change_schemas import CancelRequest, StayEndRequest, StayMoveQuery
from app.orders.delivered_lots import list_returnable_lots
from app.orders.documents import RETURN, SHIPMENT, list_documents
from app.orders.lot_proposals import list_lot_options
from app.orders.models import PIPELINE_STATUSES
from app.orders.queries import list_orders, read_order
from app.orders.schemas import OrderQuery, OrderView
from app.payments.queries import list_payment_entries
from app.payments.schemas import ManualPaymentRequest, PaymentQuery
from app.stays.models import StayState
from app.stays.queries import list_unit_names
from app.stays.schemas import StayOrderLineView
from app.stays.units import get_unit
from app.web.console import order_versions
from app.web.console.timeline import ProductNames, build_timeline
from app.web.context import RequestContext
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.order_labels import DISPOSITION_LABELS

blueprint = PageBlueprint("console_orders", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/orders")
def show_orders(context: RequestContext) -> str:
    orders = list_orders(context.connection, context.principal, parse_query(OrderQuery, limit=30))
    return render_template(
        "console/orders.html",
        orders=orders,
        customer_names=_fetch_buyer_names(context.connection, orders.items),
        OrderQuery=OrderQuery,
    )


@blueprint.register_page("/orders/<uuid:order_id>")
def show_order(context: RequestContext, order_id: UUID) -> str:
    order = read_order(context.connection, context.principal, order_id)
    units = []
    cancellation_preview = None
    if _has_booked_stay(order):
        units = list_unit_names()
        with suppress(ConflictError):
            cancellation_preview = cancellation.preview_cancellation(
                cancellation.cancel_order,
                context.connection,
                context.principal,
                order_id,
                CancelRequest(),
            )
    history = read_order_history(order_id)
    stock_lines = order_versions.list_stock_lines(order)
    return render_template(
        "console/order.html",
        order=order,
        customer_name=_fetch_buyer_names(context.connection, [order]).get(order.customer or ""),
        products=ProductNames(order),
        shipment_version=order_versions.compute_shipment_version(order),
        return_version=order_versions.compute_return_version(order),
        payment_version=order_versions.compute_payment_version(order),
        is_in_pipeline=order.status in PIPELINE_STATUSES,
        cancellation_preview=cancellation_preview,
        units=units,
        begun_stay_ids=_find_begun_stay_ids(context.connection, order),
        stock_lines=stock_lines,
        returnable_lines=[line for line in stock_lines if line.shipped > line.returned],
        lot_options=list_lot_options(context.connection, [order_id]),
        returnable_lots=list_returnable_lots(context.connection, order_id),
        disposition_labels=DISPOSITION_LABELS,
        shipments=list_documents(context.connection, SHIPMENT, order_id),
        returns=list_documents(context.connection, RETURN, order_id),
        payment_entries=list_payment_entries(PaymentQuery(order_id=order_id)),
        timeline=build_timeline(order, history.events),
        emails=history.mail,
        ManualPaymentRequest=ManualPaymentRequest,
        CancelRequest=CancelRequest,
        StayMoveQuery=StayMoveQuery,
        StayEndRequest=StayEndRequest,
    )


@blueprint.register_form("/orders/<uuid:order_id>/retry")
def retry_order(context: RequestContext, order_id: UUID) -> FormResult:
    recovery.retry_order(context.connection, context.principal, order_id)
    return FormResult(_("The order is queued again."))


@blueprint.register_form("/orders/<uuid:order_id>/release")
def release_order(context: RequestContext, order_id: UUID) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    recovery.release_order(context.connection, context.principal, order_id, reason)
    return FormResult(_("The order is released."))


def _find_begun_stay_ids(connection: Connection, order: OrderView) -> set[UUID]:
    """Return the ids of the order's stays whose check-in date has come at their units."""
    stays = [line for line in order.lines if isinstance(line, StayOrderLineView)]
    units = {code: get_unit(connection, code) for code in {stay.unit for stay in stays}}
    now = connection.fetch_current_time()
    return {stay.id for stay in stays if stay.check_in <= units[stay.unit].get_local_date(now)}


def _fetch_buyer_names(connection: Connection, orders: list[OrderView]) -> dict[str, str]:
    return fetch_customer_names(connection, {order.customer for order in orders if order.customer})


def _has_booked_stay(order: OrderView) -> bool:
    return any(
        isinstance(line, StayOrderLineView) and line.state == StayState.BOOKED
        for line in order.lines
    )
