"""The outbox: creating messages from events, and reading their delivery state."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID, uuid7

from sqlalchemy import case, select

from app.core.broker import build_task, publish_task
from app.core.db.connection import Connection, open_connection
from app.core.db.reports import delete_in_batches, fetch_list, fetch_page
from app.core.db.sql import build_jsonb
from app.core.fields import JsonObject
from app.core.languages import current_language
from app.core.pagination import Page
from app.core.settings import get_settings
from app.events.feed import read_events
from app.events.models import EventRecord
from app.events.schemas import EventView
from app.notifications.email_rendering import EmailRenderer
from app.notifications.emails import EMAIL_EVENT_TYPES, render_event_emails
from app.notifications.leases import IS_READY_SQL, IS_RESPONDING_SQL
from app.notifications.models import EMAIL_TARGET_ID, MessageRecord
from app.notifications.recipients import fetch_user_recipient
from app.notifications.schemas import MessageQuery, MessageView, OrderHistory

EVENT_BATCH_SIZE = 1_000
# With this many due messages, a webhook's later events wait in the feed. An unresponsive receiver
# therefore causes no writes, however long it is down.
MAX_DUE_MESSAGES = 2_000

# Fragments for a statement on `delivery_targets`. E-mails are always created at once, because each
# shows the order as it is then.
_SELECT_TARGET_MESSAGES_SQL = t"SELECT FROM messages WHERE target_id = delivery_targets.id"
_IS_STALLED_SQL = t"""(id <> {EMAIL_TARGET_ID:l} AND NOT ({IS_RESPONDING_SQL:q}) AND EXISTS (
    {_SELECT_TARGET_MESSAGES_SQL:q} AND due_at < now() - interval '2 seconds'
))"""
_HAS_CAPACITY_SQL = t"""(id = {EMAIL_TARGET_ID:l} OR NOT EXISTS (
    {_SELECT_TARGET_MESSAGES_SQL:q} AND due_at <= now() OFFSET {MAX_DUE_MESSAGES - 1:l}
))"""

_MESSAGE_STATE = case(
    (MessageRecord.due_at.is_not(None), "pending"),
    (MessageRecord.sent_at.is_(None), "unsent"),
    else_="sent",
)
_SELECT_MESSAGES = select(MessageRecord, _MESSAGE_STATE.label("state"))


class _Subscription(NamedTuple):
    types: list[str]
    cursor: str


def dispatch_messages() -> None:
    """Create messages from new events, then publish a task for each target with due messages.

    A stalled webhook, with overdue messages and no recent response, has no use for more yet. Only
    one gets a batch, and last, so that the cost of a run does not grow with their number.
    """
    select_active_ids = t"SELECT id FROM delivery_targets WHERE NOT {_IS_STALLED_SQL:q}"
    select_stalled_id = t"""
        SELECT id FROM delivery_targets WHERE {_IS_STALLED_SQL:q} AND {_HAS_CAPACITY_SQL:q}
        ORDER BY random() LIMIT 1
    """
    select_ready_ids = t"""
        SELECT id FROM delivery_targets
        WHERE {IS_READY_SQL:q} AND EXISTS ({_SELECT_TARGET_MESSAGES_SQL:q} AND due_at <= now())
    """
    with open_connection() as connection:
        for target_id in connection.fetch_scalars(int, select_active_ids):
            event_count = EVENT_BATCH_SIZE
            while event_count == EVENT_BATCH_SIZE:
                with connection.open_transaction():
                    event_count = _consume_event_batch(connection, target_id)
        for target_id in connection.fetch_scalars(int, select_ready_ids):
            publish_task(build_task("outbound.send", str(target_id)))
        if stalled_id := connection.fetch_optional_scalar(int, select_stalled_id):
            with connection.open_transaction():
                _consume_event_batch(connection, stalled_id)


def enqueue_password_email(connection: Connection, email: str, link: str) -> None:
    """Enqueue a message to the address `email` with the password `link`.

    It is in the user's language, or else in that of the page on which they asked for it.
    """
    recipient = fetch_user_recipient(connection, email, current_language.get(None))
    content = EmailRenderer(connection).render_email("password", recipient, password_url=link)
    enqueue_emails(connection, [content])


def enqueue_emails(connection: Connection, contents: Sequence[JsonObject]) -> list[UUID]:
    """Enqueue an e-mail for each of `contents`, and return their ids in the same order."""
    return _enqueue_messages(connection, EMAIL_TARGET_ID, contents)


def list_messages(target_id: int, query: MessageQuery) -> Page[MessageView]:
    statement = _SELECT_MESSAGES.where(MessageRecord.target_id == target_id)
    if query.state:
        statement = statement.where(_MESSAGE_STATE.in_([query.state]))
    return fetch_page(MessageView, statement, MessageRecord.id.desc(), query)


def list_order_events(order_id: UUID) -> list[EventView]:
    statement = select(EventRecord).where(EventRecord.order_id == order_id).order_by(EventRecord.id)
    return fetch_list(EventView, statement)


def read_order_history(order_id: UUID) -> OrderHistory:
    """Return the events and e-mails of `order_id`. The caller must check access to the order."""
    emails = _SELECT_MESSAGES.where(MessageRecord.order_id == order_id).order_by(MessageRecord.id)
    return OrderHistory(events=list_order_events(order_id), mail=fetch_list(MessageView, emails))


def delete_expired_messages() -> None:
    """Delete webhook messages that are over 30 days old and not due. E-mails are kept."""
    condition = t"""
        created_at < now() - interval '30 days' AND due_at IS NULL
        AND target_id <> {EMAIL_TARGET_ID:l}
    """
    delete_in_batches(MessageRecord, condition)


def _consume_event_batch(connection: Connection, target_id: int) -> int:
    """Enqueue messages for the next batch of events of `target_id`, and return the event count.

    The cursor advances in the same transaction, so no event produces a second message.
    """
    subscription = connection.fetch_optional(
        _Subscription,
        t"""
        SELECT types, cursor FROM delivery_targets WHERE id = {target_id} AND {_HAS_CAPACITY_SQL:q}
        FOR NO KEY UPDATE SKIP LOCKED
        """,
    )
    if subscription is None:
        return 0
    is_email = target_id == EMAIL_TARGET_ID
    type_patterns = EMAIL_EVENT_TYPES if is_email else subscription.types
    page = read_events(connection, subscription.cursor, EVENT_BATCH_SIZE, type_patterns)
    if page.items:
        if is_email:
            contents = render_event_emails(connection, page.items)
        else:
            contents = [event.model_dump(mode="json") for event in page.items]
        _enqueue_messages(connection, target_id, contents)
    connection.execute(t"UPDATE delivery_targets SET cursor = {page.next} WHERE id = {target_id}")
    return len(page.items)


def _enqueue_messages(
    connection: Connection, target_id: int, contents: Sequence[JsonObject]
) -> list[UUID]:
    """Insert one message to `target_id` for each of `contents`, and return their ids.

    If no mail server is configured, an e-mail is stored for reading but never becomes due.
    """
    is_due = target_id != EMAIL_TARGET_ID or bool(get_settings().smtp_url)
    content_by_id = {uuid7(): content for content in contents}
    rows = [{"id": message_id, "content": content} for message_id, content in content_by_id.items()]
    connection.execute(t"""
        INSERT INTO messages (id, target_id, order_id, content, due_at)
        SELECT id, {target_id}, (content ->> 'order_id')::uuid, content,
               CASE WHEN {is_due} THEN now() END
        FROM jsonb_to_recordset({build_jsonb(rows)}) AS new (id uuid, content jsonb)
    """)
    return list(content_by_id)
