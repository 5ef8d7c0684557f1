"""Pure conversions between Stripe's objects and Earmark's types."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any, NamedTuple
from uuid import UUID

from app.core.languages import current_language, find_language
from app.core.messages import _
from app.core.settings import get_settings
from app.core.translation import translate_message
from app.payments.models import DisputeStatus, RefundStatus

# Metadata keys on Stripe's objects.
ORDER_METADATA_KEY = "earmark_order"
PAYMENT_METADATA_KEY = "earmark_payment"  # only on a top-up
REFUND_METADATA_KEY = "earmark_refund"
CUSTOMER_METADATA_KEY = "earmark_customer"

# Stripe's minor units differ from ISO 4217's. For example, it counts ISK and UGX in hundredths.
_ZERO_DECIMAL_CURRENCIES = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"
_THREE_DECIMAL_CURRENCIES = "BHD JOD KWD OMR TND"

# Any other status of a refund is a failure.
_REFUND_STATUSES = {
    "pending": RefundStatus.PENDING,
    "requires_action": RefundStatus.PENDING,
    "succeeded": RefundStatus.SUCCEEDED,
}
# Any other status of a dispute means that it is open.
_DISPUTE_STATUSES = {
    "lost": DisputeStatus.LOST,
    "won": DisputeStatus.WON,
    "warning_closed": DisputeStatus.WON,
    "prevented": DisputeStatus.WON,
}

# The JSON of a Stripe object or request, as the SDK's `to_dict` types it.
type StripeObject = dict[str, Any]


class SavedCard(NamedTuple):
    stripe_customer: str
    payment_method: str


class CapturedCharge(NamedTuple):
    # The id of the PaymentIntent.
    id: str
    # The values from the metadata, which need not identify anything in this installation.
    order_reference: str
    payment_reference: str
    amount: Decimal
    currency: str


class ProviderRefund(NamedTuple):
    id: str
    # The value of REFUND_METADATA_KEY. It is empty for a refund made in the dashboard.
    refund_reference: str
    amount: Decimal
    status: RefundStatus
    failure_reason: str | None


class ProviderDispute(NamedTuple):
    id: str
    amount: Decimal
    reason: str
    status: DisputeStatus


class PaymentState(StrEnum):
    PAID = auto()
    OPEN = auto()  # waits for the buyer, and can be cancelled
    PROCESSING = auto()  # has no result yet, and cannot be cancelled
    DECLINED = auto()
    REJECTED = auto()  # Stripe refused the request itself
    ENDED = auto()  # was cancelled, or has expired
    ABSENT = auto()  # does not exist at Stripe


class PaymentResult(NamedTuple):
    state: PaymentState
    provider_id: str | None = None
    charge: CapturedCharge | None = None
    action_url: str | None = None
    message: str | None = None


def build_card_request(
    order_id: UUID,
    payment_id: UUID,
    amount: Decimal,
    card: SavedCard,
    *,
    return_url: str,
    is_buyer_present: bool,
) -> StripeObject:
    """Build the parameters of a PaymentIntent that charges `card`.

    If the bank requires authentication, a buyer who is present is redirected to it. Otherwise the
    payment is declined.
    """
    currency = get_settings().currency
    return {
        "amount": convert_to_minor_units(amount, currency),
        "currency": currency.lower(),
        "customer": card.stripe_customer,
        "payment_method": card.payment_method,
        "allowed_payment_method_types": ["card"],
        "confirm": True,
        "description": f"Order {order_id}",
        "metadata": _build_metadata(order_id, payment_id),
        **({"return_url": return_url} if is_buyer_present else {"off_session": True}),
    }


def build_hosted_request(
    order_id: UUID,
    payment_id: UUID,
    amount: Decimal,
    deadline: datetime,
    *,
    return_url: str,
    email: str | None,
    order_number: int,
    language: str | None,
) -> StripeObject:
    """Build the parameters of a Checkout Session that expires at `deadline`.

    Without a `language`, Stripe uses the browser's.
    """
    with current_language.set(find_language([language]) or get_settings().mail_language):
        name = translate_message(_("Order {number}", number=order_number))
    currency, metadata = get_settings().currency, _build_metadata(order_id, payment_id)
    price = {
        "currency": currency.lower(),
        "unit_amount": convert_to_minor_units(amount, currency),
        "product_data": {"name": name},
    }
    return {
        "mode": "payment",
        "line_items": [{"quantity": 1, "price_data": price}],
        # A bank debit takes days, which is longer than any hard lock.
        "allowed_payment_method_types": ["card"],
        "adaptive_pricing": {"enabled": False},
        "expires_at": int(deadline.timestamp()),
        "success_url": return_url,
        "cancel_url": return_url,
        "metadata": metadata,
        "payment_intent_data": {"metadata": metadata},
        **({"customer_email": email} if email else {}),
        **({"locale": language} if language else {}),
    }


def parse_payment_result(payment: StripeObject) -> PaymentResult:
    """Parse `payment`, which is a PaymentIntent or a Checkout Session."""
    is_intent = payment["object"] == "payment_intent"
    return _parse_intent(payment) if is_intent else _parse_session(payment)


def parse_captured_charge(intent: StripeObject) -> CapturedCharge:
    return _build_charge(intent["id"], intent, intent["amount_received"])


def parse_refund(refund: StripeObject) -> ProviderRefund:
    return ProviderRefund(
        id=refund["id"],
        refund_reference=get_metadata_value(refund, REFUND_METADATA_KEY),
        amount=_convert_from_minor_units(refund["amount"], refund["currency"]),
        status=_REFUND_STATUSES.get(refund["status"], RefundStatus.FAILED),
        failure_reason=refund.get("failure_reason"),
    )


def parse_dispute(dispute: StripeObject) -> ProviderDispute:
    return ProviderDispute(
        id=dispute["id"],
        amount=_convert_from_minor_units(dispute["amount"], dispute["currency"]),
        reason=dispute["reason"],
        status=_DISPUTE_STATUSES.get(dispute["status"], DisputeStatus.OPEN),
    )


def parse_reference(reference: str) -> UUID | None:
    try:
        return UUID(reference)
    except ValueError:
        return None


def get_payment_reference(stripe_object: StripeObject) -> str:
    """Return the id of the payment in the metadata. The payment at checkout has its order's id."""
    top_up_reference = get_metadata_value(stripe_object, PAYMENT_METADATA_KEY)
    return top_up_reference or get_metadata_value(stripe_object, ORDER_METADATA_KEY)


def get_metadata_value(stripe_object: StripeObject, key: str) -> str:
    """Return the metadata value for `key`, or an empty string."""
    return str((stripe_object.get("metadata") or {}).get(key, ""))


def convert_to_minor_units(amount: Decimal, currency: str) -> int:
    return int(amount.scaleb(_get_decimal_places(currency)))


def _convert_from_minor_units(minor_units: int, currency: str) -> Decimal:
    return Decimal(minor_units).scaleb(-_get_decimal_places(currency.upper()))


def _build_metadata(order_id: UUID, payment_id: UUID) -> dict[str, str]:
    top_up_metadata = {} if payment_id == order_id else {PAYMENT_METADATA_KEY: str(payment_id)}
    return {ORDER_METADATA_KEY: str(order_id), **top_up_metadata}


def _parse_intent(intent: StripeObject) -> PaymentResult:
    match intent["status"]:
        case "succeeded":
            return PaymentResult(PaymentState.PAID, intent["id"], parse_captured_charge(intent))
        case "canceled":
            return PaymentResult(PaymentState.ENDED, intent["id"])
        case "processing":
            return PaymentResult(PaymentState.PROCESSING, intent["id"])
        case "requires_payment_method":
            message = (intent.get("last_payment_error") or {}).get("message")
            return PaymentResult(PaymentState.DECLINED, intent["id"], message=message)
    redirect = (intent.get("next_action") or {}).get("redirect_to_url") or {}
    return PaymentResult(PaymentState.OPEN, intent["id"], action_url=redirect.get("url"))


def _parse_session(session: StripeObject) -> PaymentResult:
    if session["payment_status"] == "paid":  # the status "complete" does not imply payment
        charge = _build_charge(session["payment_intent"], session, session["amount_total"])
        return PaymentResult(PaymentState.PAID, session["id"], charge)
    if session["status"] == "open":
        return PaymentResult(PaymentState.OPEN, session["id"], action_url=session["url"])
    state = PaymentState.ENDED if session["status"] == "expired" else PaymentState.PROCESSING
    return PaymentResult(state, session["id"])


def _build_charge(intent_id: str, source: StripeObject, minor_units: int) -> CapturedCharge:
    currency = source["currency"].upper()
    amount = _convert_from_minor_units(minor_units, currency)
    order_reference = get_metadata_value(source, ORDER_METADATA_KEY)
    return CapturedCharge(
        intent_id, order_reference, get_payment_reference(source), amount, currency
    )


def _get_decimal_places(currency: str) -> int:
    if currency in _ZERO_DECIMAL_CURRENCIES:
        return 0
    return 3 if currency in _THREE_DECIMAL_CURRENCIES else 2
