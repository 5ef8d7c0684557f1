from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import Annotated
from uuid import UUID

from sqlalchemy import CheckConstraint, ForeignKey, Index, Sequence, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import (
    BooleanDefaultFalse,
    CreatedAtColumn,
    IntegerDefaultZero,
    Record,
    VersionColumn,
)
from app.core.db.retry_queue import RetryableMixin, build_due_index
from app.core.db.sql import build_in_condition
from app.core.fields import JsonObject

_ENTRY_NUMBERS = Sequence("payment_entry_numbers", metadata=Record.metadata)
# The position of a row in the list of all payments and refunds, which spans several tables.
EntryNumberColumn = Annotated[
    int, mapped_column(server_default=_ENTRY_NUMBERS.next_value(), unique=True)
]


class RefundStatus(StrEnum):
    PENDING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    # Withdrawn before Stripe received it, because of a dashboard refund or a dispute.
    CANCELLED = auto()


class DisputeStatus(StrEnum):
    OPEN = auto()
    LOST = auto()
    # It closed, and the merchant keeps the money.
    WON = auto()


class EntryKind(StrEnum):
    PAYMENT = auto()
    REFUND = auto()
    VOID = auto()


class ScanStage(StrEnum):
    """The list that a restore scan is reading from Stripe."""

    CHARGES = auto()
    EVENTS = auto()


class PaymentRecord(RetryableMixin, Record):
    """An attempt to collect money through Stripe. It is due until its final result is known."""

    __tablename__ = "payments"
    __table_args__ = (
        build_due_index(),
        Index(None, "order_id"),
        # Guarantee: nobody is charged twice. An order has one attempt in progress at a time.
        Index(
            "payments_one_undecided_idx",
            "order_id",
            unique=True,
            postgresql_where=text("due_at IS NOT NULL"),
        ),
        Index(None, "buyer", "timed_out_at", postgresql_where=text("timed_out_at IS NOT NULL")),
    )

    # Stripe's idempotency key. The payment at checkout has its order's id; any other is a top-up.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    entry_number: Mapped[EntryNumberColumn]
    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"))
    method: Mapped[str]
    # Identifies the customer or guest whose timeouts are counted.
    buyer: Mapped[str]
    amount: Mapped[Decimal]
    # Stored before it is sent, because a retry must send identical parameters.
    request: Mapped[JsonObject]
    provider_id: Mapped[str | None]
    created_at: Mapped[CreatedAtColumn]
    deadline: Mapped[datetime]
    timed_out_at: Mapped[datetime | None]
    # The buyer or staff requested this link, so it may include an installment that is not yet due.
    is_voluntary: Mapped[BooleanDefaultFalse]


class ChargeRecord(Record):
    """A captured charge. Its id is Stripe's, so a repeated notification inserts nothing."""

    __tablename__ = "charges"
    __table_args__ = (Index(None, "order_id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    entry_number: Mapped[EntryNumberColumn]
    order_id: Mapped[UUID | None] = mapped_column(ForeignKey("orders.id"))
    # Guarantee: nobody is charged twice. A payment keeps one charge. A charge with no payment was
    # not requested: it does not count towards its order, and is refunded.
    payment_id: Mapped[UUID | None] = mapped_column(ForeignKey("payments.id"), unique=True)
    amount: Mapped[Decimal]
    currency: Mapped[str]
    at: Mapped[CreatedAtColumn]


class RefundRecord(RetryableMixin, Record):
    """A refund through Stripe. It is due while it is pending."""

    __tablename__ = "refunds"
    __table_args__ = (
        CheckConstraint("amount > 0", name="is_positive"),
        Index(None, "charge_id"),
        build_due_index(),
    )

    # Stripe's idempotency key.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    entry_number: Mapped[EntryNumberColumn]
    charge_id: Mapped[str] = mapped_column(ForeignKey("charges.id"))
    # It is null until Stripe is known to have the refund.
    provider_id: Mapped[str | None] = mapped_column(unique=True)
    # The refund was made outside Earmark, in Stripe's dashboard.
    is_external: Mapped[BooleanDefaultFalse]
    amount: Mapped[Decimal]
    reason: Mapped[str]
    status: Mapped[str] = mapped_column(server_default=RefundStatus.PENDING)
    failure_reason: Mapped[str | None]
    created_at: Mapped[CreatedAtColumn]


class DisputeRecord(RetryableMixin, Record):
    """A cardholder's dispute of a charge. Its id is Stripe's, and it is due while it is open."""

    __tablename__ = "disputes"
    __table_args__ = (Index(None, "charge_id"), build_due_index())

    id: Mapped[str] = mapped_column(primary_key=True)
    charge_id: Mapped[str] = mapped_column(ForeignKey("charges.id"))
    amount: Mapped[Decimal]
    reason: Mapped[str]
    status: Mapped[str]
    created_at: Mapped[CreatedAtColumn]


class ManualPaymentRecord(Record):
    """Money that was received or paid back outside Stripe. The table is append-only."""

    __tablename__ = "manual_payments"
    __table_args__ = (
        CheckConstraint(
            build_in_condition("kind", (EntryKind.PAYMENT, EntryKind.REFUND)), name="kind_is_known"
        ),
        CheckConstraint("(amount > 0) = (voided_id IS NULL)", name="only_void_is_negative"),
        Index(None, "order_id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True)
    entry_number: Mapped[EntryNumberColumn]
    order_id: Mapped[UUID] = mapped_column(ForeignKey("orders.id"))
    kind: Mapped[str]
    amount: Mapped[Decimal]
    # Guarantee: an entry is voided once. The void has the same kind and the opposite amount.
    voided_id: Mapped[UUID | None] = mapped_column(ForeignKey("manual_payments.id"), unique=True)
    reference: Mapped[str | None]
    reason: Mapped[str | None]
    received_on: Mapped[date]
    made_by: Mapped[str]
    created_at: Mapped[CreatedAtColumn]


class ProviderEventRecord(RetryableMixin, Record):
    """A verified Stripe webhook event. It is stored before it is acknowledged."""

    __tablename__ = "provider_events"
    __table_args__ = (build_due_index(), Index(None, "created_at"))

    id: Mapped[str] = mapped_column(primary_key=True)
    type: Mapped[str]
    object: Mapped[JsonObject]
    created_at: Mapped[CreatedAtColumn]


class CardRecord(RetryableMixin, Record):
    """A customer's saved payment method. It is due while a setup session is open."""

    __tablename__ = "cards"
    __table_args__ = (build_due_index(),)

    id: Mapped[int] = mapped_column(ForeignKey("customers.id"), primary_key=True)
    version: Mapped[VersionColumn]
    stripe_customer: Mapped[str]
    payment_method: Mapped[str | None]
    setup_session: Mapped[str | None]


class RestoreScanRecord(RetryableMixin, Record):
    """A search of Stripe for what a restored backup lacks. It is due until it has read all."""

    __tablename__ = "restore_scans"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    # The time of the backup's newest event.
    last_event_at: Mapped[datetime]
    restored_at: Mapped[CreatedAtColumn]
    stage: Mapped[str] = mapped_column(server_default=ScanStage.CHARGES)
    # The id of the last object that was read in this stage.
    starting_after: Mapped[str | None]
    # The number of charges found so far that the backup lacks.
    charge_count: Mapped[IntegerDefaultZero]
