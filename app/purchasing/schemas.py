from datetime import date, datetime
from typing import Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.pack_schemas import PackableLine
from app.core import limits
from app.core.fields import (
    BoundedDate,
    Code,
    Id,
    Name,
    Note,
    Number,
    Quantity,
    RequestModel,
    build_update_field,
)
from app.core.messages import _
from app.core.pagination import PageQuery
from app.core.versions import VersionedView
from app.inventory.schemas import BlockedLot
from app.purchasing.models import PurchaseOrderStatus

_SELLABLE_DESCRIPTION = _("Whether the goods may be promised to buyers before they arrive.")


class PurchaseOrderLineRequest(PackableLine):
    quantity: Quantity
    """The whole ordered quantity, including any that has been received. 0 removes the line."""


class PurchaseOrderRequest(RequestModel):
    supplier: Code
    expected_on: BoundedDate
    is_sellable: bool = Field(False, description=_SELLABLE_DESCRIPTION)
    warehouse: Code = DEFAULT_WAREHOUSE_CODE
    status: Literal["open", "draft"] = "open"
    """A draft is not expected, and backs no promise, until it is placed."""
    reference: Code | None = Field(None, description=_("For example, the supplier's order number."))
    note: Note | None = Field(None, description=_("It is printed on the purchase order."))
    lines: list[PurchaseOrderLineRequest] = Field([], max_length=limits.MAX_PURCHASE_ORDER_LINES)
    """One line for each product. Only a draft may have none."""


class PurchaseOrderUpdate(RequestModel):
    expected_on: BoundedDate = build_update_field("The date on which the goods are due.")
    is_sellable: bool = build_update_field(_SELLABLE_DESCRIPTION)
    reference: Code | None = build_update_field("For example, the supplier's order number.")
    note: Note | None = build_update_field("It is printed on the purchase order.")
    lines: list[PurchaseOrderLineRequest] = Field([], max_length=limits.MAX_PURCHASE_ORDER_LINES)
    """The lines to add, change or remove. Other lines are unchanged."""


class PurchaseOrderCancellationRequest(RequestModel):
    reason: Name | None = None
    """Why the purchase order is cancelled. It is recorded in the event."""


class ReceiptLineRequest(PackableLine):
    quantity: Quantity
    """The quantity that arrived. It may exceed the outstanding quantity."""
    lot: Code | None = None
    """The lot's code. A product that tracks lots requires it."""
    expires_on: BoundedDate | None = None
    """The last day on which the lot is usable."""
    close: bool = False
    """Whether the rest of the line is no longer expected."""

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.quantity and not self.close:
            raise ValueError(_("a line needs a quantity above 0, unless it is being closed"))
        return self


class ReceiptRequest(RequestModel):
    lines: list[ReceiptLineRequest] = Field(min_length=1, max_length=limits.MAX_BULK_ITEMS)
    """What arrived. Repeat a SKU for each of its lots."""
    reference: Code | None = Field(None, description="The number of the supplier's delivery note.")


class PurchaseOrderLineView(BaseModel):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the line's quantities."""
    tracks_lots: bool
    """Whether a receipt of the product needs a lot."""
    quantity: Number
    """The ordered quantity."""
    received: Number
    """The quantity that has arrived."""
    outstanding: Number
    """The quantity that is still expected. It is 0 once the line is closed."""
    promised: Number
    """How much of the product's incoming stock carts and orders have, over all purchase orders
    of this warehouse."""


class PurchaseOrderSummary(VersionedView):
    id: UUID
    """The purchase order's id."""
    number: int
    """The sequential number, for people."""
    status: PurchaseOrderStatus
    """It is `closed` once nothing is outstanding, or `cancelled` if nothing was received."""
    supplier: str
    supplier_name: str
    """The supplier's name."""
    warehouse: str
    expected_on: date
    is_sellable: bool = Field(description=_SELLABLE_DESCRIPTION)
    is_overdue: bool
    """Whether it is open, and `expected_on` is before the warehouse's date."""
    reference: str | None
    """A reference of your choice, such as the supplier's order number."""
    note: str | None
    """The note to the supplier."""
    made_by: str
    created_at: datetime


class PurchaseOrderView(PurchaseOrderSummary):
    lines: list[PurchaseOrderLineView]
    """The lines, by SKU."""


class AffectedOrder(BaseModel):
    order_id: UUID
    order_number: int
    sku: str
    backordered: Number
    """The quantity that was incoming, and that this change has put on backorder."""


class PurchaseOrderResult(PurchaseOrderView):
    affected_orders: list[AffectedOrder]
    """The order lines for which this change left no supply in time."""


class ReceiptResult(PurchaseOrderResult):
    blocked_lots: list[BlockedLot]
    """The received lots that are quarantined or recalled. They are on hand, but unsellable."""


class PurchaseOrderQuery(PageQuery[Id]):
    status: PurchaseOrderStatus | None = None
    """Only the purchase orders with this status."""
    supplier: Code | None = None
    warehouse: Code | None = None
    sku: Code | None = None
    is_overdue: bool | None = None
    """Only the purchase orders that are overdue, or only the others."""
    q: Code | None = Field(None, description="The number, or part of the reference or supplier.")


class ReceiptView(BaseModel):
    id: int
    """The id of the stock movement."""
    at: datetime
    """When the receipt was recorded."""
    sku: str
    quantity: Number
    """The quantity that arrived."""
    lot: str | None
    """The lot's code."""
    expires_on: date | None
    """The last day on which the lot is usable."""
    reason: str | None
    """The ledger's text, which has the purchase order's number and the receipt's reference."""
    made_by: str
