"""The titles and details of an order's events, as its timeline shows them."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from app.core.messages import _, attach_unit, join_messages
from app.events.schemas import EventView
from app.events.types import EventType
from app.inventory.schemas import StockOrderLineView
from app.orders.failure_descriptions import parse_failure_message
from app.orders.models import PaymentMethod
from app.orders.schemas import OrderView
from app.web.pages.order_labels import DISPOSITION_LABELS

# An event that a later release adds has no title here.
_DEFAULT_TITLE = _("Order changed")
TITLE_BY_EVENT_TYPE: dict[str, str] = {
    EventType.ORDER_QUEUED: _("Order placed"),
    EventType.ORDER_VALIDATED: _("Order checked"),
    EventType.ORDER_LOCKED: _("Reserved for this order"),
    EventType.ORDER_AWAITING_PAYMENT: _("Waiting for the buyer to pay"),
    EventType.ORDER_PAID: _("Order paid"),
    EventType.ORDER_CONFIRMED: _("Order confirmed"),
    EventType.ORDER_FULFILLED: _("Order fulfilled"),
    EventType.ORDER_FAILED: _("Order failed"),
    EventType.ORDER_CANCELLED: _("Order cancelled"),
    EventType.ORDER_REOPENED: _("Order reopened"),
    EventType.ORDER_RETRIED: _("Order queued again"),
    EventType.ORDER_RELEASED: _("Order released"),
    EventType.ORDER_AMENDED: _("Order amended"),
    EventType.ORDER_SHORT: _("Stock is short"),
    EventType.ORDER_SHORT_REDUCED: _("Shortfall reduced"),
    EventType.ORDER_BACKORDER_FILLED: _("Backordered stock allocated"),
    EventType.ORDER_BACKORDER_REDUCED: _("Backorder reduced"),
    EventType.ORDER_SUPPLY_CHANGED: _("Backorder covered by a purchase order"),
    EventType.ORDER_DELAYED: _("Incoming stock delayed, now on backorder"),
    EventType.ORDER_REST_CANCELLED: _("Remainder cancelled"),
    EventType.ORDER_STAY_MOVED: _("Stay moved"),
    EventType.ORDER_STAY_CANCELLED: _("Stay cancelled"),
    EventType.ORDER_STAY_NO_SHOW: _("The guest did not arrive"),
    EventType.ORDER_STAY_ENDED_EARLY: _("The guest left early"),
    EventType.ORDER_SHIPPED: _("Goods shipped"),
    EventType.ORDER_LINES_CLOSED: _("Lines closed, nothing shipped"),
    EventType.ORDER_SHIPMENT_VOIDED: _("Shipment voided"),
    EventType.ORDER_RETURNED: _("Goods returned"),
    EventType.ORDER_RETURN_VOIDED: _("Return voided"),
    EventType.ORDER_SETTLED: _("Balance settled"),
    EventType.ORDER_CHARGED: _("Card charged"),
    EventType.ORDER_PAYMENT_REQUESTED: _("Payment link issued"),
    EventType.ORDER_BALANCE_REMINDER: _("Reminded of the balance"),
    EventType.ORDER_PAYMENT_FAILED: _("Card payment not completed"),
    EventType.ORDER_PAYMENT_RECORDED: _("Payment recorded"),
    EventType.ORDER_PAYMENT_VOIDED: _("Recorded payment or refund voided"),
    EventType.ORDER_DISPUTE_OPENED: _("Dispute opened"),
    EventType.ORDER_DISPUTE_CLOSED: _("Dispute closed"),
    EventType.REFUND_STARTED: _("Refund started"),
    EventType.REFUND_SUCCEEDED: _("Refund completed"),
    EventType.REFUND_FAILED: _("Refund failed"),
    EventType.REFUND_CANCELLED: _("Refund cancelled"),
    EventType.REFUND_RECORDED: _("Refund recorded"),
    EventType.STANDING_ORDER_ORDERED: _("Created from a standing order"),
}
# An order passes through the status `paid` even if its method collects no money at checkout.
_UNCHARGED_TITLE_BY_METHOD = {
    PaymentMethod.INVOICE: _("Accepted on account"),
    PaymentMethod.ON_ARRIVAL: _("Accepted, to pay on arrival"),
}
_TITLE_BY_DISPUTE_STATUS = {"won": _("Dispute won"), "lost": _("Dispute lost")}
_MONEY_MESSAGE_BY_FIELD = {
    "amount": _("Amount: {amount:money}"),
    "total": _("Total: {amount:money}"),
    "difference": _("Change in the total: {amount:money}"),
    "fee": _("Fee: {amount:money}"),
}
_QUANTITY_MESSAGE_BY_FIELD = {
    "quantity": _("Quantity: {quantity}"),
    "short": _("Short: {quantity}"),
    "allocated": _("Allocated: {quantity}"),
    "incoming": _("Incoming: {quantity}"),
    "backordered": _("On backorder: {quantity}"),
}
# The inverse of `format_stay_label`.
_STAY_LABEL_PATTERN = re.compile(r"(.*), (\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)")

# The stored payload of an event. Those of release 0.1.0 lack some fields.
type _EventData = dict[str, Any]


class TimelineEntry(NamedTuple):
    title: str
    at: datetime
    # The time that the order spent in its previous status, if the event changed the status.
    seconds: Decimal | None
    details: list[str]
    reason: str | None
    actor: str | None


class ProductNames:
    """Describes quantities with the names and units in an order's lines."""

    def __init__(self, order: OrderView) -> None:
        self._lines = {
            line.sku: line for line in order.lines if isinstance(line, StockOrderLineView)
        }

    def get_name(self, sku: str) -> str:
        return self._lines[sku].name if sku in self._lines else sku

    def describe_quantity(self, sku: str, quantity: Decimal | str) -> str:
        return attach_unit(quantity, self._lines[sku].unit if sku in self._lines else "")

    def describe_line(
        self, sku: str, quantity: Decimal | str, is_closed: bool, disposition: str | None
    ) -> str:
        """Describe a line of a shipment or a return: "Cod: 2 kg, line closed"."""
        parts = [self.describe_quantity(sku, quantity)]
        if is_closed:
            parts.append(_("line closed"))
        if disposition:
            parts.append(DISPOSITION_LABELS[disposition].outcome)
        return join_messages(": ", [self.get_name(sku), join_messages(", ", parts)])


def build_timeline(order: OrderView, events: Iterable[EventView]) -> list[TimelineEntry]:
    products = ProductNames(order)
    return [
        _build_entry(event, order.payment.method, products)
        for event in events
        if event.type != EventType.ORDER_UPDATED
    ]


def _build_entry(event: EventView, method: PaymentMethod, products: ProductNames) -> TimelineEntry:
    data: _EventData = event.data
    details = [*_describe_goods(data, products), *_describe_dates(data), *_describe_money(data)]
    if event.type == EventType.ORDER_FAILED:
        details.append(parse_failure_message(data["code"], data["message"]))
    return TimelineEntry(
        title=_get_title(event.type, data, method),
        at=event.at,
        seconds=round(Decimal(data["seconds"]), 3) if data.get("seconds") else None,
        details=details,
        reason=data.get("reason"),
        actor=data.get("by"),
    )


def _get_title(event_type: str, data: _EventData, method: PaymentMethod) -> str:
    match event_type:
        case EventType.ORDER_PAID if "charge" not in data:
            return _UNCHARGED_TITLE_BY_METHOD.get(method, _("Nothing to pay"))
        case EventType.ORDER_SHORT_REDUCED if not Decimal(data["short"]):
            return _("No longer short")
        case EventType.ORDER_SUPPLY_CHANGED if data["source"] == "on_hand":
            return _("Incoming quantity allocated from stock")
        case EventType.ORDER_DISPUTE_CLOSED if data["status"] in _TITLE_BY_DISPUTE_STATUS:
            return _TITLE_BY_DISPUTE_STATUS[data["status"]]
    return TITLE_BY_EVENT_TYPE.get(event_type, _DEFAULT_TITLE)


def _describe_goods(data: _EventData, products: ProductNames) -> Iterator[str]:
    if sku := data.get("sku"):
        yield products.get_name(sku)
        for name, message in _QUANTITY_MESSAGE_BY_FIELD.items():
            if Decimal(data.get(name, 0)):
                yield message.with_parameters(quantity=products.describe_quantity(sku, data[name]))
    for line in data.get("lines", ()):
        if "previous_quantity" in line:
            yield _(
                "{name}: {quantity}, previously {previous_quantity}",
                name=line["name"],
                quantity=attach_unit(line["quantity"], line["unit"]),
                previous_quantity=attach_unit(line["previous_quantity"], line["unit"]),
            )
        else:
            yield products.describe_line(
                line["sku"], line["quantity"], bool(line.get("close")), line.get("disposition")
            )


def _describe_dates(data: _EventData) -> Iterator[str]:
    if "previous_delivery_date" in data and data["previous_delivery_date"] != data["delivery_date"]:
        yield _(
            "Delivery: {day}, previously {previous_day}",
            day=_parse_delivery_date(data["delivery_date"]),
            previous_day=_parse_delivery_date(data["previous_delivery_date"]),
        )
    if label := data.get("stay") or data.get("now"):
        yield _parse_stay_label(label)
    if data.get("was") != data.get("now"):
        yield _("Previously: {stay}", stay=_parse_stay_label(data["was"]))
    if data.get("guests") != data.get("previous_guests"):
        yield _(
            "Guests: {count}, previously {previous_count}",
            count=data["guests"],
            previous_count=data["previous_guests"],
        )
    if data.get("override_rules"):
        yield _("The unit's rules were ignored.")
    if check_out := data.get("check_out"):
        yield _("Left on {day}", day=date.fromisoformat(check_out))
    if due_on := data.get("due_on"):
        yield _("Due on {day}", day=date.fromisoformat(due_on))


def _describe_money(data: _EventData) -> Iterator[str]:
    for name, message in _MONEY_MESSAGE_BY_FIELD.items():
        if amount := Decimal(data.get(name) or 0):
            yield message.with_parameters(amount=amount)


def _parse_delivery_date(text: str | None) -> date | str:
    return date.fromisoformat(text) if text else _("as soon as possible")


def _parse_stay_label(label: str) -> str:
    if not (match := _STAY_LABEL_PATTERN.fullmatch(label)):
        return label
    return _(
        "{name}, {check_in} to {check_out}",
        name=match[1],
        check_in=date.fromisoformat(match[2]),
        check_out=date.fromisoformat(match[3]),
    )
