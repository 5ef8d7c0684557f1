"""Accepting an order. After this commits, the order reaches a final status whatever crashes."""

from uuid import UUID

import structlog

from app.accounts.principals import Principal, Role
from app.carts.changes import (
    accept_changes,
    change_cart,
    check_override_permission,
    enqueue_changes,
    set_cart_lines,
)
from app.carts.lifecycle import create_cart
from app.carts.line_types import validate_lines
from app.carts.locking import Cart
from app.checkout.batches import enqueue_order
from app.checkout.load_shedding import check_capacity
from app.checkout.payment_start import get_buyer_key
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, FieldError, InvalidRequestError
from app.core.messages import _
from app.orders.creation import create_order
from app.orders.cut_offs import check_order_date
from app.orders.models import PaymentMethod
from app.orders.queries import build_order_view
from app.orders.schemas import CheckoutRequest, OrderRequest, OrderView
from app.payments.attempts import check_hosted_payment_allowed
from app.payments.cards import require_saved_card
from app.payments.stripe_gateway import require_stripe_configured
from app.stays.guest_limits import check_unpaid_stay_limits
from app.stays.queries import read_cart_lines
from app.stays.schemas import StayLineRequest

logger = structlog.get_logger()

_METHOD_LOCATION = ("payment", "method")


def check_out_cart(
    connection: Connection, principal: Principal, cart: Cart, request: CheckoutRequest
) -> OrderView:
    """Accept an order for the locked `cart`."""
    cart.require_open()
    if not cart.line_types:
        raise ConflictError(ErrorCode.CART_EMPTY, _("The cart has no lines."))
    check_capacity(connection)
    return _accept_order(connection, principal, cart, request)


def place_order(
    connection: Connection,
    principal: Principal,
    request: OrderRequest,
    standing_order_id: UUID | None = None,
) -> OrderView:
    """Create a cart and accept its order in one call. The first step holds its lines."""
    check_capacity(connection)  # first, so that refusing an order costs far less than accepting it
    check_override_permission(principal.role, request.lines)
    cart = create_cart(connection, principal, request.customer, check_cart_limit=False)
    cart.is_one_call, cart.delivery_date = True, request.delivery_date
    line_changes = validate_lines(connection, cart, request.lines)
    accept_changes(connection, cart, line_changes)
    order = _accept_order(connection, principal, cart, request, standing_order_id)
    enqueue_changes(connection, cart, line_changes)  # last, so that one statement writes all rows
    return order


def book_stay(
    connection: Connection, principal: Principal, line: StayLineRequest, request: CheckoutRequest
) -> OrderView:
    """Hold the stay `line` and accept its order, or raise a ConflictError if it is not free."""
    cart = create_cart(connection, principal, None, check_cart_limit=False)
    cart.is_one_call = True
    set_cart_lines(connection, cart, [line], apply_now=True, role=principal.role)
    for cart_line in read_cart_lines(connection, cart.id):
        if cart_line.reason:
            raise ConflictError(ErrorCode.DATES_UNAVAILABLE, cart_line.reason.sentence)
    return check_out_cart(connection, principal, cart, request)


def _accept_order(
    connection: Connection,
    principal: Principal,
    cart: Cart,
    request: CheckoutRequest,
    standing_order_id: UUID | None = None,
) -> OrderView:
    check_override_permission(principal.role, override_rules=request.override_rules)
    day = request.delivery_date or cart.delivery_date
    # The cart's override covers only the cart's date.
    override_rules = request.override_rules or (cart.override_rules and day == cart.delivery_date)
    check_order_date(connection, cart, day, override_rules=override_rules)
    method = _select_payment_method(connection, cart, request)
    if principal.role == Role.GUEST and method == PaymentMethod.ON_ARRIVAL:
        assert cart.guest_address
        assert request.contact
        change_cart(connection, cart, [], apply_now=True)  # so that queued stays are counted
        check_unpaid_stay_limits(connection, cart.id, cart.guest_address, request.contact.email)
    order = create_order(connection, principal, cart, request, method)
    order.standing_order_id = standing_order_id
    connection.call_after_commit(lambda: logger.info("order.accepted", order_ids=[str(order.id)]))
    connection.call_after_commit(lambda: enqueue_order(connection, order))
    return build_order_view(order, cart.customer_ref, [])


def _select_payment_method(
    connection: Connection, cart: Cart, request: CheckoutRequest
) -> PaymentMethod:
    """Return the requested or the default payment method, if the buyer of `cart` may use it."""
    default_method = PaymentMethod.HOSTED if cart.guest_address else PaymentMethod.INVOICE
    method = request.payment.method if request.payment else default_method
    if cart.customer_id is None:
        _validate_order_without_customer(method, request)
    if method == PaymentMethod.CARD:
        require_saved_card(connection, cart.customer_id)
    if method == PaymentMethod.HOSTED:
        require_stripe_configured()
        check_hosted_payment_allowed(connection, get_buyer_key(cart))
    return method


def _validate_order_without_customer(method: PaymentMethod, request: CheckoutRequest) -> None:
    if method in (PaymentMethod.INVOICE, PaymentMethod.CARD):
        code = ErrorCode.PAYMENT_METHOD_UNAVAILABLE
        message = _(
            "{method} requires a customer: name one, or use hosted or on_arrival", method=method
        )
        error = FieldError(_METHOD_LOCATION, code, message)
        raise InvalidRequestError(error, code=code)
    if not request.contact:
        message = _("an order with no customer needs a name and an e-mail address")
        raise InvalidRequestError(FieldError(("contact",), "missing", message))
