from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from string.templatelib import Template
from typing import Annotated
from uuid import UUID

from sqlalchemy import CheckConstraint, ForeignKey, Index, Sequence, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import CreatedAtColumn, DecimalDefaultZero, IntegerDefaultZero, Record
from app.core.db.retry_queue import RetryableMixin, build_due_index
from app.core.db.sql import build_in_condition, render_value_list
from app.core.fields import JsonObject


class OrderStatus(StrEnum):
    QUEUED = auto()
    VALIDATED = auto()
    LOCKED = auto()
    AWAITING_PAYMENT = auto()
    PAID = auto()
    CONFIRMED = auto()
    FULFILLED = auto()
    FAILED = auto()
    CANCELLED = auto()


# In the pipeline, before hard locks are taken.
UNLOCKED_STATUSES = (OrderStatus.QUEUED, OrderStatus.VALIDATED)
# In the pipeline, with hard locks.
LOCKED_STATUSES = (OrderStatus.LOCKED, OrderStatus.AWAITING_PAYMENT, OrderStatus.PAID)
PIPELINE_STATUSES = (*UNLOCKED_STATUSES, *LOCKED_STATUSES)
# In the pipeline and waiting for a worker, not for the payment provider.
RUNNABLE_STATUSES = (*UNLOCKED_STATUSES, OrderStatus.LOCKED, OrderStatus.PAID)
# The buyer owes nothing in these.
UNBILLED_STATUSES = (*UNLOCKED_STATUSES, OrderStatus.FAILED)
# The order no longer prevents another checkout of its cart.
ABORTED_STATUSES = (OrderStatus.FAILED, OrderStatus.CANCELLED)


class PaymentMethod(StrEnum):
    INVOICE = auto()
    ON_ARRIVAL = auto()
    CARD = auto()
    HOSTED = auto()


CREDIT_METHODS = (PaymentMethod.INVOICE, PaymentMethod.ON_ARRIVAL)
PROVIDER_METHODS = (PaymentMethod.CARD, PaymentMethod.HOSTED)


class InstallmentStage(StrEnum):
    """The state of the part of a stay's price that its deposit leaves."""

    SCHEDULED = auto()
    # The due date is near, and the buyer has been reminded.
    UPCOMING = auto()
    # The due date is today.
    DUE = auto()
    OVERDUE = auto()
    # The stay is cancelled, and this is the part of its fee that had not been paid.
    FEE = auto()


NOT_YET_DUE_STAGES = (InstallmentStage.SCHEDULED, InstallmentStage.UPCOMING)
NOT_YET_OVERDUE_STAGES = (*NOT_YET_DUE_STAGES, InstallmentStage.DUE)
# Only a payment that the buyer or staff requested may include these.
VOLUNTARY_STAGES = (*NOT_YET_DUE_STAGES, InstallmentStage.FEE)


def build_installment_sum_sql(stages: Collection[InstallmentStage]) -> Template:
    """Build the sum of the installments in `stages`, for a row of `orders`."""
    return t"""(
        SELECT coalesce(sum(entry.amount), 0)
        FROM jsonb_to_recordset(orders.installments) AS entry (amount numeric, stage text)
        WHERE entry.stage IN {render_value_list(tuple(stages)):q}
    )"""


class FailureCode(StrEnum):
    """The values of a failed order's `failure.code`. docs/reference.md explains each."""

    CART_EMPTY = auto()
    CREDIT_LIMIT = auto()
    CUSTOMER_INACTIVE = auto()
    DATES_UNAVAILABLE = auto()
    INSUFFICIENT_STOCK = auto()
    INTERNAL_ERROR = auto()
    PAYMENT_DECLINED = auto()
    PAYMENT_METHOD_UNAVAILABLE = auto()
    PAYMENT_REJECTED = auto()
    PAYMENT_TIMEOUT = auto()
    PRICE_CHANGED = auto()
    PRODUCT_UNAVAILABLE = auto()
    RELEASED_BY_STAFF = auto()
    STAY_RULE_VIOLATED = auto()


ORDER_NUMBERS = Sequence("order_numbers", metadata=Record.metadata)


# The search reads the text of only these orders.
HAS_SEARCH_TEXT_SQL = "(po_number IS NOT NULL OR external_id IS NOT NULL OR contact IS NOT NULL)"


class OrderRecord(RetryableMixin, Record):
    __tablename__ = "orders"
    __table_args__ = (
        CheckConstraint(build_in_condition("status", OrderStatus), name="status_is_known"),
        # `paid` is negative if a dispute was lost for money that had already been refunded.
        CheckConstraint(
            "least(net, tax, refunded, refund_pending, exposure) >= 0", name="is_not_negative"
        ),
        # Guarantee: a cart is ordered at most once.
        Index(
            "orders_one_live_per_cart_idx",
            "cart_id",
            unique=True,
            postgresql_where=text(
                f"status NOT IN {render_value_list(ABORTED_STATUSES).as_string()}"
            ),
        ),
        Index(
            "orders_unfinished_idx",
            "id",
            postgresql_where=text(build_in_condition("status", PIPELINE_STATUSES)),
        ),
        Index(
            "orders_ended_idx",
            "cart_id",
            postgresql_where=text(build_in_condition("status", ABORTED_STATUSES)),
        ),
        # Guarantee: an integration's order is placed at most once.
        Index(
            "orders_one_per_external_id_idx",
            "external_id",
            unique=True,
            postgresql_where=text("external_id IS NOT NULL AND status <> 'failed'"),
        ),
        Index(None, "external_id", postgresql_where=text("external_id IS NOT NULL")),
        Index("orders_with_text_idx", "id", postgresql_where=text(HAS_SEARCH_TEXT_SQL)),
        Index(None, "customer_id", "id"),
        Index(None, "delivery_date", "id", postgresql_where=text("status = 'confirmed'")),
        Index(
            "orders_fulfilled_idx", "delivery_date", postgresql_where=text("status = 'fulfilled'")
        ),
        Index(
            "orders_unpaid_idx",
            "customer_id",
            postgresql_include=["net", "tax", "paid"],
            postgresql_where=text("confirmed_at IS NOT NULL AND net + tax > paid"),
        ),
        Index(
            None,
            "next_installment_stage_at",
            postgresql_where=text(
                "next_installment_stage_at IS NOT NULL AND confirmed_at IS NOT NULL"
            ),
        ),
        build_due_index(),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(server_default=ORDER_NUMBERS.next_value(), unique=True)
    # The public version adds that of each stock line.
    version: Mapped[int] = mapped_column(server_default="1")
    updated_at: Mapped[CreatedAtColumn]
    line_types: Mapped[list[str]]
    # No foreign key: no index on it covers every order, so deleting a cart would scan the table.
    cart_id: Mapped[UUID]
    cart_revision: Mapped[int]
    customer_id: Mapped[int | None] = mapped_column(ForeignKey("customers.id"))
    placed_by: Mapped[str]
    standing_order_id: Mapped[UUID | None]
    status: Mapped[str]
    failure: Mapped[JsonObject | None]
    # The number of unexpected exceptions in this order's steps.
    error_count: Mapped[int]
    # The order has been deferred for a VIP window, which happens at most once.
    was_deferred: Mapped[bool]

    contact: Mapped[JsonObject | None]
    # The buyer's language at checkout, if it was known.
    language: Mapped[str | None]
    delivery_address: Mapped[JsonObject | None]
    delivery_date: Mapped[date | None]
    # `set_order_delivery_date` derives these two from `delivery_date`.
    earliest_delivery_date: Mapped[date | None]
    cut_off_at: Mapped[datetime | None]
    external_id: Mapped[str | None]
    po_number: Mapped[str | None]
    note: Mapped[str | None]

    method: Mapped[str]
    action_url: Mapped[str | None]
    expected_total: Mapped[Decimal | None]
    net: Mapped[Decimal | None]
    tax: Mapped[Decimal | None]
    # The part of the gross total that is for stock.
    goods_total: Mapped[DecimalDefaultZero]
    payment_terms_days: Mapped[IntegerDefaultZero]
    # Cached sums of the payment rows. `paid` is what was received, minus lost disputes and minus
    # refunds that have succeeded or are pending.
    paid: Mapped[Decimal]
    refunded: Mapped[Decimal]
    refund_pending: Mapped[DecimalDefaultZero]
    disputed: Mapped[DecimalDefaultZero]
    # This order's part of its customer's exposure.
    exposure: Mapped[Decimal]
    # The `Installment` of each stay with deposit terms, if the order is paid through Stripe.
    installments: Mapped[list[JsonObject]] = mapped_column(server_default="[]")
    next_installment_stage_at: Mapped[datetime | None]

    created_at: Mapped[datetime]
    status_changed_at: Mapped[datetime]
    lock_expires_at: Mapped[datetime | None]
    confirmed_at: Mapped[datetime | None]


# The `lot_id` and `quantity` of each lot of a line. Goods without a lot are not listed.
_LotsColumn = Annotated[list[JsonObject], mapped_column(server_default="[]")]


class DocumentMixin:
    """The columns that shipments and returns share."""

    id: Mapped[UUID] = mapped_column(primary_key=True)
    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"), index=True)
    made_by: Mapped[str]
    created_at: Mapped[CreatedAtColumn]
    voided_at: Mapped[datetime | None]
    voided_by: Mapped[str | None]
    void_reason: Mapped[str | None]


class ShipmentRecord(DocumentMixin, Record):
    __tablename__ = "shipments"

    reference: Mapped[str | None]


class ShipmentLineRecord(Record):
    __tablename__ = "shipment_lines"

    document_id: Mapped[UUID] = mapped_column(ForeignKey("shipments.id"), primary_key=True)
    line_number: Mapped[int] = mapped_column(primary_key=True)
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"))
    quantity: Mapped[Decimal]
    close: Mapped[bool]
    # By how much the order line's open quantity fell. A void reopens that much.
    fulfilled_quantity: Mapped[Decimal]
    lots: Mapped[_LotsColumn]


class ReturnRecord(DocumentMixin, Record):
    __tablename__ = "returns"

    reason: Mapped[str]


class ReturnLineRecord(Record):
    __tablename__ = "return_lines"

    document_id: Mapped[UUID] = mapped_column(ForeignKey("returns.id"), primary_key=True)
    line_number: Mapped[int] = mapped_column(primary_key=True)
    stock_id: Mapped[int] = mapped_column(ForeignKey("stock.id"))
    quantity: Mapped[Decimal]
    disposition: Mapped[str]
    lots: Mapped[_LotsColumn]


class SalesEntryRecord(Record):
    """A line of a shipment or a return that is not void, with its value. A return's is negative.

    The rows are derived under their order's lock, so that a report sums one table.
    """

    __tablename__ = "sales_entries"
    __table_args__ = (
        Index(
            None, "warehouse_id", "at", postgresql_include=["product_id", "quantity", "net", "tax"]
        ),
    )

    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"), primary_key=True)
    document_id: Mapped[UUID] = mapped_column(primary_key=True)
    line_number: Mapped[int] = mapped_column(primary_key=True)
    # No foreign keys: every shipment would lock its warehouse's row for them.
    warehouse_id: Mapped[int]
    product_id: Mapped[int]
    at: Mapped[datetime]
    quantity: Mapped[Decimal]
    net: Mapped[Decimal]
    tax: Mapped[Decimal]
