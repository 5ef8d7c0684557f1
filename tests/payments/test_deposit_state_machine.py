"""Random actions on an order of two stays with deposits, checked against a model of due dates."""

from dataclasses import dataclass
from decimal import Decimal

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from harness.fake_stripe import VALID_CARD
from tests.payments.helpers import get_alert_amounts, get_charge_amounts, process_webhooks
from tests.support.builders import build_dates, build_stay
from tests.support.deposits import DEPOSIT, advance_due_dates

UNITS = ("hut", "lake")


@dataclass
class StayModel:
    """A stay at 100 a night, with a cancellation fee of 50%. Amounts are in euros."""

    id: str
    check_in: int
    price: int = 400
    deposit: int = 100
    is_cancelled: bool = False


class DepositStateMachine(RuleBasedStateMachine):
    def __init__(self, environment, stripe, method):
        super().__init__()
        self.environment, self.stripe, self.method = environment, stripe, method
        environment.reset_state()
        stripe.reset_state()
        for code in UNITS:
            rules = [{"days_before": 0, "refund": "0.5"}]
            environment.create_unit(code, deposit=DEPOSIT, cancellation=rules)
        lines = build_stay(20, 24, "hut"), build_stay(30, 34)
        self.buyer, self.staff = environment.create_buyer(card=VALID_CARD), environment.staff
        order = environment.complete_order(
            self.buyer.book_lines(*lines, payment={"method": method})
        )
        stripe.pay_open_sessions()
        process_webhooks(environment, stripe)
        self.path = f"/orders/{order['id']}"
        self.stays = [
            StayModel(order["lines"][0]["id"], 20),
            StayModel(order["lines"][1]["id"], 30),
        ]
        self.elapsed_days = self.paid_manually = 0
        self.accepted_charge_count = 1

    @property
    def booked_stays(self):
        return [stay for stay in self.stays if not stay.is_cancelled]

    @property
    def balance(self):
        charged = Decimal(sum(get_charge_amounts(self.stripe)) - sum(self.stripe.refund_amounts))
        return sum(stay.price for stay in self.stays) - charged / 100 - self.paid_manually

    def sum_balances_due_after(self, day_offset):
        return sum(
            stay.price - stay.deposit
            for stay in self.booked_stays
            if stay.check_in - DEPOSIT["balance_days_before"] - self.elapsed_days > day_offset
        )

    @rule(days=st.sampled_from([1, 3, 10, 13]))
    def advance_date(self, days):
        advance_due_dates(self.environment, days)
        self.elapsed_days += days
        self.environment.retry_overdue_tasks(seconds=0)
        self.environment.run_job("collect_balances")

    @precondition(lambda self: self.booked_stays)
    @rule(index=st.integers(0, 1), check_in=st.sampled_from([3, 20, 60]), nights=st.integers(1, 6))
    def move_stay(self, index, check_in, nights):
        stay = self.booked_stays[index % len(self.booked_stays)]
        self.staff.post(
            f"{self.path}/stays/{stay.id}/move", build_dates(check_in, check_in + nights)
        )
        stay.check_in, stay.price = check_in, 100 * nights

    @precondition(lambda self: self.booked_stays)
    @rule(index=st.integers(0, 1))
    def cancel_stay(self, index):
        stay = self.booked_stays[index % len(self.booked_stays)]
        self.buyer.post(f"{self.path}/stays/{stay.id}/cancel", {})
        stay.is_cancelled, stay.price = True, stay.price // 2

    @precondition(lambda self: self.balance > 0)
    @rule(is_paid=st.booleans())
    def request_payment_link(self, is_paid):
        self.environment.complete_order(self.buyer.post(f"{self.path}/payment-link"))
        if is_paid:
            self.stripe.pay_open_sessions()
            self.accepted_charge_count += 1

    @precondition(lambda self: self.balance >= 70)
    @rule()
    def record_manual_payment(self):
        self.staff.post(f"{self.path}/payments", {"amount": 70})
        self.paid_manually += 70

    @invariant()
    def check_order_matches_model(self):
        self.environment.drain_queues()
        process_webhooks(self.environment, self.stripe)
        self.stripe.events.clear()
        payment, not_yet_due = self.staff.get(self.path)["payment"], self.sum_balances_due_after(0)
        assert Decimal(payment["balance"]) == self.balance
        assert Decimal(payment["due_now"]) == max(0, self.balance - not_yet_due)
        if len(self.stripe.charges) > self.accepted_charge_count:
            assert self.method == "card"
            assert self.balance >= not_yet_due, "a balance was charged before its due date"
            assert self.booked_stays, "a cancellation fee was charged"
            self.accepted_charge_count = len(self.stripe.charges)
        if self.method == "card" and self.booked_stays == self.stays:
            was_link_requested = self.stripe.list_objects("checkout.session")
            assert was_link_requested or self.balance <= not_yet_due
        overdue = self.balance - self.sum_balances_due_after(-1)
        for alert_type, amount in get_alert_amounts(self.environment):
            assert (
                Decimal(amount) <= {"balance_due": overdue, "refund_due": -self.balance}[alert_type]
            )


@pytest.mark.parametrize("method", ["card", "hosted"])
def test_only_due_balances_are_collected_for_any_action_sequence(environment, stripe, method):
    run_state_machine_as_test(
        lambda: DepositStateMachine(environment, stripe, method),
        settings=settings(max_examples=5, stateful_step_count=12),
    )
