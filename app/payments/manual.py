"""The stored record of money that changed hands outside Stripe. Writers hold the order's lock."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID, uuid7

from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import _
from app.core.money import format_money
from app.events.log import record_event
from app.events.payloads.payments import ManualPaymentRecorded, ManualPaymentVoided
from app.events.types import EventType
from app.payments.models import EntryKind


class _Void(NamedTuple):
    order_id: UUID
    amount: Decimal


def insert_manual_payment(
    connection: Connection,
    order_id: UUID,
    kind: EntryKind,
    amount: Decimal,
    *,
    actor: str,
    reference: str | None = None,
    received_on: date | None = None,
) -> UUID:
    """Store a payment or a refund, and return its id. `received_on` defaults to today in UTC."""
    payment_id = uuid7()
    connection.execute(t"""
        INSERT INTO manual_payments (id, order_id, kind, amount, reference, received_on, made_by)
        VALUES ({payment_id}, {order_id}, {kind}, {amount}, {reference},
                coalesce({received_on}, current_date), {actor})
    """)
    is_payment = kind == EntryKind.PAYMENT
    event = ManualPaymentRecorded(
        type=EventType.ORDER_PAYMENT_RECORDED if is_payment else EventType.REFUND_RECORDED,
        order_id=order_id,
        payment_id=payment_id,
        amount=format_money(amount),
        by=actor,
    )
    record_event(connection, event)
    return payment_id


def insert_void(connection: Connection, payment_id: UUID, actor: str, reason: str) -> None:
    """Store the entry that compensates for the manual payment or refund `payment_id`."""
    void = connection.fetch_optional(
        _Void,
        t"""
        INSERT INTO manual_payments
               (id, order_id, kind, amount, voided_id, reason, received_on, made_by)
        SELECT {uuid7()}, order_id, kind, -amount, id, {reason}, current_date, {actor}
        FROM manual_payments WHERE id = {payment_id}
        ON CONFLICT (voided_id) DO NOTHING RETURNING order_id, -amount AS amount
        """,
    )
    if void is None:
        raise ConflictError(ErrorCode.ALREADY_VOIDED, _("This entry has already been voided."))
    event = ManualPaymentVoided(
        order_id=void.order_id,
        payment_id=payment_id,
        amount=format_money(void.amount),
        by=actor,
        reason=reason,
    )
    record_event(connection, event)
