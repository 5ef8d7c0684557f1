"""The events that produce an e-mail, and the data that each template is given."""

from collections.abc import Sequence
from uuid import UUID

from app.accounts.guests import build_order_url
from app.accounts.principals import Principal, Role
from app.core.db.connection import Connection
from app.core.fields import JsonObject
from app.core.settings import get_settings
from app.events.schemas import AlertView, EventView
from app.events.types import AlertType, EventType
from app.notifications.email_rendering import EmailRenderer, Recipient
from app.notifications.models import EMAIL_TARGET_ID, EMAIL_TARGET_LABEL
from app.notifications.recipients import (
    fetch_customer_recipients,
    fetch_order_recipients,
    fetch_user_recipient,
)
from app.orders.queries import read_orders
from app.orders.schemas import OrderView
from app.standing_orders.models import RunStatus
from app.standing_orders.queries import read_runs_by_order
from app.standing_orders.schemas import RunView

# Each type has a template of the same name.
EMAIL_EVENT_TYPES = (
    EventType.ORDER_CONFIRMED,
    EventType.ORDER_FAILED,
    EventType.ORDER_AMENDED,
    EventType.ORDER_SHORT,
    EventType.ORDER_SHORT_REDUCED,
    EventType.ORDER_BACKORDER_FILLED,
    EventType.ORDER_DELAYED,
    EventType.ORDER_SUPPLY_CHANGED,
    EventType.ORDER_CHARGED,
    EventType.ORDER_PAYMENT_REQUESTED,
    EventType.ORDER_BALANCE_REMINDER,
    EventType.ORDER_STAY_MOVED,
    EventType.ORDER_STAY_CANCELLED,
    EventType.ORDER_STAY_NO_SHOW,
    EventType.ORDER_STAY_ENDED_EARLY,
    EventType.ORDER_CANCELLED,
    EventType.ORDER_REST_CANCELLED,
    EventType.REFUND_STARTED,
    EventType.STANDING_ORDER_NOT_ORDERED,
    EventType.ALERT_RAISED,
)

_ALERTS_ABOUT_EMAIL = {
    (AlertType.OUTLET_FAILING, EMAIL_TARGET_ID),
    (AlertType.DELIVERY_BACKLOG, EMAIL_TARGET_LABEL),
    (AlertType.DELIVERY_LAG_SECONDS, EMAIL_TARGET_LABEL),
}
_EMAIL_PRINCIPAL = Principal(Role.STAFF, "mail")


def render_event_emails(connection: Connection, events: Sequence[EventView]) -> list[JsonObject]:
    """Return the content of one e-mail for each of `events` that has a recipient."""
    order_ids = {order_id for event in events if (order_id := _get_order_id(event))}
    recipients = fetch_order_recipients(connection, order_ids)
    orders = read_orders(connection, _EMAIL_PRINCIPAL, list(recipients))
    orders_by_id = {order.id: order for order in orders}
    runs = read_runs_by_order(connection, [order.id for order in orders if order.standing_order_id])
    refs = [str(event.data["customer"]) for event in events if _is_lost_run(event)]
    customers = fetch_customer_recipients(connection, refs)
    renderer = EmailRenderer(connection)
    alert_emails = _render_alert_emails(connection, renderer, events)

    emails = []
    for event in events:
        order_id = _get_order_id(event)
        if order_id and (order := orders_by_id.get(order_id)):
            if not (_is_obsolete_reminder(event, order) or _is_expected_arrival(event)):
                run, recipient = runs.get(order_id), recipients[order_id]
                emails.append(_render_order_email(renderer, event, order, run, recipient))
        elif _is_lost_run(event):
            if customer := customers.get(str(event.data["customer"])):
                emails.append(_render_lost_run_email(renderer, event, customer))
        elif event.id in alert_emails:
            emails.append(alert_emails[event.id])
    return emails


def _is_obsolete_reminder(event: EventView, order: OrderView) -> bool:
    """Return whether `event` is a reminder of a balance that has since been paid or moved."""
    due_dates = {str(payment.due_on) for payment in order.payment.schedule}
    return event.type == EventType.ORDER_BALANCE_REMINDER and event.data["due_on"] not in due_dates


def _is_expected_arrival(event: EventView) -> bool:
    """Return whether `event` only says that goods which were already promised are now on hand."""
    return event.type == EventType.ORDER_SUPPLY_CHANGED and event.data["source"] == "on_hand"


def _is_lost_run(event: EventView) -> bool:
    """Return whether `event` says that a standing order placed no order, although it should."""
    is_not_ordered = event.type == EventType.STANDING_ORDER_NOT_ORDERED
    return is_not_ordered and event.data["status"] in (RunStatus.FAILED, RunStatus.MISSED)


def _opens_alert_group(event: EventView) -> bool:
    """Return whether `event` is the one alert of its group that is sent by e-mail."""
    return event.type == EventType.ALERT_RAISED and bool(event.data.get("is_first_in_group", True))


def _is_about_email(alert_event: EventView) -> bool:
    """Return whether an alert is about e-mail itself. Sending it could raise another."""
    return (alert_event.data["alert"], alert_event.data["subject"]) in _ALERTS_ABOUT_EMAIL


def _get_order_id(event: EventView) -> UUID | None:
    order_id = event.data.get("order_id")
    return UUID(order_id) if isinstance(order_id, str) else None


def _render_lost_run_email(
    renderer: EmailRenderer, event: EventView, recipient: Recipient
) -> JsonObject:
    url = f"{get_settings().base_url}/standing-orders/{event.data['standing_order_id']}"
    return renderer.render_email(
        event.type, recipient, event_data=event.data, standing_order_url=url
    )


def _render_order_email(
    renderer: EmailRenderer,
    event: EventView,
    order: OrderView,
    run: RunView | None,
    recipient: Recipient,
) -> JsonObject:
    order_url = build_order_url(order.id, order.cart_id, has_customer=bool(order.customer))
    content = renderer.render_email(
        event.type, recipient, event_data=event.data, order=order, order_url=order_url, run=run
    )
    return content | {"order_id": order.id}


def _render_alert_emails(
    connection: Connection, renderer: EmailRenderer, events: Sequence[EventView]
) -> dict[int, JsonObject]:
    """Return the e-mail of each of `events` that staff are to be alerted to, by the event's id."""
    events = [event for event in events if _opens_alert_group(event) and not _is_about_email(event)]
    address = get_settings().alert_email
    if not (address and events):
        return {}
    recipient = fetch_user_recipient(connection, address)
    alert_ids = [event.data["alert_id"] for event in events]
    alerts = connection.fetch_all(AlertView, t"SELECT * FROM alerts WHERE id = ANY({alert_ids})")
    alerts_by_id: dict[object, AlertView] = {alert.id: alert for alert in alerts}
    return {
        event.id: renderer.render_email(
            event.type,
            recipient,
            event_data=event.data,
            alert=alerts_by_id.get(event.data["alert_id"]),
            console_url=f"{get_settings().base_url}/ops",
        )
        for event in events
    }
