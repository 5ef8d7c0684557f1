"""The stored record of disputes. Writers hold the lock of the charge's order."""

from collections.abc import Sequence

from app.core.db.connection import Connection
from app.core.messages import _
from app.core.money import format_money
from app.events.alerts import clear_alert, raise_alert
from app.events.log import record_event
from app.events.payloads.payments import DisputeChanged
from app.events.types import AlertType, EventType
from app.payments.charges import StoredCharge
from app.payments.models import DisputeStatus
from app.payments.stripe_objects import ProviderDispute


def store_disputes(
    connection: Connection, charge: StoredCharge, disputes: Sequence[ProviderDispute]
) -> bool:
    """Store `disputes` with their events and alerts. Return whether any is new or has changed."""
    changed_disputes = [
        dispute for dispute in disputes if _upsert_dispute(connection, charge, dispute)
    ]
    for dispute in changed_disputes:
        is_open, amount = dispute.status == DisputeStatus.OPEN, format_money(dispute.amount)
        event = DisputeChanged(
            type=EventType.ORDER_DISPUTE_OPENED if is_open else EventType.ORDER_DISPUTE_CLOSED,
            order_id=charge.order_id,
            dispute_id=dispute.id,
            amount=amount,
            status=dispute.status,
        )
        record_event(connection, event)
        if is_open:
            raise_alert(
                connection,
                AlertType.DISPUTE,
                charge.order_id,
                cause=dispute.id,
                amount=amount,
                currency=charge.currency,
                charge=charge.id,
                reason=dispute.reason,
            )
        else:
            is_won = dispute.status == DisputeStatus.WON
            resolution = _("The dispute was won.") if is_won else _("The dispute was lost.")
            clear_alert(
                connection, AlertType.DISPUTE, charge.order_id, resolution, cause=dispute.id
            )
    return bool(changed_disputes)


def _upsert_dispute(connection: Connection, charge: StoredCharge, dispute: ProviderDispute) -> bool:
    """Store `dispute`, and return whether that changed anything."""
    changed_count = connection.execute(t"""
        INSERT INTO disputes (id, charge_id, amount, reason, status, due_at)
        VALUES ({dispute.id}, {charge.id}, {dispute.amount}, {dispute.reason}, {dispute.status},
                CASE WHEN {dispute.status == DisputeStatus.OPEN} THEN now() + interval '1 hour' END)
        ON CONFLICT (id) DO UPDATE
        SET amount = excluded.amount, status = excluded.status, due_at = excluded.due_at
        WHERE (disputes.amount, disputes.status) <> (excluded.amount, excluded.status)
    """)
    return changed_count == 1
