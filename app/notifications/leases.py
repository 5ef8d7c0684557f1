"""The stored state of a delivery: one worker's lease on a target, and the results of its attempts.

The lease covers all messages of the target, so a message needs no claim of its own.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection, open_connection, open_transaction
from app.core.db.sql import build_jsonb
from app.core.http_client import TOTAL_TIMEOUT_SECONDS
from app.core.messages import _
from app.events.alerts import clear_alert, raise_alert
from app.events.types import AlertType
from app.notifications.models import EMAIL_TARGET_ID
from app.notifications.rules import (
    AttemptResult,
    Message,
    Outcome,
    calculate_retry_delay,
    calculate_target_pause,
)

# The lease is renewed after every attempt at the latest, so it need only outlast one.
LEASE_SECONDS = TOTAL_TIMEOUT_SECONDS + 10
ALERT_FAILURE_COUNT = 10

# A condition on `delivery_targets`: a worker may start sending.
IS_READY_SQL = t"""
    greatest(leased_until, paused_until) <= now() AND disabled_at IS NULL AND NOT is_paused
"""
# A condition on `delivery_targets`: a worker has just stored results, and so renewed its lease.
IS_RESPONDING_SQL = t"failures = 0 AND leased_until > now() + {LEASE_SECONDS - 2:l} * interval '1s'"

_LEASE_END_SQL = t"now() + {LEASE_SECONDS:l} * interval '1s'"
_SECRETS_SQL = t"""array_remove(
    ARRAY[secret, CASE WHEN previous_secret_expires_at > now() THEN previous_secret END], NULL
)"""
_MAX_ERROR_LENGTH = 300

type Attempt = tuple[Message, AttemptResult]


@dataclass
class Lease:
    target_id: int
    url: str | None
    secrets: list[str]
    failure_count: int
    # It also identifies the lease. None means that the lease was lost, or the target removed.
    leased_until: datetime | None
    # The target has been paused, or its URL or secrets have changed.
    is_outdated: bool = False

    @property
    def is_usable(self) -> bool:
        return self.leased_until is not None and not self.is_outdated


class _Renewal(NamedTuple):
    leased_until: datetime | None
    is_outdated: bool


def acquire_lease(target_id: int) -> Lease | None:
    """Lease the target, or return None if it is leased, paused, disabled or removed."""
    statement = t"""
        UPDATE delivery_targets SET leased_until = {_LEASE_END_SQL:q}
        WHERE id = {target_id} AND {IS_READY_SQL:q}
        RETURNING id AS target_id, url, {_SECRETS_SQL:q} AS secrets, failures AS failure_count,
                  leased_until
    """
    with open_connection() as connection:
        return connection.fetch_optional(Lease, statement)


def record_attempts(lease: Lease, attempts: Sequence[Attempt], is_target_working: bool) -> None:
    """Store `attempts` and renew `lease`. If `is_target_working`, end its series of failures."""
    failure_count = 0 if is_target_working else lease.failure_count
    renew_lease = t"""
        UPDATE delivery_targets SET leased_until = {_LEASE_END_SQL:q}, failures = {failure_count}
        WHERE id = {lease.target_id} AND leased_until = {lease.leased_until}
        RETURNING leased_until, is_paused OR url IS DISTINCT FROM {lease.url}
            OR {_SECRETS_SQL:q} <> {lease.secrets}::text[] AS is_outdated
    """
    # The target is locked before its messages, as in a replay and a removal.
    with open_transaction() as connection:
        renewal = connection.fetch_optional(_Renewal, renew_lease)
        lease.leased_until, lease.is_outdated = renewal or (None, True)
        if attempts:
            _update_messages(connection, attempts)
        if failure_count < lease.failure_count:
            resolution = _("The receiver works again.")
            clear_alert(connection, AlertType.OUTLET_FAILING, lease.target_id, resolution)
    lease.failure_count = failure_count


def fetch_due_messages(lease: Lease, excluded_ids: Collection[UUID], limit: int) -> list[Message]:
    statement = t"""
        SELECT id, content, created_at, attempts FROM messages
        WHERE target_id = {lease.target_id} AND due_at <= now()
          AND id <> ALL({list(excluded_ids)}::uuid[])
        ORDER BY due_at, id LIMIT {limit}
    """
    with open_connection() as connection:
        return connection.fetch_all(Message, statement)


def release_lease(lease: Lease, failure: AttemptResult | None) -> None:
    """End `lease`. After a `failure`, pause or disable the target, and raise its alert."""
    target_id = lease.target_id
    failure_count = lease.failure_count + bool(failure)
    with open_transaction() as connection:
        select_url = t"SELECT url FROM delivery_targets WHERE id = {target_id} FOR NO KEY UPDATE"
        if connection.fetch_optional_scalar(str, select_url) != lease.url:
            failure, failure_count = None, 0  # the failures were those of the previous URL
        pause_seconds = calculate_target_pause(failure_count, failure) if failure else None
        is_gone = failure is not None and failure.outcome is Outcome.GONE
        row_count = connection.execute(t"""
            UPDATE delivery_targets
            SET leased_until = now(),
                paused_until = now() + {pause_seconds}::float8 * interval '1s',
                failures = {failure_count}, disabled_at = CASE WHEN {is_gone} THEN now() END
            WHERE id = {target_id} AND leased_until = {lease.leased_until}
        """)
        if not row_count or not failure:
            return
        if is_gone:
            raise_alert(connection, AlertType.WEBHOOK_DISABLED, target_id, webhook_id=target_id)
        if failure_count == ALERT_FAILURE_COUNT:
            raise_alert(
                connection,
                AlertType.OUTLET_FAILING,
                target_id,
                webhook_id=None if target_id == EMAIL_TARGET_ID else target_id,
                count=failure_count,
                error=_format_error(failure),
            )


def _update_messages(connection: Connection, attempts: Sequence[Attempt]) -> None:
    rows = [
        {
            "message_id": message.id,
            "error": _format_error(result),
            "delay_seconds": calculate_retry_delay(message, result),
        }
        for message, result in attempts
    ]
    connection.execute(t"""
        UPDATE messages
        SET attempts = attempts + 1, last_error = error,
            due_at = now() + delay_seconds * interval '1s',
            sent_at = CASE WHEN error IS NULL THEN now() ELSE sent_at END
        FROM jsonb_to_recordset({build_jsonb(rows)})
            AS result (message_id uuid, error text, delay_seconds float8)
        WHERE id = message_id
    """)


def _format_error(result: AttemptResult) -> str | None:
    """Return the error to store. It may quote a server, and PostgreSQL rejects NUL in text."""
    return result.error and result.error.replace("\0", "")[:_MAX_ERROR_LENGTH]
