"""Recognizing a stored English text, so that it can be shown in another language.

Rows and events store the text that the API sends. It is matched against the catalogue's templates
when it is shown, which also covers the rows of earlier releases. If a stored text is reworded, its
previous template must move to app/core/unowned_texts.py.
"""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache
from string import Formatter
from typing import NamedTuple

lazy from babel.messages.pofile import read_po

from app.core.languages import Language
from app.core.messages import Message, _, join_messages, ngettext, pgettext
from app.core.translation import CATALOG_DIRECTORY, translate_message
from app.core.weekdays import Weekday, format_weekdays

# A template with less text, such as "{first} to {last}", would match unrelated texts.
_MIN_LITERAL_LENGTH = 10
# It bounds the backtracking of a pattern. No stored text of Earmark's is longer.
_MAX_TEXT_LENGTH = 2000
# These fields hold another message.
_NESTED_FIELDS = frozenset({"errors", "message", "reason"})
# These fields hold a name or a code, which may look like a number or a date.
_VERBATIM_FIELDS = frozenset({"actor", "code", "name", "number", "ref", "reference", "sku", "unit"})
_NUMBER_PATTERN = r"-?(?:0|[1-9]\d{0,19})(?:\.\d+)?"
_CLAUSE_SEPARATOR = re.compile(r"(; |(?<=\.) )")


class _Template(NamedTuple):
    text: str
    # The singular and the plural, if `text` is one of them.
    forms: tuple[str, ...]
    literals: list[str]


def parse_message(text: str) -> str:
    """Return `text` as a Message. It may be several sentences or clauses; unknown ones are kept.

    Never pass a text that a user typed.
    """
    if len(text) > _MAX_TEXT_LENGTH:
        return text
    message, pieces = match_template(text), _CLAUSE_SEPARATOR.split(text)
    if message and not (message.parameters and pieces[1:]):
        return message
    # Clauses and separators alternate in `pieces`. A message may span two clauses.
    parts = list[str]()
    while pieces:
        clause, end = match_template(pieces[0]), 1
        if not clause and pieces[2:] and (clause := match_template("".join(pieces[:3]))):
            end = 3
        parts += [clause or pieces[0], *pieces[end : end + 1]]
        del pieces[: end + 1]
    # A field of `message` may have matched whole sentences.
    are_all_known = all(isinstance(part, Message) for part in parts[::2])
    return message if message and not are_all_known else join_messages("", parts)


def match_template(text: str, context: str | None = None) -> Message | None:
    """Return the Message of the most specific template of `context` that produces `text`."""
    for template in _load_templates(context):
        has_literals = all(literal in text for literal in template.literals)
        if has_literals and (match := _compile_pattern(template.text).fullmatch(text)):
            # A value may not suit its format, which a translation can add to a field.
            with suppress(ArithmeticError, ValueError):
                message = _rebuild_message(template, context, match.groupdict())
                translate_message(message)
                return message
    return None


def _rebuild_message(template: _Template, context: str | None, fields: dict[str, str]) -> Message:
    values = {name: _parse_value(name, text) for name, text in fields.items()}
    if template.forms:
        singular, plural = template.forms
        values.pop("count", None)
        count = int(fields.get("count", 1 if template.text == singular else 2))
        return ngettext(singular, plural, count, **values)
    return pgettext(context, template.text, **values) if context else _(template.text, **values)


@cache
def _load_templates(context: str | None) -> list[_Template]:
    """Return the templates of `context`, those with the most literal text first.

    Those that start with a field come last, since that field could absorb an enclosing message.
    """
    with (CATALOG_DIRECTORY / f"{Language.POLISH}.po").open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.id and entry.context == context]
    templates = []
    for entry in entries:
        forms = () if isinstance(entry.id, str) else tuple(entry.id)
        for text in forms or [str(entry.id)]:
            literals = [literal for literal, *_field in Formatter().parse(text)]
            if sum(map(len, literals)) >= _MIN_LITERAL_LENGTH:
                templates.append(_Template(text, forms, literals))
    return sorted(
        templates,
        key=lambda template: (not template.literals[0], -sum(map(len, template.literals))),
    )


@cache
def _compile_pattern(template: str) -> re.Pattern[str]:
    pattern = ""
    for literal, name, format_spec, conversion in Formatter().parse(template):
        pattern += re.escape(literal)
        if not name:
            continue
        if f"(?P<{name}>" in pattern:
            field = f"(?P={name})"
        elif name in ("count", "number"):
            field = rf"(?P<{name}>\d{{1,20}})"
        elif format_spec:
            field = rf"(?P<{name}>\d{{4}}-\d\d-\d\d|{_NUMBER_PATTERN})"
        else:
            field = f"(?P<{name}>.+)" if name in _NESTED_FIELDS else f"(?P<{name}>[^;]+?)"
        pattern += f"['\"]{field}['\"]" if conversion else field
    return re.compile(pattern)


def _parse_value(name: str, text: str) -> object:
    """Convert the `text` of the field `name` to the type that it was formatted from."""
    if name in _NESTED_FIELDS:
        return parse_message(text)
    if name in _VERBATIM_FIELDS:
        return text
    if re.fullmatch(_NUMBER_PATTERN, text):
        return Decimal(text)
    with suppress(ValueError):
        return date.fromisoformat(text)
    weekday_by_name: dict[str, Weekday] = {weekday.full_name: weekday for weekday in Weekday}
    with suppress(KeyError):
        return format_weekdays([weekday_by_name[part] for part in re.split(", | or ", text)])
    return text
