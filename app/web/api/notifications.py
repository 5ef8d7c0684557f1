"""Endpoints for webhooks, their deliveries, and an order's history."""

from http import HTTPStatus
from uuid import UUID

from app.accounts.principals import AUTHENTICATED_ROLES, BACK_OFFICE_ROLES
from app.core.fields import Id
from app.core.pagination import Page, PageQuery
from app.core.versions import Precondition
from app.notifications import webhooks
from app.notifications.buyer_history import read_buyer_history
from app.notifications.outbox import list_messages, read_order_history
from app.notifications.schemas import (
    MessageQuery,
    MessageView,
    NewWebhook,
    OrderHistory,
    ReplayRequest,
    ReplayResult,
    SecretRotationRequest,
    WebhookRequest,
    WebhookUpdateRequest,
    WebhookView,
)
from app.orders.queries import read_order
from app.web.context import RequestContext
from app.web.endpoints import ApiRouter

router = ApiRouter("Webhooks")


@router.add_endpoint("POST /webhooks", BACK_OFFICE_ROLES, status=HTTPStatus.CREATED)
def add_webhook(context: RequestContext, body: WebhookRequest) -> NewWebhook:
    """Subscribe a URL to events, which are signed by the Standard Webhooks scheme."""
    return webhooks.add_webhook(context.connection, body)


@router.add_endpoint("GET /webhooks", BACK_OFFICE_ROLES)
def list_webhooks(context: RequestContext, query: PageQuery[Id]) -> Page[WebhookView]:
    """List webhooks."""
    return webhooks.list_webhooks(query)


@router.add_endpoint("GET /webhooks/<id:webhook_id>", BACK_OFFICE_ROLES)
def get_webhook(context: RequestContext, webhook_id: int) -> WebhookView:
    """Read a webhook."""
    return webhooks.get_webhook(context.connection, webhook_id)


@router.add_endpoint("PATCH /webhooks/<id:webhook_id>", BACK_OFFICE_ROLES)
def update_webhook(
    context: RequestContext, webhook_id: int, body: WebhookUpdateRequest, precondition: Precondition
) -> WebhookView:
    """Change, pause or resume a webhook.

    An omitted field keeps its value. Pending deliveries are kept, and go to the new URL.
    """
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    return webhooks.update_webhook(context.connection, webhook, body, precondition)


@router.add_endpoint("POST /webhooks/<id:webhook_id>/secret", BACK_OFFICE_ROLES)
def rotate_webhook_secret(
    context: RequestContext,
    webhook_id: int,
    body: SecretRotationRequest,
    precondition: Precondition,
) -> NewWebhook:
    """Give a webhook a new secret.

    During the overlap, `webhook-signature` has a signature for each of the two secrets.
    """
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    return webhooks.rotate_secret(context.connection, webhook, body.overlap_seconds, precondition)


@router.add_endpoint("DELETE /webhooks/<id:webhook_id>", BACK_OFFICE_ROLES)
def remove_webhook(
    context: RequestContext, webhook_id: int, precondition: Precondition
) -> WebhookView:
    """Remove a webhook, with its log and its pending deliveries."""
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    webhooks.remove_webhook(context.connection, webhook, precondition)
    return webhook


@router.add_endpoint("POST /webhooks/<id:webhook_id>/enable", BACK_OFFICE_ROLES)
def enable_webhook(
    context: RequestContext, webhook_id: int, precondition: Precondition
) -> WebhookView:
    """Enable a webhook that a 410 response disabled, and send the events that it missed."""
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    return webhooks.enable_webhook(context.connection, webhook, precondition)


@router.add_endpoint("GET /webhooks/<id:webhook_id>/deliveries", BACK_OFFICE_ROLES)
def list_deliveries(
    context: RequestContext, webhook_id: int, query: MessageQuery
) -> Page[MessageView]:
    """Read a webhook's log, newest first."""
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    return list_messages(webhook.id, query)


@router.add_endpoint("POST /webhooks/<id:webhook_id>/replay", BACK_OFFICE_ROLES)
def replay_deliveries(
    context: RequestContext, webhook_id: int, body: ReplayRequest, precondition: Precondition
) -> ReplayResult:
    """Send deliveries again, with their original ids."""
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    message_count = webhooks.replay_messages(context.connection, webhook, body.id, precondition)
    return ReplayResult(replayed=message_count)


@router.add_endpoint("GET /orders/<uuid:order_id>/history", AUTHENTICATED_ROLES)
def get_order_history(context: RequestContext, order_id: UUID) -> OrderHistory:
    """Read an order's events, and the e-mail messages about it.

    A buyer or a guest is sent no e-mails, and only the events and fields that are not for staff.
    """
    order = read_order(context.connection, context.principal, order_id)
    if context.principal.role in BACK_OFFICE_ROLES:
        return read_order_history(order.id)
    return read_buyer_history(order.id)
