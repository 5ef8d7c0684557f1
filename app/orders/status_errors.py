"""Refusals that are due to an order's status."""

from app.core.errors import ConflictError, ErrorCode
from app.core.messages import Message, _, pgettext
from app.orders.models import OrderStatus
from app.orders.rules import Order

_PHRASE_BY_STATUS = {
    OrderStatus.QUEUED: pgettext("the order", "is queued"),
    OrderStatus.VALIDATED: pgettext("the order", "is being checked"),
    OrderStatus.LOCKED: pgettext("the order", "is being checked"),
    OrderStatus.AWAITING_PAYMENT: pgettext("the order", "is awaiting payment"),
    OrderStatus.PAID: pgettext("the order", "is being confirmed"),
    OrderStatus.CONFIRMED: pgettext("the order", "is confirmed"),
    OrderStatus.FULFILLED: pgettext("the order", "is fulfilled"),
    OrderStatus.FAILED: pgettext("the order", "has failed"),
    OrderStatus.CANCELLED: pgettext("the order", "is cancelled"),
}


def describe_status(status: OrderStatus) -> Message:
    """Return the words that complete "The order". The API has `status` itself in them."""
    return _PHRASE_BY_STATUS[status].with_api_text(f"is {status}")


def build_status_error(order: Order, code: ErrorCode) -> ConflictError:
    return ConflictError(code, _("The order {status}.", status=describe_status(order.status)))
