"""Reading each event exactly once.

Rows commit in any order, so a reader that paged by id would skip those of a slow transaction. The
feed pages by position, and stops at the horizon, below which no row can still appear.

A writer takes its position just before it commits, with the SQL function `take_feed_position`:

1. It computes a lower bound: the clock in microseconds, or the highest committed position plus 1
   if that is more.
2. It takes a shared advisory lock, until its transaction ends, whose key contains the bound.
3. Its position is the bound, or the highest position that is committed by now plus 1.

A reader reads the highest committed position, and then the bounds in `pg_locks`. A writer that
locked before that second read has either ended or limits the horizon by its bound. A writer that
locks after it sees, in step 3, all that the reader saw, and so takes a position at or above the
horizon. No other transaction affects the horizon, and the argument does not depend on the clock.

The clock keeps positions above every issued cursor when a restore has removed the newest events.
"""

import fnmatch
from collections.abc import Sequence
from string.templatelib import Template

from pydantic import Field

from app.core.db.connection import Connection
from app.core.db.sql import render_sql
from app.events.models import HAS_INDEXED_TYPE_SQL, UNINDEXED_EVENT_TYPES
from app.events.schemas import EventPage, EventView
from app.events.types import EventType

# The key of a writer's lock is (_LOCK_TAG << _POSITION_BITS) + bound, as in `take_feed_position`.
_LOCK_TAG = 490
_POSITION_BITS = 53

# Takes a position, once per statement. Any table may store one, in a transaction that also records
# an event. It holds the horizon, so only a transaction's last statements should contain it.
NEW_POSITION_SQL = render_sql(t"(SELECT take_feed_position())")


class _PositionedEvent(EventView):
    position: int = Field(exclude=True)


def fetch_horizon(connection: Connection) -> int:
    """Return the position below which every row is visible to the caller's next statement."""
    statement = t"""
        SELECT least(
            (SELECT coalesce(max(position), 0) + 1 FROM events),
            min((classid::bigint << 32 | objid::bigint) - {_LOCK_TAG << _POSITION_BITS:l})
        )
        FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1
          AND classid::bigint >> {_POSITION_BITS - 32:l} = {_LOCK_TAG:l}
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    """
    return connection.fetch_scalar(int, statement)


def format_cursor(position: int, event_id: int = 0) -> str:
    return f"{position}-{event_id}"


def parse_cursor(cursor: str) -> tuple[int, int]:
    """Return the position and the event id in `cursor`. An empty one is the start of the feed."""
    position_text, _, id_text = cursor.partition("-")
    return int(position_text or 0), int(id_text or 0)


def resolve_cursor(cursor: str, horizon: int) -> tuple[int, int]:
    """Parse `cursor`, which may also be `now` for the end of the feed at `horizon`."""
    return (horizon, 0) if cursor == "now" else parse_cursor(cursor)


def read_events(
    connection: Connection, after: str, limit: int, type_patterns: Sequence[str] = ("*",)
) -> EventPage:
    """Return up to `limit` events after the cursor `after`. In `type_patterns`, * is a wildcard."""
    horizon = fetch_horizon(connection)
    position, event_id = resolve_cursor(after, horizon)
    is_in_range = t"(position, id) > ({position}, {event_id}) AND position < {horizon}"
    events = connection.fetch_all(
        _PositionedEvent, _build_page_query(is_in_range, type_patterns, limit)
    )
    end = (events[-1].position, events[-1].id) if events else (position, event_id)
    if len(events) < limit and "*" not in type_patterns:
        end = max(end, (horizon, 0))  # the events that did not match need not be scanned again
    return EventPage(items=list(events), next=format_cursor(*end))


def _build_page_query(is_in_range: Template, type_patterns: Sequence[str], limit: int) -> Template:
    """Build the query for the first `limit` events that match `is_in_range` and `type_patterns`.

    If every matching type is indexed, it merges one index range per type. Otherwise it filters the
    feed, in which the unindexed types are frequent.
    """

    def build_scan(type_condition: Template) -> Template:
        return t"""
            SELECT position, id, type, at, data FROM events
            WHERE {is_in_range:q} AND {type_condition:q} ORDER BY position, id LIMIT {limit}
        """

    if any(fnmatch.filter(UNINDEXED_EVENT_TYPES, pattern) for pattern in type_patterns):
        like_patterns = [pattern.replace("*", "%") for pattern in type_patterns]
        return build_scan(t"type LIKE ANY({like_patterns})")
    types = {str(name) for pattern in type_patterns for name in fnmatch.filter(EventType, pattern)}
    type_scan = build_scan(t"type = types.name AND {HAS_INDEXED_TYPE_SQL:q}")
    return t"""
        SELECT page.* FROM unnest({list(types)}::text[]) AS types (name),
        LATERAL ({type_scan:q}) AS page ORDER BY position, id LIMIT {limit}
    """
