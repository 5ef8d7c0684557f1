"""Reading stale stock rows without locking them.

A reader applies the rules of a lock to copies of the rows in memory, and discards the result. So
it shows what the next lock will store, and it never waits for a writer or delays one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.sql import render_sql
from app.holds.expiry import build_lapsed_hold_sql
from app.inventory.cart_lines import STOCK_CART_LINES, STOCK_HOLDS, StockCartLine, StockHold
from app.inventory.locking import (
    IS_STALE_SQL,
    LAPSED_TOTALS_SQL,
    LapsedTotal,
    build_level_query,
    update_stale_levels,
)
from app.inventory.order_lines import STOCK_ORDER_LINES, StockOrderLine
from app.inventory.rules import StockLevel

# `now()` is constant in a transaction, so all statements of a preview agree on which holds lapsed.
_WAS_LAPSED_SQL = render_sql(build_lapsed_hold_sql(t"now()"))


class StockPreview:
    """The stock rows `stock_ids`, and the lines and holds on them, as a lock would leave them."""

    def __init__(self, connection: Connection, stock_ids: list[int]) -> None:
        rows = connection.fetch_all(StockLevel, build_level_query(t"{stock_ids}"))
        self.levels = {level.id: level for level in rows}
        select = t"""
            SELECT {LAPSED_TOTALS_SQL:q} FROM stock_holds AS hold
            WHERE stock_id = ANY({stock_ids}) AND {_WAS_LAPSED_SQL:q} GROUP BY 1, 2, 3
        """
        for total in connection.fetch_all(LapsedTotal, select):
            total.release_promises(self.levels[total.stock_id])
        now = connection.fetch_scalar(datetime, t"SELECT now()")
        update_stale_levels(connection, self.levels, now, is_lapsed=t"{_WAS_LAPSED_SQL:q}")
        self._order_lines = connection.get_tracked_rows(STOCK_ORDER_LINES)
        self._cart_lines = connection.get_tracked_rows(STOCK_CART_LINES)
        self._holds = connection.get_tracked_rows(STOCK_HOLDS)

    def get_order_line(self, stored_line: StockOrderLine) -> StockOrderLine:
        """Return `stored_line`, after any due change to its backordered or incoming part."""
        return self._order_lines.get((stored_line.order_id, stored_line.stock_id), stored_line)

    def find_order_line(self, order_id: UUID, stock_id: int) -> StockOrderLine | None:
        """Return the line if a due change to backorders or purchase orders may have changed it."""
        return self._order_lines.get((order_id, stock_id))

    def find_cart_line(self, cart_id: UUID, stock_id: int) -> StockCartLine | None:
        """Return the line if a due VIP window or an overdue purchase order may have changed it."""
        return self._cart_lines.get((cart_id, stock_id))

    def find_hold(self, line: StockCartLine) -> StockHold | None:
        """Return the hold that remains for `line`, which is a result of `find_cart_line`."""
        return self._holds.get((line.cart_id, line.stock_id))


def read_stock_levels(
    connection: Connection, stock_ids: list[int], stale_candidate_ids: Sequence[int] = ()
) -> dict[int, StockLevel]:
    """Return the rows `stock_ids`, and the stale ones of `stale_candidate_ids`, as of now."""
    with open_stock_preview(connection, [*stock_ids, *stale_candidate_ids]) as preview:
        select = build_level_query(t"{stock_ids}")
        rows = connection.fetch_all(StockLevel, select) if stock_ids else []
    return {level.id: level for level in rows} | (preview.levels if preview else {})


@contextmanager
def open_stock_preview(
    connection: Connection, stock_ids: list[int]
) -> Iterator[StockPreview | None]:
    """Yield a preview of the stale rows among `stock_ids`, or None if there are none.

    With a preview, the block runs in its snapshot, so that a query for lines agrees with it.
    In a transaction there is no preview, because a writer has updated the rows that it locked.
    """
    select = t"SELECT id FROM stock WHERE id = ANY({stock_ids}) AND {IS_STALE_SQL:q}"
    is_needed = stock_ids and not connection.is_in_transaction
    if not (is_needed and (stale_ids := connection.fetch_scalars(int, select))):
        yield None
        return
    with connection.open_transaction():
        connection.execute(t"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        preview = StockPreview(connection, stale_ids)
        # A rollback would discard these too, but psycopg would then drop its prepared statements.
        connection.transaction.tracked_rows.clear()
        connection.transaction.batches.clear()
        yield preview
