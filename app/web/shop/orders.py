"""An order's page. Its `order_key` is the order's id for a buyer, or a guest's token."""

from uuid import UUID

from flask import request

from app.accounts.guests import authenticate_guest_token
from app.accounts.principals import ALL_ROLES, Principal, Role
from app.carts.locking import get_cart
from app.core.errors import (
    ConflictError,
    FieldError,
    InvalidRequestError,
    NotFoundError,
    require_found,
)
from app.core.messages import _
from app.core.money import ZERO
from app.inventory.schemas import StockOrderLineView
from app.orders.cancellation import cancel_order, cancel_stay, preview_cancellation
from app.orders.change_schemas import CancelRequest
from app.orders.fulfillment_schemas import LineQuantity
from app.orders.models import OrderStatus
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.orders.settlement import request_payment_link
from app.orders.shipments import reduce_backorders
from app.orders.stay_changes import get_stay_view
from app.stays.models import StayState
from app.web.context import RequestContext
from app.web.pages.amendments import build_amendment_page, submit_amendment
from app.web.pages.form_errors import format_form_error
from app.web.pages.form_versions import check_form_version
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.preconditions import lock_order_rows
from app.web.rate_limits import get_client_address
from app.web.shop.delivery_dates import fetch_order_delivery_dates
from app.web.shop.shoppers import render_shop_page

buyer_blueprint = PageBlueprint("shop_orders", __name__, {Role.BUYER}, "/orders/<uuid:order_key>")
guest_blueprint = PageBlueprint("shop_bookings", __name__, ALL_ROLES, "/bookings/<code:order_key>")


@buyer_blueprint.register_page("")
@guest_blueprint.register_page("")
def show_order(context: RequestContext, order_key: UUID | str) -> str:
    principal, order_id = _resolve_order_key(context, order_key)
    order = read_order(context.connection, principal, order_id)
    return render_shop_page(context, "shop/order.html", order=order, order_path=request.path)


@buyer_blueprint.register_posted_page("/amend")
def show_amendment_form(context: RequestContext, order_key: UUID) -> str:
    order_path = _build_order_path(order_key)
    page = build_amendment_page(context, order_key, f"{order_path}/amendments")
    delivery = fetch_order_delivery_dates(context, page.order.delivery_date)
    return render_shop_page(
        context, "shop/amendment.html", page=page, delivery=delivery, order_path=order_path
    )


@buyer_blueprint.register_form("/amendments")
def amend_order(context: RequestContext, order_key: UUID) -> FormResult:
    submit_amendment(context, order_key)
    return FormResult(_("The order is changed."), _build_order_path(order_key))


@buyer_blueprint.register_page("/cancel")
@guest_blueprint.register_page("/cancel")
def show_cancellation_preview(context: RequestContext, order_key: UUID | str) -> str:
    return _render_cancellation_page(context, order_key, stay_id=None)


@buyer_blueprint.register_form("/cancel")
@guest_blueprint.register_form("/cancel")
def submit_cancellation(context: RequestContext, order_key: UUID | str) -> FormResult:
    principal, order_id = _resolve_order_key(context, order_key)
    order_path = _build_order_path(order_key)
    if refusal := _find_cancellation_refusal(read_order(context.connection, principal, order_id)):
        return FormResult(refusal, order_path, is_error=True)
    outcome = cancel_order(context.connection, principal, order_id, parse_form(CancelRequest))
    if outcome.status == OrderStatus.FULFILLED:
        return FormResult(_("What was not delivered is cancelled."), order_path)
    return FormResult(_("The order is cancelled."), order_path)


@buyer_blueprint.register_page("/stays/<uuid:stay_id>/cancel")
@guest_blueprint.register_page("/stays/<uuid:stay_id>/cancel")
def show_stay_cancellation_preview(
    context: RequestContext, order_key: UUID | str, stay_id: UUID
) -> str:
    return _render_cancellation_page(context, order_key, stay_id)


@buyer_blueprint.register_form("/stays/<uuid:stay_id>/cancel")
@guest_blueprint.register_form("/stays/<uuid:stay_id>/cancel")
def submit_stay_cancellation(
    context: RequestContext, order_key: UUID | str, stay_id: UUID
) -> FormResult:
    principal, order_id = _resolve_order_key(context, order_key)
    cancel_stay(context.connection, principal, order_id, stay_id, parse_form(CancelRequest))
    return FormResult(_("The stay is cancelled."), _build_order_path(order_key))


@buyer_blueprint.register_form("/backorders")
@guest_blueprint.register_form("/backorders")
def reduce_backorder(context: RequestContext, order_key: UUID | str) -> FormResult:
    principal, order_id = _resolve_order_key(context, order_key)
    form = parse_form(LineQuantity)
    lock_order_rows(context.connection, order_id)
    backordered = {
        line.sku: line.backordered
        for line in read_order(context.connection, principal, order_id).lines
        if isinstance(line, StockOrderLineView)
    }.get(form.sku, ZERO)
    # If part of the backorder was filled meanwhile, the same quantity would cancel less.
    check_form_version(str(backordered.normalize()))
    if form.quantity == backordered:
        message = _(
            "enter less than {quantity} to reduce the backorder, or 0 to cancel it",
            quantity=backordered,
        )
        raise InvalidRequestError(FieldError((), "unchanged", message))
    reduce_backorders(context.connection, principal, order_id, [form])
    return FormResult(_("The backorder is changed."))


@buyer_blueprint.register_form("/payment-link")
@guest_blueprint.register_form("/payment-link")
def submit_payment_link_request(context: RequestContext, order_key: UUID | str) -> FormResult:
    principal, order_id = _resolve_order_key(context, order_key)
    request_payment_link(context.connection, principal, order_id)
    return FormResult(_("The payment is being prepared. This page updates when it is ready."))


def _render_cancellation_page(
    context: RequestContext, order_key: UUID | str, stay_id: UUID | None
) -> str:
    """Render the preview of cancelling the stay `stay_id`, or if it is None, the whole order."""
    connection = context.connection
    principal, order_id = _resolve_order_key(context, order_key)
    order = read_order(connection, principal, order_id)
    stay = get_stay_view(order, stay_id) if stay_id else None
    preview = None
    refusal: str | None = None
    try:
        if stay and stay.state == StayState.CANCELLED:
            refusal = _("This stay is already cancelled.")
        elif stay_id:
            preview = preview_cancellation(
                cancel_stay, connection, principal, order_id, stay_id, CancelRequest()
            )
        elif not (refusal := _find_cancellation_refusal(order)):
            preview = preview_cancellation(
                cancel_order, connection, principal, order_id, CancelRequest()
            )
    except ConflictError as error:
        refusal = format_form_error(error)
    return render_shop_page(
        context,
        "shop/cancellation.html",
        order=order,
        stay=stay,
        preview=preview,
        refusal=refusal,
        order_path=_build_order_path(order_key),
    )


def _find_cancellation_refusal(order: OrderView) -> str | None:
    """Return why cancelling `order` would change nothing. The use case accepts that silently."""
    match order.status:
        case OrderStatus.FULFILLED if any(
            isinstance(line, StockOrderLineView) and line.shipped for line in order.lines
        ):
            return _(
                "This order has been shipped, so it can no longer be cancelled. "
                "Please contact us to return the goods."
            )
        case OrderStatus.FULFILLED:
            return _("This order is complete, so nothing is left to cancel.")
        case OrderStatus.CANCELLED:
            return _("This order is already cancelled.")
        case OrderStatus.FAILED:
            return _("This order has failed, so there is nothing to cancel.")
    return None


def _build_order_path(order_key: UUID | str) -> str:
    return f"/orders/{order_key}" if isinstance(order_key, UUID) else f"/bookings/{order_key}"


def _resolve_order_key(context: RequestContext, order_key: UUID | str) -> tuple[Principal, UUID]:
    """Return the principal to act as, and the id of the order that `order_key` identifies."""
    if isinstance(order_key, UUID):
        return context.principal, order_key
    guest = authenticate_guest_token(order_key, get_client_address())
    if guest is None or guest.cart_id is None:
        raise NotFoundError("booking")
    cart = get_cart(context.connection, guest, guest.cart_id)
    return guest, require_found(cart.order_id, "booking")
