"""The versions of an order's forms. Each covers only the state that its form depends on."""

from uuid import UUID

from app.core.errors import ApiError, ErrorCode
from app.core.messages import Message
from app.inventory.schemas import StockOrderLineView
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.web.context import RequestContext
from app.web.pages.form_versions import compute_version, get_form_precondition
from app.web.preconditions import lock_order_rows


def compute_shipment_version(order: OrderView) -> str:
    """Return a version that changes with what is to be shipped and when, but not with payments."""
    lines = [
        (line.id, line.quantity, line.allocated, line.incoming, line.backordered, line.shipped)
        for line in list_stock_lines(order)
    ]
    return compute_version((order.delivery_date, lines))


def compute_return_version(order: OrderView) -> str:
    return compute_version([(line.id, line.returned) for line in list_stock_lines(order)])


def compute_payment_version(order: OrderView) -> str:
    payment = order.payment
    return compute_version((payment.paid, payment.refunded, payment.refund_pending))


def compute_cancellation_version(order: OrderView) -> str:
    """Return a version that changes with each line's quantity, dates or delivery."""
    return compute_version(
        [
            (line.id, line.quantity, line.shipped)
            if isinstance(line, StockOrderLineView)
            else (line.id, line.check_in, line.check_out, line.state)
            for line in order.lines
        ]
    )


def list_stock_lines(order: OrderView) -> list[StockOrderLineView]:
    return [line for line in order.lines if isinstance(line, StockOrderLineView)]


def read_locked_order(context: RequestContext, order_id: UUID) -> OrderView:
    """Lock the order `order_id` until the transaction ends, and return it."""
    lock_order_rows(context.connection, order_id)
    return read_order(context.connection, context.principal, order_id)


def require_shown_version(current_version: str, detail: Message) -> None:
    """Raise an ApiError with `detail` unless the posted form showed `current_version`."""
    if not get_form_precondition().matches_tags(current_version):
        raise ApiError(ErrorCode.PRECONDITION_FAILED, detail)
