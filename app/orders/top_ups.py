"""Top-ups: collecting more money for a confirmed order that was paid through Stripe."""

from datetime import timedelta
from decimal import Decimal
from uuid import uuid7

from app.accounts.guests import build_order_url
from app.core.db.connection import Connection
from app.orders.models import VOLUNTARY_STAGES, PaymentMethod
from app.orders.rules import Order
from app.payments.attempts import UndecidedPayment, insert_payment, schedule_reconciliation
from app.payments.cards import find_saved_card
from app.payments.stripe_objects import build_card_request, build_hosted_request

# A Checkout Session and an idempotency key both last at most 24 hours.
TOP_UP_DURATION = timedelta(hours=23)


def start_top_up(
    connection: Connection,
    order: Order,
    amount: Decimal,
    *,
    may_use_saved_card: bool,
    is_voluntary: bool = False,
) -> None:
    """Store a payment of `amount` for an `order` that has no undecided one, and queue it.

    The saved card is charged only if the order itself was paid with it. Otherwise the buyer gets a
    payment link. With `is_voluntary`, `amount` may include installments that are not collectible.
    """
    payment_id, deadline = uuid7(), order.now + TOP_UP_DURATION
    return_url = build_order_url(order.id, order.cart_id, has_customer=bool(order.customer_id))
    is_card_order = may_use_saved_card and order.method == PaymentMethod.CARD
    if is_card_order and (card := find_saved_card(connection, order.customer_id)):
        method = PaymentMethod.CARD
        request = build_card_request(
            order.id, payment_id, amount, card, return_url=return_url, is_buyer_present=False
        )
    else:
        method = PaymentMethod.HOSTED
        request = build_hosted_request(
            order.id,
            payment_id,
            amount,
            deadline,
            return_url=return_url,
            email=order.contact_email,
            order_number=order.number,
            language=order.language,
        )
    insert_payment(
        connection,
        payment_id,
        order.id,
        method,
        buyer_key=str(order.id),
        amount=amount,
        request=request,
        deadline=deadline,
        is_voluntary=is_voluntary,
    )
    schedule_reconciliation(connection, payment_id)


def is_top_up_owed(order: Order, top_up: UndecidedPayment) -> bool:
    """Return whether the whole amount of `top_up` may still be collected for `order`."""
    excluded_stages = () if top_up.is_voluntary else VOLUNTARY_STAGES
    return top_up.amount <= order.calculate_balance_without(excluded_stages)
