"""Carries a new secret, such as an API key, from a form to the next page.

The session cookie is signed but not encrypted, so it holds only a random id. The message is stored
like an idempotent response, encrypted with a key that is derived from that id and the session's
token. The database has neither of them. Showing the message deletes it.
"""

import secrets

from flask import flash, g, session
from pydantic import BaseModel

from app.accounts.principals import Role
from app.core.db.connection import Connection
from app.core.db.idempotency_keys import IdempotencyKey
from app.core.messages import _
from app.core.translation import translate_message
from app.web.context import RequestContext

SECRET_MESSAGE_SESSION_KEY = "secret_message_id"


class SecretMessage(BaseModel):
    description: str
    secret: str


def store_secret_message(connection: Connection, message: SecretMessage) -> str:
    """Store `message` for the signed-in user, and return the id to put in their session."""
    message_id = secrets.token_urlsafe(32)
    _build_key(message_id).store_response(connection, message.model_dump_json().encode())
    return message_id


def load_secret_message(context: RequestContext) -> None:
    """Move the session's message, if it has one, from the database to `g.secret_message`."""
    message_id = session.pop(SECRET_MESSAGE_SESSION_KEY, None)
    if message_id is None or context.principal.role == Role.VISITOR:
        return
    if stored_json := _build_key(message_id).pop_response(context.connection):
        g.secret_message = SecretMessage.model_validate_json(stored_json)
    else:
        message = _("That form's secret has already been shown. No second one was issued.")
        flash(translate_message(message), "error")


def _build_key(message_id: str) -> IdempotencyKey:
    return IdempotencyKey(session["user"], message_id, request=None)
