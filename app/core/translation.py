"""Translating messages into the current language, with the gettext catalogues in app/translations.

The English catalogue rewords the API's messages for people, and has only those.
"""

import io
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import cache
from gettext import GNUTranslations
from pathlib import Path
from string import Formatter
from typing import Any, override

from jinja2 import Environment
from markupsafe import Markup, escape
lazy from babel.messages.mofile import write_mo
lazy from babel.messages.pofile import read_po

from app.core import local_formats, messages
from app.core.languages import Language, current_language
from app.core.messages import Message

CATALOG_DIRECTORY = Path(__file__).parent.parent / "translations"

_QUOTATION_MARKS = {Language.ENGLISH: ("“", "”"), Language.POLISH: ("„", "”")}


class _LocalFormatter(Formatter):
    """Formats a message's parameters in the current language, and applies `escape_text` to them."""

    def __init__(self, escape_text: Callable[[str], str]) -> None:
        self.escape_text = escape_text

    @override
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion != "r":
            return value
        opening_mark, closing_mark = _QUOTATION_MARKS[current_language.get()]
        return f"{opening_mark}{translate_message(value)}{closing_mark}"

    @override
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "money":
            text = local_formats.format_local_money(value)
        elif format_spec == "sentence":
            text = messages.format_sentence(translate_message(value))
        elif format_spec == ",":
            text = local_formats.format_grouped_number(value)
        elif isinstance(value, Decimal) and format_spec in ("", "f"):
            text = local_formats.format_local_number(value)
        elif isinstance(value, date):
            text = local_formats.format_local_date(value, format_spec or "d MMMM y")
        else:
            text = format(value, format_spec) if format_spec else translate_message(value)
        return self.escape_text(text if isinstance(text, str) else str(text))


_TEXT_FORMATTER = _LocalFormatter(str)
_HTML_FORMATTER = _LocalFormatter(escape)


def translate_message[T](value: T) -> T | str:
    """Return `value` in the current language if it is a Message, and otherwise unchanged.

    The result is Markup if a parameter is. The rest of its text is then escaped.
    """
    if not isinstance(value, Message):
        return value
    template = _look_up_template(value)
    if not value.parameters:
        return template
    if any(isinstance(parameter, Markup) for parameter in value.parameters.values()):
        return Markup(_HTML_FORMATTER.vformat(escape(template), (), value.parameters))
    return _TEXT_FORMATTER.vformat(template, (), value.parameters)


def install_translation(environment: Environment) -> None:
    """Let the templates of `environment` mark texts, and translate each Message that they print."""

    def wrap_marker(mark: Callable[..., Message]) -> Callable[..., str]:
        return lambda *arguments, **parameters: translate_message(mark(*arguments, **parameters))

    environment.globals.update(
        _=wrap_marker(messages._),
        ngettext=wrap_marker(messages.ngettext),
        pgettext=wrap_marker(messages.pgettext),
        get_language=current_language.get,
    )
    environment.filters["translate_message"] = translate_message
    environment.finalize = translate_message


@cache
def load_catalog(language: Language) -> GNUTranslations:
    compiled_catalog = io.BytesIO()
    with (CATALOG_DIRECTORY / f"{language}.po").open("rb") as file:
        write_mo(compiled_catalog, read_po(file))
    compiled_catalog.seek(0)
    return GNUTranslations(compiled_catalog)


def _look_up_template(message: Message) -> str:
    catalog, template = load_catalog(current_language.get()), message.template
    if message.plural_template:
        return catalog.ngettext(template, message.plural_template, message.parameters["count"])
    if message.context:
        return catalog.pgettext(message.context, template)
    return template and catalog.gettext(template)  # the empty text is the key of the header
