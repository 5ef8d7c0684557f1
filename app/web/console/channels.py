"""A rental unit's blocks and channel calendars."""

from typing import Self
from uuid import UUID

from pydantic import model_validator

from app.accounts.principals import STAFF_ROLES
from app.core.errors import NotFoundError
from app.core.fields import BoundedDate, Code, Name, RequestModel, parse_model
from app.core.messages import _
from app.stays import units
from app.stays.channels import calendars
from app.stays.channels.schemas import ChannelCalendarRequest
from app.stays.dates import ONE_DAY
from app.stays.rules import validate_night_order
from app.stays.schemas import BlockRequest
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import build_duplicate_error, parse_form
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_channels", __name__, STAFF_ROLES, "/ops/units/<code:code>")


class BlockForm(RequestModel):
    """Unlike a BlockRequest, it includes its last night, as a season does."""

    first_night: BoundedDate
    last_night: BoundedDate
    reason: Name | None = None

    @model_validator(mode="after")
    def _validate_date_order(self) -> Self:
        validate_night_order(self.first_night, self.last_night)
        return self


class ChannelCalendarForm(ChannelCalendarRequest):
    name: Code


@blueprint.register_form("/blocks")
def block_nights(context: RequestContext, code: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    form = parse_form(BlockForm)
    values = {"from": form.first_night, "to": form.last_night + ONE_DAY, "reason": form.reason}
    units.block_nights(context.connection, unit, parse_model(BlockRequest, values))
    return FormResult(
        _(
            "The nights are blocked. A stay that is already booked keeps them, "
            "and a cart that holds them cannot check out."
        )
    )


@blueprint.register_form("/blocks/<uuid:block_id>/lift")
def unblock_nights(context: RequestContext, code: str, block_id: UUID) -> FormResult:
    unit = units.get_unit(context.connection, code)
    try:
        units.unblock_nights(context.connection, unit, block_id)
    except NotFoundError:
        return FormResult(_("That block has already been lifted."), is_error=True)
    return FormResult(_("The block is lifted."))


@blueprint.register_form("/closures/<uuid:booking_id>/confirm")
def confirm_closure(context: RequestContext, code: str, booking_id: UUID) -> FormResult:
    units.confirm_closure(context.connection, units.get_unit(context.connection, code), booking_id)
    return FormResult(_("The other channels will be told of these nights."))


@blueprint.register_form("/feeds")
def add_channel_calendar(context: RequestContext, code: str) -> FormResult:
    form = parse_form(ChannelCalendarForm)
    unit = units.lock_unit(context.connection, code)
    existing = calendars.list_calendars(context.connection, unit)
    if any(calendar.name.casefold() == form.name.casefold() for calendar in existing):
        raise build_duplicate_error("name", form.name)
    calendars.save_calendar(context.connection, unit, form.name, form)
    return FormResult(_("The channel is saved. Give it its export address."))


@blueprint.register_form("/feeds/<code:name>")
def save_channel_calendar(context: RequestContext, code: str, name: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    form = parse_form(ChannelCalendarRequest)
    calendars.save_calendar(context.connection, unit, name, form, get_form_precondition())
    return FormResult(_("The channel is saved."))


@blueprint.register_form("/feeds/<code:name>/stop")
def stop_importing(context: RequestContext, code: str, name: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    calendars.stop_importing(context.connection, unit, name, get_form_precondition())
    return FormResult(_("Its calendar is no longer imported, and its nights are on sale."))


@blueprint.register_form("/feeds/<code:name>/sync")
def request_calendar_sync(context: RequestContext, code: str, name: str) -> FormResult:
    calendars.request_sync(context.connection, units.get_unit(context.connection, code), name)
    return FormResult(_("Its calendar is being read."))


@blueprint.register_form("/feeds/<code:name>/replace")
def replace_export_url(context: RequestContext, code: str, name: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    calendars.replace_export_url(context.connection, unit, name, get_form_precondition())
    return FormResult(_("The old export address no longer works."))


@blueprint.register_form("/feeds/<code:name>/remove")
def remove_channel_calendar(context: RequestContext, code: str, name: str) -> FormResult:
    unit = units.get_unit(context.connection, code)
    calendars.remove_calendar(context.connection, unit, name, get_form_precondition())
    return FormResult(_("The channel is removed."))
