from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

from sqlalchemy import CheckConstraint, Computed, Date, ForeignKey, Index, Text, column, func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, ExcludeConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import BooleanDefaultFalse, IdentityColumn, Record, VersionColumn
from app.core.db.search import fold_text
from app.core.fields import JsonObject

DEFAULT_WAREHOUSE_CODE = "main"

_SKU, _NAME = column("sku", Text), column("name", Text)
_SEARCHED_TEXT = _SKU + " " + _NAME + " " + func.coalesce(column("category", Text), "")


class WarehouseRecord(Record):
    __tablename__ = "warehouses"

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    timezone: Mapped[str] = mapped_column(server_default="UTC")
    # Until this local time, an order may be for delivery on the next day.
    cut_off: Mapped[time | None]
    # The values of `Weekday`. An empty list allows every day.
    delivery_weekdays: Mapped[list[str]] = mapped_column(server_default="{}")
    closed_dates: Mapped[list[date]] = mapped_column(ARRAY(Date), server_default="{}")
    booking_horizon_days: Mapped[int] = mapped_column(server_default="365")
    seller_name: Mapped[str | None]
    # The fields of an `Address`.
    address: Mapped[JsonObject | None]


class SellerRecord(Record):
    __tablename__ = "seller"
    __table_args__ = (CheckConstraint("id", name="has_one_row"),)

    id: Mapped[bool] = mapped_column(primary_key=True, server_default="true")
    version: Mapped[VersionColumn]
    name: Mapped[str | None]
    logo_id: Mapped[UUID | None]


class ImageRecord(Record):
    """Two sizes of a picture, as WebP. One row refers to it, and deletes it when it is replaced."""

    __tablename__ = "images"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    content: Mapped[bytes]
    thumbnail: Mapped[bytes]


class CategoryRecord(Record):
    __tablename__ = "categories"

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[VersionColumn]
    ttl_seconds: Mapped[int | None]


class ProductRecord(Record):
    __tablename__ = "products"
    __table_args__ = (
        CheckConstraint("step > 0", name="has_a_step"),
        # Guarantee: a barcode names one product. A unique index would refuse a swap in a statement.
        ExcludeConstraint(
            ("gtin", "="),
            name="products_one_per_gtin",
            using="btree",
            where="gtin IS NOT NULL",
            deferrable=True,
        ),
        Index(None, "category", "sku_key"),
        Index(None, "name_key", "sku_key"),
        Index(None, "price", "sku_key"),
    )

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    sku: Mapped[str]
    # The result of `normalize_sku`.
    sku_key: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # The sort key of `name`. It is truncated, because the size of an index entry is limited.
    name_key: Mapped[str] = mapped_column(Computed(func.left(fold_text(_NAME), 100), True))
    search_text: Mapped[str] = mapped_column(Computed(fold_text(_SEARCHED_TEXT), True))
    description: Mapped[str | None]
    photo_id: Mapped[UUID | None]
    gtin: Mapped[str | None]
    category: Mapped[str | None]
    active: Mapped[bool]
    public: Mapped[bool]
    tracks_stock: Mapped[bool] = mapped_column(server_default="true")
    tracks_lots: Mapped[BooleanDefaultFalse]

    unit: Mapped[str]
    step: Mapped[Decimal]
    # The fields of each `PackView`.
    packs: Mapped[list[JsonObject]] = mapped_column(JSONB, server_default="[]")
    min_quantity: Mapped[Decimal]
    # If it is null, guests have no limit.
    guest_max_quantity: Mapped[Decimal | None] = mapped_column(server_default="20")
    weight_tolerance: Mapped[Decimal]
    price: Mapped[Decimal]
    tax_rate: Mapped[Decimal]

    ttl_seconds: Mapped[int | None]
    ttl_until: Mapped[datetime | None]
    tuned_ttl_seconds: Mapped[int | None]

    vip_minimum: Mapped[Decimal]
    vip_minimum_pinned: Mapped[bool]
    vip_minimum_floor: Mapped[Decimal]
    vip_minimum_ceiling: Mapped[Decimal | None]
    vip_window_seconds: Mapped[int | None]


class CustomerPriceRecord(Record):
    __tablename__ = "prices"

    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"), primary_key=True)
    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"), primary_key=True)
    version: Mapped[VersionColumn]
    # A removed price is null, so that its version is not used again.
    price: Mapped[Decimal | None]
