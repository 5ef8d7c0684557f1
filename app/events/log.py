"""Writing events. An event commits in the same transaction as the change that it describes."""

from decimal import Decimal
from string.templatelib import Template

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.fields import JsonObject
from app.core.money import format_decimal
from app.events.feed import NEW_POSITION_SQL
from app.events.payloads.base import Event
from app.events.types import EventType


def record_event(connection: Connection, event: Event) -> JsonObject:
    """Add `event` to the events that the open transaction inserts just before it commits.

    Return its `data`, which the caller may complete until then.
    """
    data = {
        name: format_decimal(value) if isinstance(value, Decimal) else value
        for name, value in vars(event).items()
        if name != "type"
    }
    record_event_data(connection, event.type, data)
    return data


def record_event_data(connection: Connection, event_type: EventType, data: JsonObject) -> None:
    """Record an event whose `data` is already in its stored form, as when SQL has built it."""
    row: JsonObject = {"type": event_type, "data": data}
    connection.add_to_batch(_insert_events, row, is_last=True)


def get_recorded_order_ids(connection: Connection) -> set[object]:
    """Return the orders in whose history the open transaction has recorded an event."""
    rows = connection.transaction.batches.get(_insert_events, [])
    return {row["data"].get("order_id") for row in rows if row["type"] != EventType.STOCK_MOVED}


def record_selected_events(connection: Connection, source: Template) -> None:
    """Just before the commit, record each row of `source`, a FROM item with `type` and `data`."""
    connection.add_to_batch(_insert_selected_events, source, is_last=True)


def build_event_insert_sql(source: Template) -> Template:
    """Build an INSERT of one event per row of `source`, a FROM item with `type` and `data`.

    It holds the feed's horizon until the commit, so it must be the transaction's last statement.
    `stock.moved` names its order, but has stock levels, so it is not in the order's history.
    """
    return t"""
        INSERT INTO events (position, type, order_id, data)
        SELECT {NEW_POSITION_SQL:q}, type,
               CASE WHEN type <> {EventType.STOCK_MOVED:l} THEN (data ->> 'order_id')::uuid END,
               data
        FROM {source:q}
    """


def _insert_events(connection: Connection, rows: list[JsonObject]) -> None:
    source = t"jsonb_to_recordset({build_jsonb(rows)}) AS new (type text, data jsonb)"
    connection.execute(build_event_insert_sql(source))


def _insert_selected_events(connection: Connection, sources: list[Template]) -> None:
    for source in sources:
        connection.execute(build_event_insert_sql(source))
