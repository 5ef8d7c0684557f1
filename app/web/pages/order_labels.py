"""The labels of an order's values that mean something else in VALUE_LABELS, or are Stripe's."""

from typing import NamedTuple

from app.core.messages import _, pgettext
from app.orders.rules import PaymentStatus


class DispositionLabel(NamedTuple):
    action: str
    outcome: str


DISPOSITION_LABELS = {
    "restock": DispositionLabel(_("Put back on sale"), _("put back on sale")),
    "quarantine": DispositionLabel(_("Put in quarantine"), _("put in quarantine")),
    "discard": DispositionLabel(pgettext("goods", "Discard"), pgettext("goods", "discarded")),
}
_LABEL_BY_PAYMENT_STATUS = {
    PaymentStatus.PENDING: pgettext("payment status", "Not paid yet"),
    PaymentStatus.ACTION_REQUIRED: pgettext("payment status", "Waiting for the buyer"),
    PaymentStatus.DUE: pgettext("payment status", "Due"),
    PaymentStatus.PAID: pgettext("payment status", "Paid"),
    PaymentStatus.REFUND_DUE: pgettext("payment status", "Refund due"),
    PaymentStatus.REFUND_PENDING: pgettext("payment status", "Refund pending"),
    PaymentStatus.REFUNDED: pgettext("payment status", "Refunded"),
    PaymentStatus.VOID: _("Nothing to pay"),
}
_MESSAGE_BY_REFUND_FAILURE_CODE = {
    "charge_for_pending_refund_disputed": _("The buyer disputed the payment."),
    "declined": _("The bank declined the refund."),
    "expired_or_canceled_card": _("The card has expired or was cancelled."),
    "insufficient_funds": _("The Stripe balance was too low."),
    "lost_or_stolen_card": _("The card was lost or stolen."),
    "merchant_request": _("The refund was withdrawn in Stripe."),
    "unknown": _("Stripe gave no reason."),
}


def describe_payment_status(status: PaymentStatus) -> str:
    return _LABEL_BY_PAYMENT_STATUS[status]


def describe_refund_failure(reason: str | None) -> str | None:
    """Return a sentence for `reason` if it is one of Stripe's failure codes, or else None."""
    return _MESSAGE_BY_REFUND_FAILURE_CODE.get(reason or "")
