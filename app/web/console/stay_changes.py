"""Previewing and confirming the move, the cancellation or the end of a booked stay."""

from collections.abc import Callable
from uuid import UUID

from flask import render_template, request

from app.accounts.principals import STAFF_ROLES
from app.core.db.locks import repeat_lock_order
from app.core.errors import ConflictError, ErrorCode, InvalidRequestError
from app.core.messages import _
from app.orders import cancellation, stay_changes
from app.orders.change_schemas import (
    CancellationPreview,
    CancelRequest,
    StayEndRequest,
    StayMoveQuery,
    StayMoveRequest,
    StayMoveResult,
)
from app.orders.locking import lock_order
from app.orders.queries import read_order
from app.stays.models import StayState
from app.stays.queries import list_unit_names
from app.stays.schemas import StayOrderLineView
from app.web.context import RequestContext
from app.web.pages.form_errors import format_form_error
from app.web.pages.form_versions import check_form_version, compute_version
from app.web.pages.forms import get_last_values, parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint(
    "console_stay_changes", __name__, STAFF_ROLES, "/ops/orders/<uuid:order_id>/stays"
)


@blueprint.register_page("/<uuid:stay_id>/cancel")
def show_cancellation_preview(context: RequestContext, order_id: UUID, stay_id: UUID) -> str:
    def build_preview() -> CancellationPreview:
        if _read_stay(context, order_id, stay_id).state == StayState.CANCELLED:
            raise ConflictError(ErrorCode.STAY_NOT_BOOKED, _("This stay is already cancelled."))
        form = parse_query(CancelRequest)
        return cancellation.preview_cancellation(
            cancellation.cancel_stay, context.connection, context.principal, order_id, stay_id, form
        )

    return _render_stay_preview(context, "cancellation", build_preview, order_id, stay_id)


@blueprint.register_form("/<uuid:stay_id>/cancel")
def cancel_stay(context: RequestContext, order_id: UUID, stay_id: UUID) -> FormResult:
    _check_stay_version(context, order_id, stay_id)
    form = parse_form(CancelRequest)
    cancellation.cancel_stay(context.connection, context.principal, order_id, stay_id, form)
    return FormResult(_("The stay is cancelled."), f"/ops/orders/{order_id}")


@blueprint.register_page("/<uuid:stay_id>/end")
def show_end_preview(context: RequestContext, order_id: UUID, stay_id: UUID) -> str:
    def build_preview() -> CancellationPreview:
        form = parse_query(StayEndRequest)
        return cancellation.preview_cancellation(
            cancellation.end_stay, context.connection, context.principal, order_id, stay_id, form
        )

    return _render_stay_preview(
        context,
        "end",
        build_preview,
        order_id,
        stay_id,
        StayEndRequest=StayEndRequest,
        parse_end_request=lambda: parse_query(StayEndRequest),
    )


@blueprint.register_form("/<uuid:stay_id>/end")
def end_stay(context: RequestContext, order_id: UUID, stay_id: UUID) -> FormResult:
    _check_stay_version(context, order_id, stay_id)
    form = parse_form(StayEndRequest)
    cancellation.end_stay(context.connection, context.principal, order_id, stay_id, form)
    return FormResult(_("The unused nights are free."), f"/ops/orders/{order_id}")


@blueprint.register_page("/<uuid:stay_id>")
def show_move_preview(context: RequestContext, order_id: UUID, stay_id: UUID) -> str:
    def build_preview() -> StayMoveResult:
        result = stay_changes.preview_stay_move(
            context.connection, context.principal, order_id, stay_id, parse_query(StayMoveRequest)
        )
        moved_stay = stay_changes.get_stay_view(result.order, stay_id)
        if moved_stay == _read_stay(context, order_id, stay_id):
            detail = _("The stay already has these dates, guests and unit.")
            raise ConflictError(ErrorCode.INVALID_REQUEST, detail)
        return result

    return _render_stay_preview(
        context,
        "move",
        build_preview,
        order_id,
        stay_id,
        units=list_unit_names(),
        StayMoveQuery=StayMoveQuery,
    )


@blueprint.register_form("/<uuid:stay_id>")
def move_stay(context: RequestContext, order_id: UUID, stay_id: UUID) -> FormResult:
    _check_stay_version(context, order_id, stay_id)
    form = parse_form(StayMoveRequest)
    stay_changes.move_stay(context.connection, context.principal, order_id, stay_id, form)
    return FormResult(_("The stay is moved."), f"/ops/orders/{order_id}")


def _render_stay_preview(
    context: RequestContext,
    template_name: str,
    build_preview: Callable[[], CancellationPreview | StayMoveResult],
    order_id: UUID,
    stay_id: UUID,
    **values: object,
) -> str:
    """Render the result of `build_preview`, or the reason why the change would be refused."""
    order = read_order(context.connection, context.principal, order_id)
    stay = stay_changes.get_stay_view(order, stay_id)
    preview = error_message = None
    try:
        preview = build_preview()
    except (ConflictError, InvalidRequestError) as error:
        error_message = format_form_error(error)
    return render_template(
        f"console/stay_{template_name}.html",
        order=order,
        stay=stay,
        version=_compute_stay_version(stay),
        query_values=get_last_values(request.args),
        preview=preview,
        error_message=error_message,
        **values,
    )


def _check_stay_version(context: RequestContext, order_id: UUID, stay_id: UUID) -> None:
    with repeat_lock_order(context.connection):
        lock_order(context.connection, context.principal, order_id)
    check_form_version(_compute_stay_version(_read_stay(context, order_id, stay_id)))


def _read_stay(context: RequestContext, order_id: UUID, stay_id: UUID) -> StayOrderLineView:
    order = read_order(context.connection, context.principal, order_id)
    return stay_changes.get_stay_view(order, stay_id)


def _compute_stay_version(stay: StayOrderLineView) -> str:
    return compute_version((stay.label, stay.guests, stay.state))
