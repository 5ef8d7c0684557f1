"""Transactions and key lookups, on psycopg.

A statement is a template string. psycopg sends `{value}` as a parameter, and inlines
`{fragment:q}` as SQL, `{name:i}` as an identifier and `{constant:l}` as a literal. Every read
names the type of its rows. Every statement has its own cursor, as pipeline mode requires.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from string.templatelib import Template
from typing import Any

import psycopg
from psycopg.rows import scalar_row
from sqlalchemy import Engine, PoolProxiedConnection

from app.core.db.base import db
from app.core.db.engines import LOCK_TIMEOUT_SECONDS, TRANSACTION_BIND
from app.core.db.rows import build_row_factory
from app.core.db.unit_of_work import TableMapping, TrackedRows, build_flush_statement

type BatchWriter[T] = Callable[[Connection, list[T]], None]


@dataclass(slots=True)
class Transaction:
    """The state of one open transaction."""

    # The position, in the lock order, of the last lock taken.
    lock_position: int = -1
    tracked_rows: dict[TableMapping[Any], TrackedRows[Any]] = field(default_factory=dict)
    before_flush: list[Callable[[], None]] = field(default_factory=list)
    before_commit: list[Callable[[], object]] = field(default_factory=list)
    batches: dict[BatchWriter[Any], list[Any]] = field(default_factory=dict)
    last_writers: set[BatchWriter[Any]] = field(default_factory=set)
    after_commit: list[Callable[[], object]] = field(default_factory=list)


class _DryRunRollbackError(Exception):
    pass


class Connection:
    """A pooled connection. Outside `open_transaction`, each statement commits by itself."""

    def __init__(self, pooled_connection: PoolProxiedConnection) -> None:
        driver = pooled_connection.driver_connection
        assert isinstance(driver, psycopg.Connection)
        self.driver = driver
        self._transaction: Transaction | None = None

    @property
    def is_in_transaction(self) -> bool:
        return self._transaction is not None

    @property
    def transaction(self) -> Transaction:
        if self._transaction is None:
            raise RuntimeError("this operation is not allowed outside a transaction")
        return self._transaction

    @contextmanager
    def open_transaction(
        self, lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS
    ) -> Iterator[None]:
        """Run the block in a transaction. On success, write the tracked rows and commit."""
        assert self._transaction is None, "transactions do not nest"
        transaction = self._transaction = Transaction()
        try:
            # The idle timeout releases the locks of a process that froze inside a transaction.
            self.driver.execute(
                f"BEGIN; SET LOCAL lock_timeout = '{lock_timeout_seconds:g}s';"
                "SET LOCAL idle_in_transaction_session_timeout = '30s'",
                prepare=False,
            )
            yield
            self.flush_changes()
            for callback in transaction.before_commit:
                callback()
            for write_batch in sorted(
                transaction.batches, key=transaction.last_writers.__contains__
            ):
                write_batch(self, transaction.batches[write_batch])
            self.driver.commit()
        except BaseException:
            with suppress(psycopg.OperationalError):  # a lost connection has been rolled back
                self.driver.rollback()
            raise
        finally:
            self._transaction = None
        for callback in transaction.after_commit:
            callback()

    @contextmanager
    def open_dry_run_transaction(self) -> Iterator[None]:
        """Run the block in a transaction that is always rolled back, to preview a use case."""
        with suppress(_DryRunRollbackError), self.open_transaction():
            yield
            raise _DryRunRollbackError

    def get_tracked_rows[T](self, mapping: TableMapping[T]) -> TrackedRows[T]:
        """Return this transaction's rows of `mapping`. Changes to them are written on commit."""
        tracked_rows = self.transaction.tracked_rows
        if mapping not in tracked_rows:
            tracked_rows[mapping] = TrackedRows(mapping)
        return tracked_rows[mapping]

    def flush_changes(self) -> None:
        """Run the before-flush callbacks, then write the tracked rows.

        Committing does this too. Call it only before a statement that must see the changes.
        """
        for callback in self.transaction.before_flush:
            callback()
        self.write_tracked_rows()

    def write_tracked_rows(self) -> None:
        """Write all changes to tracked rows in one statement, without running any callback."""
        if statement := build_flush_statement(self.transaction.tracked_rows.values()):
            self.execute(statement)

    def call_before_flush(self, callback: Callable[[], None]) -> None:
        self.transaction.before_flush.append(callback)

    def call_before_commit(self, callback: Callable[[], None]) -> None:
        """Call `callback` once, after the tracked rows have been written for the last time."""
        self.transaction.before_commit.append(callback)

    def call_after_commit(self, callback: Callable[[], object]) -> None:
        self.transaction.after_commit.append(callback)

    def add_to_batch[T](
        self, write_batch: BatchWriter[T], item: T, *, is_last: bool = False
    ) -> None:
        """Collect `item`. Just before commit, `write_batch` is called once with all its items.

        With `is_last`, it is called after the other batches' writers.
        """
        self.transaction.batches.setdefault(write_batch, []).append(item)
        if is_last:
            self.transaction.last_writers.add(write_batch)

    def execute(self, statement: Template) -> int:
        """Execute `statement` and return the number of affected rows."""
        return self.driver.execute(statement).rowcount

    def fetch_all[T](self, row_type: type[T], statement: Template) -> list[T]:
        """Return the rows of `statement`. Each column is a keyword argument of `row_type`."""
        cursor = self.driver.cursor(row_factory=build_row_factory(row_type))
        return cursor.execute(statement).fetchall()

    def fetch_optional[T](self, row_type: type[T], statement: Template) -> T | None:
        """Return the first row of `statement`, or None if there is none."""
        return next(iter(self.fetch_all(row_type, statement)), None)

    def fetch_one[T](self, row_type: type[T], statement: Template) -> T:
        """Return the row of a `statement` that always yields exactly one."""
        (row,) = self.fetch_all(row_type, statement)
        return row

    def fetch_scalars[T](self, value_type: type[T], statement: Template) -> list[T]:
        """Return the first column of `statement`, without nulls."""
        cursor = self.driver.cursor(row_factory=scalar_row)
        values = [value for value in cursor.execute(statement).fetchall() if value is not None]
        if values and not isinstance(values[0], value_type):
            raise TypeError(f"expected {value_type.__name__}, got {type(values[0]).__name__}")
        return values

    def fetch_optional_scalar[T](self, value_type: type[T], statement: Template) -> T | None:
        """Return the first value of `statement`, or None if it is null or there is no row."""
        return next(iter(self.fetch_scalars(value_type, statement)), None)

    def fetch_scalar[T](self, value_type: type[T], statement: Template) -> T:
        """Return the value of a `statement` that always yields exactly one, and never null."""
        (value,) = self.fetch_scalars(value_type, statement)
        return value

    def defer_scalar[T](self, value_type: type[T], statement: Template) -> Callable[[], T | None]:
        """Send `statement`, and return the function that fetches its one value.

        In a pipeline, this returns while PostgreSQL is still executing the statement.
        """
        return self.driver.cursor(row_factory=scalar_row).execute(statement).fetchone

    def fetch_current_time(self) -> datetime:
        """Return the database's time, the only clock that rules use. Read it after locking."""
        return self.fetch_scalar(datetime, t"SELECT clock_timestamp()")


@contextmanager
def open_connection(engine: Engine | None = None) -> Iterator[Connection]:
    """Check out a connection from `engine`, by default from the pool for transactions."""
    pooled_connection = (engine or db.engines[TRANSACTION_BIND]).raw_connection()
    connection = Connection(pooled_connection)
    try:
        yield connection
    finally:
        if connection.driver.closed:
            pooled_connection.invalidate()
        else:
            pooled_connection.close()


@contextmanager
def open_transaction() -> Iterator[Connection]:
    """Check out a connection and run the block in one transaction on it."""
    with open_connection() as connection, connection.open_transaction():
        yield connection
