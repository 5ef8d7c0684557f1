"""The stored record of refunds through Stripe. Writers hold the lock of the charge's order."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID, uuid7

from app.core.broker import build_task, publish_after_commit
from app.core.db.connection import Connection
from app.core.messages import pgettext
from app.core.money import ZERO, format_money
from app.events.log import record_event
from app.events.payloads.payments import RefundFinished, RefundFinishType, RefundStarted
from app.events.types import EventType
from app.payments.charges import StoredCharge
from app.payments.models import RefundStatus
from app.payments.stripe_objects import ProviderRefund

_EXTERNAL_REASON = pgettext("reason", "it was made in Stripe's dashboard")

_EVENT_TYPE_BY_STATUS: dict[RefundStatus, RefundFinishType] = {
    RefundStatus.SUCCEEDED: EventType.REFUND_SUCCEEDED,
    RefundStatus.FAILED: EventType.REFUND_FAILED,
    RefundStatus.CANCELLED: EventType.REFUND_CANCELLED,
}
# Responses can be applied out of order, so a status that Stripe has reported only moves forward.
_NEXT_STATUSES = {
    RefundStatus.PENDING: {RefundStatus.SUCCEEDED, RefundStatus.FAILED},
    RefundStatus.SUCCEEDED: {RefundStatus.FAILED},
    RefundStatus.FAILED: set(),
}


class Refund(NamedTuple):
    id: UUID
    provider_id: str | None
    amount: Decimal
    status: RefundStatus
    age: timedelta

    @property
    def is_unsent(self) -> bool:
        return self.status == RefundStatus.PENDING and self.provider_id is None


def create_refund(
    connection: Connection, order_id: UUID, charge_id: str, amount: Decimal, reason: str
) -> None:
    """Store a pending refund of `amount`, to be sent after the transaction commits."""
    refund_id = uuid7()
    connection.execute(t"""
        INSERT INTO refunds (id, charge_id, amount, reason)
        VALUES ({refund_id}, {charge_id}, {amount}, {reason})
    """)
    event = RefundStarted(order_id=order_id, amount=format_money(amount), reason=reason)
    record_event(connection, event)
    publish_after_commit(connection, build_task("payments.send_refund", str(refund_id)))


def find_pending_refund_charge_id(connection: Connection, refund_id: UUID) -> str | None:
    statement = t"SELECT charge_id FROM refunds WHERE id = {refund_id} AND due_at IS NOT NULL"
    return connection.fetch_optional_scalar(str, statement)


def list_refunds(connection: Connection, charge: StoredCharge) -> list[Refund]:
    statement = t"""
        SELECT id, provider_id, amount, status, now() - created_at AS age FROM refunds
        WHERE charge_id = {charge.id} ORDER BY entry_number
    """
    return connection.fetch_all(Refund, statement)


def list_unsent_refunds(connection: Connection, charge: StoredCharge) -> list[Refund]:
    return [refund for refund in list_refunds(connection, charge) if refund.is_unsent]


def store_provider_refunds(
    connection: Connection, charge: StoredCharge, provider_refunds: Sequence[ProviderRefund]
) -> bool:
    """Store what Stripe reports in `provider_refunds`. Return whether one is new to Earmark."""
    refunds = list_refunds(connection, charge)
    refunds_by_id = {str(refund.id): refund for refund in refunds}
    refunds_by_id |= {refund.provider_id: refund for refund in refunds if refund.provider_id}
    has_new_refund = False
    for reported in provider_refunds:
        refund = refunds_by_id.get(reported.id) or refunds_by_id.get(reported.refund_reference)
        if refund is None:
            refund = _insert_external_refund(connection, charge, reported)
            has_new_refund = True
        if refund.provider_id is None or reported.status in _NEXT_STATUSES[refund.status]:
            _update_refund(
                connection, charge, refund, reported.status, reported.id, reported.failure_reason
            )
    return has_new_refund


def fail_unsent_refunds(
    connection: Connection, charge: StoredCharge, refund_ids: Sequence[UUID], failure_reason: str
) -> None:
    """Record that Stripe refused those of `refund_ids` that are still unsent."""
    for refund in list_unsent_refunds(connection, charge):
        if refund.id in refund_ids:
            _update_refund(connection, charge, refund, RefundStatus.FAILED, None, failure_reason)


def cancel_unsent_refunds(connection: Connection, charge: StoredCharge) -> Decimal:
    """Cancel the refunds of `charge` that Stripe does not have, and return their sum."""
    refunds = list_unsent_refunds(connection, charge)
    for refund in refunds:
        _update_refund(connection, charge, refund, RefundStatus.CANCELLED)
    return sum((refund.amount for refund in refunds), ZERO)


def _insert_external_refund(
    connection: Connection, charge: StoredCharge, reported: ProviderRefund
) -> Refund:
    refund = Refund(uuid7(), None, reported.amount, RefundStatus.PENDING, timedelta())
    connection.execute(t"""
        INSERT INTO refunds (id, charge_id, amount, reason, is_external)
        VALUES ({refund.id}, {charge.id}, {refund.amount}, {_EXTERNAL_REASON}, true)
    """)
    amount = format_money(refund.amount)
    event = RefundStarted(order_id=charge.order_id, amount=amount, reason=_EXTERNAL_REASON)
    record_event(connection, event)
    return refund


def _update_refund(
    connection: Connection,
    charge: StoredCharge,
    refund: Refund,
    status: RefundStatus,
    provider_id: str | None = None,
    failure_reason: str | None = None,
) -> None:
    connection.execute(t"""
        UPDATE refunds SET status = {status}, provider_id = {provider_id},
            failure_reason = {failure_reason},
            due_at = CASE WHEN {status == RefundStatus.PENDING} THEN coalesce(due_at, now()) END
        WHERE id = {refund.id}
    """)
    if status not in (refund.status, RefundStatus.PENDING):
        event = RefundFinished(
            type=_EVENT_TYPE_BY_STATUS[status],
            order_id=charge.order_id,
            amount=format_money(refund.amount),
        )
        record_event(connection, event)
