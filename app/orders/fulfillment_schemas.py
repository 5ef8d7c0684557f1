from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal, Self, override
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.pack_schemas import PackableLine, PackView
from app.core import limits
from app.core.fields import (
    BoundedDate,
    Code,
    Name,
    Number,
    Quantity,
    ReasonRequest,
    RequestModel,
)
from app.core.messages import _
from app.core.pagination import PageQuery
from app.inventory.lot_queries import normalize_lot_code

Disposition = Literal["restock", "quarantine", "discard"]


class LineQuantity(PackableLine):
    """A quantity of one line of an order."""


class LotQuantity(RequestModel):
    code: Code
    """The lot's code."""
    quantity: Annotated[Quantity, Field(gt=0)]
    """The quantity of this lot, in the product's unit or in the line's `pack`."""


class _LineWithLots(LineQuantity):
    lots: list[LotQuantity] = Field([], max_length=limits.MAX_LOTS_PER_LINE)
    """The lots, which add up to `quantity`. Without them, a shipment takes the usable lots that
    expire first, and a return those that were shipped, if there is no doubt."""

    @model_validator(mode="after")
    def _validate_lots(self) -> Self:
        if len({normalize_lot_code(lot.code) for lot in self.lots}) < len(self.lots):
            raise ValueError(_("a lot of {sku} is listed more than once", sku=self.sku))
        if self.lots and (total := sum(lot.quantity for lot in self.lots)) != self.quantity:
            raise ValueError(
                _(
                    "the lots of {sku} add up to {total:f}, but its quantity is {quantity}",
                    sku=self.sku,
                    total=total,
                    quantity=self.quantity,
                )
            )
        return self

    @override
    def copy_in_base_unit(self, pack_quantity: Decimal) -> Self:
        line = super().copy_in_base_unit(pack_quantity)
        line.lots = [
            lot.model_copy(update={"quantity": lot.quantity * pack_quantity}) for lot in self.lots
        ]
        return line


class ShipmentLine(_LineWithLots):
    close: bool | None = None
    """`true` cancels the remainder of this line, and `false` keeps it open. By default, it is
    cancelled only if it is within the weight tolerance, and less than half of the ordered pack or,
    with no pack, less than one step."""


class ShipmentRequest(RequestModel):
    lines: list[ShipmentLine] = Field(min_length=1, max_length=limits.MAX_CART_LINES)
    """The quantities that were shipped."""
    reference: Name | None = Field(None, description="Such as the delivery note's number.")
    ahead_of_others: bool = Field(
        False, description="If stock is short, ship stock that higher-ranked orders need."
    )


class ReturnLine(_LineWithLots):
    quantity: Annotated[Quantity, Field(gt=0)]
    disposition: Disposition = Field(description="Only restocked goods can be sold again.")


class ReturnRequest(ReasonRequest):
    lines: list[ReturnLine] = Field(min_length=1, max_length=limits.MAX_CART_LINES)
    """The goods that were returned."""


class LotQuantityView(BaseModel):
    lot_id: int
    """The lot's id."""
    code: str
    """The lot's code."""
    expires_on: date | None
    """The last day on which the lot is usable. If it is null, the lot never expires."""
    quantity: Number
    """The quantity of this lot, in the product's unit."""


class _DocumentLineView(BaseModel):
    line_id: UUID
    """The id of the order's line."""
    sku: str
    quantity: Number
    """The quantity, in the product's unit."""
    lots: list[LotQuantityView]
    """The lots of the goods. It is empty if the product did not track lots."""


class _DocumentView(BaseModel):
    id: UUID
    """The document's id."""
    made_by: str
    created_at: datetime
    voided_at: datetime | None
    """When the document was voided, if it was."""
    voided_by: str | None
    """The name of the user or key that voided the document."""
    void_reason: str | None
    """Why the document was voided."""


class ShipmentLineView(_DocumentLineView):
    close: bool
    """Whether the remainder of the line was cancelled."""


class ShipmentView(_DocumentView):
    reference: str | None
    """The sender's reference, such as the delivery note's number."""
    lines: list[ShipmentLineView]
    """The quantities that were shipped."""


class ShipmentList(BaseModel):
    items: list[ShipmentView]
    """The order's shipments, including voided ones."""


class ReturnLineView(_DocumentLineView):
    disposition: Disposition
    """What was done with the goods."""


class ReturnView(_DocumentView):
    reason: str
    """Why the goods were returned."""
    lines: list[ReturnLineView]
    """The goods that were returned."""


class ReturnList(BaseModel):
    items: list[ReturnView]
    """The order's returns, including voided ones."""


class BackorderRequest(RequestModel):
    lines: list[LineQuantity] = Field(
        min_length=1,
        max_length=limits.MAX_CART_LINES,
        description="The quantities that remain on backorder.",
    )


class PickListQuery(PageQuery[UUID]):
    delivery_date: BoundedDate | None = Field(
        None, description="The default is the orders that have no delivery date."
    )
    warehouse: Code = DEFAULT_WAREHOUSE_CODE


class Pick(BaseModel):
    order_id: UUID
    order_number: int
    customer: str | None
    po_number: str | None
    quantity: Number
    """The quantity to pick for this order."""
    pack: PackView | None
    """The pack in which the line was ordered, if any."""
    pack_count: int | None
    """The number of whole packs in `quantity`, if the line was ordered in a pack."""
    short: Number = Field(description="The additional quantity that is allocated but not on hand.")
    incoming: Number
    """The additional quantity that a purchase order has yet to deliver."""
    lots: list[LotQuantityView]
    """The lots to pick `quantity` from, if the product tracks lots. No other pick is given them."""


class PickItem(BaseModel):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    quantity: Number
    """The quantity to pick for all orders of the page."""
    picks: list[Pick]
    """The orders that need the product."""


class PickList(BaseModel):
    items: list[PickItem] = Field(description="By SKU, for one page of orders, oldest first.")
    next: str | None
    """Pass it as `after`. Null on the last page."""
    dates: list[date] = Field(description="The delivery dates that have open orders.")
