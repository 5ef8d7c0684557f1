"""For staff: listing the holds of a product, and releasing a hold."""

from string.templatelib import Template

from pydantic import Field

from app.carts.models import CartStatus
from app.catalog.products import normalize_sku
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, NotFoundError
from app.core.messages import _
from app.events.types import EventType
from app.holds.expiry import IS_LAPSED_SQL
from app.inventory.cart_lines import LockedCartLines, StaffRelease
from app.inventory.locking import LockedStockLevels
from app.inventory.preview import StockPreview, open_stock_preview
from app.inventory.schemas import HoldQuery, HoldReleaseRequest, HoldView


class HoldRow(HoldView):
    stock_id: int = Field(exclude=True)
    customer_name: str | None = Field(exclude=True)


def list_holds(connection: Connection, query: HoldQuery) -> list[HoldView]:
    """Return the holds on the product `query.sku` in all warehouses, largest first."""
    if not (stock_ids := connection.fetch_scalars(int, build_stock_id_query(query.sku))):
        raise NotFoundError("product")
    return [*list_largest_holds(connection, stock_ids, query.limit)]


def list_largest_holds(
    connection: Connection, stock_ids: list[int], limit: int | None
) -> list[HoldRow]:
    """Return up to `limit` holds on the stock rows `stock_ids`, or all if `limit` is None."""
    # A hold that waits for a VIP window may rank differently in a preview, so all those are read.
    select = t"""
        WITH holds AS (
            SELECT cart_id, stock_id, ref AS customer, vip IS TRUE AS vip, code AS warehouse,
                   quantity, waiting, is_hard, extensions, hold.created_at, expires_at, incoming,
                   CASE WHEN is_scheduled THEN due_on END AS delivery_date,
                   customers.name AS customer_name,
                   CASE WHEN status = {CartStatus.CHECKING_OUT:l} THEN order_id END AS order_id
            FROM stock_holds AS hold
            JOIN carts ON carts.id = cart_id
            JOIN warehouses ON warehouses.id = carts.warehouse_id
            LEFT JOIN customers ON customers.id = customer_id
            WHERE stock_id = ANY({stock_ids}) AND NOT {IS_LAPSED_SQL:q}
        )
        (SELECT * FROM holds WHERE waiting = 0 ORDER BY quantity DESC, cart_id LIMIT {limit})
        UNION ALL SELECT * FROM holds WHERE waiting > 0
    """
    with open_stock_preview(connection, stock_ids) as preview:
        rows = connection.fetch_all(HoldRow, select)
        holds = [hold for row in rows if (hold := _apply_preview(row, preview))]
    return sorted(holds, key=lambda hold: (-hold.quantity, hold.cart_id))[:limit]


def release_hold(connection: Connection, request: HoldReleaseRequest, actor: str) -> None:
    """End one cart's soft hold on a product. The line lapses, and shows `request.reason`."""
    levels = LockedStockLevels(connection, t"ARRAY({build_stock_id_query(request.sku):q})")
    cart_lines = LockedCartLines(connection, levels, levels.now, [request.cart_id])
    if not (holds := cart_lines.list_holds(request.cart_id)):
        raise NotFoundError("hold")
    if holds[0].is_hard:
        detail = _("The hold is locked by an order in checkout. Release the order instead.")
        raise ConflictError(ErrorCode.HOLD_IS_LOCKED, detail)
    line = cart_lines.get_line(request.cart_id, holds[0].stock_id)
    cart_lines.end_hold(line, EventType.HOLD_RELEASED, StaffRelease(actor, request.reason))
    connection.flush_changes()


def _apply_preview(row: HoldRow, preview: StockPreview | None) -> HoldRow | None:
    """Return `row` after a due VIP window or an overdue delivery, or None if its hold ends."""
    if not (preview and (line := preview.find_cart_line(row.cart_id, row.stock_id))):
        return row
    if hold := preview.find_hold(line):
        quantities = {"quantity": hold.quantity, "incoming": hold.incoming, "waiting": hold.waiting}
        return row.model_copy(update=quantities)
    return None


def build_stock_id_query(sku: str) -> Template:
    """Build a query for the ids of the stock rows of `sku`. It ends in its WHERE clause."""
    return t"""
        SELECT stock.id FROM stock JOIN products ON products.id = product_id
        WHERE sku_key = {normalize_sku(sku)}
    """
