"""Removing from a batch the orders that need a locked row."""

import time
from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

import structlog

from app.carts.lock_waits import join_lock_waits, record_lock_waits
from app.core.db.connection import Connection, open_connection

logger = structlog.get_logger()

_CONTENTION_SECONDS = 5

# When this process last postponed an order, by `time.monotonic`.
_postponed_at = float("-inf")


class _OrderCart(NamedTuple):
    id: UUID
    cart_id: UUID


def postpone_blocked_orders(order_ids: list[UUID]) -> list[UUID]:
    """After a lock timeout, postpone the `order_ids` that need a locked row. Return the others."""
    return _postpone_orders(order_ids, record_lock_waits)


def postpone_if_contended(order_ids: list[UUID]) -> list[UUID]:
    """Postpone the `order_ids` that need a row that is known to be locked. Return the others.

    This saves a lock timeout for each batch. It is skipped unless an order was postponed recently.
    """
    if not order_ids or time.monotonic() - _postponed_at > _CONTENTION_SECONDS:
        return order_ids
    return _postpone_orders(order_ids, join_lock_waits)


def _postpone_orders(
    order_ids: list[UUID], record_waits: Callable[[Connection, Collection[UUID]], set[UUID]]
) -> list[UUID]:
    global _postponed_at
    with open_connection() as connection:
        statement = t"SELECT id, cart_id FROM orders WHERE id = ANY({order_ids})"
        cart_ids = dict(connection.fetch_all(_OrderCart, statement))
        blocked_carts = record_waits(connection, cart_ids.values())
    if blocked_ids := [order_id for order_id in order_ids if cart_ids[order_id] in blocked_carts]:
        _postponed_at = time.monotonic()
        logger.info("order.blocked", order_ids=list(map(str, blocked_ids)))
    return [order_id for order_id in order_ids if order_id not in blocked_ids]
