"""Endpoints for payments, refunds and saved cards, and Stripe's webhook."""

from http import HTTPStatus
from uuid import UUID

from flask import request

from app.accounts.customers import get_customer_id
from app.accounts.principals import ACCOUNT_ROLES, AUTHENTICATED_ROLES, BACK_OFFICE_ROLES
from app.core.fields import ReasonRequest
from app.core.pagination import Page
from app.core.versions import Precondition
from app.orders import settlement
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.payments import cards
from app.payments.queries import list_payment_entries
from app.payments.schemas import (
    CardRequest,
    CardSetup,
    CardView,
    ManualPaymentRequest,
    ManualRefundRequest,
    PaymentEntry,
    PaymentQuery,
)
from app.payments.stripe_inbox import receive_stripe_event
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter

router = ApiRouter("Payments")


@router.add_endpoint("GET /payments", BACK_OFFICE_ROLES)
def list_payments(context: RequestContext, query: PaymentQuery) -> Page[PaymentEntry]:
    """List payments, refunds and voids, newest first."""
    return list_payment_entries(query)


@router.add_endpoint(
    "POST /orders/<uuid:order_id>/payments", BACK_OFFICE_ROLES, status=HTTPStatus.CREATED
)
def record_payment(
    context: RequestContext, order_id: UUID, body: ManualPaymentRequest
) -> PaymentEntry:
    """Record money that was received outside Stripe, up to the order's balance."""
    return settlement.record_payment(context.connection, context.principal, order_id, body)


@router.add_endpoint(
    "POST /orders/<uuid:order_id>/refunds", BACK_OFFICE_ROLES, status=HTTPStatus.CREATED
)
def record_refund(
    context: RequestContext, order_id: UUID, body: ManualRefundRequest
) -> PaymentEntry:
    """Record money that was paid back outside Stripe, up to the amount owed to the buyer."""
    return settlement.record_refund(context.connection, context.principal, order_id, body)


@router.add_endpoint("POST /payments/<uuid:payment_id>/void", BACK_OFFICE_ROLES)
def void_payment(context: RequestContext, payment_id: UUID, body: ReasonRequest) -> PaymentEntry:
    """Void a payment or refund that was recorded by mistake."""
    return settlement.void_payment(context.connection, context.principal, payment_id, body.reason)


@router.add_endpoint(
    "POST /orders/<uuid:order_id>/payment-link", AUTHENTICATED_ROLES, status=HTTPStatus.ACCEPTED
)
def request_payment_link(context: RequestContext, order_id: UUID) -> OrderView:
    """Request a link at which the buyer pays a card order's balance.

    It is for `payment.due_now`, or else for the first entry of `payment.schedule`. Poll the order
    until it has `payment.action_url`.
    """
    settlement.request_payment_link(context.connection, context.principal, order_id)
    return read_order(context.connection, context.principal, order_id)


@router.add_endpoint(
    "POST /customers/<code:ref>/card-setup",
    ACCOUNT_ROLES,
    status=HTTPStatus.CREATED,
    is_atomic=False,
)
def open_card_setup(context: RequestContext, ref: str) -> CardSetup:
    """Open a Stripe page on which the customer saves a card."""
    customer_id = get_customer_id(context.connection, context.principal, ref)
    return CardSetup(url=cards.create_card_setup(context.connection, customer_id))


@router.add_endpoint("PUT /customers/<code:ref>/card", BACK_OFFICE_ROLES)
def put_card(
    context: RequestContext, ref: str, body: CardRequest, precondition: Precondition
) -> CardView:
    """Use a payment method that is already saved at Stripe."""
    customer_id = get_customer_id(context.connection, context.principal, ref)
    cards.save_card(
        context.connection, customer_id, body.stripe_customer, body.payment_method, precondition
    )
    return cards.read_card(context.connection, customer_id)


@router.add_endpoint("GET /customers/<code:ref>/card", ACCOUNT_ROLES)
def get_card(context: RequestContext, ref: str) -> CardView:
    """Check whether a card is saved."""
    customer_id = get_customer_id(context.connection, context.principal, ref)
    return cards.read_card(context.connection, customer_id)


@router.add_endpoint("DELETE /customers/<code:ref>/card", ACCOUNT_ROLES, operation_id="forget_card")
def delete_card(context: RequestContext, ref: str, precondition: Precondition) -> CardView:
    """Stop using the saved card."""
    customer_id = get_customer_id(context.connection, context.principal, ref)
    cards.delete_card(context.connection, customer_id, precondition)
    return cards.read_card(context.connection, customer_id)


@router.post("/stripe/webhook")
def receive_stripe_webhook() -> dict[str, bool]:
    """Store an event from Stripe. Its signature authenticates it, so this is a plain route."""
    receive_stripe_event(request.get_data(), request.headers.get("Stripe-Signature"))
    return {"received": True}
