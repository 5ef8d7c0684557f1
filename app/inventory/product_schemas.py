"""The two views of a product: one for shoppers, and one for staff and integrations."""

from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel, Field, RootModel

from app.catalog.image_schemas import PhotoFields
from app.catalog.pack_schemas import PackView
from app.catalog.products import calculate_guest_limit
from app.catalog.schemas import CategoryView
from app.core.fields import Money, Number
from app.core.money import ZERO
from app.core.versions import VersionedView


class _StockFields(BaseModel):
    warehouse: str
    incoming_available: Number = Field(
        ZERO,
        description="What purchase orders could supply by `delivery_date`, besides `available`. "
        "It is 0 with no date.",
    )


class ShopStockView(_StockFields):
    available: Number = Field(
        description="The most that the caller could hold now: whole steps, without the VIP "
        "minimum unless the caller is a VIP. A guest is also limited by `guest_max_quantity`."
    )


class StockView(_StockFields):
    on_hand: Number
    """The physical quantity."""
    held: Number
    """The quantity that carts hold."""
    locked: Number
    """The quantity that orders in checkout have locked."""
    allocated: Number
    """The quantity that is promised to confirmed orders, and not shipped."""
    backordered: Number
    """The quantity that confirmed orders are waiting for."""
    unsellable: Number = ZERO
    """The quantity on hand that is expired, quarantined or recalled."""
    incoming: Number = ZERO
    """The quantity that carts and orders have been promised from purchase orders."""
    available: Number
    """The sellable quantity on hand that can still be promised for the delivery date."""
    # The promises of stock on hand that no sellable stock covers.
    uncovered: Decimal = Field(ZERO, exclude=True)


class _ProductFields(PhotoFields):
    """The fields that every role is sent."""

    sku: str
    name: str
    """The product's name."""
    description: str | None
    """The product's description, as plain text."""
    gtin: str | None
    """The number in the product's barcode, padded to 14 digits."""
    category: str | None
    """The name of the product's category."""
    active: bool
    """Whether the product is sold."""
    public: bool
    """Whether guests may buy the product."""
    tracks_stock: bool
    """If it is false, the product is always available, and `stock.available` is 1000000000."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    step: Number
    """An ordered quantity must be a multiple of this."""
    packs: list[PackView]
    """The packs that a line of a request may name as its `pack`."""
    min_quantity: Number
    """The smallest quantity that may be ordered."""
    guest_max_quantity: Number | None
    """The most that a guest may order. `null` is no limit."""
    weight_tolerance: Number
    """How far a picked weight may differ from the ordered one: 0.1 is 10%."""
    price: Money = Field(description="For a buyer, the customer's own price.")
    tax_rate: Number
    effective_ttl_seconds: int
    """The time to live of a new hold."""

    @property
    def guest_limit(self) -> Decimal | None:
        if self.guest_max_quantity is None:
            return None
        return calculate_guest_limit(self.guest_max_quantity, self.min_quantity, self.step)


class ShopProductView(_ProductFields):
    """A product as buyers, guests and visitors see it."""

    stock: ShopStockView
    """The stock in one warehouse."""


class BackOfficeProductView(VersionedView, _ProductFields):
    """A product as staff and integrations see it."""

    tracks_lots: bool
    """Whether its stock is kept by lot."""
    ttl_seconds: int | None
    """The pinned time to live of a hold."""
    ttl_until: datetime | None
    """When the pinned time to live ends."""
    tuned_ttl_seconds: int | None
    """The time to live that tuning has set."""
    vip_minimum: Number
    """The quantity that only VIPs may hold."""
    vip_minimum_pinned: bool
    """Whether the VIP minimum is excluded from tuning."""
    vip_minimum_floor: Number
    """The lowest VIP minimum that tuning may set."""
    vip_minimum_ceiling: Number | None
    """The highest VIP minimum that tuning may set."""
    vip_window_seconds: int | None
    """How long VIPs' requests are collected before the VIP minimum is shared among them."""
    stock: StockView
    """The stock in one warehouse."""


class ProductView(RootModel[BackOfficeProductView | ShopProductView]):
    """A product, in the view for the caller's role."""


class ShopCategoryView(BaseModel):
    """A category as buyers, guests and visitors see it."""

    name: str = Field(description="Pass it as `category` to list its products.")


class ListedCategoryView(RootModel[CategoryView | ShopCategoryView]):
    """A category, in the view for the caller's role."""
