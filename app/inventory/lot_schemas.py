from datetime import date, datetime
from typing import Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.core.fields import BoundedDate, Code, Id, Note, Number, ReasonRequest
from app.core.messages import _
from app.core.pagination import PageQuery
from app.core.versions import VersionedView
from app.inventory.models import LotStatus
from app.inventory.schemas import ShortOrder

NoticeState = Literal["pending", "sent", "unsent"]


class LotQuery(PageQuery[Id]):
    sku: Code | None = None
    code: Code | None = Field(None, description="A lot's code, in any letter case.")
    q: Code | None = Field(
        None, description="Words in the lot's code, or its product's name, SKU or category."
    )
    status: LotStatus | None = None
    """Selects the lots with one status."""
    warehouse: Code | None = Field(
        None, description="Selects the lots that have been there, and limits `on_hand` to it."
    )
    in_stock: bool | None = Field(None, description="Selects the lots with, or without, stock.")
    expires_from: BoundedDate | None = Field(None, description="The earliest expiry date.")
    expires_to: BoundedDate | None = Field(None, description="The latest expiry date.")


class LotStockView(BaseModel):
    warehouse: str
    on_hand: Number
    """The lot's physical quantity in the warehouse."""
    is_expired: bool
    """Whether the expiry date has passed in the warehouse's time zone."""


class LotView(VersionedView):
    id: int
    """The lot's id."""
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    code: str
    """The lot's code, as it was first written."""
    expires_on: date | None
    """The last day on which the lot is usable. `null` if it never expires."""
    status: LotStatus
    """Only a `released` lot can be sold."""
    status_reason: str | None
    """The reason that was given for the latest change of status."""
    status_changed_at: datetime | None
    """When the status last changed, if it has."""
    created_at: datetime
    on_hand: Number
    """The physical quantity, whether it is sellable or not."""
    warehouses: list[LotStockView]
    """The warehouses that have some of it."""


class LotStatusRequest(ReasonRequest):
    status: LotStatus
    """The new status. Only a `released` lot can be sold."""
    notify_customers: bool = Field(
        False, description="E-mails everyone who received the recalled lot and has not been told."
    )
    message: Note | None = Field(
        None, description="Instructions for the e-mail. The reason is not sent to customers."
    )

    @model_validator(mode="after")
    def _validate_notification(self) -> Self:
        if self.notify_customers and self.status != LotStatus.RECALLED:
            raise ValueError(_("notify_customers is allowed only for a recall"))
        if self.message and not self.notify_customers:
            raise ValueError(_("a message is sent only with notify_customers"))
        return self


class LotCorrectionRequest(ReasonRequest):
    expires_on: BoundedDate | None = Field(
        description=_("`null` means that the lot never expires.")
    )


class LotChangeResult(LotView):
    short_orders: list[ShortOrder]
    """The orders for the product that its sellable stock does not cover."""


class LotRecipient(BaseModel):
    """A customer or guest who received a lot. One with several addresses is listed for each."""

    customer: str | None
    """The customer's ref. `null` for a guest."""
    name: str | None
    """The name of the customer or guest."""
    email: str | None
    """The address of the orders' contact, or else the customer's."""
    phone: str | None
    """The telephone number of the orders' contact, or else the customer's."""
    quantity: Number
    """The quantity that was shipped, without voided shipments."""
    returned: Number
    """The quantity that was returned."""
    order_numbers: list[int]
    """The numbers of the orders, oldest first."""
    last_order_id: UUID
    """The id of the latest of the orders."""
    notice: NoticeState | None
    """The state of the e-mail about the current recall. `null` if there is none."""


class LotStatusResult(LotChangeResult):
    recipients: list[LotRecipient]
    """Everyone who received the lot. It is empty if the lot is released."""
    notified: int
    """The number of e-mails that this request created."""
    unreachable: list[LotRecipient]
    """The `recipients` who have no e-mail address."""


class LotReceipt(BaseModel):
    at: datetime
    """When it was received."""
    warehouse: str
    quantity: Number
    """The quantity that was received."""
    purchase_order_id: UUID | None
    """The id of the purchase order, if it was received against one."""
    supplier: str | None
    """The ref of the purchase order's supplier."""
    supplier_name: str | None
    """The name of the purchase order's supplier."""
    reason: str | None
    """The reason that was given for the movement."""


class LotShipment(BaseModel):
    order_id: UUID
    order_number: int
    customer: str | None
    """The customer's ref. `null` for a guest."""
    name: str | None
    """The name of the customer or guest."""
    quantity: Number
    """The quantity that was shipped, without voided shipments."""
    returned: Number
    """The quantity that was returned."""
    shipped_at: datetime
    """When the order was last shipped from this lot."""


class LotTrace(BaseModel):
    """`received + returned + adjusted = shipped + written_off + on_hand`."""

    received: Number
    """The quantity of all receipts. For an opening lot, it includes the initial stock."""
    returned: Number
    """The quantity that customers returned, without voided returns."""
    adjusted: Number
    """The net change from counts, and from stock that entered or left tracking."""
    shipped: Number
    """The quantity that was shipped, without voided shipments."""
    written_off: Number
    """The quantity of write-offs, and of returns that were not put back on hand."""
    on_hand: Number
    """The physical quantity in all warehouses."""
    receipts: list[LotReceipt]
    """Where the lot came from, oldest first."""
    shipments: list[LotShipment]
    """Each order that was shipped some of it, oldest first."""
    recipients: list[LotRecipient]
    """The customers and guests of those orders."""
