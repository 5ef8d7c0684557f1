"""Formats an ApiError for a page: in the page's language, with labels instead of field names."""

import re

from flask import request

from app.core.errors import ApiError, CellLocation, ErrorCode, FieldError
from app.core.messages import ApiMessage, Message, _, join_messages, ngettext
from app.core.translation import translate_message
from app.core.weekdays import Weekday
from app.web.pages.filters import translate_label
from app.web.pages.labels import FIELD_LABELS
from app.web.pages.validation_messages import describe_validation_error

_MAX_LISTED_ERRORS = 8
_MAX_QUOTED_LENGTH = 40
_STALE_MESSAGE = _(
    "Someone changed this while your page was open, so nothing was saved. "
    "The page now shows the current state. Check it and try again."
)


def format_field_label(field_name: str) -> str:
    return translate_label(FIELD_LABELS, field_name)


def format_form_error(error: ApiError) -> str:
    """Format `error` with one line per field error, or return its detail if it has none."""
    if error.code == ErrorCode.PRECONDITION_FAILED and (
        isinstance(error.detail, ApiMessage) or "current_version" in error.extra
    ):
        return translate_message(_STALE_MESSAGE)
    lines = [format_field_error(item) for item in error.field_errors[:_MAX_LISTED_ERRORS]]
    if count := len(error.field_errors) - len(lines):
        lines.append(
            translate_message(
                ngettext("And {count} more problem.", "And {count} more problems.", count)
            )
        )
    return "\n".join(lines) or translate_message(error.detail)


def format_field_error(error: FieldError) -> str:
    """Prefix the message with the label of the error's input, or with its cell in a file."""
    message = format_error_message(error)
    match error.location:
        case (CellLocation() as cell, *_rest):
            label = translate_message(cell.build_description())
        case (*_path, str() as field_name, str() as key) if key in Weekday:
            label = f"{format_field_label(field_name)}, {translate_message(Weekday(key).full_name)}"
        case (*_path, str() as field_name) | (*_path, str() as field_name, int()):
            is_list_item = isinstance(error.location[-1], int) and not _get_input_text(field_name)
            label = "" if is_list_item else format_field_label(field_name)
        case _:
            label = ""
    return _capitalize_first_letter(f"{label}: {message}" if label else message)


def format_error_message(error: FieldError) -> str:
    """Format the message of `error` with no label, for a page that shows it beside its input."""
    if error.message.template != "{message}" or error.code == "value_error":
        return _replace_input_names(translate_message(_label_field_names(error.message)))
    text = _get_input_text(get_input_name(error))
    rule = describe_validation_error(error, text)
    if not text:
        return translate_message(rule)
    if len(text) > _MAX_QUOTED_LENGTH:
        text = f"{text[:_MAX_QUOTED_LENGTH]}…"
    return translate_message(_("{text!r} is not accepted. {rule}", text=text, rule=rule))


def get_input_name(error: FieldError) -> str:
    """Return the name of the input to which `error` belongs, if the form was built from a model."""
    return error.field.removeprefix("items.0.").removeprefix("address.")


def _label_field_names(message: Message) -> Message:
    """Replace the parameters that name the fields of a file's rows with quoted labels."""
    parameters = dict(message.parameters)
    if not (names := parameters.keys() & {"field_name", "field_names"}):
        return message
    for name in names:
        labels = map(format_field_label, parameters[name].split(", "))
        parameters[name] = join_messages(", ", (_("{value!r}", value=label) for label in labels))
    return message.with_parameters(**parameters)


def _get_input_text(input_name: str) -> str:
    return "" if "password" in input_name else request.values.get(input_name, "").strip()


def _replace_input_names(message: str) -> str:
    """Replace the names of the request's inputs in `message` with their labels, in lower case."""

    def format_name(match: re.Match[str]) -> str:
        return format_field_label(match[0]).lower() if match[0] in request.values else match[0]

    return re.sub(r"\w+_\w+", format_name, message)


def _capitalize_first_letter(text: str) -> str:
    return text[:1].upper() + text[1:]
