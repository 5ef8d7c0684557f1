"""Marking texts for translation. The API sends them in English; pages and e-mails translate them.

A template has `str.format` fields, such as `{sku}`. A field's format may also be `money`, or a CLDR
date pattern such as `d MMMM`. Never interpolate input into a template.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from string import Formatter
from typing import Annotated, Any, Self, override

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from app.core.money import format_decimal, format_money


class Message(str):
    """An English text that keeps the template and the parameters from which it was formatted."""

    template: str
    parameters: Mapping[str, Any]
    # If it is set, the parameter `count` selects the form.
    plural_template: str | None
    # It distinguishes equal templates that have different translations.
    context: str | None

    @override
    def __str__(self) -> Self:
        """Return the message itself, so that `str(ValueError(message))` can be translated."""
        return self

    def with_parameters(self, /, **parameters: object) -> Message:
        return _build_message(
            self.template, parameters, self.plural_template, self.context, type(self)
        )

    def with_api_text(self, text: str) -> Message:
        """Return a message that the API sends as `text`, such as an enum's value."""
        message = Message(text)
        vars(message).update(vars(self))
        return message


class ApiMessage(Message):
    """A text that no page shows, so it has no translation: one about a header, for example."""


class _ApiFormatter(Formatter):
    """Formats values as the API does: 1250.5, 4.50 and 2027-07-12."""

    @override
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "money":
            return format_money(Decimal(value))
        if format_spec == "sentence":
            return format_sentence(value)
        if isinstance(value, Decimal) and not format_spec:
            return format_decimal(value)
        return str(value) if isinstance(value, date) else format(value, format_spec)


_API_FORMATTER = _ApiFormatter()
_FORMAT_SPEC_PATTERN = re.compile(r"\{\w+:")


def _(template: str, /, **parameters: object) -> Message:
    """Mark `template`. Without `parameters`, its fields are left for `with_parameters`."""
    return _build_message(template, parameters)


def ngettext(singular: str, plural: str, count: int, /, **parameters: object) -> Message:
    """Mark the forms of a text that depends on `count`, which is its parameter of that name."""
    return _build_message(singular, {"count": count, **parameters}, plural_template=plural)


def pgettext(context: str, template: str, /, **parameters: object) -> Message:
    """Mark a `template` whose translation depends on `context`, such as "verb" for "Order"."""
    return _build_message(template, parameters, context=context)


def build_api_message(template: str, /, **parameters: object) -> Message:
    """Format a `template` that only the API or a command can show."""
    return _build_message(template, parameters, message_type=ApiMessage)


def get_error_message(error: ValueError) -> Message:
    """Return the Message with which `error` was raised, or else its text, untranslated."""
    text = str(error)
    return text if isinstance(text, Message) else build_api_message(text)


def join_messages(separator: str, messages: Iterable[str]) -> Message:
    """Join `messages` so that each is still translated. A plain string among them is not."""
    parameters = {f"part{index}": message for index, message in enumerate(messages)}
    return _build_message(separator.join(f"{{{name}}}" for name in parameters), parameters)


def attach_unit(quantity: Decimal | str, unit: str) -> Message:
    """Return `quantity` followed by `unit`, which may be empty."""
    template = "{quantity} {unit}" if unit else "{quantity}"
    return _build_message(template, {"quantity": Decimal(quantity), "unit": unit})


def join_with_word(word: Message, messages: Iterable[str]) -> Message:
    """Join `messages` with a translated `word`, such as "and"."""
    return join_messages(" ", [part for message in messages for part in (word, message)][1:])


def build_sentence(clause: str) -> Message:
    """Give `clause` a capital first letter and a full stop, in every language."""
    return _build_message("{clause:sentence}", {"clause": clause})


def format_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _build_message(
    template: str,
    parameters: Mapping[str, object],
    plural_template: str | None = None,
    context: str | None = None,
    message_type: type[Message] = Message,
) -> Message:
    text = plural_template if plural_template and parameters["count"] != 1 else template
    message = message_type(_format_for_api(text, parameters) if parameters else text)
    message.template, message.parameters = template, parameters
    message.plural_template, message.context = plural_template, context
    return message


def _format_for_api(template: str, parameters: Mapping[str, object]) -> str:
    """Format `template`. `str.format_map` is several times faster than a Formatter."""
    if _FORMAT_SPEC_PATTERN.search(template):
        return _API_FORMATTER.vformat(template, (), parameters)
    return template.format_map(
        {
            name: format_decimal(value) if isinstance(value, Decimal) else value
            for name, value in parameters.items()
        }
    )


def _keep_message(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    return value if isinstance(value, Message) else validate(value)


# A model's text field that can hold a Message. pydantic converts one to a plain `str` otherwise.
MessageText = Annotated[str, WrapValidator(_keep_message)]
