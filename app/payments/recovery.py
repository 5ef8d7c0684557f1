"""Requeuing payment work: lost messages, calls without a result, and polling."""

from dataclasses import dataclass
from string.templatelib import Template
from uuid import UUID

from app.core.broker import build_task, publish_task
from app.core.db.retry_queue import MAX_RETRY_DELAY_SECONDS, claim_overdue_rows
from app.payments.models import (
    CardRecord,
    DisputeRecord,
    PaymentRecord,
    ProviderEventRecord,
    RefundRecord,
    RestoreScanRecord,
)

# Stripe limits read requests per month, so polling backs off for anything that takes long.
_MAX_CARD_POLL_SECONDS = 600
_MAX_PAYMENT_POLL_SECONDS = 3600
_MAX_REFUND_POLL_SECONDS = 6 * 3600
_MAX_DISPUTE_POLL_SECONDS = 24 * 3600


@dataclass
class _OverdueRow:
    id: UUID | str


@dataclass
class _OverdueDispute:
    charge_id: str


@dataclass
class _OverdueCard:
    id: int
    setup_session: str


def requeue_overdue_payments() -> None:
    """Publish a task for each overdue row. This is also how a payment past its deadline ends."""
    # Only the payment at checkout keeps stock locked.
    is_urgent = t"""
        id = order_id AND deadline > now() - interval '1 hour'
        OR provider_id IS NULL AND deadline > now()
    """
    max_delay = _build_max_delay_sql(is_urgent, _MAX_PAYMENT_POLL_SECONDS)
    for row in claim_overdue_rows(PaymentRecord, _OverdueRow, max_delay):
        publish_task(build_task("payments.follow_up", str(row.id)))
    for row in claim_overdue_rows(ProviderEventRecord, _OverdueRow):
        publish_task(build_task("payments.handle_event", str(row.id)))
    max_delay = _build_max_delay_sql(t"provider_id IS NULL", _MAX_REFUND_POLL_SECONDS)
    for row in claim_overdue_rows(RefundRecord, _OverdueRow, max_delay):
        publish_task(build_task("payments.send_refund", str(row.id)))
    for dispute in claim_overdue_rows(DisputeRecord, _OverdueDispute, _MAX_DISPUTE_POLL_SECONDS):
        publish_task(build_task("payments.check_disputes", dispute.charge_id))
    for card in claim_overdue_rows(CardRecord, _OverdueCard, _MAX_CARD_POLL_SECONDS):
        publish_task(build_task("payments.check_card", str(card.id), card.setup_session))
    is_recent = t"restored_at > now() - interval '1 day'"
    max_delay = _build_max_delay_sql(is_recent, _MAX_PAYMENT_POLL_SECONDS)
    for row in claim_overdue_rows(RestoreScanRecord, _OverdueRow, max_delay):
        publish_task(build_task("payments.scan_after_restore", str(row.id)))


def _build_max_delay_sql(is_urgent: Template, max_poll_seconds: int) -> Template:
    return t"""
        CASE WHEN {is_urgent:q} THEN {MAX_RETRY_DELAY_SECONDS:l} ELSE {max_poll_seconds:l} END
    """
