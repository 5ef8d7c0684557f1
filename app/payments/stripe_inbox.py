"""The inbox of Stripe's webhook events. Each is verified and stored before it is acknowledged."""

from datetime import timedelta
from typing import NamedTuple

from app.core.broker import build_task, publish_after_commit
from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.db.reports import delete_in_batches
from app.core.db.sql import build_jsonb
from app.payments.models import ProviderEventRecord
from app.payments.stripe_gateway import require_stripe_configured, verify_webhook_event
from app.payments.stripe_objects import StripeObject

# The event types to enable at Stripe. docs/payments.md lists them.
CHARGE_EVENT_TYPE = "payment_intent.succeeded"
SESSION_COMPLETED_EVENT_TYPE = "checkout.session.completed"
PAYMENT_EVENT_TYPES = (
    "payment_intent.payment_failed",
    "payment_intent.canceled",
    SESSION_COMPLETED_EVENT_TYPE,
    "checkout.session.expired",
)
REFUND_EVENT_TYPES = ("refund.created", "refund.updated", "refund.failed")
DISPUTE_EVENT_TYPES = ("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed")
HANDLED_EVENT_TYPES = (
    CHARGE_EVENT_TYPE,
    *PAYMENT_EVENT_TYPES,
    *REFUND_EVENT_TYPES,
    *DISPUTE_EVENT_TYPES,
)


class StripeEvent(NamedTuple):
    type: str
    object: StripeObject
    age: timedelta


def receive_stripe_event(payload: bytes, signature: str | None) -> None:
    """Verify the webhook `payload`, and store and queue its event unless it is a duplicate."""
    require_stripe_configured()
    event = verify_webhook_event(payload, signature)
    if event["type"] not in HANDLED_EVENT_TYPES:
        return
    with open_transaction() as connection:
        store_stripe_event(connection, event["id"], event["type"], event["data"]["object"])


def store_stripe_event(
    connection: Connection, event_id: str, event_type: str, stripe_object: StripeObject
) -> None:
    """Store an event, and queue it after the commit, unless `event_id` is already stored."""
    stored_object = build_jsonb(stripe_object | {"client_secret": None})
    if connection.execute(t"""
        INSERT INTO provider_events (id, type, object)
        VALUES ({event_id}, {event_type}, {stored_object}) ON CONFLICT DO NOTHING
    """):
        publish_after_commit(connection, build_task("payments.handle_event", event_id))


def find_unhandled_event(event_id: str) -> StripeEvent | None:
    select = t"""
        SELECT type, object, now() - created_at AS age FROM provider_events
        WHERE id = {event_id} AND due_at IS NOT NULL
    """
    with open_connection() as connection:
        return connection.fetch_optional(StripeEvent, select)


def mark_event_handled(event_id: str) -> None:
    with open_connection() as connection:
        connection.execute(t"UPDATE provider_events SET due_at = NULL WHERE id = {event_id}")


def delete_expired_stripe_events() -> None:
    condition = t"created_at < now() - interval '30 days' AND due_at IS NULL"
    delete_in_batches(ProviderEventRecord, condition)
