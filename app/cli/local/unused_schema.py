"""Dropping a schema that was migrated but never used, so that a backup can replace it."""

import psycopg
from psycopg.rows import scalar_row
from psycopg.sql import as_string

from app.core.db.sql import join_sql
from app.core.settings import SetupError
from app.operations.migrations import get_metadata

# Migrations insert one row into each of these.
_SEEDED_TABLES = {"alembic_version", "installation", "warehouses", "delivery_targets", "seller"}
# Processes that run with no user write these. Any use also writes another table.
_BACKGROUND_TABLES = {
    *("alerts", "events", "event_counts", "messages"),
    *("metric_samples", "threshold_breaches", "tuning_runs", "restore_scans"),
    *("queue_heartbeats", "rate_limit_counters"),
}
_FUNCTIONS = ("fold_identifier", "get_database_identity", "take_feed_position")


def build_unused_schema_drop_sql(connection: psycopg.Connection) -> str:
    """Build SQL that drops Earmark's schema, or raise a SetupError if the database holds data.

    The SQL repeats the check under a lock, in case a process is still running.
    """
    cursor = connection.cursor(row_factory=scalar_row)
    tables: list[str] = cursor.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"
    ).fetchall()
    if not tables:
        return ""
    known_tables = get_metadata().tables.keys() | _SEEDED_TABLES
    checks = {
        table: t"EXISTS (SELECT FROM {table:i} OFFSET {int(table in _SEEDED_TABLES):l})"
        for table in tables
        if table not in _BACKGROUND_TABLES
    }
    for table in tables:
        is_foreign = table not in known_tables or "alembic_version" not in tables
        if is_foreign or (
            table in checks and cursor.execute(t"SELECT {checks[table]:q}").fetchone()
        ):
            raise SetupError(
                f"The database is not empty: see its table {table}. "
                "Set EARMARK_DATA_DIR to a new directory, or DATABASE_URL to a new database."
            )
    sequences: list[str] = cursor.execute(
        "SELECT sequencename FROM pg_sequences WHERE schemaname = current_schema()"
    ).fetchall()
    table_list = join_sql(", ", (t"{table:i}" for table in tables))
    drops = [
        t"DROP TABLE {table_list:q}",
        *(t"DROP SEQUENCE IF EXISTS {sequence:i}" for sequence in sequences),
        *(t"DROP FUNCTION IF EXISTS {function:i}" for function in _FUNCTIONS),
    ]
    return as_string(t"""
        SET LOCAL client_min_messages = warning; SET LOCAL lock_timeout = '60s';
        LOCK TABLE {table_list:q};
        DO $$ BEGIN
            IF {join_sql(" OR ", checks.values()):q} THEN
                RAISE 'The database is not empty.';
            END IF;
        END $$;
        {join_sql("; ", drops):q};
    """)
