"""Every call to Stripe. None may be made inside a database transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

lazy import stripe  # only the processes that call Stripe load it

from app.core.errors import ApiError, ErrorCode
from app.core.messages import _, build_api_message
from app.core.settings import get_settings
from app.orders.models import PaymentMethod
from app.payments.charges import StoredCharge
from app.payments.stripe_objects import (
    CUSTOMER_METADATA_KEY,
    REFUND_METADATA_KEY,
    PaymentResult,
    PaymentState,
    ProviderDispute,
    ProviderRefund,
    StripeObject,
    convert_to_minor_units,
    get_payment_reference,
    parse_dispute,
    parse_payment_result,
    parse_refund,
)

_MAX_CLOCK_SKEW_SECONDS = 300


class ProviderOutcomeUnknownError(Exception):
    """A timeout, a 409 or a 5xx. The call may or may not have taken effect."""


class ProviderRejectedError(Exception):
    """Stripe refused the call. It had no effect, and a retry would be refused too."""

    def __init__(self, message: str, *, is_decline: bool, is_resource_missing: bool) -> None:
        super().__init__(message)
        self.is_decline = is_decline
        # An id is unknown to Stripe. For example, objects from test mode do not exist in live mode.
        self.is_resource_missing = is_resource_missing


class ProviderKeyRejectedError(Exception):
    """A 401 or a 403. The call had no effect, and no call works until the key is replaced."""


class SetupSession(NamedTuple):
    id: str
    url: str
    stripe_customer: str


class StripePage(NamedTuple):
    objects: list[StripeObject]
    # The `starting_after` of the next page, or None if this is the last.
    next: str | None


def require_stripe_configured() -> None:
    if not (get_settings().stripe_key and get_settings().stripe_webhook_secret):
        detail = _(
            "Card payments are not configured: they need EARMARK_STRIPE_KEY and "
            "EARMARK_STRIPE_WEBHOOK_SECRET."
        )
        raise ApiError(ErrorCode.PAYMENT_METHOD_UNAVAILABLE, detail)


def create_payment(method: PaymentMethod, request: StripeObject, payment_id: UUID) -> PaymentResult:
    """Send `request`. For 24 hours, Stripe replays its first response for the same `payment_id`."""
    try:
        with _translate_stripe_errors():
            payment = _get_service(method).create(request, {"idempotency_key": str(payment_id)})
    except ProviderRejectedError as error:
        state = PaymentState.DECLINED if error.is_decline else PaymentState.REJECTED
        return PaymentResult(state, message=str(error))
    return parse_payment_result(payment.to_dict())


def retrieve_payment(method: PaymentMethod, provider_id: str) -> PaymentResult:
    try:
        with _translate_stripe_errors():
            payment = _get_service(method).retrieve(provider_id)
    except ProviderRejectedError as error:
        if not error.is_resource_missing:
            raise
        return PaymentResult(PaymentState.ABSENT)
    return parse_payment_result(payment.to_dict())


def find_payment(
    method: PaymentMethod, request: StripeObject, since: datetime, until: datetime
) -> PaymentResult:
    """Find the payment that `request` may have created between `since` and `until`.

    It uses Stripe's list endpoint, because the search endpoint is only eventually consistent.
    """
    created = {
        "gte": int(since.timestamp()) - _MAX_CLOCK_SKEW_SECONDS,
        "lte": int(until.timestamp()) + _MAX_CLOCK_SKEW_SECONDS,
    }
    customer_filter = {"customer": request["customer"]} if "customer" in request else {}
    payment_reference = get_payment_reference(request)
    with _translate_stripe_errors():
        payments = _get_service(method).list({"created": created, "limit": 100, **customer_filter})
        for payment in (item.to_dict() for item in payments.auto_paging_iter()):
            if get_payment_reference(payment) == payment_reference:
                return parse_payment_result(payment)
    return PaymentResult(PaymentState.ABSENT)


def cancel_payment(method: PaymentMethod, provider_id: str) -> PaymentResult:
    """Cancel an open payment. If the buyer completed it first, return its actual result."""
    service = _get_service(method)
    cancel = service.cancel if method == PaymentMethod.CARD else service.expire
    try:
        with _translate_stripe_errors():
            payment = cancel(provider_id)
    except ProviderRejectedError:
        return retrieve_payment(method, provider_id)
    return parse_payment_result(payment.to_dict())


def create_refund(refund_id: UUID, charge: StoredCharge, amount: Decimal) -> ProviderRefund:
    """Refund `amount`. For 24 hours, Stripe replays its first response for the same `refund_id`."""
    with _translate_stripe_errors():
        refund = _get_client().v1.refunds.create(
            {
                "payment_intent": charge.id,
                "amount": convert_to_minor_units(amount, charge.currency),
                "metadata": {REFUND_METADATA_KEY: str(refund_id)},
            },
            {"idempotency_key": str(refund_id)},
        )
    return parse_refund(refund.to_dict())


def list_refunds(charge_id: str) -> list[ProviderRefund]:
    with _translate_stripe_errors():
        refunds = _get_client().v1.refunds.list({"payment_intent": charge_id, "limit": 100})
        return [parse_refund(refund.to_dict()) for refund in refunds.auto_paging_iter()]


def list_disputes(charge_id: str) -> list[ProviderDispute]:
    with _translate_stripe_errors():
        disputes = _get_client().v1.disputes.list({"payment_intent": charge_id, "limit": 100})
        return [parse_dispute(dispute.to_dict()) for dispute in disputes.auto_paging_iter()]


def list_payment_intents(since: datetime, starting_after: str | None) -> StripePage:
    """Return a page of the PaymentIntents created since `since`, newest first."""
    return _fetch_page(_get_client().v1.payment_intents, since, starting_after)


def list_events(types: Sequence[str], since: datetime, starting_after: str | None) -> StripePage:
    """Return a page of the events of up to 20 `types`. Stripe keeps events for only 30 days."""
    return _fetch_page(_get_client().v1.events, since, starting_after, types=list(types))


def create_setup_session(customer_id: int, name: str, stripe_customer: str | None) -> SetupSession:
    """Create a Checkout Session that saves a card, and the Stripe customer if there is none."""
    api, metadata = _get_client().v1, {CUSTOMER_METADATA_KEY: str(customer_id)}
    with _translate_stripe_errors():
        if not stripe_customer:
            stripe_customer = api.customers.create({"name": name, "metadata": metadata}).id
        session = api.checkout.sessions.create(
            {
                "mode": "setup",
                "customer": stripe_customer,
                "currency": get_settings().currency.lower(),
                "allowed_payment_method_types": ["card"],
                "success_url": f"{get_settings().base_url}/account",
                "metadata": metadata,
            }
        )
    return SetupSession(session.id, str(session.url), stripe_customer)


def retrieve_setup_session(session_id: str) -> StripeObject:
    with _translate_stripe_errors():
        sessions = _get_client().v1.checkout.sessions
        return sessions.retrieve(session_id, {"expand": ["setup_intent"]}).to_dict()


def verify_webhook_event(payload: bytes, signature: str | None) -> StripeObject:
    """Return the event in `payload` if `signature` is valid. An old signature is invalid."""
    secret = get_settings().stripe_webhook_secret
    try:
        event: StripeObject = stripe.Webhook.construct_event(payload, signature, secret).to_dict()
    except ValueError, stripe.SignatureVerificationError:
        raise ApiError(
            ErrorCode.BAD_SIGNATURE, build_api_message("The Stripe-Signature does not match.")
        ) from None
    return event


def _fetch_page(
    service: Any, since: datetime, starting_after: str | None, **filters: object
) -> StripePage:
    parameters = {
        "created": {"gte": int(since.timestamp()) - _MAX_CLOCK_SKEW_SECONDS},
        "limit": 100,
        **({"starting_after": starting_after} if starting_after else {}),
        **filters,
    }
    with _translate_stripe_errors():
        page = service.list(parameters)
    objects = [item.to_dict() for item in page.data]
    return StripePage(objects, objects[-1]["id"] if page.has_more else None)


@contextmanager
def _translate_stripe_errors() -> Iterator[None]:
    try:
        yield
    except (stripe.CardError, stripe.InvalidRequestError) as error:
        raise ProviderRejectedError(
            error.user_message or str(error),
            is_decline=isinstance(error, stripe.CardError),
            is_resource_missing=error.code == "resource_missing",
        ) from error
    except (stripe.AuthenticationError, stripe.PermissionError) as error:
        raise ProviderKeyRejectedError(type(error).__name__) from None
    except stripe.StripeError as error:
        raise ProviderOutcomeUnknownError(f"{type(error).__name__}: {error}") from error


@cache
def _get_client() -> stripe.StripeClient:
    settings = get_settings()
    stripe.enable_telemetry = False
    return stripe.StripeClient(
        settings.stripe_key or "unset",
        base_addresses={"api": settings.stripe_url},
        max_network_retries=0,  # the requeue job retries
        http_client=stripe.RequestsClient(timeout=settings.stripe_timeout_seconds),
    )


def _get_service(method: PaymentMethod) -> Any:
    """Return the SDK service for `method`. The two services have no common base class."""
    api = _get_client().v1
    return api.payment_intents if method == PaymentMethod.CARD else api.checkout.sessions
