"""Endpoints for placing orders, and for recovering stuck ones."""

from http import HTTPStatus
from uuid import UUID

from app.accounts.principals import ACCOUNT_ROLES, AUTHENTICATED_ROLES, STAFF_ROLES
from app.carts.locking import lock_cart
from app.checkout import recovery, submission
from app.core.fields import ReasonRequest
from app.orders.queries import read_order
from app.orders.schemas import CheckoutRequest, OrderRequest, OrderView
from app.web.context import RequestContext
from app.web.endpoints import API_PREFIX, ApiRouter

router = ApiRouter("Checkout")

_POLLING_HEADERS = ("Location", "Retry-After")


@router.add_endpoint(
    "POST /carts/<uuid:cart_id>/checkout",
    AUTHENTICATED_ROLES,
    operation_id="check_out",
    status=HTTPStatus.ACCEPTED,
    requires_idempotency_key=True,
    response_headers=_POLLING_HEADERS,
)
def check_out_cart(context: RequestContext, cart_id: UUID, body: CheckoutRequest) -> OrderView:
    """Order the contents of a cart.

    Poll `Location` until the order is `confirmed` or `failed`.
    """
    cart = lock_cart(context.connection, context.principal, cart_id)
    order = submission.check_out_cart(context.connection, context.principal, cart, body)
    _set_polling_headers(context, order)
    return order


@router.add_endpoint(
    "POST /orders",
    ACCOUNT_ROLES,
    status=HTTPStatus.ACCEPTED,
    requires_idempotency_key=True,
    response_headers=_POLLING_HEADERS,
)
def place_order(context: RequestContext, body: OrderRequest) -> OrderView:
    """Order in one request, without a cart.

    A failure leaves nothing held.
    """
    order = submission.place_order(context.connection, context.principal, body)
    _set_polling_headers(context, order)
    return order


@router.add_endpoint("POST /orders/<uuid:order_id>/retry", STAFF_ROLES)
def retry_order(context: RequestContext, order_id: UUID) -> OrderView:
    """Resume a stuck order from its current step."""
    recovery.retry_order(context.connection, context.principal, order_id)
    return read_order(context.connection, context.principal, order_id)


@router.add_endpoint("POST /orders/<uuid:order_id>/release", STAFF_ROLES)
def release_order(context: RequestContext, order_id: UUID, body: ReasonRequest) -> OrderView:
    """Fail a stuck order, and release what it has locked."""
    recovery.release_order(context.connection, context.principal, order_id, body.reason)
    return read_order(context.connection, context.principal, order_id)


def _set_polling_headers(context: RequestContext, order: OrderView) -> None:
    context.headers["Location"] = f"{API_PREFIX}/orders/{order.id}"
    context.headers["Retry-After"] = "1"
