"""An order's fields, and the values that follow from them without the database."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import TypedDict
from uuid import UUID

from app.accounts.principals import Role
from app.core.card_amounts import get_min_charge
from app.core.db.retry_queue import RETRY_DELAY_SECONDS
from app.core.fields import JsonObject
from app.core.money import ZERO, Amount
from app.orders.installments import Installment, list_unpaid_installments, sum_installments
from app.orders.models import (
    NOT_YET_DUE_STAGES,
    PIPELINE_STATUSES,
    PROVIDER_METHODS,
    UNBILLED_STATUSES,
    InstallmentStage,
    OrderStatus,
    PaymentMethod,
)
from app.payments.funds import OrderFunds
from app.stays.deposits import ScheduledPayment, merge_scheduled_payments


class PaymentStatus(StrEnum):
    PENDING = auto()
    ACTION_REQUIRED = auto()
    DUE = auto()
    PAID = auto()
    REFUND_DUE = auto()
    REFUND_PENDING = auto()
    REFUNDED = auto()
    VOID = auto()


class StoredFailure(TypedDict):
    code: str
    message: str
    lines: list[JsonObject]


class StoredContact(TypedDict):
    name: str
    email: str
    phone: str | None


@dataclass(slots=True, kw_only=True)
class Order:
    id: UUID
    number: int
    version: int = 1
    updated_at: datetime
    line_types: list[str]
    cart_id: UUID
    cart_revision: int
    customer_id: int | None
    placed_by: Role
    method: PaymentMethod
    created_at: datetime
    status_changed_at: datetime
    status: OrderStatus = OrderStatus.QUEUED
    failure: StoredFailure | None = None
    error_count: int = 0
    was_deferred: bool = False
    contact: StoredContact | None = None
    language: str | None = None
    delivery_address: JsonObject | None = None
    delivery_date: date | None = None
    earliest_delivery_date: date | None = None
    cut_off_at: datetime | None = None
    standing_order_id: UUID | None = None
    external_id: str | None = None
    po_number: str | None = None
    note: str | None = None
    action_url: str | None = None
    expected_total: Decimal | None = None
    net: Decimal | None = None
    tax: Decimal | None = None
    goods_total: Decimal = ZERO
    payment_terms_days: int = 0
    paid: Decimal = ZERO
    refunded: Decimal = ZERO
    refund_pending: Decimal = ZERO
    disputed: Decimal = ZERO
    exposure: Decimal = ZERO
    installments: list[JsonObject] = field(default_factory=list)
    next_installment_stage_at: datetime | None = None
    lock_expires_at: datetime | None = None
    confirmed_at: datetime | None = None
    due_at: datetime | None = None
    retry_delay_seconds: int = RETRY_DELAY_SECONDS
    # The database's time when the row was read.
    now: datetime

    @property
    def total(self) -> Decimal:
        return Amount(self.net or ZERO, self.tax or ZERO).gross

    @property
    def billed_total(self) -> Decimal:
        return ZERO if self.status in UNBILLED_STATUSES else self.total

    @property
    def balance(self) -> Decimal:
        """The amount that the buyer owes. If it is negative, it is owed to the buyer."""
        return self.billed_total - self.paid

    @property
    def due_now(self) -> Decimal:
        return self.calculate_balance_without(NOT_YET_DUE_STAGES)

    @property
    def next_payment_amount(self) -> Decimal:
        """The amount of a requested payment link: what is due now, or else the next installment.

        It includes further installments while it is below Stripe's minimum charge.
        """
        amount, unpaid = self.due_now, self.list_unpaid_installments()
        for payment in build_schedule(item for item in unpaid if item.stage in NOT_YET_DUE_STAGES):
            if amount < get_min_charge():
                amount += payment.amount
        return amount

    @property
    def total_on_credit(self) -> Decimal:
        """The part of the total that a customer may owe: all of an invoice, or goods on arrival."""
        if self.method == PaymentMethod.INVOICE:
            return self.total
        is_on_arrival = self.customer_id and self.method == PaymentMethod.ON_ARRIVAL
        return self.goods_total if is_on_arrival else ZERO

    @property
    def expected_exposure(self) -> Decimal:
        """The amount that counts against the customer's credit limit."""
        return max(ZERO, min(self.balance, self.total_on_credit))

    @property
    def needs_provider(self) -> bool:
        return self.method in PROVIDER_METHODS

    @property
    def accepts_top_ups(self) -> bool:
        return self.needs_provider and self.confirmed_at is not None

    @property
    def contact_email(self) -> str | None:
        return self.contact["email"] if self.contact else None

    @property
    def payment_status(self) -> PaymentStatus:
        if self.action_url:
            return PaymentStatus.ACTION_REQUIRED
        if self.status in PIPELINE_STATUSES and not self.paid:
            return PaymentStatus.PENDING
        if balance := self.balance:
            return PaymentStatus.DUE if balance > 0 else PaymentStatus.REFUND_DUE
        if self.refund_pending:
            return PaymentStatus.REFUND_PENDING
        if self.paid:
            return PaymentStatus.PAID
        if self.refunded:
            return PaymentStatus.REFUNDED
        is_live = self.status in (OrderStatus.CONFIRMED, OrderStatus.FULFILLED)
        return PaymentStatus.PAID if is_live else PaymentStatus.VOID

    def get_installments(self) -> list[Installment]:
        return [Installment.model_validate(entry) for entry in self.installments]

    def list_unpaid_installments(self) -> list[Installment]:
        return list_unpaid_installments(self.get_installments(), self.balance)

    def calculate_balance_without(self, stages: Collection[InstallmentStage]) -> Decimal:
        """Return the amount that the buyer owes apart from the installments in `stages`."""
        return max(ZERO, self.balance - sum_installments(self.get_installments(), stages))

    def calculate_public_version(self, line_versions: Iterable[int]) -> int:
        """Return the version that clients see. A line may change without the order's lock."""
        return self.version + sum(line_versions)

    def mark_changed(self) -> None:
        """Advance `version`. Every change that the order's view shows must call this."""
        self.version += 1
        self.updated_at = self.now

    def set_amount(self, amount: Amount, goods_total: Decimal) -> None:
        self.net, self.tax = amount
        self.goods_total = goods_total

    def set_installments(self, installments: Iterable[Installment]) -> None:
        entries = list(installments)
        if entries != self.get_installments():
            self.installments = [entry.model_dump(mode="json") for entry in entries]
            self.mark_changed()
        stage_times = (entry.next_stage_at for entry in entries if entry.amount)
        self.next_installment_stage_at = min(filter(None, stage_times), default=None)

    def set_funds(self, funds: OrderFunds) -> None:
        sums = (funds.paid, funds.refunded, funds.refund_pending, funds.disputed)
        if sums != (self.paid, self.refunded, self.refund_pending, self.disputed):
            self.paid, self.refunded, self.refund_pending, self.disputed = sums
            self.mark_changed()

    def set_action_url(self, url: str | None) -> None:
        if url != self.action_url:
            self.action_url = url
            self.mark_changed()


def build_schedule(installments: Iterable[Installment]) -> list[ScheduledPayment]:
    """Sum `installments` by due date. A cancellation fee has no due date, and is left out."""
    return merge_scheduled_payments(
        ScheduledPayment(
            due_on=entry.due_on,
            amount=entry.amount,
            is_overdue=entry.stage == InstallmentStage.OVERDUE,
        )
        for entry in installments
        if entry.stage != InstallmentStage.FEE
    )
