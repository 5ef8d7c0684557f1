"""An order's balance, and all that follows from it: refunds, top-ups, exposure and alerts."""

from decimal import Decimal

from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode
from app.core.messages import Message, _
from app.core.money import ZERO, Amount, format_money
from app.core.settings import get_settings
from app.events.alerts import clear_alert, clear_alerts, raise_alert
from app.events.types import AlertType
from app.orders.locking import OrderUnitOfWork
from app.orders.models import NOT_YET_OVERDUE_STAGES, VOLUNTARY_STAGES, PaymentMethod
from app.orders.payment_schedule import is_collection_due, record_reminders, update_installments
from app.orders.rules import Order
from app.orders.top_ups import is_top_up_owed, start_top_up
from app.payments.attempts import (
    UndecidedPayment,
    find_undecided_order_payment,
    schedule_reconciliation,
)
from app.payments.funds import ChargeFunds, OrderFunds, fetch_order_funds
from app.payments.refunds import create_refund

_BALANCE_ALERT_TYPES = {AlertType.BALANCE_DUE, AlertType.REFUND_DUE, AlertType.REFUND_FAILED}


def set_order_total(
    unit_of_work: OrderUnitOfWork, order: Order, amount: Amount, goods_total: Decimal, reason: str
) -> None:
    """Set the order's `amount`. Refund a paid decrease, and collect an increase by card."""
    previous_total = order.billed_total
    order.set_amount(amount, goods_total)
    order.mark_changed()
    increase = order.billed_total - previous_total
    if increase or order.installments:
        update_due_amounts(unit_of_work, order, increase, reason)
    else:
        update_exposure(unit_of_work, order)


def update_due_amounts(
    unit_of_work: OrderUnitOfWork, order: Order, increase: Decimal = ZERO, reason: str = ""
) -> None:
    """Refund, collect and remind after the date, the stays or the total of `order` has changed.

    The total has risen by `increase`, for `reason`. A repeated call without one changes nothing.
    """
    advanced = update_installments(unit_of_work.connection, order, order.balance - increase)
    collect = increase > 0 or is_collection_due(order, advanced)
    update_balance(unit_of_work, order, refund_limit=-increase, reason=reason, collect=collect)
    record_reminders(unit_of_work.connection, order, advanced)


def update_balance(
    unit_of_work: OrderUnitOfWork,
    order: Order,
    *,
    refund_limit: Decimal = ZERO,
    reason: str = "",
    collect: bool = False,
) -> None:
    """Recalculate the order's sums from its payment rows, and update its exposure and alerts.

    Up to `refund_limit` of an overpayment is refunded through Stripe, for `reason`. The limit is
    the amount that the caller's change made refundable, so a refund that failed is not sent again.
    With `collect`, the part of a card order's balance that is due is collected.
    """
    connection = unit_of_work.connection
    funds = fetch_order_funds(connection, order.id)
    if (refund_amount := min(funds.paid - order.billed_total, refund_limit)) > 0:
        _create_refunds(connection, order, funds, refund_amount, reason)
        funds = fetch_order_funds(connection, order.id)
    order.set_funds(funds)
    update_exposure(unit_of_work, order)

    top_up = None
    if order.accepts_top_ups:
        due_amount = order.calculate_balance_without(VOLUNTARY_STAGES)
        collectible_amount = due_amount - funds.reversed_externally if collect else ZERO
        top_up = _update_top_up(unit_of_work, order, collectible_amount)
    _update_balance_alert(connection, order, funds, top_up)
    for charge in funds.unrequested_charges:
        _update_unrequested_charge_alert(connection, order, charge)


def update_exposure(unit_of_work: OrderUnitOfWork, order: Order) -> None:
    """Set the exposure of `order` to what it owes on credit, and update its customer's sum."""
    if change := order.expected_exposure - order.exposure:
        unit_of_work.get_credit_account(order).exposure += change
        order.exposure += change


def has_credit_for(unit_of_work: OrderUnitOfWork, order: Order) -> bool:
    """Return whether the customer's credit limit covers an `order` that is about to be locked."""
    amount = order.total_on_credit
    return not amount or unit_of_work.get_credit_account(order).has_credit_for(amount)


def check_credit_limit(
    unit_of_work: OrderUnitOfWork, order: Order, previous_exposure: Decimal
) -> None:
    """Raise a ConflictError if a rise from `previous_exposure` has exceeded the credit limit."""
    increase = order.exposure - previous_exposure
    if increase > 0 and not unit_of_work.get_credit_account(order).has_credit_for(ZERO):
        raise ConflictError(ErrorCode.CREDIT_LIMIT, describe_exceeded_credit(increase))


def describe_exceeded_credit(increase: Decimal) -> Message:
    return _("Another {amount:money} would exceed the customer's credit limit.", amount=increase)


def _create_refunds(
    connection: Connection, order: Order, funds: OrderFunds, amount: Decimal, reason: str
) -> None:
    """Refund as much of `amount` as the order's charges allow, newest charge first."""
    for charge in funds.kept_charges:
        if charge_amount := min(amount, charge.refundable_amount):
            create_refund(connection, order.id, charge.id, charge_amount, reason)
            amount -= charge_amount


def _update_top_up(
    unit_of_work: OrderUnitOfWork, order: Order, collectible_amount: Decimal
) -> UndecidedPayment | None:
    """Start a top-up, or withdraw one that exceeds what is owed. Return any active one."""
    connection = unit_of_work.connection
    top_up = find_undecided_order_payment(connection, order.id)
    if top_up and not is_top_up_owed(order, top_up):
        order.set_action_url(None)
        schedule_reconciliation(connection, top_up.id)
        return None
    if top_up is None and collectible_amount > 0:
        start_top_up(connection, order, collectible_amount, may_use_saved_card=True)
        return find_undecided_order_payment(connection, order.id)
    return top_up


def _update_balance_alert(
    connection: Connection, order: Order, funds: OrderFunds, top_up: UndecidedPayment | None
) -> None:
    """Make the order's one balance alert state its whole current balance, or clear it.

    An installment counts only once it is overdue.
    """
    amount = -order.balance
    is_being_charged = top_up is not None and top_up.method == PaymentMethod.CARD
    alert_type, parameters = None, {}
    if order.balance < 0:
        has_failed_refund = any(charge.has_failed_refund for charge in funds.kept_charges)
        alert_type = AlertType.REFUND_FAILED if has_failed_refund else AlertType.REFUND_DUE
        parameters = {"is_disputed": bool(order.disputed)}
    elif (
        order.accepts_top_ups
        and not is_being_charged
        and (amount := order.calculate_balance_without(NOT_YET_OVERDUE_STAGES))
    ):
        alert_type, parameters = AlertType.BALANCE_DUE, {"has_payment_link": top_up is not None}

    ended_types = [other for other in _BALANCE_ALERT_TYPES if other != alert_type]
    resolution = _("The balance is now {amount:money}.", amount=order.balance)
    clear_alerts(connection, ended_types, [order.id], resolution, cause=str(order.id))
    if alert_type:
        raise_alert(
            connection,
            alert_type,
            order.id,
            cause=None,
            amount=format_money(amount),
            currency=get_settings().currency,
            **parameters,
        )


def _update_unrequested_charge_alert(
    connection: Connection, order: Order, charge: ChargeFunds
) -> None:
    """Alert while part of a `charge` that was not requested has not gone back to the buyer."""
    if charge.remainder <= 0:
        resolution = _("The charge has been returned.")
        clear_alert(connection, AlertType.REFUND_FAILED, order.id, resolution, cause=charge.id)
    elif charge.has_failed_refund:
        raise_alert(
            connection,
            AlertType.REFUND_FAILED,
            order.id,
            cause=charge.id,
            amount=format_money(charge.remainder),
            currency=charge.currency,
            is_disputed=bool(charge.disputed),
        )
