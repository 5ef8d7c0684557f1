from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from uuid import UUID

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint, func, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import (
    BooleanDefaultFalse,
    CreatedAtColumn,
    DecimalDefaultZero,
    IdentityColumn,
    IntegerDefaultZero,
    Record,
    VersionColumn,
)
from app.core.fields import JsonObject


class LotStatus(StrEnum):
    RELEASED = auto()
    QUARANTINED = auto()
    RECALLED = auto()


class StockRecord(Record):
    """One product in one warehouse. Stock is reserved only under this row's lock."""

    __tablename__ = "stock"
    __table_args__ = (
        UniqueConstraint("product_id", "warehouse_id"),
        # Guarantee: no quantity is released twice. The reserved total may exceed on_hand, because
        # a count can find less than was recorded.
        CheckConstraint(
            "least(on_hand, held, locked, allocated, backordered) >= 0", name="is_not_negative"
        ),
        Index(
            "stock_with_a_queue_idx",
            "id",
            postgresql_where=text("backordered > 0 OR window_closes_at IS NOT NULL"),
        ),
        Index("stock_short_idx", "id", postgresql_where=text("short > 0")),
        Index(
            None, "schedule_expires_at", postgresql_where=text("schedule_expires_at IS NOT NULL")
        ),
    )

    id: Mapped[IdentityColumn]
    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"))
    warehouse_id: Mapped[int] = mapped_column(ForeignKey("warehouses.id"))
    # A copy of `products.tracks_stock`, so that the row's lock guards it. If it is false, every
    # counter stays 0.
    is_tracked: Mapped[bool] = mapped_column(server_default="true")
    on_hand: Mapped[DecimalDefaultZero]
    held: Mapped[DecimalDefaultZero]
    locked: Mapped[DecimalDefaultZero]
    allocated: Mapped[DecimalDefaultZero]
    backordered: Mapped[DecimalDefaultZero]
    # The sum of `short` over the order lines.
    short: Mapped[DecimalDefaultZero]
    window_closes_at: Mapped[datetime | None]
    # A `StockSchedule`, if the row has lots or sellable purchase orders. It is derived from other
    # tables, and the first lock after `schedule_expires_at` derives it again.
    schedule: Mapped[JsonObject | None]
    schedule_expires_at: Mapped[datetime | None]
    # Whether the promises in `schedule` exceed its lots, so that SQL need not match their dates.
    has_overcommitted_lots: Mapped[BooleanDefaultFalse]


class LotRecord(Record):
    """A batch of a product. It may change only while all stock rows of the product are locked."""

    __tablename__ = "lots"
    # Guarantee: a lot code has one expiry date.
    __table_args__ = (UniqueConstraint("product_id", "code_key"),)

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    created_at: Mapped[CreatedAtColumn]
    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"))
    code: Mapped[str]
    # The case-folded `code`.
    code_key: Mapped[str]
    # The last day on which the lot is usable. If it is null, the lot never expires.
    expires_on: Mapped[date | None]
    status: Mapped[str] = mapped_column(server_default=LotStatus.RELEASED)
    status_reason: Mapped[str | None]
    status_changed_at: Mapped[datetime | None]
    # Whether it was created for the stock that the product had when it began to track lots.
    is_opening: Mapped[BooleanDefaultFalse]


class StockLotRecord(Record):
    """One lot in one warehouse. If a product tracks lots, these add up to `stock.on_hand`."""

    __tablename__ = "stock_lots"
    __table_args__ = (
        CheckConstraint("on_hand >= 0", name="is_not_negative"),
        Index(None, "stock_id", postgresql_where=text("on_hand > 0")),
    )

    lot_id: Mapped[int] = mapped_column(ForeignKey("lots.id"), primary_key=True)
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"), primary_key=True)
    on_hand: Mapped[Decimal]


class PromiseMixin:
    """The columns of a `Requirement`, and the promised quantity that has not arrived."""

    due_on: Mapped[date] = mapped_column(server_default=func.current_date())
    is_scheduled: Mapped[BooleanDefaultFalse]
    shelf_life_days: Mapped[IntegerDefaultZero]
    incoming: Mapped[DecimalDefaultZero]


class StockCartLineRecord(Record):
    """A cart's request for a product. It remains after its hold ends."""

    __tablename__ = "stock_cart_lines"

    cart_id: Mapped[UUID] = mapped_column(
        ForeignKey("carts.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED"),
        primary_key=True,
    )
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"), primary_key=True)
    requested: Mapped[Decimal]
    # The `PackView` in which it was requested. It is ignored once the product's pack differs.
    pack: Mapped[JsonObject | None]
    on_shortage: Mapped[str]
    # These four columns describe the line's latest hold, whether active or ended.
    last_held_quantity: Mapped[Decimal]
    price: Mapped[Decimal]
    tax_rate: Mapped[Decimal]
    shortage: Mapped[JsonObject | None]
    # For notices, until the buyer next changes the line: the price before an increase repriced it,
    # and the held quantity that it lost when its cart moved to another warehouse.
    previous_price: Mapped[Decimal | None]
    lost_quantity: Mapped[DecimalDefaultZero]
    # The held quantity that it lost because a purchase order was late, short or cancelled.
    delayed_quantity: Mapped[DecimalDefaultZero]
    # The reason that staff gave, if they released its latest hold.
    release_reason: Mapped[str | None]


class StockHoldRecord(PromiseMixin, Record):
    """A hold, which is deleted at its end.

    `quantity - incoming` counts in `stock.held`, or in `stock.locked` if the hold is hard.
    """

    __tablename__ = "stock_holds"
    __table_args__ = (
        CheckConstraint("quantity >= 0 AND waiting >= 0 AND quantity + waiting > 0", name="holds"),
        CheckConstraint("incoming BETWEEN 0 AND quantity", name="includes_incoming"),
        Index(None, "stock_id", "lapses_at", postgresql_where=text("NOT is_hard")),
        Index("stock_holds_incoming_idx", "stock_id", postgresql_where=text("incoming > 0")),
    )

    cart_id: Mapped[UUID] = mapped_column(primary_key=True)
    stock_id: Mapped[int] = mapped_column(primary_key=True)
    quantity: Mapped[Decimal]
    # The quantity requested from an open VIP window, and the quantity held before that request.
    waiting: Mapped[Decimal]
    previous_quantity: Mapped[Decimal]
    is_hard: Mapped[bool]
    extensions: Mapped[int]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    lapses_at: Mapped[datetime]


class StockOrderLineRecord(PromiseMixin, Record):
    __tablename__ = "stock_order_lines"
    __table_args__ = (
        CheckConstraint(
            "least(allocated, incoming, backordered, shipped) >= 0", name="is_not_negative"
        ),
        # Guarantee: no line is allocated twice.
        CheckConstraint(
            "allocated + incoming + backordered <= quantity", name="is_within_the_order"
        ),
        # Guarantee: no quantity is credited twice.
        CheckConstraint("returned BETWEEN 0 AND shipped", name="returns_only_shipped"),
        Index(None, "stock_id", postgresql_where=text("allocated > 0")),
        Index("stock_order_lines_short_idx", "stock_id", postgresql_where=text("short > 0")),
        Index("stock_order_lines_incoming_idx", "stock_id", postgresql_where=text("incoming > 0")),
        Index(None, "stock_id", "confirmed_at", postgresql_where=text("backordered > 0")),
    )

    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"), primary_key=True)
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"), primary_key=True)
    id: Mapped[UUID]
    # A snapshot of the product, so that no later edit changes the order.
    sku: Mapped[str]
    name: Mapped[str]
    unit: Mapped[str]
    step: Mapped[Decimal]
    weight_tolerance: Mapped[Decimal]
    is_tracked: Mapped[bool] = mapped_column(server_default="true")
    # The `PackView` in which it was ordered, if any.
    pack: Mapped[JsonObject | None]
    price: Mapped[Decimal]
    tax_rate: Mapped[Decimal]

    quantity: Mapped[Decimal]
    on_shortage: Mapped[str]
    allocated: Mapped[DecimalDefaultZero]
    backordered: Mapped[DecimalDefaultZero]
    shipped: Mapped[DecimalDefaultZero]
    returned: Mapped[DecimalDefaultZero]
    # The part of the allocation or hard lock that is not on hand.
    short: Mapped[DecimalDefaultZero]
    confirmed_at: Mapped[datetime | None]
    # Backorder fills and shortfalls change a line without the order's lock. They are counted here,
    # and are part of the order's public version.
    version: Mapped[IntegerDefaultZero]
    updated_at: Mapped[datetime | None]


class StockMovementRecord(Record):
    """An entry of the append-only ledger. A stock row's `on_hand` is the sum of its `change`s."""

    __tablename__ = "stock_movements"
    __table_args__ = (
        Index(None, "stock_id", "id"),
        Index(None, "lot_id", postgresql_where=text("lot_id IS NOT NULL")),
        Index(None, "purchase_order_id", postgresql_where=text("purchase_order_id IS NOT NULL")),
    )

    id: Mapped[IdentityColumn]
    at: Mapped[CreatedAtColumn]
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"))
    kind: Mapped[str]
    change: Mapped[Decimal]
    on_hand: Mapped[Decimal]
    # By how much the reserved total exceeded on_hand afterwards. Only a loss may cause that.
    overcommitted_quantity: Mapped[Decimal]
    made_by: Mapped[str]
    reason: Mapped[str | None]
    order_id: Mapped[UUID | None] = mapped_column(ForeignKey("orders.id"))
    lot_id: Mapped[int | None] = mapped_column(ForeignKey("lots.id"))
    purchase_order_id: Mapped[UUID | None] = mapped_column(ForeignKey("purchase_orders.id"))


class TuningRunRecord(Record):
    __tablename__ = "tuning_runs"

    # The Monday of the week.
    week: Mapped[date] = mapped_column(primary_key=True)
    at: Mapped[CreatedAtColumn]


class TuningChangeRecord(Record):
    __tablename__ = "tuning_changes"
    # Guarantee: a setting is tuned at most once a week.
    __table_args__ = (UniqueConstraint("product_id", "setting", "week"),)

    id: Mapped[IdentityColumn]
    week: Mapped[date]
    at: Mapped[CreatedAtColumn]
    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"))
    setting: Mapped[str]
    before: Mapped[Decimal]
    after: Mapped[Decimal]
    evidence: Mapped[JsonObject]
    reverted_at: Mapped[datetime | None]
