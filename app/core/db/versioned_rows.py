"""Editing rows that have a `version`, which rises only if an edit changes a value."""

from collections.abc import Iterable, Mapping
from string.templatelib import Template
from typing import NamedTuple

from pydantic import BaseModel

from app.core.db.base import Record
from app.core.db.connection import Connection
from app.core.db.sql import build_column_list, build_jsonb, join_sql
from app.core.errors import raise_if_errors
from app.core.fields import find_omitted_fields
from app.core.versions import MISSING_VERSION, Precondition


class RowEdit(NamedTuple):
    """The row's version after a write, and the columns that changed in an existing row."""

    version: int
    changed: list[str]
    is_created: bool = False


def build_changed_names_sql(old_name: str, new_name: str, column_names: Iterable[str]) -> Template:
    """Build the sorted array of the `column_names` in which two named rows differ."""
    cases = (
        t"""CASE WHEN {old_name:i}.{name:i} IS DISTINCT FROM {new_name:i}.{name:i}
            THEN {name:l} END"""
        for name in sorted(column_names)
    )
    return t"array_remove(ARRAY[{join_sql(', ', cases):q}]::text[], NULL)"


def lock_versioned_row(
    connection: Connection, table: str, condition: Template, precondition: Precondition
) -> int | None:
    """Lock the row that matches `condition`, check `precondition`, and return the row's version.

    If there is no such row, return None without checking.
    """
    select = t"SELECT version FROM {table:i} WHERE {condition:q} FOR NO KEY UPDATE"
    if version := connection.fetch_optional_scalar(int, select):
        precondition.check_version(version)
    return version


def update_versioned_row(
    connection: Connection,
    record_type: type[Record],
    condition: Template,
    values: Mapping[str, object],
    precondition: Precondition,
) -> RowEdit | None:
    """Set `values` in the row that matches `condition`, or return None if there is no such row."""
    table: str = record_type.__tablename__
    version = lock_versioned_row(connection, table, condition, precondition)
    if version is None:
        return None
    if not values:
        return RowEdit(version, [])
    columns = build_column_list(values)
    edit = connection.fetch_optional(
        RowEdit,
        t"""
        WITH stored AS (SELECT * FROM {table:i} WHERE {condition:q}), edit AS (
            SELECT {build_changed_names_sql("stored", "edited", values):q} AS changed
            FROM stored, jsonb_populate_record(NULL::{table:i}, {build_jsonb(values)}) AS edited
        )
        UPDATE {table:i} SET version = version + 1, ({columns:q}) = (
            SELECT {columns:q} FROM jsonb_populate_record(NULL::{table:i}, {build_jsonb(values)})
        )
        FROM edit WHERE {condition:q} AND changed <> '{{}}' RETURNING version, changed
        """,
    )
    return edit or RowEdit(version, [])


def save_versioned_row(
    connection: Connection,
    record_type: type[Record],
    key_name: str,
    key: str,
    request: BaseModel,
    precondition: Precondition,
) -> RowEdit:
    """Insert or update the row whose `key_name` is `key`.

    A field that `request` omits keeps its value in an existing row, and has its default in a new
    one.
    """
    condition = t"{key_name:i} = {key}"
    given_values = request.model_dump(mode="json", include=request.model_fields_set)
    while True:
        if edit := update_versioned_row(
            connection, record_type, condition, given_values, precondition
        ):
            return edit
        precondition.check_version(MISSING_VERSION)
        raise_if_errors(find_omitted_fields(request, f"{key_name} {key!r}"))
        table: str = record_type.__tablename__
        values = request.model_dump(mode="json") | {key_name: key}
        columns = build_column_list(values)
        insert = t"""
            INSERT INTO {table:i} ({columns:q})
            SELECT {columns:q} FROM jsonb_populate_record(NULL::{table:i}, {build_jsonb(values)})
            ON CONFLICT ({key_name:i}) DO NOTHING RETURNING version
        """
        # If a concurrent transaction has inserted the row, the next iteration updates it.
        if version := connection.fetch_optional_scalar(int, insert):
            return RowEdit(version, [], is_created=True)
