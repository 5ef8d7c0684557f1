"""The list of alerts, and the forms that resolve one alert or a whole group."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.core.fields import ReasonRequest
from app.core.messages import _
from app.events import alerts
from app.events.schemas import AlertQuery, AlertView
from app.orders.queries import read_orders
from app.web.context import RequestContext
from app.web.pages.form_versions import check_form_version
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint

blueprint = PageBlueprint("console_alerts", __name__, STAFF_ROLES, "/ops")


@blueprint.register_page("/alerts")
def show_alerts(context: RequestContext) -> str:
    query = parse_query(AlertQuery, limit=50)
    page = alerts.list_alerts(query)
    order_numbers = fetch_order_numbers(context, page.items)
    return render_template(
        "console/alerts.html", alerts=page, query=query, order_numbers=order_numbers
    )


@blueprint.register_form("/alerts/<id:alert_id>/resolve")
def resolve_alert(context: RequestContext, alert_id: int) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    alert = alerts.lock_alert(context.connection, alert_id)
    if alert.resolved_at:
        return FormResult(_("This alert had already been resolved."), is_error=True)
    check_form_version(alert.updated_at.isoformat())
    alerts.resolve_alert(context.connection, alert_id, context.principal.name, reason)
    return FormResult(_("The alert is resolved."))


@blueprint.register_form("/alerts/<id:alert_id>/resolve-group")
def resolve_alert_group(context: RequestContext, alert_id: int) -> FormResult:
    reason = parse_form(ReasonRequest).reason
    if not (newest_id := alerts.find_newest_open_id(context.connection, alert_id)):
        return FormResult(_("These alerts had already been resolved."), is_error=True)
    check_form_version(max(newest_id, alert_id))  # the page did not count a newer member
    count = alerts.resolve_alert_group(context.connection, alert_id, context.principal.name, reason)
    return FormResult(_("Alerts resolved: {count}.", count=count))


def fetch_order_numbers(
    context: RequestContext, alert_views: Sequence[AlertView]
) -> dict[str, int]:
    """Return the number of each order that is the subject of one of `alert_views`, by subject."""
    order_ids = []
    for alert in alert_views:
        with suppress(ValueError):
            order_ids.append(UUID(alert.subject))
    orders = read_orders(context.connection, context.principal, order_ids)
    return {str(order.id): order.number for order in orders}
