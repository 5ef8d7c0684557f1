"""Carts whose queued work needs a row that another transaction keeps locked.

A worker waits only briefly for a lock. It then records which carts need which locked rows, and
continues with other work. A frequent job watches those rows, so a waiting cart costs nothing.
"""

from collections.abc import Collection
from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID

from psycopg.errors import LockNotAvailable

from app.core.db.connection import Connection, open_connection
from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS, LockRank, lock_matching_rows
from app.core.db.sql import join_sql

# A condition on a row that has a `cart_id` column.
IS_BLOCKED_SQL = t"(cart_id = ANY(ARRAY(SELECT cart_id FROM lock_waits)))"

# The tables whose rows a cart's work locks, and the type of each one's id.
_ID_TYPES = {
    LockRank.CARTS: "uuid",
    LockRank.ORDERS: "uuid",
    LockRank.CUSTOMERS: "int8",
    LockRank.STOCK: "int8",
    LockRank.UNITS: "int8",
}
# A row that is always locked, but by many short transactions, is told apart by waiting for it.
_MAX_AWAITED_ROWS = 3


class _Blocker(NamedTuple):
    table_name: str
    row_id: str


def record_lock_waits(connection: Connection, cart_ids: Collection[UUID]) -> set[UUID]:
    """Record each locked row that the work of `cart_ids` needs, and return the blocked carts.

    A single cart is recorded even if the lock has since been released, or is not a row lock. It is
    then resumed by the next run of the job.
    """
    selects = [_build_blocked_sql(rank, _build_needed_sql(rank)) for rank in _ID_TYPES]
    if len(cart_ids) == 1:
        selects.append(t"SELECT id, '', '' FROM cart")
    return _insert_lock_waits(connection, cart_ids, selects)


def join_lock_waits(connection: Connection, cart_ids: Collection[UUID]) -> set[UUID]:
    """Record and return the `cart_ids` that need a row for which another cart already waits."""
    selects = [
        t"""
        SELECT cart_id, {rank.value:l}, id::text
        FROM ({_build_needed_sql(rank):q}) AS needed (cart_id, id)
        WHERE id::text IN (SELECT row_id FROM lock_waits WHERE table_name = {rank.value:l})
        """
        for rank in _ID_TYPES
    ]
    return _insert_lock_waits(connection, cart_ids, selects)


def pop_unblocked_carts() -> list[UUID]:
    """Delete the waits whose rows can be locked again, and return the carts that have none left."""
    with open_connection() as connection:
        if not connection.fetch_scalars(UUID, t"SELECT cart_id FROM lock_waits LIMIT 1"):
            return []
        selects = (_build_blocked_sql(rank, _build_awaited_sql(rank)) for rank in _ID_TYPES)
        blockers = connection.fetch_all(
            _Blocker,
            t"""
            SELECT table_name, row_id FROM ({join_sql(" UNION ALL ", selects):q}) AS blocked
            ORDER BY random()
            """,
        )
        blockers[:_MAX_AWAITED_ROWS] = [
            blocker
            for blocker in blockers[:_MAX_AWAITED_ROWS]
            if not _can_lock(connection, blocker)
        ]
        blocker_keys = [f"{blocker.table_name} {blocker.row_id}" for blocker in blockers]
        is_still_locked = t"table_name || ' ' || row_id = ANY({blocker_keys}::text[])"
        statement = t"""
            WITH deleted AS (
                DELETE FROM lock_waits WHERE NOT {is_still_locked:q} RETURNING cart_id
            )
            SELECT cart_id FROM deleted
            EXCEPT SELECT cart_id FROM lock_waits WHERE {is_still_locked:q}
        """
        return connection.fetch_scalars(UUID, statement)


def _insert_lock_waits(
    connection: Connection, cart_ids: Collection[UUID], selects: list[Template]
) -> set[UUID]:
    """Insert the rows of `selects`, which may read `cart_ids` from the CTE `cart`."""
    statement = t"""
        WITH cart AS (SELECT id, order_id FROM carts WHERE id = ANY({list(cart_ids)})),
        blocked (cart_id, table_name, row_id) AS ({join_sql(" UNION ALL ", selects):q}),
        inserted AS (INSERT INTO lock_waits SELECT * FROM blocked ON CONFLICT DO NOTHING)
        SELECT DISTINCT cart_id FROM blocked
    """
    return set(connection.fetch_scalars(UUID, statement))


def _build_blocked_sql(rank: LockRank, needed: Template) -> Template:
    """Select the (cart_id, id) rows of `needed` whose row in the table of `rank` is locked."""
    return t"""(
        WITH needed (cart_id, id) AS MATERIALIZED ({needed:q}), unlocked AS MATERIALIZED (
            SELECT id FROM {rank:i} WHERE id = ANY(ARRAY(SELECT id FROM needed))
            FOR NO KEY UPDATE SKIP LOCKED
        )
        SELECT cart_id, {rank.value:l} AS table_name, id::text AS row_id FROM needed
        WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM unlocked)
    )"""


def _build_awaited_sql(rank: LockRank) -> Template:
    return t"""
        SELECT DISTINCT NULL::uuid, row_id::{_ID_TYPES[rank]:i} FROM lock_waits
        WHERE table_name = {rank.value:l}
    """


def _build_needed_sql(rank: LockRank) -> Template:
    """Select (cart_id, id) for each row of the table of `rank` that the CTE `cart` may lock."""
    match rank:
        case LockRank.CARTS:
            return t"SELECT id, id FROM cart"
        case LockRank.ORDERS:
            return t"SELECT id, order_id FROM cart"
        case LockRank.CUSTOMERS:
            return t"SELECT cart.id, customer_id FROM cart JOIN orders ON orders.id = order_id"
        case LockRank.STOCK:
            return _build_line_owners_sql("stock_id", "stock_cart_lines")
        case _:
            return _build_line_owners_sql("unit_id", "stay_cart_lines")


def _build_line_owners_sql(column: str, line_table: str) -> Template:
    return t"""
        SELECT cart_id, {column:i} FROM cart JOIN {line_table:i} ON cart_id = cart.id
        UNION
        SELECT cart_id, (change ->> {column:l})::int8
        FROM cart JOIN cart_changes ON cart_id = cart.id, jsonb_array_elements(line_changes) change
    """


def _can_lock(connection: Connection, blocker: _Blocker) -> bool:
    rank = LockRank(blocker.table_name)
    try:
        with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
            lock_matching_rows(connection, rank, t"id = {blocker.row_id}::{_ID_TYPES[rank]:i}")
    except LockNotAvailable:
        return False
    return True
