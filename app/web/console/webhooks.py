"""Webhooks and their delivery logs."""

from flask import render_template, request
from pydantic import Field

from app.accounts.principals import STAFF_ROLES
from app.core.fields import Id, RequestModel
from app.core.messages import _
from app.core.pagination import PageQuery
from app.notifications import webhooks
from app.notifications.outbox import list_messages
from app.notifications.schemas import (
    DEFAULT_SECRET_OVERLAP_SECONDS,
    MAX_SECRET_OVERLAP_SECONDS,
    MessageQuery,
    ReplayRequest,
    WebhookRequest,
    WebhookUpdateRequest,
)
from app.web.context import RequestContext
from app.web.pages.form_versions import get_form_precondition
from app.web.pages.forms import parse_form, parse_query
from app.web.pages.handlers import FormResult, PageBlueprint, build_secret_result

blueprint = PageBlueprint("console_webhooks", __name__, STAFF_ROLES, "/ops")

_SECONDS_PER_HOUR = 3600


class WebhookForm(RequestModel):
    url: str
    types: str = Field(description=_("Separate them with commas. * is a wildcard, as in order.*"))


class SecretRotationForm(RequestModel):
    overlap_hours: int = Field(
        DEFAULT_SECRET_OVERLAP_SECONDS // _SECONDS_PER_HOUR,
        ge=0,
        le=MAX_SECRET_OVERLAP_SECONDS // _SECONDS_PER_HOUR,
        description=_("For this long, the old secret works too. If it has leaked, enter 0."),
    )


@blueprint.register_page("/webhooks")
def show_webhooks(context: RequestContext) -> str:
    page = webhooks.list_webhooks(parse_query(PageQuery[Id]))
    return render_template(
        "console/webhooks.html",
        webhooks=page,
        WebhookForm=WebhookForm,
        default_types=WebhookRequest.model_fields["types"].default,
    )


@blueprint.register_form("/webhooks")
def add_webhook(context: RequestContext) -> FormResult:
    webhook = webhooks.add_webhook(context.connection, parse_form(WebhookRequest, **_parse_types()))
    return build_secret_result(context, _("Its signing secret, shown this once:"), webhook.secret)


@blueprint.register_page("/webhooks/<id:webhook_id>")
def show_deliveries(context: RequestContext, webhook_id: int) -> str:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    messages = list_messages(webhook.id, parse_query(MessageQuery, limit=50))
    return render_template(
        "console/deliveries.html",
        webhook=webhook,
        messages=messages,
        now=context.connection.fetch_current_time(),
        SecretRotationForm=SecretRotationForm,
        WebhookForm=WebhookForm,
    )


@blueprint.register_form("/webhooks/<id:webhook_id>")
def update_webhook(context: RequestContext, webhook_id: int) -> FormResult:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    form = parse_form(WebhookUpdateRequest, **_parse_types())
    if webhooks.update_webhook(
        context.connection, webhook, form, get_form_precondition()
    ).is_paused:
        return FormResult(_("The webhook is saved. It is paused, and its events are kept."))
    return FormResult(_("The webhook is saved."))


@blueprint.register_form("/webhooks/<id:webhook_id>/secret")
def rotate_secret(context: RequestContext, webhook_id: int) -> FormResult:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    overlap_seconds = parse_form(SecretRotationForm).overlap_hours * _SECONDS_PER_HOUR
    secret = webhooks.rotate_secret(
        context.connection, webhook, overlap_seconds, get_form_precondition()
    ).secret
    return build_secret_result(context, _("Its new signing secret, shown this once:"), secret)


@blueprint.register_form("/webhooks/<id:webhook_id>/replay")
def replay_messages(context: RequestContext, webhook_id: int) -> FormResult:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    message_id = parse_form(ReplayRequest).id
    message_count = webhooks.replay_messages(context.connection, webhook, message_id)
    return FormResult(
        _("To be sent again: {count}.", count=message_count)
        if message_count
        else _("There is nothing to send again.")
    )


@blueprint.register_form("/webhooks/<id:webhook_id>/enable")
def enable_webhook(context: RequestContext, webhook_id: int) -> FormResult:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    webhooks.enable_webhook(context.connection, webhook)
    return FormResult(_("The webhook is enabled, and will be sent the events that it missed."))


@blueprint.register_form("/webhooks/<id:webhook_id>/remove")
def remove_webhook(context: RequestContext, webhook_id: int) -> FormResult:
    webhook = webhooks.get_webhook(context.connection, webhook_id)
    webhooks.remove_webhook(context.connection, webhook, get_form_precondition())
    return FormResult(_("The webhook is removed."))


def _parse_types() -> dict[str, list[str]]:
    """Return the form's comma-separated input `types` as a list, if the form has it."""
    if "types" not in request.form:
        return {}
    return {"types": request.form["types"].replace(",", " ").split()}
