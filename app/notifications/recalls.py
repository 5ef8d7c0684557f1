"""Changing a lot's status, together with the e-mails to the customers of a recalled lot."""

from collections import defaultdict
from collections.abc import Sequence

from app.core.db.connection import Connection
from app.core.money import ZERO
from app.core.settings import get_settings
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.log import record_event
from app.events.payloads.lots import LotRecallNotified
from app.inventory.lot_schemas import LotRecipient, LotStatusRequest, LotStatusResult, LotView
from app.inventory.lot_trace import list_recipients
from app.inventory.lots import set_lot_status
from app.inventory.models import LotStatus
from app.notifications.email_rendering import EmailRenderer, Recipient
from app.notifications.outbox import enqueue_emails
from app.notifications.recipients import fetch_order_recipients


def change_lot_status(
    connection: Connection,
    lot_id: int,
    request: LotStatusRequest,
    actor: str,
    precondition: Precondition = UNCONDITIONAL,
) -> LotStatusResult:
    """Set the status of `lot_id`, list who received it, and e-mail them if `request` asks to.

    The recipients are read under the locks of the stock rows, so no concurrent shipment is missed.
    """
    lot = set_lot_status(connection, lot_id, request.status, request.reason, actor, precondition)
    recipients = [] if lot.status == LotStatus.RELEASED else list_recipients(connection, lot_id)
    message_count = 0
    if request.notify_customers and (unnotified := list(filter(_needs_notice, recipients))):
        message_count = _enqueue_notices(connection, lot, unnotified, request.message)
        event = LotRecallNotified(
            lot_id=lot_id, sku=lot.sku, lot=lot.code, message_count=message_count, by=actor
        )
        record_event(connection, event)
        recipients = list_recipients(connection, lot_id)
    return LotStatusResult(
        **dict(lot),
        recipients=recipients,
        notified=message_count,
        unreachable=[recipient for recipient in recipients if not recipient.email],
    )


def _needs_notice(recipient: LotRecipient) -> bool:
    """Return whether `recipient` has no e-mail yet, or only one that failed and can be repeated."""
    can_repeat = recipient.notice == "unsent" and bool(get_settings().smtp_url)
    return bool(recipient.email) and (recipient.notice is None or can_repeat)


def _enqueue_notices(
    connection: Connection, lot: LotView, recipients: Sequence[LotRecipient], message: str | None
) -> int:
    """Enqueue one e-mail for each address among `recipients`, and return their number."""
    recipients_by_address = defaultdict(list)
    for recipient in recipients:
        recipients_by_address[str(recipient.email).lower()].append(recipient)
    groups = list(recipients_by_address.values())
    buyers = fetch_order_recipients(connection, [group[0].last_order_id for group in groups])
    renderer, addresses, contents = EmailRenderer(connection), [], []
    for group in groups:
        addresses.append(str(group[0].email))
        buyer = buyers.get(group[0].last_order_id)
        content = renderer.render_email(
            "lot.recalled",
            Recipient(addresses[-1], buyer.locales if buyer else []),
            lot=lot,
            quantity=sum((item.quantity for item in group), ZERO),
            order_numbers=sorted([*item.order_numbers for item in group]),
            message=message,
        )
        contents.append(content | {"order_id": group[0].last_order_id})
    message_ids = enqueue_emails(connection, contents)
    connection.execute(t"""
        INSERT INTO recall_notices (message_id, lot_id, address)
        SELECT message_id, {lot.id}, lower(address)
        FROM unnest({message_ids}::uuid[], {addresses}::text[]) AS new (message_id, address)
    """)
    return len(message_ids)
