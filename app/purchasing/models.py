from datetime import date
from decimal import Decimal
from enum import StrEnum, auto
from uuid import UUID

from sqlalchemy import CheckConstraint, ForeignKey, Index, Sequence, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import (
    BooleanDefaultFalse,
    BooleanDefaultTrue,
    CreatedAtColumn,
    DecimalDefaultZero,
    IdentityColumn,
    Record,
    VersionColumn,
)
from app.core.fields import JsonObject

PURCHASE_ORDER_NUMBERS = Sequence("purchase_order_numbers", metadata=Record.metadata)


class PurchaseOrderStatus(StrEnum):
    DRAFT = auto()
    OPEN = auto()
    CLOSED = auto()
    CANCELLED = auto()


class SupplierRecord(Record):
    __tablename__ = "suppliers"
    __table_args__ = (Index("suppliers_folded_ref_idx", text("fold_identifier(ref)")),)

    id: Mapped[IdentityColumn]
    version: Mapped[VersionColumn]
    ref: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    contact_name: Mapped[str | None]
    email: Mapped[str | None]
    phone: Mapped[str | None]
    # The fields of an `Address`.
    address: Mapped[JsonObject | None]
    lead_days: Mapped[int] = mapped_column(server_default="1")
    review_days: Mapped[int] = mapped_column(server_default="7")
    active: Mapped[BooleanDefaultTrue]


class PurchasingSettingsRecord(Record):
    __tablename__ = "purchasing_settings"
    __table_args__ = (Index(None, "supplier_id"),)

    product_id: Mapped[int] = mapped_column(ForeignKey("products.id"), primary_key=True)
    version: Mapped[VersionColumn]
    supplier_id: Mapped[int | None] = mapped_column(ForeignKey("suppliers.id"))
    case_quantity: Mapped[Decimal | None]
    safety_stock: Mapped[Decimal]


class PurchaseOrderRecord(Record):
    """Its sellable supply may change only while the stock rows of those lines are locked."""

    __tablename__ = "purchase_orders"
    __table_args__ = (Index(None, "expected_on", postgresql_where=text("status = 'open'")),)

    id: Mapped[UUID] = mapped_column(primary_key=True)
    version: Mapped[VersionColumn]
    created_at: Mapped[CreatedAtColumn]
    supplier_id: Mapped[int] = mapped_column(ForeignKey("suppliers.id"))
    warehouse_id: Mapped[int] = mapped_column(ForeignKey("warehouses.id"))
    status: Mapped[str]
    expected_on: Mapped[date]
    is_sellable: Mapped[BooleanDefaultFalse]
    number: Mapped[int] = mapped_column(
        server_default=PURCHASE_ORDER_NUMBERS.next_value(), unique=True
    )
    reference: Mapped[str | None]
    note: Mapped[str | None]
    made_by: Mapped[str] = mapped_column(server_default="earmark")


class PurchaseOrderLineRecord(Record):
    __tablename__ = "purchase_order_lines"
    __table_args__ = (
        CheckConstraint("least(received, outstanding) >= 0", name="is_not_negative"),
        Index(None, "stock_id", postgresql_where=text("outstanding > 0")),
        Index("purchase_order_lines_history_idx", "stock_id"),
    )

    purchase_order_id: Mapped[UUID] = mapped_column(
        ForeignKey("purchase_orders.id"), primary_key=True
    )
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"), primary_key=True)
    quantity: Mapped[Decimal]
    received: Mapped[DecimalDefaultZero]
    # The quantity that is still expected. It is zero once the line is closed or cancelled.
    outstanding: Mapped[Decimal]
