"""Keeping an order's installments up to date with its stays and the date."""

from collections.abc import Sequence
from decimal import Decimal

from app.core.db.connection import Connection
from app.core.money import ZERO, format_money
from app.events.log import record_event
from app.events.payloads.payments import BalanceReminder
from app.holds.schemas import LineTypeName
from app.orders.installments import Installment, build_installments, list_unpaid_installments
from app.orders.models import InstallmentStage, PaymentMethod
from app.orders.rules import Order, build_schedule
from app.payments.attempts import find_undecided_order_payment
from app.payments.funds import fetch_order_funds
from app.stays.deposits import fetch_order_stays


def create_installments(connection: Connection, order: Order) -> None:
    """Set the installments of a locked card `order`.

    They depend on when it was placed, so a step that is repeated after a restore asks for the same
    amount as the first time.
    """
    if LineTypeName.STAY in order.line_types:
        stays = fetch_order_stays(connection, order.id)
        order.set_installments(build_installments(stays, order.created_at))


def update_installments(
    connection: Connection, order: Order, previous_balance: Decimal
) -> list[Installment]:
    """Recalculate the installments of a confirmed `order`, which had `previous_balance`.

    Return the unpaid ones whose stage or due date has changed.
    """
    if not (order.installments and order.confirmed_at):
        return []
    connection.flush_changes()
    stays = {stay.id: stay for stay in fetch_order_stays(connection, order.id)}
    previous = order.get_installments()
    unpaid_amounts = {
        entry.stay_id: entry.amount
        for entry in list_unpaid_installments(previous, previous_balance)
    }
    order.set_installments(
        entry.apply_stay(stays[entry.stay_id], unpaid_amounts.get(entry.stay_id, ZERO), order.now)
        for entry in previous
    )
    previous_stages = {entry.stay_id: (entry.stage, entry.due_on) for entry in previous}
    return [
        entry
        for entry in order.list_unpaid_installments()
        if (entry.stage, entry.due_on) != previous_stages[entry.stay_id]
    ]


def is_collection_due(order: Order, advanced: Sequence[Installment]) -> bool:
    """Return whether the new stage of one of `advanced` starts a top-up.

    A saved card is tried again when the installment becomes overdue, because an open payment link
    or an outage may have prevented the charge on the due date.
    """
    stages = {entry.stage for entry in advanced}
    is_retry = InstallmentStage.OVERDUE in stages and order.method == PaymentMethod.CARD
    return is_retry or InstallmentStage.DUE in stages


def record_reminders(connection: Connection, order: Order, advanced: Sequence[Installment]) -> None:
    """Record a reminder for each due date in `advanced` that is now upcoming or overdue.

    There is none while the saved card is being charged, or for an amount that staff or a bank
    returned through Stripe.
    """
    if not advanced or order.balance <= fetch_order_funds(connection, order.id).reversed_externally:
        return
    stages = {InstallmentStage.UPCOMING}
    if any(entry.stage == InstallmentStage.OVERDUE for entry in advanced):
        top_up = find_undecided_order_payment(connection, order.id)
        if not (top_up and top_up.method == PaymentMethod.CARD):
            stages.add(InstallmentStage.OVERDUE)
    for payment in build_schedule(entry for entry in advanced if entry.stage in stages):
        event = BalanceReminder(
            order_id=order.id,
            amount=format_money(payment.amount),
            due_on=str(payment.due_on),
            is_overdue=payment.is_overdue,
        )
        record_event(connection, event)
