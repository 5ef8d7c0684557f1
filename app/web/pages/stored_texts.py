"""Template filters that translate the English texts of rows and events."""

from flask import Flask, g

from app.accounts.reasons import build_reason_parser, describe_actor
from app.core.stored_messages import parse_message
from app.core.translation import translate_message
from app.events.alert_messages import describe_alert
from app.events.alert_titles import get_alert_title
from app.orders.failure_descriptions import describe_failure


def init_app(app: Flask) -> None:
    app.jinja_env.filters.update(
        describe_alert=describe_alert,
        describe_failure=describe_failure,
        format_actor=lambda name: translate_message(describe_actor(name)),
        format_alert_type=get_alert_title,
        translate_reason=_translate_reason,
        translate_stored=lambda text: text and translate_message(parse_message(text)),
    )


def _translate_reason(text: str | None) -> str | None:
    if "parse_reason" not in g:
        g.parse_reason = build_reason_parser(g.page_context.connection)
    return translate_message(g.parse_reason(text)) if text else text
