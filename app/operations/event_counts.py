"""Counts of the last hour's events.

A periodic job aggregates events into `event_counts`. A reader adds the events that are newer.
"""

from collections import defaultdict
from string.templatelib import Template
from typing import NamedTuple

from app.core.db.connection import Connection, open_transaction
from app.core.db.installation import update_installation
from app.core.db.sql import join_sql, render_sql, render_value_list
from app.events.feed import fetch_horizon
from app.events.types import EventType

# The event that each checkout step records when it succeeds.
EVENT_TYPE_BY_STEP = {
    "revalidate": EventType.ORDER_VALIDATED,
    "hard_lock": EventType.ORDER_LOCKED,
    "pay": EventType.ORDER_PAID,
    "allocate": EventType.ORDER_CONFIRMED,
}

_HOLD_END_TYPES = (
    EventType.HOLD_EXPIRED,
    EventType.HOLD_ORDERED,
    EventType.HOLD_REMOVED,
    EventType.HOLD_RELEASED,
    EventType.HOLD_ABANDONED,
)
_IS_HOLD_END = t"type IN {render_value_list(_HOLD_END_TYPES):q}"
_IS_REQUEST = t"type = {EventType.HOLD_REQUESTED:l}"
_IS_SHORT_REQUEST = t"{_IS_REQUEST:q} AND data -> 'short' = 'true'"

# The keys of these two dicts are stored in `event_counts.name`.
_COUNT_CONDITIONS = {
    "checkouts": t"type = {EventType.ORDER_QUEUED:l}",
    "checkouts_expired": t"type = {EventType.ORDER_FAILED:l} AND data -> 'had_lapsed' = 'true'",
    "holds_ended": _IS_HOLD_END,
    "holds_expired": t"type = {EventType.HOLD_EXPIRED:l}",
    "holds_extended": t"{_IS_HOLD_END:q} AND data -> 'extensions' > '1'",
    "requests": _IS_REQUEST,
    "requests_partial": t"{_IS_SHORT_REQUEST:q} AND data ->> 'held' <> '0'",
    "requests_cut": t"{_IS_REQUEST:q} AND data -> 'cut_by_minimum' = 'true'",
    "vip_requests": t"{_IS_REQUEST:q} AND data -> 'vip' = 'true'",
    "vip_requests_short": t"{_IS_SHORT_REQUEST:q} AND data -> 'vip' = 'true'",
    **{step: t"type = {event_type:l}" for step, event_type in EVENT_TYPE_BY_STEP.items()},
}
_AGGREGATES = {
    **{
        name: t"count(*) FILTER (WHERE {condition:q})"
        for name, condition in _COUNT_CONDITIONS.items()
    },
    "hold_seconds": t"sum((data -> 'life_seconds')::float8) FILTER (WHERE {_IS_HOLD_END:q})",
    **{
        f"{step}_seconds": t"sum((data -> 'seconds')::float8) FILTER (WHERE type = {event_type:l})"
        for step, event_type in EVENT_TYPE_BY_STEP.items()
    },
}
_NAMED_AGGREGATES_SQL = render_sql(
    join_sql(", ", (t"{name:l}, {aggregate:q}" for name, aggregate in _AGGREGATES.items()))
)
_WINDOW_START_SQL = t"date_trunc('minute', now()) - interval '1 hour'"


class _EventCount(NamedTuple):
    name: str
    value: float


def aggregate_event_counts() -> None:
    """Add the events up to the feed's horizon to `event_counts`, and delete expired minutes."""
    with open_transaction() as connection:
        # A lock on the `installation` row would block the heartbeat during a long aggregation.
        try_lock = t"SELECT pg_try_advisory_xact_lock(hashtext('earmark.tally'))"
        if not connection.fetch_scalar(bool, try_lock):
            return
        start_position = connection.fetch_scalar(int, t"SELECT counted_position FROM installation")
        end_position = max(start_position, fetch_horizon(connection))
        new_counts = _build_count_sql(t"position >= {start_position} AND position < {end_position}")
        connection.execute(t"""
            WITH deleted AS (DELETE FROM event_counts WHERE minute < {_WINDOW_START_SQL:q})
            INSERT INTO event_counts (minute, name, value) {new_counts:q}
            ON CONFLICT (minute, name) DO UPDATE SET value = event_counts.value + excluded.value
        """)
        update_installation(connection, counted_position=end_position)


def fetch_last_hour_counts(connection: Connection) -> defaultdict[str, float]:
    """Return each aggregate of the last hour by name. One without events defaults to 0."""
    new_counts = _build_count_sql(t"position >= (SELECT counted_position FROM installation)")
    # MATERIALIZED prevents a parallel plan, whose workers take longer to start than the query runs.
    statement = t"""
        WITH new_counts AS MATERIALIZED ({new_counts:q})
        SELECT name, sum(value) AS value FROM (
            SELECT minute, name, value FROM event_counts WHERE minute >= {_WINDOW_START_SQL:q}
            UNION ALL TABLE new_counts
        ) AS counts GROUP BY name
    """
    return defaultdict(float, connection.fetch_all(_EventCount, statement))


def _build_count_sql(position_condition: Template) -> Template:
    """Build a query of (minute, name, value) over recent events that match `position_condition`."""
    return t"""
        SELECT minute, key AS name, value::float8 FROM (
            SELECT date_trunc('minute', at) AS minute,
                   jsonb_build_object({_NAMED_AGGREGATES_SQL:q}) AS aggregates
            FROM events WHERE {position_condition:q} AND at >= {_WINDOW_START_SQL:q} GROUP BY 1
        ) AS minutes, jsonb_each_text(aggregates) WHERE value <> '0'
    """
