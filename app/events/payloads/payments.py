"""The payloads of the events about an order's payments and refunds."""

from typing import Literal
from uuid import UUID

from app.events.payloads.base import Payload
from app.events.types import EventType

type TopUpEventType = Literal[
    EventType.ORDER_CHARGED, EventType.ORDER_PAYMENT_REQUESTED, EventType.ORDER_PAYMENT_FAILED
]


class TopUpChanged(Payload):
    type: TopUpEventType
    order_id: UUID
    payment_id: UUID
    amount: str
    """The amount of the payment or refund."""


class BalanceReminder(Payload):
    type = EventType.ORDER_BALANCE_REMINDER
    order_id: UUID
    amount: str
    """The gross amount that is due."""
    due_on: str
    """The due date, in the time zone of the stay's unit."""
    is_overdue: bool
    """Whether `due_on` has passed."""


class ManualPaymentRecorded(Payload):
    type: Literal[EventType.ORDER_PAYMENT_RECORDED, EventType.REFUND_RECORDED]
    order_id: UUID
    payment_id: UUID
    amount: str
    """The amount of the payment or refund."""
    by: str


class ManualPaymentVoided(Payload):
    type = EventType.ORDER_PAYMENT_VOIDED
    order_id: UUID
    payment_id: UUID
    amount: str
    """The amount of the payment or refund."""
    by: str
    reason: str
    """The reason that was given."""


class DisputeChanged(Payload):
    type: Literal[EventType.ORDER_DISPUTE_OPENED, EventType.ORDER_DISPUTE_CLOSED]
    order_id: UUID
    dispute_id: str
    """The id of the dispute at Stripe."""
    amount: str
    """The disputed amount."""
    status: str
    """The dispute's status at Stripe."""


class RefundStarted(Payload):
    type = EventType.REFUND_STARTED
    order_id: UUID
    amount: str
    """The amount of the refund."""
    reason: str
    """Why the money is refunded."""


type RefundFinishType = Literal[
    EventType.REFUND_SUCCEEDED, EventType.REFUND_FAILED, EventType.REFUND_CANCELLED
]


class RefundFinished(Payload):
    type: RefundFinishType
    order_id: UUID
    amount: str
    """The amount of the refund."""
