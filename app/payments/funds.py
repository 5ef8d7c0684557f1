"""The sums of an order's charges, refunds, disputes and manual payments."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.money import ZERO
from app.payments.models import DisputeStatus, EntryKind, RefundStatus


class ChargeFunds(NamedTuple):
    id: str
    currency: str
    # The charge belongs to a payment, and so counts towards its order.
    is_kept: bool
    amount: Decimal
    refunded: Decimal
    refund_pending: Decimal
    has_failed_refund: bool
    # The part of `refunded` and `refund_pending` that was refunded in Stripe's dashboard.
    refunded_externally: Decimal
    disputed: Decimal
    lost_in_disputes: Decimal

    @property
    def remainder(self) -> Decimal:
        """The amount that has not gone back to the buyer, and is not on its way back."""
        return self.amount - self.refunded - self.refund_pending - self.lost_in_disputes

    @property
    def refundable_amount(self) -> Decimal:
        return ZERO if self.disputed else max(ZERO, self.remainder)


class _ManualTotals(NamedTuple):
    received: Decimal
    refunded: Decimal


@dataclass(frozen=True)
class OrderFunds:
    # Newest first.
    kept_charges: list[ChargeFunds]
    unrequested_charges: list[ChargeFunds]
    received_manually: Decimal
    refunded_manually: Decimal

    @property
    def paid(self) -> Decimal:
        manual_amount = self.received_manually - self.refunded_manually
        return sum((charge.remainder for charge in self.kept_charges), manual_amount)

    @property
    def refunded(self) -> Decimal:
        return sum((charge.refunded for charge in self.kept_charges), self.refunded_manually)

    @property
    def refund_pending(self) -> Decimal:
        return sum((charge.refund_pending for charge in self.kept_charges), ZERO)

    @property
    def disputed(self) -> Decimal:
        return sum((charge.disputed for charge in self.kept_charges), ZERO)

    @property
    def reversed_externally(self) -> Decimal:
        """The amount that staff or a bank returned through Stripe. It is never charged again."""
        amounts = (
            charge.refunded_externally + charge.lost_in_disputes for charge in self.kept_charges
        )
        return sum(amounts, ZERO)


def fetch_order_funds(connection: Connection, order_id: UUID) -> OrderFunds:
    pending, succeeded = RefundStatus.PENDING, RefundStatus.SUCCEEDED
    charges = connection.fetch_all(
        ChargeFunds,
        t"""
        SELECT id, currency, payment_id IS NOT NULL AS is_kept, amount, refunds.*, disputes.*
        FROM charges, LATERAL (
            SELECT coalesce(sum(amount) FILTER (WHERE status = {succeeded:l}), 0) AS refunded,
                   coalesce(sum(amount) FILTER (WHERE status = {pending:l}), 0) AS refund_pending,
                   bool_or(status = {RefundStatus.FAILED:l}) IS TRUE AS has_failed_refund,
                   coalesce(sum(amount) FILTER (
                       WHERE is_external AND status IN ({pending:l}, {succeeded:l})
                   ), 0) AS refunded_externally
            FROM refunds WHERE charge_id = charges.id
        ) AS refunds, LATERAL (
            SELECT coalesce(sum(amount) FILTER (WHERE status = {DisputeStatus.OPEN:l}), 0)
                       AS disputed,
                   coalesce(sum(amount) FILTER (WHERE status = {DisputeStatus.LOST:l}), 0)
                       AS lost_in_disputes
            FROM disputes WHERE charge_id = charges.id
        ) AS disputes
        WHERE order_id = {order_id} ORDER BY entry_number DESC
        """,
    )
    manual_totals = connection.fetch_one(
        _ManualTotals,
        t"""
        SELECT coalesce(sum(amount) FILTER (WHERE kind = {EntryKind.PAYMENT:l}), 0) AS received,
               coalesce(sum(amount) FILTER (WHERE kind = {EntryKind.REFUND:l}), 0) AS refunded
        FROM manual_payments WHERE order_id = {order_id}
        """,
    )
    return OrderFunds(
        kept_charges=[charge for charge in charges if charge.is_kept],
        unrequested_charges=[charge for charge in charges if not charge.is_kept],
        received_manually=manual_totals.received,
        refunded_manually=manual_totals.refunded,
    )
