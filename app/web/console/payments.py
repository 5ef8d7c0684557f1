"""Payments and refunds: their list, and an order's forms for them."""

from uuid import UUID

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.core.fields import ReasonRequest
from app.core.messages import _
from app.orders import settlement
from app.payments.attempts import find_undecided_order_payment
from app.payments.models import EntryKind
from app.payments.queries import list_payment_entries
from app.payments.schemas import (
    ManualPaymentRequest,
    ManualRefundRequest,
    PaymentQuery,
    SettlementRequest,
)
from app.web.console.order_versions import (
    compute_payment_version,
    read_locked_order,
    require_shown_version,
)
from app.web.context import RequestContext
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint
from app.web.preconditions import lock_order_rows

blueprint = PageBlueprint("console_payments", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/payments")
def show_payments(context: RequestContext) -> str:
    entries = list_payment_entries(parse_query(PaymentQuery, limit=50))
    return render_template("console/payments.html", entries=entries, PaymentQuery=PaymentQuery)


@blueprint.register_form("/orders/<uuid:order_id>/payments")
def record_payment(context: RequestContext, order_id: UUID) -> FormResult:
    _check_payment_version(context, order_id)
    form = parse_form(ManualPaymentRequest)
    settlement.record_payment(context.connection, context.principal, order_id, form)
    return FormResult(_("The payment is recorded."))


@blueprint.register_form("/orders/<uuid:order_id>/refunds")
def record_refund(context: RequestContext, order_id: UUID) -> FormResult:
    _check_payment_version(context, order_id)
    form = parse_form(ManualRefundRequest)
    settlement.record_refund(context.connection, context.principal, order_id, form)
    return FormResult(_("The refund is recorded."))


@blueprint.register_form("/orders/<uuid:order_id>/settle")
def settle_order(context: RequestContext, order_id: UUID) -> FormResult:
    form = parse_form(SettlementRequest)
    settlement.settle_order(context.connection, context.principal, order_id, form)
    return FormResult(_("The order is settled."))


@blueprint.register_form("/orders/<uuid:order_id>/payment-link")
def request_payment_link(context: RequestContext, order_id: UUID) -> FormResult:
    lock_order_rows(context.connection, order_id)
    if find_undecided_order_payment(context.connection, order_id):
        message = _("A payment is already in progress, so no new link was requested.")
        return FormResult(message, is_error=True)
    settlement.request_payment_link(context.connection, context.principal, order_id)
    return FormResult(_("A payment link is requested."))


@blueprint.register_form("/payments/<uuid:payment_id>/void")
def void_payment(context: RequestContext, payment_id: UUID) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    entry = settlement.void_payment(context.connection, context.principal, payment_id, reason)
    is_refund = entry.kind == EntryKind.REFUND
    return FormResult(_("The refund is voided.") if is_refund else _("The payment is voided."))


def _check_payment_version(context: RequestContext, order_id: UUID) -> None:
    require_shown_version(
        compute_payment_version(read_locked_order(context, order_id)),
        _(
            "Nothing was recorded, because the order's payments have changed. "
            "Check that yours is not already listed."
        ),
    )
