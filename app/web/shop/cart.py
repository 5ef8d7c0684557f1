"""The cart's page and its checkout."""

from uuid import UUID

from app.accounts.guests import build_guest_token
from app.accounts.principals import ALL_ROLES, Role
from app.carts.locking import get_cart, lock_cart
from app.carts.models import CartStatus
from app.carts.queries import read_cart, read_cart_lines
from app.checkout.submission import check_out_cart
from app.core.addresses import Address
from app.core.messages import _
from app.core.settings import get_settings
from app.inventory.current_shortages import read_current_shortages
from app.orders.models import PaymentMethod
from app.orders.schemas import CheckoutRequest, Contact, PaymentRequest
from app.payments.cards import find_saved_card
from app.stays.queries import allows_pay_on_arrival
from app.web.context import RequestContext
from app.web.pages.forms import parse_address, parse_form
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.shop.delivery_dates import fetch_delivery_dates
from app.web.shop.line_forms import (
    build_line_values,
    check_shown_version,
    compute_cart_version,
    compute_line_version,
)
from app.web.shop.shoppers import get_cart_principal, get_shopper, render_shop_page

blueprint = PageBlueprint("shop_cart", __name__, ALL_ROLES)


@blueprint.register_page("/cart")
def show_cart(context: RequestContext) -> str:
    connection, shopper = context.connection, get_shopper(context)
    delivery, cart_view, shortages = fetch_delivery_dates(context), None, {}
    if shopper.cart_id:
        cart = get_cart(connection, shopper, shopper.cart_id)
        cart_view = read_cart(connection, cart)
        shortages = read_current_shortages(connection, cart, cart_view.lines, delivery.terms.now)
    return render_shop_page(
        context,
        "shop/cart.html",
        cart=cart_view,
        shortages=shortages,
        delivery=delivery,
        payment_methods=list_payment_methods(context),
        CheckoutRequest=CheckoutRequest,
        Address=Address,
        Contact=Contact,
        build_line_values=build_line_values,
        compute_cart_version=compute_cart_version,
        compute_line_version=compute_line_version,
    )


@blueprint.register_form("/cart/<uuid:cart_id>/checkout")
def submit_checkout(context: RequestContext, cart_id: UUID) -> FormResult:
    """Check out the lines that the page showed. If another tab already has, say so."""
    connection, open_cart_id = context.connection, get_shopper(context).cart_id
    if open_cart_id and open_cart_id != cart_id:
        message = _("That page showed an earlier cart, so nothing was ordered. This is your cart.")
        return FormResult(message, "/cart", is_error=True)
    principal = get_cart_principal(context, cart_id)
    cart = lock_cart(connection, principal, cart_id)
    is_ordered = cart.status in (CartStatus.CHECKING_OUT, CartStatus.ORDERED)
    order_id = cart.order_id
    if not is_ordered:
        cart.require_open()
        check_shown_version(compute_cart_version(read_cart_lines(connection, cart)))
        contact = parse_form(Contact) if principal.role == Role.GUEST else None
        checkout = parse_form(
            CheckoutRequest,
            payment=parse_form(PaymentRequest),
            contact=contact,
            delivery_address=parse_address(),
        )
        order_id = check_out_cart(connection, principal, cart, checkout).id
    url = f"/orders/{order_id}" if cart.customer_id else f"/bookings/{build_guest_token(cart_id)}"
    if is_ordered:
        message = _("That cart was already ordered, so no new order was placed. This is its order.")
        return FormResult(message, url, is_error=True)
    return FormResult(url=url)


def list_payment_methods(
    context: RequestContext, *, allows_on_arrival: bool = True
) -> dict[PaymentMethod, str]:
    """Return the label of each payment method that the shopper may use."""
    shopper = get_shopper(context)
    has_stripe = bool(get_settings().stripe_key)
    labels: dict[PaymentMethod, str] = {}
    if shopper.customer_id:
        labels[PaymentMethod.INVOICE] = _("On account")
        if has_stripe and find_saved_card(context.connection, shopper.customer_id):
            labels[PaymentMethod.CARD] = _("Saved card")
    if has_stripe:
        labels[PaymentMethod.HOSTED] = _("Card, on Stripe's page")
    if (
        allows_on_arrival
        and shopper.cart_id
        and allows_pay_on_arrival(context.connection, shopper.cart_id)
    ):
        labels[PaymentMethod.ON_ARRIVAL] = _("On arrival")
    return labels
