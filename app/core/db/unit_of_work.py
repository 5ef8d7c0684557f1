"""Tracked rows: dataclass instances whose changes are written in one statement.

An ORM session would send one statement per row, and a cart may have 2,000 lines.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import fields
from functools import lru_cache
from itertools import compress
from operator import attrgetter, ne
from string.templatelib import Interpolation, Template
from typing import Any, Literal

from psycopg.sql import SQL

from app.core.db.base import Record
from app.core.db.sql import build_jsonb, join_sql

type Operation = Literal["insert", "update", "delete"]
type ColumnValues = tuple[object, ...]


class TableMapping[T]:
    """Maps the dataclass `row_type` to the table of `record_type`, by field name.

    Every field must be a column or be listed in `joined_fields`, and every column must be a field
    or be listed in `ignored_columns`. Any other difference is a TypeError, so that a renamed field
    cannot silently stop being written.
    """

    def __init__(
        self,
        record_type: type[Record],
        row_type: type[T],
        *,
        joined_fields: Collection[str] = (),
        ignored_columns: Collection[str] = (),
    ) -> None:
        self.record_type, self.row_type = record_type, row_type
        table_name: str = record_type.__tablename__
        field_names = [field.name for field in fields(row_type)]  # type: ignore[arg-type]
        column_names = set(record_type.__table__.columns.keys())
        if mismatches := (
            (set(field_names) - column_names ^ set(joined_fields))
            | (column_names - set(field_names) ^ set(ignored_columns))
        ):
            names = ", ".join(sorted(mismatches))
            raise TypeError(f"{row_type.__name__} and table {table_name} disagree on: {names}")

        self.column_names = [name for name in field_names if name in column_names]
        # The mapped columns as a SELECT list.
        self.columns = SQL(", ".join(f"{table_name}.{name}" for name in self.column_names))
        self.key_names = tuple(column.name for column in record_type.__table__.primary_key)
        self.get_key = attrgetter(*self.key_names)
        self.get_values = attrgetter(*self.column_names)

    def build_cte(
        self, operation: Operation, rows: list[ColumnValues], is_written: list[bool]
    ) -> Template:
        """Build the common table expression that applies `operation` to `rows`.

        `is_written` has one flag per column. Key columns are always sent.
        """
        mask = [
            flag or name in self.key_names
            for name, flag in zip(self.column_names, is_written, strict=True)
        ]
        names = tuple(compress(self.column_names, mask))
        table_name = self.record_type.__tablename__
        prefix, suffix = _build_sql_parts(operation, table_name, names, self.key_names)
        records = build_jsonb([dict(zip(names, compress(row, mask), strict=True)) for row in rows])
        return Template(prefix, Interpolation(records), suffix)


class TrackedRows[T](dict[Hashable, T]):
    """One transaction's rows of one table, by primary key. Each row has a single instance.

    Changes are detected by comparing field values, so replace a list or dict instead of mutating
    it. Removing a row from this dict deletes it.
    """

    def __init__(self, mapping: TableMapping[T]) -> None:
        self.mapping = mapping
        self._stored_values: dict[Hashable, ColumnValues] = {}

    def add_new_row(self, row: T) -> T:
        """Track `row`, which is to be inserted or to replace the row with the same key."""
        self[self.mapping.get_key(row)] = row
        return row

    def add_stored_rows(self, rows: Iterable[T]) -> list[T]:
        """Track `rows` that were read from the database, and return their tracked instances.

        A row that is already tracked keeps its changes, and one that was removed is omitted.
        """
        tracked_rows = []
        for row in rows:
            key = self.mapping.get_key(row)
            if key not in self._stored_values:
                self[key], self._stored_values[key] = row, self.mapping.get_values(row)
            if key in self:
                tracked_rows.append(self[key])
        return tracked_rows

    def pop_changes(self) -> Iterator[Template]:
        """Yield a CTE for each operation that is needed since the last call."""
        mapping, old = self.mapping, self._stored_values
        new = dict(zip(self, map(mapping.get_values, self.values()), strict=True))
        if new == old:
            return
        self._stored_values = new
        column_count = len(mapping.column_names)
        if rows := [row for key, row in old.items() if key not in new]:
            yield mapping.build_cte("delete", rows, [False] * column_count)
        if keys := [key for key, row in new.items() if old.get(key, row) != row]:
            old_rows, rows = [old[key] for key in keys], [new[key] for key in keys]
            old_columns, columns = zip(*old_rows, strict=True), zip(*rows, strict=True)
            has_changed = map(ne, old_columns, columns, strict=True)
            yield mapping.build_cte("update", rows, list(has_changed))
        if rows := [row for key, row in new.items() if key not in old]:
            yield mapping.build_cte("insert", rows, [True] * column_count)


def build_flush_statement(tables: Iterable[TrackedRows[Any]]) -> Template | None:
    """Build one statement that writes all changes to `tables`, or return None if there are none."""
    ctes = [*table.pop_changes() for table in tables]
    return t"WITH {join_sql(', ', ctes):q} SELECT" if ctes else None


@lru_cache(maxsize=1024)
def _build_sql_parts(
    operation: Operation, table: str, column_names: tuple[str, ...], key_names: tuple[str, ...]
) -> tuple[str, str]:
    """Return the SQL before and after the parameter that holds the rows of `operation`."""
    columns = ", ".join(column_names)
    key_condition = " AND ".join(f"{table}.{name} = new.{name}" for name in key_names)
    assignments = ", ".join(
        f"{name} = new.{name}" for name in column_names if name not in key_names
    )
    head, tail = {
        "insert": (f"INSERT INTO {table} ({columns}) SELECT {columns} FROM", ""),
        "update": (f"UPDATE {table} SET {assignments} FROM", f"WHERE {key_condition}"),
        "delete": (f"DELETE FROM {table} USING", f"WHERE {key_condition}"),
    }[operation]
    return (
        f"{operation}_{table} AS ({head} jsonb_populate_recordset(NULL::{table}, ",
        f") AS new {tail})",
    )
