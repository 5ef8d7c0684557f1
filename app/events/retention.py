"""Deleting old `hold.*` events. All other events are kept."""

from itertools import takewhile
from typing import NamedTuple

from app.core.db import reports
from app.core.db.connection import Connection, open_transaction
from app.core.db.installation import update_installation
from app.events.feed import format_cursor, parse_cursor


class _EventAge(NamedTuple):
    position: int
    id: int
    is_old: bool


def delete_expired_hold_events() -> None:
    """Delete the hold events that are over 90 days old.

    The job follows the log with a stored cursor, so it never returns to an event that it has kept.
    """
    event_count = reports.DELETE_BATCH_SIZE
    while event_count == reports.DELETE_BATCH_SIZE:
        with open_transaction() as connection:
            event_count = _advance_retention_cursor(connection)


def _advance_retention_cursor(connection: Connection) -> int:
    """Delete the hold events in the next batch of old events, and return the size of the batch."""
    try_lock = t"SELECT pg_try_advisory_xact_lock(hashtext('earmark.trim'))"
    if not connection.fetch_scalar(bool, try_lock):
        return 0
    cursor = connection.fetch_scalar(str, t"SELECT retention_cursor FROM installation")
    position, event_id = parse_cursor(cursor)
    is_after_cursor = t"(position, id) > ({position}, {event_id})"
    select = t"""
        SELECT position, id, at < now() - interval '90 days' AS is_old FROM events
        WHERE {is_after_cursor:q} ORDER BY position, id LIMIT {reports.DELETE_BATCH_SIZE}
    """
    events = list(takewhile(lambda event: event.is_old, connection.fetch_all(_EventAge, select)))
    if events:
        last = events[-1]
        # A row comparison does not end an index scan within one position, so this has a limit.
        connection.execute(t"""
            DELETE FROM events WHERE ctid = ANY(ARRAY(
                SELECT ctid FROM (
                    SELECT ctid, type FROM events WHERE {is_after_cursor:q}
                    ORDER BY position, id LIMIT {len(events)}
                ) AS batch WHERE starts_with(type, 'hold.')
            ))
        """)
        update_installation(connection, retention_cursor=format_cursor(last.position, last.id))
    return len(events)
