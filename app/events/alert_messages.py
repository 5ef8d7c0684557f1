"""The message of each alert type. An alert stores only its type and parameters.

The English catalogue rewords those that name a code or a field of the API.
"""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from app.core.local_formats import format_local_date, format_local_money, format_local_numbers_in
from app.core.messages import Message, _, join_messages, ngettext
from app.core.settings import get_settings
from app.core.stored_messages import match_template, parse_message
from app.events.types import AlertType
from app.orders.models import FailureCode

if TYPE_CHECKING:
    from app.events.schemas import AlertView

type _Parameters = Mapping[str, Any]

_MAX_LISTED_LOTS = 5
_DATE_PARAMETERS = ("delivery_date", "end", "expected_on", "expires_on", "first_night")
_NUMBER_PARAMETERS = ("quantity", "short")

_MESSAGES = {
    AlertType.BALANCE_DUE: _("{money} of this card order is unpaid."),
    AlertType.CALENDAR_CLASH: _(
        "{unit}, {first_night} to {end}: {first_party} and {second_party} both cover these nights."
    ),
    AlertType.CLOSURE_UNCONFIRMED: _(
        "{unit}, {first_night} to {end}: {first_party} still closes these nights, "
        "although the booking that it repeated has ended. If it has sold them, confirm that on "
        "the unit's page, so that the other channels close them. Otherwise this alert ends when "
        "it reopens them."
    ),
    AlertType.DELAYED_ORDER: _(
        "{sku} is on backorder, because the delivery that was to supply it does not."
    ),
    AlertType.DISPUTE: _(
        "The buyer disputes {money} of charge {charge} ({reason}). Respond in Stripe's dashboard."
    ),
    AlertType.EXPIRED_STOCK: _(
        "{quantity} {unit} of {sku} in {warehouse} ({lots}) expired on {expires_on}. Write it off."
    ),
    AlertType.EXPIRING_STOCK: _(
        "{quantity} {unit} of {sku} in {warehouse} ({lots}) will expire unsold on {expires_on} "
        "at the recent rate of sale."
    ),
    AlertType.FEED_STALE: _("{channel}'s calendar for {unit} has not synced for over an hour."),
    AlertType.INSTALLATION_RESTORED: _(
        "The database was restored, and any change after {last_event_at} is lost."
    ),
    AlertType.OLD_BACKORDER: _("{sku} has been on backorder for over {days} days."),
    AlertType.ORDER_ERRORS: _("{step} raised {exception} {count} times. See the log."),
    AlertType.ORDER_ON_CLOSED_DATE: _(
        "The order is for {delivery_date}, and the warehouse no longer delivers on that date."
    ),
    AlertType.OUTLET_FAILING: _("{target} has failed {count} times in a row: {error}"),
    AlertType.PAYMENT_UNKNOWN: _(
        "Stripe has not reported this payment's result. Look it up in the dashboard."
    ),
    AlertType.PURCHASE_ORDER_OVERDUE: _(
        "Purchase order {number} from {supplier} was due on {expected_on}, and goods "
        "are still outstanding."
    ),
    AlertType.REFUND_DUE: _("{money} is owed to the buyer."),
    AlertType.REFUND_FAILED: _("{money} is owed to the buyer, and a refund at Stripe failed."),
    AlertType.REFUND_UNKNOWN: _(
        "Stripe has not responded about refunding {money} of charge {charge}."
    ),
    AlertType.SHORT_ORDER: _(
        "The order is {short} short of {sku}, because less usable stock is on hand "
        "than is allocated."
    ),
    AlertType.STANDING_ORDER_FAILED: _(
        "The standing order of {customer} for {delivery_date} failed. {reason}"
    ),
    AlertType.STANDING_ORDER_MISSED: _(
        "The standing order of {customer} for {delivery_date} was not placed before the "
        "cut-off. If it can still be delivered, place the order with override_rules."
    ),
    AlertType.STRAY_CHARGE: _(
        "{money} for order {order} ({charge}) matches no order in this installation."
    ),
    AlertType.STRIPE_KEY_REJECTED: _(
        "Stripe rejects EARMARK_STRIPE_KEY. "
        "Card payments fail and refunds wait until it is replaced."
    ),
    AlertType.WEBHOOK_DISABLED: _(
        "Webhook {webhook_id} is disabled, because its receiver responded 410 Gone."
    ),
    AlertType.WRONG_CHARGE: _(
        "{money} for order {order} ({charge}) is not the requested amount. It is being refunded."
    ),
}
_SECOND_CHARGE_MESSAGE = _(
    "{money} for order {order} ({charge}) is a second charge. It is being refunded."
)
# A type that is not in `_MESSAGES` is the threshold alert of a metric.
_THRESHOLD_MESSAGE = _(
    "{title} is over its threshold of {threshold}. It was {value} when this alert was raised."
)
# The sentence that is added if a parameter is true.
_NOTE_BY_FLAG = {
    "has_echo": _("It may be an echo: the channel closed them after they were exported."),
    "has_payment_link": _("The buyer has a payment link."),
    "is_minimum_unused": _("No VIP request had a shortage, so a VIP minimum may be too high."),
    "is_scan_pending": _("Stripe has not been searched for later payments yet."),
}
# By Stripe's code.
_DISPUTE_REASONS = {
    "credit_not_processed": _("a refund was not received"),
    "duplicate": _("charged twice"),
    "fraudulent": _("reported as fraud"),
    "product_not_received": _("the goods were not received"),
    "product_unacceptable": _("the goods were unacceptable"),
    "unrecognized": _("the charge is not recognized"),
}


def format_alert_message(alert_type: str, parameters: _Parameters) -> str:
    """Return the API's message. An alert stored by release 0.1.0 has only the parameter `text`."""
    if "text" in parameters:
        return str(parameters["text"])
    return _build_message(AlertType(alert_type), _prepare_parameters(parameters))


def describe_alert(alert: AlertView) -> str:
    """Return the Message for a page or an e-mail, with values in the current language."""
    alert_type, parameters = alert.type, alert.parameters
    if "text" in parameters:
        return parse_message(str(parameters["text"]))
    values = _prepare_parameters(parameters)
    if values.get("currency") == get_settings().currency:  # a stray charge may have another
        values["money"] = format_local_money(values["amount"])
    is_typed_reason = alert.cause == FailureCode.RELEASED_BY_STAFF
    if alert_type == AlertType.STANDING_ORDER_FAILED and not is_typed_reason:
        values["reason"] = parse_message(values["reason"])
    if alert_type == AlertType.INSTALLATION_RESTORED:
        lost_since = datetime.fromisoformat(values["last_event_at"]).astimezone(UTC)
        values["last_event_at"] = (
            f"{format_local_date(lost_since, 'd MMMM y')}, {lost_since:%X} UTC"
        )
    if alert_type == AlertType.DISPUTE:
        values["reason"] = _DISPUTE_REASONS.get(values["reason"]) or _("another reason")
    for name in values.keys() & {"first_party", "second_party"}:
        values[name] = _describe_party(values[name])
    if alert_type not in _MESSAGES:
        values["title"] = match_template(values["title"]) or values["title"]
        for name in ("threshold", "value"):
            values[name] = format_local_numbers_in(values[name])
    return _build_message(alert_type, values)


def _build_message(alert_type: AlertType, values: dict[str, Any]) -> Message:
    template = _MESSAGES.get(alert_type, _THRESHOLD_MESSAGE)
    if values.get("is_duplicate"):
        template = _SECOND_CHARGE_MESSAGE
    if values.get("series"):
        values["title"] = _("{title} ({series})", title=values["title"], series=values["series"])
    if alert_type == AlertType.OUTLET_FAILING:
        webhook = _("Webhook {webhook_id}", webhook_id=values["webhook_id"])
        values["target"] = webhook if values["webhook_id"] else _("The mail server")

    notes = [note for flag, note in _NOTE_BY_FLAG.items() if values.get(flag)]
    if not notes and (count := values.get("charge_count")) is not None:
        notes.append(_("Payments at Stripe that the backup lacks: {count}.", count=count))
    if values.get("is_disputed"):
        notes.append(_("Wait until the open dispute closes."))
    elif alert_type in (AlertType.REFUND_DUE, AlertType.REFUND_FAILED):
        notes.append(_("Pay it outside Stripe, then record the refund."))
    return join_messages(" ", [template.with_parameters(**values), *notes])


def _prepare_parameters(parameters: _Parameters) -> dict[str, Any]:
    """Convert the JSON values of `parameters` to the types that have local formats."""
    values = dict(parameters)
    for name, value in parameters.items():
        if name in _DATE_PARAMETERS and isinstance(value, str):
            values[name] = date.fromisoformat(value)
        elif name in _NUMBER_PARAMETERS:
            values[name] = Decimal(value)
    if "amount" in values:
        values["money"] = f"{values['amount']} {values['currency']}"
    if "lots" in values:
        values["lots"] = _describe_lots(values["lots"])
    return values


def _describe_lots(codes: list[str]) -> Message:
    listed_codes = ", ".join(codes[:_MAX_LISTED_LOTS])
    if other_count := len(codes[_MAX_LISTED_LOTS:]):
        return _("lots {codes} and {count} more", codes=listed_codes, count=other_count)
    return ngettext("lot {codes}", "lots {codes}", len(codes), codes=listed_codes)


def _describe_party(name: str) -> str:
    """Translate the name of a conflict's party, unless it is a channel's."""
    if match := re.fullmatch(r"order ([0-9a-f]{8})", name):
        return _("order {number}", number=match[1])
    return next((label for label in (_("your block"), _("a cart")) if label == name), name)
