"""A buyer's order history, saved card and password."""

from uuid import UUID

from app.accounts import users
from app.accounts.customers import read_customer
from app.accounts.principals import Role
from app.accounts.schemas import PasswordChangeRequest
from app.carts.renewal import refill_cart
from app.core.messages import _
from app.orders.queries import list_orders, read_order
from app.orders.schemas import OrderQuery
from app.payments.cards import create_card_setup, find_saved_card
from app.web.context import RequestContext
from app.web.pages.cart_messages import describe_cart_changes
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.pages.login import start_session
from app.web.rate_limits import enforce_sign_in_rate_limit
from app.web.shop.shoppers import lock_or_create_cart, render_shop_page

blueprint = PageBlueprint("shop_account", __name__, {Role.BUYER})


@blueprint.register_page("/orders")
def show_orders(context: RequestContext) -> str:
    orders = list_orders(context.connection, context.principal, parse_query(OrderQuery, limit=25))
    return render_shop_page(context, "shop/orders.html", orders=orders)


@blueprint.register_form("/orders/<uuid:order_id>/reorder")
def reorder_lines(context: RequestContext, order_id: UUID) -> FormResult:
    order = read_order(context.connection, context.principal, order_id)
    cart = refill_cart(context.connection, lock_or_create_cart(context), order.lines)
    return FormResult(describe_cart_changes(cart), "/cart")


@blueprint.register_page("/account")
def show_account(context: RequestContext) -> str:
    customer_id = _get_customer_id(context)
    return render_shop_page(
        context,
        "shop/account.html",
        customer=read_customer(context.connection, customer_id),
        has_card=find_saved_card(context.connection, customer_id) is not None,
        PasswordChangeRequest=PasswordChangeRequest,
    )


@blueprint.register_form("/account/card", is_atomic=False)
def start_card_setup(context: RequestContext) -> FormResult:
    return FormResult(url=create_card_setup(context.connection, _get_customer_id(context)))


@blueprint.register_form("/account/password", is_atomic=False)
def change_password(context: RequestContext) -> FormResult:
    form = parse_form(PasswordChangeRequest)
    email = context.principal.name
    enforce_sign_in_rate_limit(email)
    user = users.authenticate_password(context.connection, email, form.current_password)
    with context.connection.open_transaction():
        users.set_password(context.connection, user.id, form.password)
        return start_session(context, user.id, "/account", _("Your password is changed."))


def _get_customer_id(context: RequestContext) -> int:
    assert context.principal.customer_id is not None, "every buyer has a customer"
    return context.principal.customer_id
