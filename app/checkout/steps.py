"""The four steps of checkout.

Each runs in one transaction, acts only on orders in the status that it starts from, and returns
the ids of those that it advanced. A duplicate task therefore finds nothing, and ends its chain.
"""

from datetime import timedelta
from uuid import UUID

from app.accounts.principals import BACK_OFFICE_ROLES
from app.carts.changes import apply_changes, flatten_changes, pop_queued_changes
from app.carts.line_types import select_line_types
from app.carts.models import CartStatus
from app.checkout.payment_start import start_payment
from app.core.db.connection import Connection
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import format_money
from app.core.settings import get_settings
from app.events.payloads.orders import OrderConfirmed, OrderLocked, OrderPaid, OrderValidated
from app.holds.protocol import CheckoutEvaluation
from app.orders.accounting import describe_exceeded_credit, has_credit_for
from app.orders.locking import OrderUnitOfWork
from app.orders.models import FailureCode, OrderStatus, PaymentMethod
from app.orders.rules import Order
from app.orders.transitions import fail_order, transition_order
from app.standing_orders.runs import complete_runs

# The code, the message and the lines of a failure.
type _Failure = tuple[FailureCode, str, list[JsonObject]]

_MESSAGE_BY_LINE_FAILURE = {
    FailureCode.INSUFFICIENT_STOCK: _("There is not enough stock for some lines."),
    FailureCode.DATES_UNAVAILABLE: _("Some of these nights are no longer available."),
    FailureCode.PRODUCT_UNAVAILABLE: _("Some lines are no longer sold."),
    FailureCode.STAY_RULE_VIOLATED: _(
        "A stay is not held, and its unit's rules no longer allow it."
    ),
}


def revalidate_orders(connection: Connection, order_ids: list[UUID]) -> list[UUID]:
    """Apply the carts' queued changes, copy their lines to the orders, and validate the orders."""
    unit_of_work = OrderUnitOfWork(connection, order_ids, OrderStatus.QUEUED, lock_accounts=False)
    carts = unit_of_work.carts
    if changes := pop_queued_changes(connection, carts):
        apply_changes(unit_of_work.lock_reservations(flatten_changes(changes)), changes)
        connection.flush_changes()

    evaluations = {
        order.cart_id: CheckoutEvaluation(
            order.delivery_date,
            order.created_at,
            drops_inactive_lines=bool(order.standing_order_id),
        )
        for order in unit_of_work.orders
    }
    for line_type in select_line_types(*cart.line_types for cart in carts):
        line_type.create_order_lines(connection, carts, evaluations)

    for order in unit_of_work.orders:
        if not unit_of_work.get_cart(order).is_customer_active:
            message = _("The customer's account is closed.")
            fail_order(unit_of_work, order, FailureCode.CUSTOMER_INACTIVE, message)
            continue
        evaluation = evaluations[order.cart_id]
        order.set_amount(evaluation.amount, evaluation.goods_total)
        if failure := _find_line_failure(order, evaluation) or _find_method_failure(
            order, evaluation
        ):
            fail_order(unit_of_work, order, *failure)
        else:
            transition_order(unit_of_work, order, OrderValidated())
    return _filter_order_ids_by_status(unit_of_work, OrderStatus.VALIDATED)


def hard_lock_orders(connection: Connection, order_ids: list[UUID]) -> list[UUID]:
    """Lock all of each order's lines or none, and add its total to the customer's exposure."""
    unit_of_work = OrderUnitOfWork(connection, order_ids, OrderStatus.VALIDATED)
    for order in unit_of_work.orders:
        cart, evaluation = unit_of_work.get_cart(order), CheckoutEvaluation()
        for reservations in unit_of_work.lock_reservations():
            reservations.evaluate_order(cart, evaluation, may_defer=not order.was_deferred)
        if evaluation.deferred_until and not evaluation.failed_lines:
            order.was_deferred, order.due_at = True, evaluation.deferred_until
            continue
        order.set_amount(evaluation.amount, evaluation.goods_total)
        if failure := _find_line_failure(order, evaluation):
            fail_order(unit_of_work, order, *failure)
        elif not has_credit_for(unit_of_work, order):
            message = describe_exceeded_credit(order.total_on_credit)
            fail_order(unit_of_work, order, FailureCode.CREDIT_LIMIT, message)
        else:
            for reservations in unit_of_work.lock_reservations():
                reservations.lock_holds(cart)
            order.lock_expires_at = order.now + timedelta(seconds=get_settings().lock_seconds)
            transition_order(unit_of_work, order, OrderLocked())
    return _filter_order_ids_by_status(unit_of_work, OrderStatus.LOCKED)


def pay_orders(connection: Connection, order_ids: list[UUID]) -> list[UUID]:
    """Store the Stripe request of each order that needs one, and mark the others as paid."""
    unit_of_work = OrderUnitOfWork(connection, order_ids, OrderStatus.LOCKED, lock_accounts=False)
    for order in unit_of_work.orders:
        if order.needs_provider and order.total:
            start_payment(unit_of_work, order)
        else:
            transition_order(unit_of_work, order, OrderPaid())
    return _filter_order_ids_by_status(unit_of_work, OrderStatus.PAID, OrderStatus.AWAITING_PAYMENT)


def allocate_orders(connection: Connection, order_ids: list[UUID]) -> list[UUID]:
    """Turn hard locks into allocations. The confirmation e-mail is sent from this step's event."""
    unit_of_work = OrderUnitOfWork(connection, order_ids, OrderStatus.PAID, lock_accounts=False)
    for order in unit_of_work.orders:
        cart = unit_of_work.get_cart(order)
        for reservations in unit_of_work.lock_reservations():
            reservations.allocate_order(cart)
        cart.status, order.confirmed_at = CartStatus.ORDERED, order.now
        event = OrderConfirmed(customer=cart.customer_ref, total=format_money(order.total))
        transition_order(unit_of_work, order, event)
    if standing_orders := [order for order in unit_of_work.orders if order.standing_order_id]:
        complete_runs(unit_of_work, standing_orders)
    return _filter_order_ids_by_status(unit_of_work, OrderStatus.CONFIRMED)


def _find_line_failure(order: Order, evaluation: CheckoutEvaluation) -> _Failure | None:
    """Return the failure, if any, that the lines in `evaluation` or their total cause."""
    if failed_lines := evaluation.failed_lines:
        message: str = " ".join(_MESSAGE_BY_LINE_FAILURE[code] for code in failed_lines)
        return next(iter(failed_lines)), message, [*lines for lines in failed_lines.values()]
    if evaluation.dropped_lines and evaluation.line_count == evaluation.untracked_line_count:
        message = _("None of the lines is available.")
        return FailureCode.INSUFFICIENT_STOCK, message, evaluation.dropped_lines
    if not evaluation.line_count:
        return FailureCode.CART_EMPTY, _("The cart has no lines."), []
    if order.expected_total is not None and order.expected_total != order.total:
        message = _(
            "The total is {total:money}, not {expected:money}.",
            total=order.total,
            expected=order.expected_total,
        )
        return FailureCode.PRICE_CHANGED, message, []
    return None


def _find_method_failure(order: Order, evaluation: CheckoutEvaluation) -> _Failure | None:
    """Return a failure if `order` is to be paid on arrival, and may not be.

    That requires a stay. Every unit must allow it, unless staff or an integration placed the order.
    """
    if order.method != PaymentMethod.ON_ARRIVAL:
        return None
    is_permitted = all(evaluation.allows_pay_on_arrival) or order.placed_by in BACK_OFFICE_ROLES
    if evaluation.allows_pay_on_arrival and is_permitted:
        return None
    return (
        FailureCode.PAYMENT_METHOD_UNAVAILABLE,
        _("This order cannot be paid for on arrival."),
        [],
    )


def _filter_order_ids_by_status(
    unit_of_work: OrderUnitOfWork, *statuses: OrderStatus
) -> list[UUID]:
    return [order.id for order in unit_of_work.orders if order.status in statuses]
