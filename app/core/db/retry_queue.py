"""Tables as retry queues. Accepted work is a row with a `due_at`, so it survives a lost message."""

from dataclasses import fields
from datetime import datetime
from string.templatelib import Template

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import Record
from app.core.db.connection import open_connection
from app.core.db.sql import build_column_list

RETRY_DELAY_SECONDS = 10
MAX_RETRY_DELAY_SECONDS = 40
BATCH_SIZE = 500

# An UPDATE's assignments that make a row due after the initial delay.
RESET_RETRY = t"due_at = DEFAULT, retry_delay_seconds = DEFAULT"


class RetryableMixin:
    """The columns of a retry queue. `due_at` is null when the row needs no more work."""

    due_at: Mapped[datetime | None] = mapped_column(
        server_default=text(f"(clock_timestamp() + '00:00:{RETRY_DELAY_SECONDS}'::interval)")
    )
    retry_delay_seconds: Mapped[int] = mapped_column(server_default=str(RETRY_DELAY_SECONDS))


def build_due_index() -> Index:
    return Index(None, "due_at", postgresql_where=text("due_at IS NOT NULL"))


def claim_overdue_rows[T](
    record_type: type[Record],
    row_type: type[T],
    max_delay_seconds: int | Template = MAX_RETRY_DELAY_SECONDS,
    *,
    unless: Template = t"false",
) -> list[T]:
    """Claim up to BATCH_SIZE rows of `record_type` whose `due_at` has passed, oldest first.

    Each row's `retry_delay_seconds` doubles, so that a backlog does not multiply its messages. The
    limit `max_delay_seconds` is a number, or SQL on the row. Rows that match `unless` are skipped.
    The fields of the dataclass `row_type` name the columns to return.
    """
    table: str = record_type.__tablename__
    columns = build_column_list(field.name for field in fields(row_type))  # type: ignore[arg-type]
    max_delay = (
        max_delay_seconds if isinstance(max_delay_seconds, Template) else t"{max_delay_seconds}"
    )
    statement = t"""
        WITH overdue AS MATERIALIZED (
            SELECT id AS key, least(retry_delay_seconds * 2, {max_delay:q}) AS seconds
            FROM {table:i} WHERE due_at <= now() AND NOT {unless:q}
            ORDER BY due_at LIMIT {BATCH_SIZE:l} FOR NO KEY UPDATE SKIP LOCKED
        ), claimed AS (
            UPDATE {table:i}
            SET retry_delay_seconds = seconds, due_at = now() + seconds * interval '1s'
            FROM overdue WHERE id = key RETURNING {table:i}.*
        )
        SELECT {columns:q} FROM claimed ORDER BY id
    """
    with open_connection() as connection:
        return connection.fetch_all(row_type, statement)
