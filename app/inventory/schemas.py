from datetime import date, datetime
from decimal import Decimal
from typing import ClassVar, Literal, Self, override
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.pack_schemas import PackableLine, PackView
from app.catalog.products import TunedSetting
from app.core.fields import (
    BoundedDate,
    Code,
    Id,
    JsonObject,
    Money,
    Name,
    Number,
    PageLimit,
    Quantity,
    ReasonRequest,
    RequestModel,
)
from app.core.messages import _, join_messages
from app.core.money import ZERO
from app.core.pagination import PageQuery
from app.holds.schemas import (
    CartLineView,
    LineChange,
    LineRequest,
    LineTypeName,
    OrderLineView,
    describe_price_change,
)
from app.inventory.models import LotStatus

ShortagePolicy = Literal["ask", "backorder", "trim", "refuse"]
MovementKind = Literal["receipt", "write_off", "count", "transfer"]


class StockLineRequest(PackableLine, LineRequest):
    kind: Literal[LineTypeName.STOCK] = LineTypeName.STOCK
    quantity: Quantity = Field(description="0 removes the line.")
    on_shortage: ShortagePolicy | None = Field(
        None, description="The default is `ask` in a cart, and `refuse` in a one-call order."
    )


class StockLineChange(LineChange):
    kind: Literal[LineTypeName.STOCK] = LineTypeName.STOCK
    stock_id: int
    quantity: Decimal
    # The fields of the `PackView` in which `quantity` was requested, if any.
    pack: JsonObject | None = None
    on_shortage: ShortagePolicy
    price: Decimal
    tax_rate: Decimal


class Shortage(BaseModel):
    """Why a request was not held in full, at the time when it was applied."""

    missing: Number
    """The quantity that could not be held."""
    held_by_others: Number
    """The quantity that other carts and orders in checkout hold."""
    kept_for_vip: Number
    """The available quantity that only VIPs may hold."""
    expiring: Number = ZERO
    """The available quantity that expires too soon for the delivery date and the shelf life."""
    next_expected_on: date | None = None
    """The first delivery date for which purchase orders could supply more."""
    message: str | None = None
    """The cause in a sentence, if it is an expiry date, a later delivery or a guest's limit."""
    is_guest_limit: bool = Field(False, exclude=True)


class StockCartLineView(CartLineView):
    is_extendable: ClassVar[bool] = True
    at_risk_message: ClassVar[str] = _(
        "The warehouse has less stock than was recorded. Part of your hold may be unavailable."
    )

    kind: Literal[LineTypeName.STOCK] = LineTypeName.STOCK
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    requested: Number
    """The quantity that the buyer requested."""
    pack: PackView | None = None
    """The pack in which the line was requested, unless that pack has since been edited."""
    held: Number
    """The quantity that is held."""
    incoming: Number
    """The part of `held` that has not arrived."""
    backordered: Number
    """The quantity that would be backordered at checkout."""
    on_shortage: ShortagePolicy
    """What happens to a quantity that is not available."""
    shortage: Shortage | None
    """Why the request was not held in full, if it was not."""
    price: Money
    """The net price of one unit."""
    tax_rate: Number
    last_price: Decimal = Field(exclude=True)
    stock_id: int = Field(exclude=True)
    photo_id: UUID | None = Field(exclude=True)

    @property
    def needs_shortage_choice(self) -> bool:
        return bool(self.shortage) and self.requested > self.held and not self.backordered

    @override
    def to_request(self) -> StockLineRequest:
        request = StockLineRequest(
            sku=self.sku, quantity=self.requested, on_shortage=self.on_shortage
        )
        return request.with_source_pack(self.pack)

    @override
    def is_increased_by(self, change: LineChange) -> bool:
        assert isinstance(change, StockLineChange)
        # Choosing to backorder the missing quantity holds nothing more.
        is_backorder = change.on_shortage == "backorder"
        return change.quantity > (self.requested if is_backorder else self.held)

    @override
    def describe_change_since(self, lapsed_line: CartLineView) -> str | None:
        assert isinstance(lapsed_line, StockCartLineView)
        differences = []
        if self.held < lapsed_line.requested:
            template = _("{held} of {requested} {unit} held")
            differences.append(
                template.with_parameters(
                    held=self.held, requested=lapsed_line.requested, unit=self.unit
                )
            )
        if self.price != lapsed_line.last_price:
            differences.append(describe_price_change(self.price, lapsed_line.last_price))
        return join_messages("; ", differences) or None


class StockOrderLineView(OrderLineView):
    kind: Literal[LineTypeName.STOCK] = LineTypeName.STOCK
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    quantity: Number
    """The ordered quantity."""
    pack: PackView | None = None
    """The pack in which the line was ordered, as it was then."""
    tracks_stock: bool = True
    """If it is false, the line is not picked, and is delivered with the order's first goods."""
    allocated: Number
    """The quantity that is reserved for the order, and not shipped."""
    incoming: Number
    """The quantity that is promised from a purchase order, and has not arrived."""
    backordered: Number
    """The quantity that is waiting for stock."""
    shipped: Number
    """The quantity that was shipped."""
    returned: Number
    """The quantity that was returned."""
    short: Number = Field(description="The part of `allocated` that no sellable stock covers.")
    billed: Number = Field(description="The quantity to pay for, less cancellations and returns.")
    price: Money
    """The net price of one unit."""
    tax_rate: Number

    @override
    def to_request(self) -> StockLineRequest:
        return StockLineRequest(sku=self.sku, quantity=self.quantity).with_source_pack(self.pack)


class WarehouseQuery(RequestModel):
    warehouse: Code | None = Field(None, description="The default is the buyer's own, or `main`.")


class AvailabilityQuery(WarehouseQuery):
    delivery_date: BoundedDate | None = Field(
        None, description="Availability is for this date. The default is as soon as possible."
    )


class HoldQuery(RequestModel):
    sku: Code
    limit: PageLimit = 100


class HoldView(BaseModel):
    cart_id: UUID
    customer: str | None
    """The customer's ref. `null` for a guest."""
    vip: bool
    """Whether the customer is a VIP."""
    warehouse: str
    quantity: Number
    """The quantity that is held."""
    incoming: Number
    """The part of `quantity` that has not arrived."""
    delivery_date: date | None
    """The date for which it is held. `null` is as soon as possible."""
    waiting: Number
    """The quantity that is waiting for a VIP window to close."""
    is_hard: bool
    """Whether checkout has locked the hold."""
    order_id: UUID | None
    """The id of the cart's order, if it has one."""
    extensions: int
    """How many times the hold was extended."""
    created_at: datetime
    expires_at: datetime
    """When the hold expires."""


class HoldList(BaseModel):
    items: list[HoldView]
    """The product's holds."""


class HoldReleaseRequest(ReasonRequest):
    cart_id: UUID
    sku: Code


class MovementRequest(PackableLine):
    kind: MovementKind
    """The kind of movement."""
    quantity: Quantity = Field(description=_("For a count, the counted quantity."))
    expected_on_hand: Quantity | None = Field(
        None,
        description="The recorded quantity of the product, or of its `lot`, when counted. "
        "It is in the product's unit, even with `pack`.",
    )
    warehouse: Code = DEFAULT_WAREHOUSE_CODE
    to_warehouse: Code | None = Field(None, description="The destination of a transfer.")
    reason: Name | None = None
    """The reason that was given for the movement."""
    lot: Code | None = Field(
        None, description="The lot's code, in any letter case, if the product tracks lots."
    )
    expires_on: BoundedDate | None = Field(
        None, description="The lot's last usable day. A new lot without one never expires."
    )

    @model_validator(mode="after")
    def _validate_fields_of_kind(self) -> Self:
        if self.kind == "count" and self.expected_on_hand is None:
            raise ValueError(_("a count needs expected_on_hand, so that it cannot undo a shipment"))
        if (self.kind == "transfer") != (self.to_warehouse is not None):
            raise ValueError(
                _("to_warehouse is required for a transfer, and not allowed otherwise")
            )
        if self.to_warehouse == self.warehouse:
            raise ValueError(_("a transfer needs two different warehouses"))
        return self


class ShortOrder(BaseModel):
    order_id: UUID
    sku: str
    warehouse: str
    short: Number
    """The quantity that is allocated to the order, but is not on hand."""


class BlockedLot(BaseModel):
    lot_id: int
    sku: str
    lot: str
    """The lot's code."""
    status: LotStatus
    """The lot's status."""


class MovementsResult(BaseModel):
    saved: int
    """The number of movements that were recorded."""
    short_orders: list[ShortOrder] = Field(
        description="The orders that the remaining stock does not cover."
    )
    blocked_lots: list[BlockedLot]
    """The quarantined or recalled lots that were received. That stock cannot be sold."""


class MovementQuery(PageQuery[Id]):
    sku: Code | None = None
    warehouse: Code | None = None
    lot: Code | None = Field(None, description="A lot's code, in any letter case.")


class MovementView(BaseModel):
    id: int
    """The movement's id."""
    at: datetime
    """When the movement was recorded."""
    sku: str
    warehouse: str
    kind: str
    """The kind of movement."""
    change: Number
    """The change of the quantity on hand. It is negative for a decrease."""
    on_hand: Number
    """The quantity on hand after the movement."""
    made_by: str
    reason: str | None
    """The reason that was given for the movement."""
    order_id: UUID | None
    """The id of the order that caused the movement, if any."""
    lot_id: int | None
    """The id of the lot that moved, if any."""
    lot: str | None
    """The code of the lot that moved, if any."""
    purchase_order_id: UUID | None
    """The id of the purchase order that was received, if any."""


class TuningQuery(PageQuery[Id]):
    sku: Code | None = None


class TuningChangeView(BaseModel):
    id: int
    """The change's id."""
    at: datetime
    """When the change was made."""
    sku: str
    setting: TunedSetting
    """The name of the setting."""
    before: Number
    """The setting's previous value."""
    after: Number
    """The setting's new value."""
    evidence: JsonObject
    """The measurements on which the change was based."""
    reverted_at: datetime | None
    """When the change was reverted, if it was."""
