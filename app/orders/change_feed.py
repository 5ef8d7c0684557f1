"""The orders that have changed after a cursor.

Every change to an order records an event with its id, so this is a view of the event feed, and has
the same cursors and the same guarantee about late commits.
"""

from typing import NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field

from app.accounts.principals import Principal
from app.core.db.connection import Connection
from app.events.feed import fetch_horizon, format_cursor, resolve_cursor
from app.events.schemas import CursorQuery
from app.orders.queries import limit_total_lines, read_orders
from app.orders.schemas import OrderView


class OrderChangePage(BaseModel):
    items: list[OrderView] = Field(description="The orders as they are now, oldest change first.")
    next: str = Field(description="Pass it as `after`. Read again later if `items` is empty.")


class _LastChange(NamedTuple):
    order_id: UUID
    position: int
    event_id: int


def read_changed_orders(
    connection: Connection, principal: Principal, query: CursorQuery
) -> OrderChangePage:
    """Return each order once, at the position of its last change before the horizon."""
    horizon = fetch_horizon(connection)
    start = resolve_cursor(query.after, horizon)
    statement = t"""
        SELECT order_id, position, id AS event_id FROM events
        WHERE (position, id) > ({start[0]}, {start[1]}) AND position < {horizon}
          AND order_id IS NOT NULL AND NOT EXISTS (
              SELECT FROM events AS later
              WHERE later.order_id = events.order_id AND later.position < {horizon}
                AND (later.position, later.id) > (events.position, events.id)
              OFFSET 0 -- this keeps the subquery a lookup by order_id
          )
        ORDER BY position, id LIMIT {query.limit}
    """
    changes = connection.fetch_all(_LastChange, statement)
    order_ids = limit_total_lines(connection, [change.order_id for change in changes])
    if len(order_ids) == len(changes) < query.limit:
        end = max(start, (horizon, 0))
    else:
        end = changes[len(order_ids) - 1][1:]
    orders = {order.id: order for order in read_orders(connection, principal, order_ids)}
    return OrderChangePage(items=[orders[id_] for id_ in order_ids], next=format_cursor(*end))
