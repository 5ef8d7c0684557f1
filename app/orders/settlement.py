"""Recording and voiding money that changed hands outside Stripe, and requesting a payment link."""

from decimal import Decimal
from uuid import UUID

from app.accounts.principals import Principal
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, require_found
from app.core.messages import Message, _
from app.core.money import ZERO, format_money
from app.events.log import record_event
from app.events.payloads.orders import OrderSettled
from app.orders.accounting import update_balance
from app.orders.locking import lock_order
from app.orders.rules import Order
from app.orders.status_errors import build_status_error
from app.orders.top_ups import start_top_up
from app.payments.attempts import find_undecided_order_payment
from app.payments.manual import insert_manual_payment, insert_void
from app.payments.models import EntryKind
from app.payments.queries import find_entry_order_id, read_payment_entry
from app.payments.schemas import (
    ManualPaymentRequest,
    ManualRefundRequest,
    PaymentEntry,
    SettlementRequest,
)


def record_payment(
    connection: Connection, principal: Principal, order_id: UUID, request: ManualPaymentRequest
) -> PaymentEntry:
    """Record money received for a confirmed order, up to its balance."""
    unit_of_work, order = lock_order(connection, principal, order_id)
    if not order.confirmed_at:
        raise build_status_error(order, ErrorCode.ORDER_NOT_CONFIRMED)
    message = _("The amount {amount:money} is more than the {limit:money} that the buyer owes.")
    _check_amount(request.amount, order.balance, message)
    payment_id = insert_manual_payment(
        connection,
        order.id,
        EntryKind.PAYMENT,
        request.amount,
        actor=principal.name,
        reference=request.reference,
        received_on=request.received_on,
    )
    update_balance(unit_of_work, order)
    return read_payment_entry(connection, order.id, payment_id)


def record_refund(
    connection: Connection, principal: Principal, order_id: UUID, request: ManualRefundRequest
) -> PaymentEntry:
    """Record money paid back, up to the amount that is owed to the buyer."""
    unit_of_work, order = lock_order(connection, principal, order_id)
    message = _(
        "The amount {amount:money} is more than the {limit:money} that is owed to the buyer."
    )
    _check_amount(request.amount, -order.balance, message)
    refund_id = insert_manual_payment(
        connection,
        order.id,
        EntryKind.REFUND,
        request.amount,
        actor=principal.name,
        reference=request.reference,
    )
    update_balance(unit_of_work, order)
    return read_payment_entry(connection, order.id, refund_id)


def settle_order(
    connection: Connection, principal: Principal, order_id: UUID, request: SettlementRequest
) -> None:
    """Record the payment or refund that brings the order's balance to zero.

    A refund requires `expected_balance`, so that repeating an earlier settlement cannot record one.
    """
    unit_of_work, order = lock_order(connection, principal, order_id)
    balance = order.balance
    if not order.confirmed_at and balance >= 0:
        raise build_status_error(order, ErrorCode.ORDER_NOT_CONFIRMED)
    _check_expected_balance(order, request.expected_balance)
    if balance:
        kind = EntryKind.PAYMENT if balance > 0 else EntryKind.REFUND
        insert_manual_payment(connection, order.id, kind, abs(balance), actor=principal.name)
        event = OrderSettled(order_id=order.id, amount=format_money(balance), by=principal.name)
        record_event(connection, event)
        update_balance(unit_of_work, order)
        connection.flush_changes()


def void_payment(
    connection: Connection, principal: Principal, payment_id: UUID, reason: str
) -> PaymentEntry:
    """Void a manual payment or refund that was recorded by mistake, and return that entry."""
    order_id = require_found(find_entry_order_id(connection, payment_id), "payment")
    unit_of_work, order = lock_order(connection, principal, order_id)
    entry = read_payment_entry(connection, order_id, payment_id)
    if entry.method != "manual" or entry.kind == EntryKind.VOID:
        detail = _("Only a payment or refund that was recorded outside Stripe can be voided.")
        raise ConflictError(ErrorCode.NOT_VOIDABLE, detail)
    insert_void(connection, payment_id, principal.name, reason)
    if entry.kind == EntryKind.PAYMENT and entry.amount > order.paid:
        detail = _("Part of this payment has been refunded. Void that refund first.")
        raise ConflictError(ErrorCode.NOT_VOIDABLE, detail)
    update_balance(unit_of_work, order)
    return read_payment_entry(connection, order_id, payment_id)


def request_payment_link(connection: Connection, principal: Principal, order_id: UUID) -> None:
    """Create a link for the next payment of a card order, unless a payment is in progress."""
    unit_of_work, order = lock_order(connection, principal, order_id)
    if not order.accepts_top_ups or order.balance <= 0:
        detail = _("Only a confirmed card order with an unpaid balance can have a payment link.")
        raise ConflictError(ErrorCode.NOTHING_TO_COLLECT, detail)
    if not find_undecided_order_payment(connection, order.id):
        amount = order.next_payment_amount
        start_top_up(connection, order, amount, may_use_saved_card=False, is_voluntary=True)
        update_balance(unit_of_work, order)
        connection.flush_changes()


def _check_amount(amount: Decimal, max_amount: Decimal, message: Message) -> None:
    if amount > max_amount:
        detail = message.with_parameters(amount=amount, limit=max(ZERO, max_amount))
        raise ConflictError(ErrorCode.EXCEEDS_BALANCE, detail)


def _check_expected_balance(order: Order, expected_balance: Decimal | None) -> None:
    if expected_balance is None and order.balance < 0:
        detail = _(
            "Money is owed to the buyer. To record its refund, "
            "set expected_balance {balance:money}.",
            balance=order.balance,
        )
    elif expected_balance is not None and expected_balance != order.balance:
        detail = _(
            "The balance is {balance:money}, not the {expected_balance:money} expected.",
            balance=order.balance,
            expected_balance=expected_balance,
        )
    else:
        return
    raise ConflictError(ErrorCode.BALANCE_CHANGED, detail, balance=format_money(order.balance))
