"""Creating the order of a cart."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid7

from app.accounts.principals import Principal, Role
from app.carts.locking import Cart
from app.carts.models import CartStatus
from app.core.db.connection import Connection
from app.core.db.retry_queue import RETRY_DELAY_SECONDS
from app.core.fields import JsonObject
from app.core.languages import Language, current_language, find_language
from app.events.log import record_event
from app.events.payloads.orders import OrderQueued
from app.orders.cut_offs import set_order_delivery_date
from app.orders.external_ids import claim_external_id
from app.orders.locking import ORDERS
from app.orders.models import PaymentMethod
from app.orders.rules import Order
from app.orders.schemas import CheckoutRequest


class _OrderDefaults(NamedTuple):
    now: datetime
    number: int
    address: JsonObject | None
    payment_terms_days: int
    locale: str | None


def create_order(
    connection: Connection,
    principal: Principal,
    cart: Cart,
    request: CheckoutRequest,
    method: PaymentMethod,
) -> Order:
    """Create a tracked, queued order for the locked `cart`, which then accepts no more changes."""
    if request.external_id:
        claim_external_id(connection, principal, request.external_id)
    statement = t"""
        SELECT clock_timestamp() AS now, nextval('order_numbers') AS number, address,
               coalesce(payment_terms_days, 0) AS payment_terms_days, locale
        FROM (SELECT) AS one_row LEFT JOIN customers ON id = {cart.customer_id}
    """
    now, number, address, terms_days, locale = connection.fetch_one(_OrderDefaults, statement)
    if request.delivery_address:
        address = request.delivery_address.model_dump(mode="json")
    order = Order(
        id=uuid7(),
        number=number,
        updated_at=now,
        line_types=cart.line_types,
        delivery_address=address,
        payment_terms_days=terms_days,
        cart_id=cart.id,
        cart_revision=cart.revision,
        customer_id=cart.customer_id,
        placed_by=principal.role,
        method=method,
        expected_total=request.expected_total,
        external_id=request.external_id,
        po_number=request.po_number,
        note=request.note,
        language=request.language or _find_buyer_language(principal, locale),
        now=now,
        created_at=now,
        status_changed_at=now,
        due_at=now + timedelta(seconds=RETRY_DELAY_SECONDS),
    )
    set_order_delivery_date(order, cart, request.delivery_date or cart.delivery_date)
    if contact := request.contact:
        order.contact = {"name": contact.name, "email": contact.email, "phone": contact.phone}
    cart.status, cart.order_id = CartStatus.CHECKING_OUT, order.id
    event = OrderQueued(order_id=order.id, cart_id=cart.id, customer=cart.customer_ref)
    record_event(connection, event)
    return connection.get_tracked_rows(ORDERS).add_new_row(order)


def _find_buyer_language(principal: Principal, customer_locale: str | None) -> Language | None:
    """Return the language of the buyer's own page, or else of `customer_locale`."""
    page_language = None if principal.role == Role.STAFF else current_language.get(None)
    return page_language or (find_language([customer_locale]) if customer_locale else None)
