"""The forms that change a cart. Each also renews the lines whose holds have lapsed."""

from collections.abc import Sequence
from uuid import UUID

from flask import request

from app.accounts.principals import ALL_ROLES, Role
from app.carts.changes import check_override_permission, restart_hold_period
from app.carts.delivery_dates import set_delivery_date
from app.carts.lifecycle import abandon_cart
from app.carts.line_types import validate_lines
from app.carts.locking import Cart, lock_cart
from app.carts.queries import read_cart_lines
from app.carts.renewal import extend_cart_holds, renew_cart
from app.carts.schemas import CartView
from app.catalog.products import normalize_sku
from app.core.messages import _
from app.holds.schemas import CartLineView, LineRequest
from app.inventory.schemas import StockCartLineView, StockLineRequest
from app.stays.schemas import StayLineRequest
from app.web.context import RequestContext
from app.web.pages.cart_messages import describe_cart_changes
from app.web.pages.form_versions import check_form_version
from app.web.pages.forms import parse_form
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.shop.delivery_dates import DeliveryDateForm, describe_date_change, list_hold_changes
from app.web.shop.line_forms import (
    check_shown_version,
    compute_cart_version,
    compute_line_version,
    parse_edited_lines,
)
from app.web.shop.shoppers import (
    build_session_values,
    get_shopper,
    lock_or_create_cart,
)

blueprint = PageBlueprint("shop_cart_changes", __name__, ALL_ROLES, "/cart")


@blueprint.register_form("/lines")
def set_line(context: RequestContext) -> FormResult:
    """Set one line. Redirect to the cart if it is a stay."""
    if "unit" in request.form:
        stay_request = parse_form(StayLineRequest)
        check_override_permission(Role.VISITOR, [stay_request])
        cart_view = _apply_requests(context, lock_or_create_cart(context), [stay_request])
        return _build_result(context, cart_view, url="/cart")
    line_request = parse_form(StockLineRequest)
    cart = lock_or_create_cart(context)
    lines = _select_stock_lines(read_cart_lines(context.connection, cart))
    sku_key = normalize_sku(line_request.sku)
    line = next((line for line in lines if normalize_sku(line.sku) == sku_key), None)
    check_shown_version(compute_line_version(line))
    if line and not line_request.on_shortage:
        line_request.on_shortage = line.on_shortage
    return _build_result(context, _apply_requests(context, cart, [line_request]))


@blueprint.register_form("/quantities")
def set_quantities(context: RequestContext) -> FormResult:
    """Set every edited quantity of the cart's page, or none if one is refused."""
    cart = lock_or_create_cart(context)
    lines = read_cart_lines(context.connection, cart)
    check_form_version(compute_cart_version(lines))
    line_requests = parse_edited_lines(_select_stock_lines(lines))
    message = _("The cart is updated.") if line_requests else _("No quantity was changed.")
    return _build_result(context, _apply_requests(context, cart, line_requests), message)


@blueprint.register_form("/delivery-date")
def change_delivery_date(context: RequestContext) -> FormResult:
    """Set the cart's date, and say what each line gained or lost. A loss redirects to the cart."""
    connection = context.connection
    delivery_date = parse_form(DeliveryDateForm).delivery_date
    cart = lock_or_create_cart(context)
    previous_lines = read_cart_lines(connection, cart)
    cart_view = renew_cart(connection, cart, set_delivery_date(connection, cart, delivery_date))
    changes = list_hold_changes(previous_lines, cart_view.lines)
    url = "/cart" if any(change.is_loss for change in changes) else ""
    return _build_result(context, cart_view, describe_date_change(delivery_date, changes), url)


@blueprint.register_form("/<uuid:cart_id>/keepalive")
def extend_holds(context: RequestContext, cart_id: UUID) -> FormResult:
    """Extend the cart's holds. It reports no error, since a script sends it in the background."""
    if cart := _lock_current_cart(context, cart_id):
        extend_cart_holds(context.connection, cart)
    return FormResult()


@blueprint.register_form("/<uuid:cart_id>/restore")
def restore_holds(context: RequestContext, cart_id: UUID) -> FormResult:
    if not (cart := _lock_current_cart(context, cart_id)):
        return _build_earlier_cart_result()
    restart_hold_period(context.connection, cart)
    message = describe_cart_changes(renew_cart(context.connection, cart))
    return FormResult(message or _("Your hold has already been renewed."))


@blueprint.register_form("/<uuid:cart_id>/empty")
def empty_cart(context: RequestContext, cart_id: UUID) -> FormResult:
    if not (cart := _lock_current_cart(context, cart_id)):
        return _build_earlier_cart_result()
    check_shown_version(compute_cart_version(read_cart_lines(context.connection, cart)))
    abandon_cart(context.connection, cart)
    return FormResult()


def _lock_current_cart(context: RequestContext, cart_id: UUID) -> Cart | None:
    """Lock the cart `cart_id`, or return None if it is no longer the shopper's open cart."""
    shopper = get_shopper(context)
    return lock_cart(context.connection, shopper, cart_id) if shopper.cart_id == cart_id else None


def _select_stock_lines(lines: Sequence[CartLineView]) -> list[StockCartLineView]:
    return [line for line in lines if isinstance(line, StockCartLineView)]


def _apply_requests(
    context: RequestContext, cart: Cart, requests: Sequence[LineRequest]
) -> CartView:
    return renew_cart(context.connection, cart, validate_lines(context.connection, cart, requests))


def _build_result(
    context: RequestContext, cart: CartView, headline: str = "", url: str = ""
) -> FormResult:
    message = describe_cart_changes(cart, headline)
    return FormResult(message, url, build_session_values(context, cart.id))


def _build_earlier_cart_result() -> FormResult:
    message = _("That page showed an earlier cart, so nothing was changed. This is your cart.")
    return FormResult(message, "/cart", is_error=True)
