"""The lock order, and the functions that enforce it.

A transaction takes locks in the order of `LockRank`, and locks each table's rows in one statement,
by id. Other rows are guarded by their owner's lock: queued changes by the cart's, payments by the
order's, holds and lines by their stock row's. FOR NO KEY UPDATE does not block foreign-key checks,
so those cannot invert the order. docs/architecture.md describes the whole protocol.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from string.templatelib import Template

from psycopg.sql import SQL

from app.core.db.connection import Connection

# How long a worker or a request waits for a lock before it rolls back, to try again later.
BRIEF_LOCK_TIMEOUT_SECONDS = 0.1


class LockRank(StrEnum):
    """The lock order. The value of a row lock's rank is the name of its table."""

    CATALOG = "catalog"  # advisory: one writer of products and warehouses; buyers never take it
    WAREHOUSES = "warehouses"  # guards the calendar; orders share it, and never wait for it
    CART_CREATORS = "cart_creators"  # advisory: guards the limit on open carts
    STANDING_ORDERS = "standing_orders"
    CARTS = "carts"
    ORDERS = "orders"
    CUSTOMERS = "customers"
    EXTERNAL_IDS = "external_ids"  # advisory: lets a duplicate be reported with its order
    PURCHASE_ORDERS = "purchase_orders"
    STOCK = "stock"
    UNITS = "units"
    GUEST_ADDRESSES = "guest_addresses"  # advisory: guards the limit on holds per IP address
    UNPAID_STAYS = "unpaid_stays"  # advisory: guards their limit per IP address and per e-mail


_LOCK_ORDER = list(LockRank)
_LOCKING_CLAUSES = {
    rank: SQL(f"ORDER BY {rank}.id FOR NO KEY UPDATE OF {rank}") for rank in LockRank
}


def lock_rows[T](
    connection: Connection,
    rank: LockRank,
    row_type: type[T],
    select: Template,
    *,
    skip_locked: bool = False,
) -> list[T]:
    """Lock the rows of `rank`'s table that `select` finds, and return their current values."""
    _check_lock_order(connection, rank)
    statement = t"{select:q} {_LOCKING_CLAUSES[rank]:q}"
    return connection.fetch_all(row_type, statement + t" SKIP LOCKED" if skip_locked else statement)


def lock_matching_rows(connection: Connection, rank: LockRank, condition: Template) -> None:
    """Lock the rows of `rank`'s table that match `condition`, without reading them."""
    _check_lock_order(connection, rank)
    connection.execute(t"SELECT FROM {rank:i} WHERE {condition:q} {_LOCKING_CLAUSES[rank]:q}")


@contextmanager
def repeat_lock_order(connection: Connection) -> Iterator[None]:
    """Let the code after the block start the lock order again, to lock the same rows."""
    lock_position = connection.transaction.lock_position
    yield
    connection.transaction.lock_position = lock_position


def lock_catalog(connection: Connection) -> None:
    _check_lock_order(connection, LockRank.CATALOG)
    connection.execute(t"SELECT pg_advisory_xact_lock(hashtext('earmark.catalog'))")


def lock_cart_creator(connection: Connection, creator: str) -> None:
    _lock_names(connection, LockRank.CART_CREATORS, 4, [creator])


def lock_guest_addresses(connection: Connection, addresses: Collection[str]) -> None:
    _lock_names(connection, LockRank.GUEST_ADDRESSES, 1, addresses)


def lock_unpaid_stays(connection: Connection, guest_identifiers: Collection[str]) -> None:
    _lock_names(connection, LockRank.UNPAID_STAYS, 2, guest_identifiers)


def lock_external_id(connection: Connection, external_id: str) -> None:
    _lock_names(connection, LockRank.EXTERNAL_IDS, 3, [external_id])


def _lock_names(
    connection: Connection, rank: LockRank, namespace: int, names: Collection[str]
) -> None:
    """Take an advisory lock for each of `names`. `namespace` is the first key of each lock."""
    if names:
        _check_lock_order(connection, rank)
        connection.execute(t"""
            SELECT pg_advisory_xact_lock({namespace:l}, hashtext(name))
            FROM unnest({sorted(names)}::text[]) AS name
        """)


def _check_lock_order(connection: Connection, rank: LockRank) -> None:
    """Raise a RuntimeError unless a transaction is open and `rank` follows its last lock."""
    transaction, position = connection.transaction, _LOCK_ORDER.index(rank)
    if position <= transaction.lock_position:
        previous_rank = _LOCK_ORDER[transaction.lock_position]
        raise RuntimeError(f"locking {rank} after {previous_rank} could deadlock")
    transaction.lock_position = position
