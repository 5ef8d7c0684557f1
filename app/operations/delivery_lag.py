"""How far the event feed, webhooks and e-mail are behind the events that have been committed."""

from datetime import datetime
from typing import NamedTuple

from app.core.db.connection import Connection
from app.events.feed import fetch_horizon, read_events
from app.notifications.models import EMAIL_TARGET_ID, EMAIL_TARGET_LABEL


class DeliveryBacklog(NamedTuple):
    label: str
    message_count: int
    lag_seconds: float


class _TargetState(NamedTuple):
    id: int
    cursor: str
    message_count: int
    first_due_at: datetime | None


def fetch_feed_lag_seconds(connection: Connection) -> float:
    """Return the age of the first committed event that is behind an open transaction, or 0."""
    statement = t"""
        SELECT extract(epoch FROM clock_timestamp() - at)::float8 FROM events
        WHERE position >= {fetch_horizon(connection)} ORDER BY position, id LIMIT 1
    """
    return connection.fetch_optional_scalar(float, statement) or 0


def fetch_delivery_backlogs(connection: Connection) -> list[DeliveryBacklog]:
    """Return the backlog of the mail server and of each webhook that is not disabled or paused.

    The lag includes events that are not yet messages, so it also rises if no worker runs.
    """
    statement = t"""
        SELECT id, cursor, message_count, first_due_at FROM delivery_targets, LATERAL (
            SELECT count(*) AS message_count, min(due_at) AS first_due_at FROM messages
            WHERE target_id = delivery_targets.id AND due_at IS NOT NULL
        ) AS pending WHERE disabled_at IS NULL AND NOT is_paused
    """
    now = connection.fetch_current_time()
    backlogs = []
    for target in connection.fetch_all(_TargetState, statement):
        event_times = [event.at for event in read_events(connection, target.cursor, limit=1).items]
        overdue_since = min(now, target.first_due_at or now, *event_times)
        label = EMAIL_TARGET_LABEL if target.id == EMAIL_TARGET_ID else f"webhook {target.id}"
        lag_seconds = (now - overdue_since).total_seconds()
        backlogs.append(DeliveryBacklog(label, target.message_count, lag_seconds))
    return backlogs
