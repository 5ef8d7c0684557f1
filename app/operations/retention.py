"""Deletion of expired rows. Orders, payments and the stock ledger never expire."""

from app.accounts.access_tokens import delete_expired_access_tokens
from app.accounts.users import delete_expired_sessions
from app.carts.expiry import delete_expired_carts
from app.core.db.idempotency_keys import delete_expired_idempotency_keys
from app.core.db.reports import delete_in_batches
from app.events.retention import delete_expired_hold_events
from app.operations.models import MetricSampleRecord
from app.payments.stripe_inbox import delete_expired_stripe_events


def delete_expired_rows() -> None:
    """Delete the expired rows of every table except `messages`, whose owner is not importable.

    app.notifications is in the same layer, so the worker task calls its function separately.
    """
    delete_expired_hold_events()
    delete_expired_idempotency_keys()
    delete_expired_stripe_events()
    delete_in_batches(MetricSampleRecord, t"at < now() - interval '30 days'", order_by="at")
    delete_expired_sessions()
    delete_expired_access_tokens()
    delete_expired_carts()
