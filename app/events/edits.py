"""The events of edits to master data."""

from string.templatelib import Template

from app.core.db.connection import Connection
from app.core.db.versioned_rows import RowEdit
from app.events.log import record_event_data, record_selected_events
from app.events.types import EventType


def record_edit(connection: Connection, resource_name: str, edit: RowEdit, **key: str) -> None:
    """Record `RESOURCE_NAME.created` or `.updated`, unless `edit` changed nothing."""
    if edit.is_created or edit.changed:
        event_type = EventType(f"{resource_name}.{'created' if edit.is_created else 'updated'}")
        data = {**key, "version": edit.version, "changed": edit.changed}
        record_event_data(connection, event_type, data)


def build_edit_aggregate_sql(event_type: Template, key_arguments: Template) -> Template:
    """Build the aggregate of the events of rows that have `version` and `changed`, as JSON text.

    `key_arguments` are the names and values that identify a resource, such as `'sku', sku`. An
    import has up to a million events, which are much smaller as text than as Python objects.
    """
    return t"""json_agg(json_build_object(
        'type', {event_type:q},
        'data', json_build_object({key_arguments:q}, 'version', version, 'changed', changed)
    ))::text"""


def record_statement_edits(connection: Connection, statement: Template) -> None:
    """Send `statement`, and record the events that it aggregates, just before the commit."""
    fetch_events = connection.defer_scalar(str, statement)
    connection.call_before_commit(lambda: record_aggregated_edits(connection, fetch_events()))


def record_aggregated_edits(connection: Connection, events_json: str | None) -> None:
    """Record the events that `build_edit_aggregate_sql` produced. None means there are none."""
    if events_json:
        source = t"json_to_recordset({events_json}::text::json) AS new (type text, data jsonb)"
        record_selected_events(connection, source)
