"""Locking a purchase order, and its tracked rows. The order's lock also guards its lines."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_matching_rows
from app.core.db.unit_of_work import TableMapping
from app.core.errors import ConflictError, ErrorCode, require_found
from app.core.messages import _
from app.core.money import ZERO
from app.core.versions import Precondition
from app.purchasing.models import PurchaseOrderLineRecord, PurchaseOrderRecord, PurchaseOrderStatus

_MESSAGE_BY_STATUS = {
    PurchaseOrderStatus.DRAFT: _("Purchase order {number} is a draft. Place it first."),
    PurchaseOrderStatus.CLOSED: _("Purchase order {number} is closed."),
    PurchaseOrderStatus.CANCELLED: _("Purchase order {number} is cancelled."),
}


@dataclass(slots=True, kw_only=True)
class PurchaseOrderLine:
    purchase_order_id: UUID
    stock_id: int
    quantity: Decimal = ZERO
    received: Decimal = ZERO
    outstanding: Decimal = ZERO


@dataclass(slots=True, kw_only=True)
class PurchaseOrder:
    id: UUID
    number: int
    version: int = 1
    supplier_id: int
    warehouse_id: int
    status: PurchaseOrderStatus
    expected_on: date
    is_sellable: bool
    reference: str | None
    note: str | None
    made_by: str
    # By stock id.
    lines: dict[int, PurchaseOrderLine] = field(default_factory=dict)

    @property
    def is_supply(self) -> bool:
        """Whether the schedules of its stock rows include it, unless it is overdue."""
        return self.status == PurchaseOrderStatus.OPEN and self.is_sellable

    def list_outstanding_stock_ids(self) -> list[int]:
        return [line.stock_id for line in self.lines.values() if line.outstanding]

    def require_status(self, *statuses: PurchaseOrderStatus) -> None:
        """Raise a ConflictError unless the status is one of `statuses`, which include OPEN."""
        if self.status not in statuses:
            detail = _MESSAGE_BY_STATUS[self.status].with_parameters(number=self.number)
            raise ConflictError(ErrorCode.PURCHASE_ORDER_NOT_OPEN, detail)


PURCHASE_ORDERS = TableMapping(
    PurchaseOrderRecord, PurchaseOrder, joined_fields={"lines"}, ignored_columns={"created_at"}
)
PURCHASE_ORDER_LINES = TableMapping(PurchaseOrderLineRecord, PurchaseOrderLine)


def lock_purchase_order(
    connection: Connection, purchase_order_id: UUID, precondition: Precondition
) -> PurchaseOrder:
    """Lock a purchase order, check `precondition`, and return it with its lines, all tracked."""
    lock_matching_rows(connection, LockRank.PURCHASE_ORDERS, t"id = {purchase_order_id}")
    order = get_purchase_order(connection, purchase_order_id)
    precondition.check_version(order.version)
    connection.get_tracked_rows(PURCHASE_ORDERS).add_stored_rows([order])
    connection.get_tracked_rows(PURCHASE_ORDER_LINES).add_stored_rows(order.lines.values())
    return order


def get_purchase_order(connection: Connection, purchase_order_id: UUID) -> PurchaseOrder:
    """Return a purchase order with its lines, neither locked nor tracked."""
    select = t"""
        SELECT {PURCHASE_ORDERS.columns:q} FROM purchase_orders WHERE id = {purchase_order_id}
    """
    order = require_found(connection.fetch_optional(PurchaseOrder, select), "purchase order")
    select = t"SELECT * FROM purchase_order_lines WHERE purchase_order_id = {purchase_order_id}"
    order.lines = {line.stock_id: line for line in connection.fetch_all(PurchaseOrderLine, select)}
    return order
