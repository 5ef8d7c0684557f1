"""Dividing the price of a stay into a deposit and a later balance."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field
from pydantic.dataclasses import dataclass as validated_dataclass

from app.core.card_amounts import get_min_charge, round_card_amount
from app.core.db.connection import Connection
from app.core.fields import Money
from app.core.money import ZERO
from app.stays.dates import ONE_DAY
from app.stays.lines import StayOrderLine
from app.stays.rules import Deposit
from app.stays.schemas import StayCartLineView


class ScheduledPayment(BaseModel):
    due_on: date = Field(description="A date in the time zone of the stay's unit.")
    amount: Money
    """The gross amount that is due."""
    is_overdue: bool = False
    """Whether `due_on` has passed."""


@validated_dataclass(kw_only=True)
class LocatedStay(StayOrderLine):
    """A stay of an order, with the time zone of its unit."""

    timezone: ZoneInfo


def calculate_due_date(check_in: date, balance_days_before: int) -> date:
    return check_in - ONE_DAY * balance_days_before


def calculate_later_balance(
    gross: Decimal, deposit: Deposit, check_in: date, today: date
) -> Decimal:
    """Return the part of `gross` that is not due at a booking on the local date `today`.

    Stripe must be able to charge both parts. A deposit below its minimum is raised to it, and a
    balance below it is due at booking.
    """
    if calculate_due_date(check_in, deposit.balance_days_before) <= today:
        return ZERO
    balance = gross - max(round_card_amount(gross * deposit.share), get_min_charge())
    return balance if balance >= get_min_charge() and deposit.share < 1 else ZERO


def merge_scheduled_payments(payments: Iterable[ScheduledPayment]) -> list[ScheduledPayment]:
    """Sum the `payments` that have the same date. Return the nonzero sums in date order."""
    amounts: dict[tuple[date, bool], Decimal] = defaultdict(Decimal)
    for payment in payments:
        amounts[payment.due_on, payment.is_overdue] += payment.amount
    return [
        ScheduledPayment(due_on=due_on, amount=amount, is_overdue=is_overdue)
        for (due_on, is_overdue), amount in sorted(amounts.items())
        if amount
    ]


def read_cart_schedule(
    connection: Connection, stays: Sequence[StayCartLineView]
) -> list[ScheduledPayment]:
    """Return the balances that would remain if `stays` were checked out by card now."""
    deposits = [(stay, stay.terms.deposit) for stay in stays if stay.terms.deposit]
    if not deposits:
        return []
    statement = t"""
        SELECT (clock_timestamp() AT TIME ZONE timezone)::date
        FROM unnest({[stay.unit for stay, _ in deposits]}::text[]) WITH ORDINALITY
             AS stay (code, position)
        JOIN units USING (code) ORDER BY position
    """
    local_dates = connection.fetch_scalars(date, statement)
    return merge_scheduled_payments(
        ScheduledPayment(
            due_on=calculate_due_date(stay.check_in, deposit.balance_days_before),
            amount=calculate_later_balance(stay.amount.gross, deposit, stay.check_in, today),
        )
        for (stay, deposit), today in zip(deposits, local_dates, strict=True)
    )


def fetch_order_stays(connection: Connection, order_id: UUID) -> list[LocatedStay]:
    """Return the stored stays of `order_id`. They change only under the order's lock."""
    statement = t"""
        SELECT line.*, timezone FROM stay_order_lines AS line JOIN units ON units.id = unit_id
        WHERE order_id = {order_id} ORDER BY line.id
    """
    return connection.fetch_all(LocatedStay, statement)
