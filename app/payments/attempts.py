"""The stored state of attempts to collect money through Stripe."""

from datetime import datetime, timedelta
from decimal import Decimal
from string.templatelib import Template
from typing import NamedTuple
from uuid import UUID

from app.core.broker import build_task, publish_after_commit
from app.core.db.connection import Connection
from app.core.db.retry_queue import RESET_RETRY
from app.core.db.sql import build_jsonb
from app.core.errors import ApiError, ErrorCode
from app.core.messages import _
from app.core.settings import get_settings
from app.orders.models import (
    VOLUNTARY_STAGES,
    OrderStatus,
    PaymentMethod,
    build_installment_sum_sql,
)
from app.payments.restore_scans import MAY_HAVE_LOST_CHARGE_SQL
from app.payments.stripe_objects import CapturedCharge, StripeObject

MAX_HOSTED_TIMEOUTS = 3


class UndecidedPayment(NamedTuple):
    id: UUID
    order_id: UUID
    amount: Decimal
    method: PaymentMethod
    request: StripeObject
    provider_id: str | None
    created_at: datetime
    deadline: datetime
    # It is negative after the deadline.
    time_left: timedelta
    order_status: OrderStatus
    is_voluntary: bool
    # The part of the order's balance that this payment may collect.
    owed_amount: Decimal
    may_have_lost_charge: bool

    @property
    def is_top_up(self) -> bool:
        return self.id != self.order_id

    @property
    def is_needed(self) -> bool:
        """The deadline has not passed, and the order still lacks the whole amount."""
        if self.time_left <= timedelta():
            return False
        if self.is_top_up:
            return self.owed_amount >= self.amount
        return self.order_status == OrderStatus.AWAITING_PAYMENT


class RequestedPayment(NamedTuple):
    amount: Decimal
    has_charge: bool
    is_past_deadline: bool


def insert_payment(
    connection: Connection,
    payment_id: UUID,
    order_id: UUID,
    method: PaymentMethod,
    *,
    buyer_key: str,
    amount: Decimal,
    request: StripeObject,
    deadline: datetime,
    is_voluntary: bool = False,
) -> None:
    """Store a payment before `request` is sent. It becomes due when that call has timed out."""
    first_retry_delay = timedelta(seconds=get_settings().stripe_timeout_seconds + 2)
    connection.execute(t"""
        INSERT INTO payments
               (id, order_id, method, buyer, amount, request, deadline, is_voluntary, due_at)
        VALUES ({payment_id}, {order_id}, {method}, {buyer_key}, {amount}, {build_jsonb(request)},
                {deadline}, {is_voluntary}, now() + {first_retry_delay})
    """)


def insert_lost_payment(
    connection: Connection,
    payment_id: UUID,
    order_id: UUID,
    method: PaymentMethod,
    charge: CapturedCharge,
) -> None:
    """Store, as decided, the payment that led to `charge` and that a restored backup lacks."""
    connection.execute(t"""
        INSERT INTO payments (id, order_id, method, buyer, amount, request, deadline, due_at)
        VALUES ({payment_id}, {order_id}, {method}, {str(order_id)}, {charge.amount}, '{{}}',
                now(), NULL)
    """)


def find_undecided_payment(connection: Connection, payment_id: UUID) -> UndecidedPayment | None:
    return _find_undecided_payment(connection, t"payments.id = {payment_id}")


def find_undecided_order_payment(connection: Connection, order_id: UUID) -> UndecidedPayment | None:
    return _find_undecided_payment(connection, t"order_id = {order_id}")


def find_requested_payment(
    connection: Connection, order_id: UUID, payment_id: UUID
) -> RequestedPayment | None:
    statement = t"""
        SELECT amount, EXISTS (SELECT FROM charges WHERE payment_id = payments.id) AS has_charge,
               deadline < now() AS is_past_deadline
        FROM payments WHERE id = {payment_id} AND order_id = {order_id}
    """
    return connection.fetch_optional(RequestedPayment, statement)


def update_payment(
    connection: Connection, payment_id: UUID, provider_id: str | None, *, is_decided: bool
) -> bool:
    """Store the `provider_id` of an undecided payment, and with `is_decided`, stop retrying it.

    Return whether the payment was still undecided.
    """
    updated_count = connection.execute(t"""
        UPDATE payments SET provider_id = coalesce(provider_id, {provider_id}),
                            due_at = CASE WHEN NOT {is_decided} THEN due_at END
        WHERE id = {payment_id} AND due_at IS NOT NULL
    """)
    return updated_count == 1


def mark_payment_timed_out(connection: Connection, payment_id: UUID) -> None:
    connection.execute(t"UPDATE payments SET timed_out_at = now() WHERE id = {payment_id}")


def schedule_reconciliation(connection: Connection, payment_id: UUID) -> None:
    """If the payment is undecided, reconcile it right after this transaction commits."""
    if connection.execute(t"""
        UPDATE payments SET {RESET_RETRY:q} WHERE id = {payment_id} AND due_at IS NOT NULL
    """):
        publish_after_commit(connection, build_task("payments.follow_up", str(payment_id)))


def check_hosted_payment_allowed(connection: Connection, buyer_key: str) -> None:
    """Raise an error for an hour after a buyer's third hosted payment timeout within a day.

    Otherwise a buyer could keep stock locked by opening payment pages and never paying.
    """
    is_barred = connection.fetch_optional_scalar(
        bool,
        t"""
        SELECT count(*) >= {MAX_HOSTED_TIMEOUTS} AND max(timed_out_at) > now() - interval '1 hour'
        FROM payments WHERE buyer = {buyer_key} AND method = {PaymentMethod.HOSTED:l}
        AND timed_out_at > now() - interval '1 day'
        """,
    )
    if is_barred:
        detail = _(
            "{maximum} payments have timed out. Try again in an hour.", maximum=MAX_HOSTED_TIMEOUTS
        )
        raise ApiError(ErrorCode.HOSTED_PAYMENT_BARRED, detail)


def _find_undecided_payment(connection: Connection, condition: Template) -> UndecidedPayment | None:
    return connection.fetch_optional(
        UndecidedPayment,
        t"""
        SELECT payments.id, order_id, amount, payments.method, request, provider_id,
               payments.created_at, deadline, deadline - now() AS time_left,
               orders.status AS order_status, is_voluntary,
               net + tax - paid - CASE
                   WHEN is_voluntary THEN 0 ELSE {build_installment_sum_sql(VOLUNTARY_STAGES):q}
               END AS owed_amount,
               {MAY_HAVE_LOST_CHARGE_SQL:q} AS may_have_lost_charge
        FROM payments JOIN orders ON orders.id = order_id
        WHERE {condition:q} AND payments.due_at IS NOT NULL
        """,
    )
