"""Endpoints for the event feed and alerts."""

from app.accounts.principals import BACK_OFFICE_ROLES, STAFF_ROLES
from app.core.fields import Id, ReasonRequest
from app.core.pagination import Page, PageQuery
from app.events import alerts, feed
from app.events.schemas import (
    AlertGroupResolution,
    AlertGroupView,
    AlertQuery,
    AlertView,
    EventPage,
    FeedQuery,
)
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter

router = ApiRouter("Events")
alerts_router = ApiRouter("Alerts")


@router.add_endpoint("GET /events", BACK_OFFICE_ROLES)
def read_events(context: RequestContext, query: FeedQuery) -> EventPage:
    """Read the event feed.

    Following `next` yields every event exactly once, late commits included.
    """
    return feed.read_events(context.connection, query.after, query.limit, query.type.split(","))


@alerts_router.add_endpoint("GET /alerts", STAFF_ROLES)
def list_alerts(context: RequestContext, query: AlertQuery) -> Page[AlertView]:
    """List alerts, newest first."""
    return alerts.list_alerts(query)


@alerts_router.add_endpoint("POST /alerts/<id:alert_id>/resolve", STAFF_ROLES)
def resolve_alert(context: RequestContext, alert_id: int, body: ReasonRequest) -> AlertView:
    """Resolve an alert."""
    return alerts.resolve_alert(context.connection, alert_id, context.principal.name, body.reason)


@alerts_router.add_endpoint("GET /alerts/groups", STAFF_ROLES)
def list_alert_groups(context: RequestContext, query: PageQuery[Id]) -> Page[AlertGroupView]:
    """List the newest open alert of each cause, with the number of open alerts that share it."""
    return alerts.list_alert_groups(query)


@alerts_router.add_endpoint("POST /alerts/<id:alert_id>/resolve-group", STAFF_ROLES)
def resolve_alert_group(
    context: RequestContext, alert_id: int, body: ReasonRequest
) -> AlertGroupResolution:
    """Resolve every open alert that has the type and cause of this one."""
    actor = context.principal.name
    count = alerts.resolve_alert_group(context.connection, alert_id, actor, body.reason)
    return AlertGroupResolution(resolved=count)
