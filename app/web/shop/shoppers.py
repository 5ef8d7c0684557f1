"""The shopper's principal and open cart, which every page of the shop needs."""

from dataclasses import replace
from uuid import UUID

from flask import render_template, session

from app.accounts.guests import build_guest_principal, build_visitor_principal
from app.accounts.principals import Principal, Role
from app.carts.changes import restart_hold_period
from app.carts.lifecycle import create_cart
from app.carts.locking import Cart, get_cart, lock_cart
from app.carts.queries import find_customer_cart_id, is_cart_open, read_cart
from app.carts.schemas import CartView
from app.web.context import RequestContext
from app.web.pages.cart_messages import list_cart_notices
from app.web.rate_limits import get_client_address


def get_shopper(context: RequestContext) -> Principal:
    """Return the principal that shops, with `cart_id` set to its open cart if it has one.

    A customer has the same cart on every device; carts created with an API key are not shown.
    Anyone who is not a buyer, including staff, shops as a guest with the session's cart.
    """
    if customer_id := context.principal.customer_id:
        cart_id = find_customer_cart_id(context.connection, customer_id)
        return replace(context.principal, cart_id=cart_id)
    if "cart" in session and is_cart_open(context.connection, UUID(session["cart"])):
        return build_guest_principal(UUID(session["cart"]), get_client_address())
    return build_visitor_principal(get_client_address())


def get_cart_principal(context: RequestContext, cart_id: UUID) -> Principal:
    """Return the principal for a form on `cart_id`. A guest may access only the session's cart."""
    if context.principal.role == Role.BUYER:
        return context.principal
    is_session_cart = session.get("cart") == str(cart_id)
    return build_guest_principal(cart_id if is_session_cart else None, get_client_address())


def lock_or_create_cart(context: RequestContext) -> Cart:
    """Return the shopper's open cart. If it has lapsed past its cap, it may hold stock again."""
    shopper = get_shopper(context)
    if shopper.cart_id:
        cart = lock_cart(context.connection, shopper, shopper.cart_id)
        restart_hold_period(context.connection, cart)
        return cart
    return create_cart(context.connection, shopper, None)


def build_session_values(context: RequestContext, cart_id: UUID) -> dict[str, str | None]:
    """Return the session values that store a guest's `cart_id`. A buyer's cart needs none."""
    return {} if context.principal.role == Role.BUYER else {"cart": str(cart_id)}


def _read_open_cart(context: RequestContext) -> CartView | None:
    shopper = get_shopper(context)
    if not shopper.cart_id:
        return None
    return read_cart(context.connection, get_cart(context.connection, shopper, shopper.cart_id))


def render_shop_page(context: RequestContext, template_name: str, **variables: object) -> str:
    """Render `template_name` with the open `cart`, which is read unless `variables` has it."""
    if "cart" not in variables:
        variables["cart"] = _read_open_cart(context)
    return render_template(
        template_name,
        list_cart_notices=list_cart_notices,
        **variables,
    )
