"""Rename tables and columns to standard technical terms. No stored value changes."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TABLE_NAMES = {
    "keys": "api_keys",
    "feeds": "channel_calendars",
    "outlets": "delivery_targets",
    "tallies": "event_counts",
    "samples": "metric_samples",
    "breaches": "threshold_breaches",
}
RETRY_QUEUE_TABLES = (
    "cart_changes",
    "orders",
    "payments",
    "refunds",
    "provider_events",
    "cards",
    "channel_calendars",
)
# The table's new name, the column's old name, and the column's new name.
COLUMN_NAMES = [
    *((table, "patience_seconds", "retry_delay_seconds") for table in RETRY_QUEUE_TABLES),
    ("installation", "tallied_to", "counted_position"),
    ("installation", "pulse_at", "heartbeat_at"),
    ("idempotency_keys", "sealed_answer", "encrypted_response"),
    ("carts", "kinds", "line_types"),
    ("cart_changes", "asks", "line_changes"),
    ("orders", "errors", "error_count"),
    ("orders", "has_waited", "was_deferred"),
    ("orders", "moved_at", "status_changed_at"),
    ("stock_cart_lines", "granted", "last_held_quantity"),
    ("stock_holds", "earlier", "previous_quantity"),
    ("stock_movements", "uncovered", "overcommitted_quantity"),
    ("units", "clashes", "conflicts"),
    ("bookings", "feed_id", "calendar_id"),
    ("channel_calendars", "exported", "exported_nights"),
    ("delivery_targets", "busy_until", "leased_until"),
    ("messages", "outlet_id", "target_id"),
    ("threshold_breaches", "measure", "metric"),
    ("threshold_breaches", "is_told", "is_alerted"),
]
# Constraints, indexes and sequences are named after their table and columns.
NAME_PREFIXES = {
    **{f"{old}_": f"{new}_" for old, new in TABLE_NAMES.items()},
    "bookings_feed_id_": "bookings_calendar_id_",
    "messages_outlet_id_": "messages_target_id_",
}


def upgrade() -> None:
    for old_name, new_name in TABLE_NAMES.items():
        op.rename_table(old_name, new_name)
    for table, old_name, new_name in COLUMN_NAMES:
        op.alter_column(table, old_name, new_column_name=new_name)
    for old_prefix, new_prefix in NAME_PREFIXES.items():
        _rename_dependent_objects(old_prefix, new_prefix)


def _rename_dependent_objects(old_prefix: str, new_prefix: str) -> None:
    """Replace `old_prefix` in the names of constraints, then of indexes and sequences."""
    constraints = """
        SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', conrelid::regclass, conname,
                      :new_prefix || substr(conname, length(:old_prefix) + 1))
        FROM pg_constraint
        WHERE conrelid = ANY(CAST(:tables AS regclass[])) AND starts_with(conname, :old_prefix)
    """
    indexes_and_sequences = """
        SELECT DISTINCT format('ALTER TABLE %s RENAME TO %I', oid::regclass,
                               :new_prefix || substr(relname, length(:old_prefix) + 1))
        FROM pg_class JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, oid)
        WHERE refobjid = ANY(CAST(:tables AS regclass[])) AND relkind IN ('i', 'S')
          AND starts_with(relname, :old_prefix)
    """
    parameters = {
        "old_prefix": old_prefix,
        "new_prefix": new_prefix,
        "tables": [*TABLE_NAMES.values(), "bookings", "messages"],
    }
    for query in (constraints, indexes_and_sequences):
        for statement in op.get_bind().scalars(sa.text(query), parameters).all():
            op.execute(statement)
