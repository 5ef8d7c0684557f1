"""Installments: the part of each stay's price that its deposit leaves. It uses no database."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Self
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from app.core.money import ZERO
from app.orders.models import NOT_YET_DUE_STAGES, InstallmentStage
from app.stays.dates import ONE_DAY
from app.stays.deposits import LocatedStay, calculate_due_date, calculate_later_balance
from app.stays.models import StayState

REMINDER_DAYS = 3

# The first day of each stage, relative to the due date.
_DAY_OFFSET_BY_STAGE = {
    InstallmentStage.UPCOMING: -REMINDER_DAYS,
    InstallmentStage.DUE: 0,
    InstallmentStage.OVERDUE: 1,
}


class Installment(BaseModel, frozen=True):
    """One entry of `orders.installments`. `deposit` and `amount` sum to the stay's gross price."""

    stay_id: UUID
    balance_days_before: int
    deposit: Decimal
    amount: Decimal
    due_on: date
    timezone: ZoneInfo
    stage: InstallmentStage

    @property
    def next_stage_at(self) -> datetime | None:
        """The local midnight at which the next stage starts, or None if there is none."""
        if self.stage in (InstallmentStage.OVERDUE, InstallmentStage.FEE):
            return None
        current_offset = _DAY_OFFSET_BY_STAGE.get(self.stage, -REMINDER_DAYS - 1)
        offset = min(offset for offset in _DAY_OFFSET_BY_STAGE.values() if offset > current_offset)
        return datetime.combine(self.due_on + ONE_DAY * offset, time(), self.timezone)

    def apply_stay(self, stay: LocatedStay, unpaid_amount: Decimal, now: datetime) -> Self:
        """Return this installment for the current price, dates and state of `stay`.

        `unpaid_amount` is the part of `amount` that was unpaid before the stay changed. A change of
        price goes to the balance, and the deposit only falls if the price falls below it.
        """
        today, gross = now.astimezone(stay.timezone).date(), stay.amount.gross
        deposit, due_on, stage = self.deposit, self.due_on, InstallmentStage.FEE
        if stay.state != StayState.CANCELLED:
            # A change makes nothing overdue: an amount that it makes due is due today.
            is_new_debt = not unpaid_amount and gross - deposit > self.amount
            earliest_due_on = today if is_new_debt else min(self.due_on, today)
            due_on = calculate_due_date(stay.check_in, self.balance_days_before)
            due_on = max(due_on, earliest_due_on)
            stage = _get_stage(due_on, today)
        else:
            deposit += self.amount - unpaid_amount  # all that was paid counts towards the fee
        deposit = min(deposit, gross)
        return self.model_copy(
            update={
                "deposit": deposit,
                "amount": gross - deposit,
                "due_on": due_on,
                "timezone": stay.timezone,
                "stage": stage,
            }
        )


def build_installments(stays: Iterable[LocatedStay], booked_at: datetime) -> list[Installment]:
    """Build an installment for each of `stays` that has deposit terms, even if its amount is 0."""
    installments = []
    for stay in stays:
        if deposit := stay.terms.deposit:
            today, gross = booked_at.astimezone(stay.timezone).date(), stay.amount.gross
            amount = calculate_later_balance(gross, deposit, stay.check_in, today)
            due_on = max(today, calculate_due_date(stay.check_in, deposit.balance_days_before))
            installment = Installment(
                stay_id=stay.id,
                balance_days_before=deposit.balance_days_before,
                deposit=gross - amount,
                amount=amount,
                due_on=due_on,
                timezone=stay.timezone,
                stage=_get_stage(due_on, today),
            )
            installments.append(installment)
    return installments


def list_unpaid_installments(
    installments: Sequence[Installment], balance: Decimal
) -> list[Installment]:
    """Return the `installments` that `balance` includes, with their unpaid amounts.

    Payments count towards the rest of the order, then the installments that are due, then fees,
    and then the later installments by due date.
    """
    unpaid: list[Installment] = []
    for installment in sorted(installments, key=_get_payment_rank, reverse=True):
        if (amount := min(installment.amount, balance)) > 0:
            unpaid.insert(0, installment.model_copy(update={"amount": amount}))
            balance -= amount
    return unpaid


def sum_installments(
    installments: Iterable[Installment], stages: Collection[InstallmentStage]
) -> Decimal:
    return sum((entry.amount for entry in installments if entry.stage in stages), ZERO)


def _get_payment_rank(entry: Installment) -> tuple[bool, bool, date]:
    return entry.stage in NOT_YET_DUE_STAGES, entry.stage == InstallmentStage.FEE, entry.due_on


def _get_stage(due_on: date, today: date) -> InstallmentStage:
    for stage, offset in reversed(_DAY_OFFSET_BY_STAGE.items()):
        if (today - due_on).days >= offset:
            return stage
    return InstallmentStage.SCHEDULED
