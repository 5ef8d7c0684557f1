"""Telling the reasons that Earmark writes from those that users type, which share their columns.

Earmark's own are marked with `pgettext("reason", ...)`.
"""

from collections.abc import Callable
from functools import cache

from app.core.db.connection import Connection
from app.core.messages import pgettext
from app.core.stored_messages import match_template

_ACTOR_LABELS = {"earmark": pgettext("actor", "Automatic"), "guest": pgettext("actor", "guest")}

type ReasonParser = Callable[[str | None], str | None]


def describe_actor(name: str | None) -> str | None:
    """Return the name of whoever made a change, as a Message if it is not a user's or a key's."""
    return _ACTOR_LABELS.get(name or "", name)


def build_reason_parser(connection: Connection) -> ReasonParser:
    """Build a function that returns Earmark's reasons as Messages, and others unchanged."""

    @cache
    def is_actor(name: str) -> bool:
        """Return whether `name` is a principal's, unlike the last word of "cancelled by phone"."""
        if name in _ACTOR_LABELS or ("@" in name and " " not in name):
            return True
        statement = t"""
            SELECT EXISTS (SELECT FROM api_keys WHERE name = {name})
                OR EXISTS (SELECT FROM customers WHERE ref = {name})
        """
        return connection.fetch_scalar(bool, statement)

    def parse_reason(text: str | None) -> str | None:
        if not (text and (message := match_template(text, "reason"))):
            return text
        if actor := message.parameters.get("actor"):
            return message.with_parameters(actor=describe_actor(actor)) if is_actor(actor) else text
        return message

    return parse_reason
