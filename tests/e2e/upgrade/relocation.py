"""Moving the fixtures to the present time, and to the ports of this test run."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from psycopg import sql

MINUTE, WEEK = timedelta(minutes=1), timedelta(weeks=1)
# PostgreSQL checks a unique key after each row, so a shifted date could collide with one that is
# not shifted yet. Every value therefore moves this much too far, and then back.
TEMPORARY_OFFSET = timedelta(weeks=50_000)

DATE_OR_TIMESTAMP = re.compile(r"\b\d{4}-\d\d-\d\d(T\d\d:\d\d)?")
LOOPBACK_ORIGIN = re.compile(r"http://127\.0\.0\.1:\d+")

SELECT_COLUMNS = """
    SELECT table_name, json_object_agg(column_name, udt_name)
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = current_schema() AND table_type = 'BASE TABLE' AND is_generated = 'NEVER'
    GROUP BY table_name
"""


@dataclass(frozen=True)
class Relocation:
    """Adds `time_offset` to timestamps and `date_offset` to dates, and replaces `origins`' keys."""

    time_offset: timedelta
    date_offset: timedelta
    origins: dict[str, str]

    @classmethod
    def from_creation_time(cls, created_at, origins):
        """Return the relocation after which data from `created_at` is one to two minutes old.

        By then every interrupted task is overdue and no hold has expired. Timestamps move by whole
        minutes and dates by whole weeks, because some rows are keyed by a minute or by a Monday.
        """
        age = datetime.now(UTC) - created_at
        return cls((age // MINUTE - 1) * MINUTE, age // WEEK * WEEK, origins)

    def rewrite_text(self, text):
        """Return `text` with its ISO 8601 dates and timestamps shifted and its origins replaced."""

        def shift_match(match):
            value = datetime.fromisoformat(match[0])
            if match[1]:
                return (value + self.time_offset).isoformat(timespec="minutes")
            return (value + self.date_offset).date().isoformat()

        text = DATE_OR_TIMESTAMP.sub(shift_match, text)
        return LOOPBACK_ORIGIN.sub(lambda match: self.origins[match[0]], text)

    def rewrite_database(self, connection):
        """Rewrite every timestamp, date, text and JSON column, whatever the schema's version."""
        offsets = {"timestamptz": self.time_offset, "date": self.date_offset}
        with connection.transaction():
            # This disables triggers and foreign keys, which would see a partly shifted database.
            connection.execute("SET LOCAL session_replication_role = replica")
            connection.execute("SET LOCAL timezone = 'UTC'")
            for table, column_types in connection.execute(SELECT_COLUMNS).fetchall():
                column_offsets = {}
                for column, type_name in column_types.items():
                    if type_name in offsets:
                        column_offsets[column] = offsets[type_name]
                    elif type_name in ("text", "varchar", "json", "jsonb"):
                        self._rewrite_text_column(connection, table, column)
                if column_offsets:
                    shift_columns(connection, table, column_offsets)

    def _rewrite_text_column(self, connection, table, column):
        names = {"table": sql.Identifier(table), "column": sql.Identifier(column)}
        select = sql.SQL("SELECT ctid, {column}::text FROM {table} WHERE {column} IS NOT NULL")
        update = sql.SQL("UPDATE {table} SET {column} = %s WHERE ctid = %s")
        for row_id, text in connection.execute(select.format(**names)).fetchall():
            if (rewritten := self.rewrite_text(text)) != text:
                connection.execute(update.format(**names), [rewritten, row_id])


def shift_columns(connection, table, column_offsets):
    """Add its offset to each column in `column_offsets`, in every row of `table`."""
    forward = {column: offset + TEMPORARY_OFFSET for column, offset in column_offsets.items()}
    for offsets in (forward, dict.fromkeys(column_offsets, -TEMPORARY_OFFSET)):
        assignments = sql.SQL(", ").join(
            sql.SQL("{0} = {0} + {1}").format(sql.Identifier(column), offset)
            for column, offset in offsets.items()
        )
        connection.execute(sql.SQL("UPDATE {} SET {}").format(sql.Identifier(table), assignments))
