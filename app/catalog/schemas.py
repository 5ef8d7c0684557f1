from datetime import date, time
from decimal import Decimal
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    Field,
    field_validator,
    model_validator,
)

from app.catalog.gs1 import normalize_gtin
from app.catalog.pack_schemas import PackList
from app.core import limits
from app.core.addresses import Address
from app.core.fields import (
    BoundedDate,
    Code,
    Fraction,
    Money,
    Name,
    Note,
    Number,
    Price,
    Quantity,
    RequestModel,
    Seconds,
    TimeZone,
    build_omittable_field,
)
from app.core.messages import _
from app.core.versions import VersionedItem, VersionedView
from app.core.weekdays import Weekday, WeekdayList

Gtin = Annotated[Code, AfterValidator(normalize_gtin), Field(examples=["5901234123457"])]


class ProductRequest(VersionedItem):
    sku: Code
    name: Name = build_omittable_field()
    """The product's name. A new product requires it."""
    price: Price = build_omittable_field(description=_("The net price of one unit."))
    description: Note | None = Field(None, description=_("Plain text that the shop shows."))
    gtin: Gtin | None = Field(
        None, description=_("The number in its barcode, such as an EAN or UPC.")
    )
    category: Code | None = None
    """The name of the product's category."""
    active: bool = Field(True, description="Whether the product is sold.")
    public: bool = Field(False, description="Whether guests may buy the product.")
    tracks_stock: bool = Field(
        True, description=_("Off for a fee, a deposit or a service, which is always available.")
    )
    tracks_lots: bool = Field(
        False,
        description=_("Whether its stock is kept by lot. Existing stock becomes an undated lot."),
    )
    unit: Code = "piece"
    """The unit of the product's quantities, such as `kg`."""
    step: Annotated[Quantity, Field(gt=0)] = Field(
        Decimal(1), description=_("An ordered quantity must be a multiple of this.")
    )
    packs: PackList = Field([], description="The packs in which it can be ordered, such as a case.")
    min_quantity: Quantity = Decimal(0)
    """The smallest quantity that may be ordered."""
    guest_max_quantity: Annotated[Quantity, Field(gt=0)] | None = Field(
        Decimal(20),
        description=_(
            "The most that a guest may order, in the product's unit. `null` is no limit."
        ),
    )
    weight_tolerance: Fraction = Field(
        Decimal(0),
        description=_("How far a picked weight may differ from the ordered one: 0.1 is 10%."),
    )
    tax_rate: Fraction = Field(Decimal(0), description=_("0.23 is 23%."))
    ttl_seconds: Seconds | None = Field(None, description=_("Pins the time to live of a hold."))
    ttl_until: AwareDatetime | None = Field(None, description=_("When the pinned TTL ends."))
    vip_minimum: Quantity = Field(
        Decimal(0), description=_("The quantity that only VIPs may hold.")
    )
    vip_minimum_pinned: bool = Field(False, description=_("Excludes the VIP minimum from tuning."))
    vip_minimum_floor: Quantity = Decimal(0)
    """The lowest VIP minimum that tuning may set."""
    vip_minimum_ceiling: Quantity | None = None
    """The highest VIP minimum that tuning may set."""
    vip_window_seconds: Annotated[int, Field(ge=1, le=600, strict=True)] | None = Field(
        None,
        description=_(
            "How long VIPs' requests are collected before the VIP minimum is shared among them."
        ),
    )

    @model_validator(mode="after")
    def _validate_vip_minimum_bounds(self) -> Self:
        floor, ceiling = self.vip_minimum_floor, self.vip_minimum_ceiling
        if ceiling is not None and ceiling < floor:
            raise ValueError(
                _(
                    "vip_minimum_ceiling {ceiling} is below vip_minimum_floor {floor}",
                    ceiling=ceiling,
                    floor=floor,
                )
            )
        return self

    @model_validator(mode="after")
    def _reset_ttl_until(self) -> Self:
        """Treat `ttl_until` as set with `ttl_seconds`, so a new pin does not inherit an old end."""
        if "ttl_seconds" in self.model_fields_set:
            self.model_fields_set.add("ttl_until")
        return self


class BarcodeQuery(RequestModel):
    text: str = Field(min_length=1, max_length=limits.MAX_BARCODE_LENGTH)
    """A GS1 barcode as scanned or typed: raw, with parentheses, a Digital Link or a plain GTIN."""


class BarcodeView(BaseModel):
    gtin: str
    """The product's GTIN, padded to 14 digits."""
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    lot: str | None
    """The lot code, if the barcode has one."""
    expires_on: date | None
    """The barcode's expiry date, or else its best-before date."""
    quantity: Number | None
    """The barcode's net weight, net volume or count, in the product's unit."""


class CategoryRequest(RequestModel):
    ttl_seconds: Seconds | None
    """The time to live of its products' holds. With `null`, the installation's applies."""


class CategoryView(VersionedView):
    name: str
    """The category's name."""
    ttl_seconds: int | None
    """The time to live of its products' holds. With `null`, the installation's applies."""


class PriceRequest(VersionedItem):
    customer: Code
    sku: Code
    price: Price | None = Field(description=_("`null` restores the list price."))


class PriceView(VersionedView):
    sku: str
    name: str
    """The product's name."""
    list_price: Money
    """The net price of one unit for other customers."""
    price: Money
    """The customer's net price of one unit."""


class WarehouseRequest(RequestModel):
    name: Name = build_omittable_field()
    """The warehouse's name. A new warehouse requires it."""
    timezone: TimeZone = "UTC"
    """The IANA time zone of the cut-off and of delivery dates."""
    cut_off: time | None = Field(
        None, description=_("The last local time to order for the next day.")
    )
    delivery_weekdays: WeekdayList = Field(
        [],
        description=_("The weekdays on which the warehouse delivers. With none, it does on all."),
    )
    closed_dates: list[BoundedDate] = Field(
        [],
        max_length=limits.MAX_CLOSED_DATES,
        description="The dates with no deliveries. It replaces the whole list.",
    )
    booking_horizon_days: int = Field(
        365,
        ge=1,
        le=limits.MAX_DAYS_AHEAD,
        strict=True,
        description=_("How many days ahead a delivery may be ordered."),
    )
    seller_name: Name | None = Field(None, description=_("The business that delivery notes name."))
    address: Address | None = Field(None, description="Where goods are dispatched from.")

    @field_validator("cut_off")
    @classmethod
    def _validate_local_time(cls, cut_off: time | None) -> time | None:
        if cut_off and cut_off.tzinfo:
            raise ValueError(
                _("cut_off must be a local time, such as 22:00; set the zone in timezone")
            )
        return cut_off

    @field_validator("closed_dates")
    @classmethod
    def _sort_closed_dates(cls, closed_dates: list[date]) -> list[date]:
        return sorted(set(closed_dates))


class WarehouseView(VersionedView):
    code: str
    """The warehouse's unique code."""
    name: str
    """The warehouse's name."""
    timezone: str
    """The IANA time zone of the cut-off and of delivery dates."""
    cut_off: str | None
    """The last local time to order for the next day."""
    delivery_weekdays: list[Weekday]
    """The weekdays on which the warehouse delivers. With none, it does on all."""
    closed_dates: list[date]
    """The dates with no deliveries, in ascending order."""
    booking_horizon_days: int
    """How many days ahead a delivery may be ordered."""
    seller_name: str | None
    """The business that delivery notes name."""
    address: Address | None
    """Where goods are dispatched from."""

    @field_validator("cut_off", mode="before")
    @classmethod
    def _format_cut_off(cls, cut_off: time | None) -> str | None:
        return cut_off.isoformat("minutes") if cut_off else None
