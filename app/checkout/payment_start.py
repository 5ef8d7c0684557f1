"""Starting the payment at checkout of an order that is paid through Stripe."""

from datetime import timedelta

from app.accounts.guests import build_order_url
from app.accounts.principals import BACK_OFFICE_ROLES
from app.carts.locking import Cart
from app.core.messages import _
from app.core.settings import get_settings
from app.events.payloads.orders import OrderAwaitingPayment
from app.orders.locking import OrderUnitOfWork
from app.orders.models import FailureCode, PaymentMethod
from app.orders.payment_schedule import create_installments
from app.orders.rules import Order
from app.orders.transitions import fail_order, transition_order
from app.payments.attempts import insert_payment
from app.payments.cards import find_saved_card
from app.payments.stripe_objects import build_card_request, build_hosted_request

# A Checkout Session lasts at least 30 minutes, and must not outlast the hard lock.
HOSTED_LOCK_DURATION = timedelta(minutes=35)
MIN_CARD_PAYMENT_DURATION = timedelta(minutes=1)


def get_buyer_key(cart: Cart) -> str:
    """Return the value of `payments.buyer`, by which payment timeouts are counted."""
    if cart.customer_id:
        return f"customer {cart.customer_id}"
    return cart.guest_address or str(cart.id)


def start_payment(unit_of_work: OrderUnitOfWork, order: Order) -> None:
    """Store the Stripe request of a locked `order`, and move it to `awaiting_payment`."""
    connection, payment_id = unit_of_work.connection, order.id
    return_url = build_order_url(order.id, order.cart_id, has_customer=bool(order.customer_id))
    assert order.lock_expires_at
    create_installments(connection, order)
    amount = order.due_now
    if order.method == PaymentMethod.HOSTED:
        order.lock_expires_at = order.now + HOSTED_LOCK_DURATION
        request = build_hosted_request(
            order.id,
            payment_id,
            amount,
            order.lock_expires_at,
            return_url=return_url,
            email=order.contact_email,
            order_number=order.number,
            language=order.language,
        )
    elif card := find_saved_card(connection, order.customer_id):
        # Reset lock_expires_at if pipeline latency left less than MIN_CARD_PAYMENT_DURATION.
        if order.lock_expires_at - order.now < MIN_CARD_PAYMENT_DURATION:
            order.lock_expires_at = order.now + timedelta(seconds=get_settings().lock_seconds)
        request = build_card_request(
            order.id,
            payment_id,
            amount,
            card,
            return_url=return_url,
            is_buyer_present=order.placed_by not in BACK_OFFICE_ROLES,
        )
    else:
        message = _("The customer has no saved card.")
        fail_order(unit_of_work, order, FailureCode.PAYMENT_DECLINED, message)
        return

    insert_payment(
        connection,
        payment_id,
        order.id,
        order.method,
        buyer_key=get_buyer_key(unit_of_work.get_cart(order)),
        amount=amount,
        request=request,
        deadline=order.lock_expires_at,
    )
    transition_order(unit_of_work, order, OrderAwaitingPayment())
