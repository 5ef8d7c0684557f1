"""Previewing and confirming the cancellation of a whole order."""

from uuid import UUID

from flask import render_template, request

from app.accounts.principals import STAFF_ROLES
from app.core.errors import ConflictError, ErrorCode, InvalidRequestError
from app.core.messages import _
from app.orders import cancellation
from app.orders.change_schemas import CancelRequest
from app.orders.models import OrderStatus
from app.orders.queries import read_order
from app.orders.schemas import OrderView
from app.web.console.order_versions import (
    compute_cancellation_version,
    read_locked_order,
    require_shown_version,
)
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.forms import get_last_values, parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint(
    "console_order_cancellation", __name__, STAFF_ROLES, "/ops/orders/<uuid:order_id>"
)

_REFUSAL_BY_STATUS = {
    OrderStatus.FULFILLED: _(
        "The order is already fulfilled, so nothing is left to cancel. "
        "To take goods back, record a return."
    ),
    OrderStatus.CANCELLED: _("The order is already cancelled."),
}


@blueprint.register_page("/cancel")
def show_cancellation_preview(context: RequestContext, order_id: UUID) -> str:
    connection, principal = context.connection, context.principal
    order = read_order(connection, principal, order_id)
    preview = error_message = None
    try:
        _check_order_is_open(order)
        preview = cancellation.preview_cancellation(
            cancellation.cancel_order, connection, principal, order_id, parse_query(CancelRequest)
        )
    except (ConflictError, InvalidRequestError) as error:
        error_message = format_form_error(error)
    return render_template(
        "console/order_cancellation.html",
        order=order,
        version=compute_cancellation_version(order),
        query_values=get_last_values(request.args),
        preview=preview,
        error_message=error_message,
    )


@blueprint.register_form("/cancel")
def cancel_order(context: RequestContext, order_id: UUID) -> FormResult:
    order = read_locked_order(context, order_id)
    _check_order_is_open(order)
    require_shown_version(
        compute_cancellation_version(order),
        _("Nothing was cancelled, because the order has changed. Check it and confirm again."),
    )
    form = parse_form(CancelRequest)
    outcome = cancellation.cancel_order(context.connection, context.principal, order_id, form)
    order_path = f"/ops/orders/{order_id}"
    if outcome.status == OrderStatus.CANCELLED:
        return FormResult(_("The order is cancelled."), order_path)
    if outcome.status == OrderStatus.FAILED:
        return FormResult(_("The order had already failed. It will not be resumed."), order_path)
    if read_order(context.connection, context.principal, order_id).lines == order.lines:
        return FormResult(_("Nothing is left to cancel."), order_path, is_error=True)
    return FormResult(_("What was not delivered is cancelled."), order_path)


def _check_order_is_open(order: OrderView) -> None:
    """Refuse a finished `order`. The use case accepts one silently, so that clients can retry."""
    if detail := _REFUSAL_BY_STATUS.get(order.status):
        raise ConflictError(ErrorCode.PRECONDITION_FAILED, detail)
