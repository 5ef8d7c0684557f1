"""Endpoints for the calendars of booking channels, which the API calls feeds."""

from http import HTTPStatus

from flask import Blueprint, Response, request

from app.accounts.principals import BACK_OFFICE_ROLES
from app.core.db.connection import open_connection
from app.core.errors import NotFoundError
from app.core.versions import Precondition
from app.stays.channels import calendars
from app.stays.channels.ical_export import export_calendar
from app.stays.channels.schemas import (
    ChannelCalendarList,
    ChannelCalendarRequest,
    ChannelCalendarView,
)
from app.stays.units import get_unit
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter
from app.web.rate_limits import enforce_anonymous_rate_limit

router = ApiRouter("Channels")
calendar_export_blueprint = Blueprint("calendar_export", __name__)


@router.add_endpoint(
    "PUT /units/<code:code>/feeds/<code:name>", BACK_OFFICE_ROLES, operation_id="put_feed"
)
def put_calendar(
    context: RequestContext,
    code: str,
    name: str,
    body: ChannelCalendarRequest,
    precondition: Precondition,
) -> ChannelCalendarView:
    """Connect or change a channel.

    The response has the URL for the channel to import. An omitted field keeps its value.
    """
    unit = get_unit(context.connection, code)
    calendars.save_calendar(context.connection, unit, name, body, precondition)
    return calendars.read_calendar(context.connection, unit, name)


@router.add_endpoint(
    "GET /units/<code:code>/feeds/<code:name>", BACK_OFFICE_ROLES, operation_id="get_feed"
)
def get_calendar(context: RequestContext, code: str, name: str) -> ChannelCalendarView:
    """Read a channel, with the result of its last sync."""
    unit = get_unit(context.connection, code)
    return calendars.read_calendar(context.connection, unit, name)


@router.add_endpoint("GET /units/<code:code>/feeds", BACK_OFFICE_ROLES, operation_id="list_feeds")
def list_calendars(context: RequestContext, code: str) -> ChannelCalendarList:
    """List a unit's channels."""
    unit = get_unit(context.connection, code)
    return ChannelCalendarList(items=calendars.list_calendars(context.connection, unit))


@router.add_endpoint(
    "DELETE /units/<code:code>/feeds/<code:name>", BACK_OFFICE_ROLES, operation_id="remove_feed"
)
def remove_calendar(
    context: RequestContext, code: str, name: str, precondition: Precondition
) -> ChannelCalendarList:
    """Disconnect a channel, and release the nights that only it had closed."""
    unit = get_unit(context.connection, code)
    calendars.remove_calendar(context.connection, unit, name, precondition)
    return ChannelCalendarList(items=calendars.list_calendars(context.connection, unit))


@router.add_endpoint(
    "POST /units/<code:code>/feeds/<code:name>/sync",
    BACK_OFFICE_ROLES,
    operation_id="sync_feed",
    status=HTTPStatus.ACCEPTED,
)
def request_calendar_sync(
    context: RequestContext, code: str, name: str, precondition: Precondition
) -> ChannelCalendarView:
    """Queue an immediate sync of the channel's calendar."""
    unit = get_unit(context.connection, code)
    calendars.request_sync(context.connection, unit, name, precondition)
    return calendars.read_calendar(context.connection, unit, name)


@router.add_endpoint("POST /units/<code:code>/feeds/<code:name>/export-url", BACK_OFFICE_ROLES)
def replace_export_url(
    context: RequestContext, code: str, name: str, precondition: Precondition
) -> ChannelCalendarView:
    """Give the channel's export a new URL. The old one stops working."""
    unit = get_unit(context.connection, code)
    calendars.replace_export_url(context.connection, unit, name, precondition)
    return calendars.read_calendar(context.connection, unit, name)


@calendar_export_blueprint.get("/calendars/<code:token>.ics")
def download_calendar(token: str) -> Response:
    """Return the iCalendar export that `token` identifies.

    Only unknown tokens are rate-limited, because a channel reads many units from one address.
    """
    try:
        with open_connection() as connection:
            response = Response(export_calendar(connection, token), mimetype="text/calendar")
    except NotFoundError:
        enforce_anonymous_rate_limit()
        raise
    response.add_etag()
    response.cache_control.no_cache = True
    response.make_conditional(request)
    return response
