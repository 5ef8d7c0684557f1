"""Fitting a list into a flash message, which is stored in the session cookie."""

import json
from collections.abc import Sequence

from app.core.messages import _, join_messages
from app.core.translation import translate_message

_MAX_ENCODED_LENGTH = 1_500


def join_message_lines(lines: Sequence[str]) -> str:
    """Join as many of `lines` as fit in the cookie, and say how many are left out."""
    encoded_length = 0
    for index, line in enumerate(lines):
        encoded_length += len(json.dumps(translate_message(line)))
        if encoded_length > _MAX_ENCODED_LENGTH:
            summary = _("And {count:,} more.", count=len(lines) - index)
            return join_messages("\n", [*lines[:index], summary])
    return join_messages("\n", lines)
