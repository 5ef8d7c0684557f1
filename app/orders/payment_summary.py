"""What a buyer has paid, got back and still owes, as their page and their e-mails list it."""

from decimal import Decimal

from app.core.messages import Message, _, pgettext
from app.core.money import ZERO
from app.orders.models import OrderStatus, PaymentMethod
from app.orders.schemas import OrderView

_DUE_LABEL_BY_METHOD = {
    PaymentMethod.INVOICE: _("Due on account"),
    PaymentMethod.ON_ARRIVAL: _("Due on arrival"),
}


def summarize_payment(order: OrderView) -> list[tuple[Message, Decimal]]:
    """Return labelled amounts. "Paid" is before refunds, because they have rows of their own."""
    payment = order.payment
    rows = [(pgettext("amount", "Paid"), payment.paid + payment.refunded + payment.refund_pending)]
    unscheduled = payment.balance - sum(entry.amount for entry in payment.schedule)
    has_ended = order.status in (OrderStatus.FULFILLED, OrderStatus.CANCELLED)
    due_label = (
        pgettext("amount", "Due")
        if has_ended
        else _DUE_LABEL_BY_METHOD.get(payment.method, _("Due now"))
    )
    optional_rows = [
        (pgettext("amount", "Refunded"), payment.refunded),
        (_("Refund pending"), payment.refund_pending),
        (_("Owed to you"), -payment.balance),
        (due_label, unscheduled),
    ]
    rows += [(label, amount) for label, amount in optional_rows if amount > 0]
    for entry in payment.schedule:
        label = (
            _("Overdue, was due on {day:EEE d MMM y}")
            if entry.is_overdue
            else _("Due on {day:EEE d MMM y}")
        )
        rows.append((label.with_parameters(day=entry.due_on), entry.amount))
    return rows if payment.balance > 0 else [*rows, (pgettext("amount", "Due"), ZERO)]
