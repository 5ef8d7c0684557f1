"""Adding, listing, editing and removing webhooks, and replaying their messages."""

import base64
import secrets
from uuid import UUID

from sqlalchemy import select

from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.db.versioned_rows import lock_versioned_row, update_versioned_row
from app.core.errors import NotFoundError, require_found
from app.core.fields import Id
from app.core.messages import _
from app.core.pagination import Page, PageQuery
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.alerts import clear_alert, clear_alerts
from app.events.feed import fetch_horizon, format_cursor
from app.events.types import AlertType
from app.notifications.models import EMAIL_TARGET_ID, DeliveryTargetRecord
from app.notifications.schemas import NewWebhook, WebhookRequest, WebhookUpdateRequest, WebhookView

_ALERT_TYPES = [AlertType.OUTLET_FAILING, AlertType.WEBHOOK_DISABLED]


def add_webhook(connection: Connection, request: WebhookRequest) -> NewWebhook:
    """Add a webhook with a new signing secret. It receives only events from now on."""
    cursor = format_cursor(fetch_horizon(connection))
    statement = t"""
        INSERT INTO delivery_targets (url, secret, types, cursor)
        VALUES ({str(request.url)}, {_generate_secret()}, {request.types}, {cursor}) RETURNING *
    """
    return connection.fetch_one(NewWebhook, statement)


def get_webhook(connection: Connection, webhook_id: int) -> WebhookView:
    """Return the webhook `webhook_id`, or raise a NotFoundError."""
    statement = t"""
        SELECT * FROM delivery_targets WHERE id = {webhook_id} AND id <> {EMAIL_TARGET_ID}
    """
    return require_found(connection.fetch_optional(WebhookView, statement), "webhook")


def list_webhooks(query: PageQuery[Id]) -> Page[WebhookView]:
    statement = select(DeliveryTargetRecord).where(DeliveryTargetRecord.id != EMAIL_TARGET_ID)
    return fetch_page(WebhookView, statement, DeliveryTargetRecord.id.asc(), query)


def update_webhook(
    connection: Connection,
    webhook: WebhookView,
    request: WebhookUpdateRequest,
    precondition: Precondition = UNCONDITIONAL,
) -> WebhookView:
    """Set the fields that `request` has, and return the webhook. Its messages are kept.

    A new URL is not affected by the failures of the old one, and is sent the pending messages now.
    """
    values = request.model_dump(mode="json", exclude_unset=True)
    condition = t"id = {webhook.id}"
    edit = update_versioned_row(connection, DeliveryTargetRecord, condition, values, precondition)
    if "url" in require_found(edit, "webhook").changed:
        connection.execute(t"""
            UPDATE delivery_targets SET failures = 0, disabled_at = NULL, paused_until = NULL
            WHERE {condition:q}
        """)
        connection.execute(t"""
            UPDATE messages SET due_at = now() WHERE target_id = {webhook.id} AND due_at > now()
        """)
        clear_alerts(connection, _ALERT_TYPES, [webhook.id], _("The webhook has a new URL."))
    return get_webhook(connection, webhook.id)


def rotate_secret(
    connection: Connection,
    webhook: WebhookView,
    overlap_seconds: int,
    precondition: Precondition = UNCONDITIONAL,
) -> NewWebhook:
    """Give `webhook` a new secret. For `overlap_seconds`, the replaced one signs messages too."""
    _lock_webhook(connection, webhook, precondition)
    statement = t"""
        UPDATE delivery_targets
        SET secret = {_generate_secret()}, version = version + 1,
            previous_secret = CASE WHEN {overlap_seconds > 0} THEN secret END,
            previous_secret_expires_at = now() + {overlap_seconds or None}::int * interval '1s'
        WHERE id = {webhook.id} RETURNING *
    """
    return connection.fetch_one(NewWebhook, statement)


def remove_webhook(
    connection: Connection, webhook: WebhookView, precondition: Precondition = UNCONDITIONAL
) -> None:
    """Delete `webhook` and all its messages, including undelivered ones."""
    _lock_webhook(connection, webhook, precondition)
    connection.execute(t"DELETE FROM delivery_targets WHERE id = {webhook.id}")
    clear_alerts(connection, _ALERT_TYPES, [webhook.id], _("The webhook was removed."))


def enable_webhook(
    connection: Connection, webhook: WebhookView, precondition: Precondition = UNCONDITIONAL
) -> WebhookView:
    """Undo a 410 response and end any backoff, and return `webhook`. `is_paused` is kept."""
    _lock_webhook(connection, webhook, precondition)
    statement = t"""
        UPDATE delivery_targets SET disabled_at = NULL, paused_until = NULL
        WHERE id = {webhook.id} RETURNING *
    """
    enabled_webhook = connection.fetch_one(WebhookView, statement)
    clear_alert(connection, AlertType.WEBHOOK_DISABLED, webhook.id, _("The webhook was enabled."))
    return enabled_webhook


def replay_messages(
    connection: Connection,
    webhook: WebhookView,
    message_id: UUID | None,
    precondition: Precondition = UNCONDITIONAL,
) -> int:
    """Make `message_id` due again, or every undelivered message if it is None. Return the count.

    A replay implies that the receiver has been repaired, so `webhook` is enabled too.
    """
    enable_webhook(connection, webhook, precondition)
    condition = t"id = {message_id}" if message_id else t"sent_at IS NULL"
    replayed_count = connection.execute(t"""
        UPDATE messages SET due_at = now(), attempts = 0
        WHERE target_id = {webhook.id} AND {condition:q}
    """)
    if message_id and not replayed_count:
        raise NotFoundError("delivery")
    return replayed_count


def _lock_webhook(connection: Connection, webhook: WebhookView, precondition: Precondition) -> None:
    version = lock_versioned_row(connection, "delivery_targets", t"id = {webhook.id}", precondition)
    require_found(version, "webhook")


def _generate_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
