"""Parsing decimals of an unknown locale: 1234.5, 1,234.5, 1.234,5, 1 234,5 or 1.2345E+03."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from enum import Enum, auto
from functools import cache
from typing import get_args

from babel.numbers import get_currency_symbol
from pydantic.fields import FieldInfo

from app.core.messages import Message, _, join_with_word
from app.core.money import format_money
from app.core.settings import get_settings

# Spaces and apostrophes, which group thousands with either decimal mark.
_GROUP_SEPARATORS = r" \xa0\u202f'\u2019"
_CURRENCY_SYMBOL_LOCALES = ("en", "pl", "cs", "sv", "hu")
_MAX_QUOTED_LENGTH = 40
_DEFAULT_ADVICE = _("choose the decimal mark")

# The common case: a number with no mark, or with one that cannot be a thousands separator.
_UNAMBIGUOUS_PATTERN = re.compile(r"[0-9]+([.,][0-9]{1,2})?|0[.,][0-9]+")
_SCIENTIFIC_PATTERN = re.compile(r"[0-9]([.,][0-9]+)?[Ee][-+]?[0-9]{1,2}")


class NumberKind(Enum):
    """Money may have a currency, and only a fraction may be written as a percentage."""

    MONEY = auto()
    FRACTION = auto()
    QUANTITY = auto()


def _compile_number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    grouped_digits = rf"[1-9]\d{{0,2}}([{group_mark}{_GROUP_SEPARATORS}]\d{{3}})+"
    return re.compile(rf"[-+]?(\d*|{grouped_digits})([{decimal_mark}]\d*)?", re.ASCII)


_PATTERN_BY_DECIMAL_MARK = {
    ".": _compile_number_pattern(decimal_mark=".", group_mark=","),
    ",": _compile_number_pattern(decimal_mark=",", group_mark="."),
}


@cache
def get_number_kind(field: FieldInfo) -> NumberKind:
    """Return the kind of the decimal `field`, according to its serializer and its upper bound."""

    def iterate_metadata(item: object) -> Iterator[object]:
        yield item
        children = get_args(item)
        if isinstance(item, FieldInfo):
            children = (*item.metadata, item.annotation)
        for child in children:
            yield from iterate_metadata(child)

    for item in iterate_metadata(field):
        if getattr(item, "func", None) is format_money:
            return NumberKind.MONEY
        if 1 in (getattr(item, "lt", None), getattr(item, "le", None)):
            return NumberKind.FRACTION
    return NumberKind.QUANTITY


def parse_decimal(
    text: str,
    get_decimal_mark: Callable[[], str | None],
    kind: NumberKind = NumberKind.QUANTITY,
    advice: Message = _DEFAULT_ADVICE,
) -> Decimal:
    """Parse `text` as a number of `kind`, or raise a ValueError.

    `get_decimal_mark` is called only if `text` is ambiguous, such as 1,250. If it returns None,
    the error message ends with `advice`.
    """
    if _UNAMBIGUOUS_PATTERN.fullmatch(text) or _SCIENTIFIC_PATTERN.fullmatch(text):
        return Decimal(text.replace(",", "."))
    if text.endswith("%"):
        if kind != NumberKind.FRACTION:
            raise build_percentage_error(text[:_MAX_QUOTED_LENGTH], kind)
        return parse_decimal(text[:-1].strip(), get_decimal_mark, advice=advice).scaleb(-2)
    value_by_mark = parse_with_each_mark(strip_currency(text) if kind == NumberKind.MONEY else text)
    if not value_by_mark:
        raise ValueError(_("{text!r} is not a number", text=text[:_MAX_QUOTED_LENGTH]))
    values = list(value_by_mark.values())
    if len(set(values)) == 1:
        return values[-1]
    if decimal_mark := get_decimal_mark():
        return value_by_mark[decimal_mark]
    alternatives = join_with_word(_("or"), (_("{number}", number=value) for value in values))
    raise ValueError(
        _(
            "{text!r} could be {alternatives}; {advice}",
            text=text,
            alternatives=alternatives,
            advice=advice,
        )
    )


def build_percentage_error(text: str, kind: NumberKind) -> ValueError:
    if kind == NumberKind.MONEY:
        return ValueError(_("{text} is a percentage, not an amount of money", text=text))
    return ValueError(_("{text} is a percentage, not a quantity", text=text))


def parse_with_each_mark(text: str) -> dict[str, Decimal]:
    """Return the value of `text` for each decimal mark with which it is a valid number."""
    if not re.search("[0-9]", text):
        return {}
    value_by_mark = {}
    for decimal_mark, pattern in _PATTERN_BY_DECIMAL_MARK.items():
        if pattern.fullmatch(text):
            ungrouped_text = re.sub(rf"[^-\d{decimal_mark}]", "", text)
            value_by_mark[decimal_mark] = Decimal(ungrouped_text.replace(",", "."))
    return value_by_mark


def strip_currency(text: str) -> str:
    return _compile_currency_pattern(get_settings().currency).sub("", text).strip()


@cache
def _compile_currency_pattern(currency: str) -> re.Pattern[str]:
    """Compile a pattern for the code and symbols of `currency`.

    No other currency is matched, so a price in another currency is rejected as not a number.
    """
    symbols = {get_currency_symbol(currency, locale) for locale in _CURRENCY_SYMBOL_LOCALES}
    longest_first = sorted(symbols | {currency}, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)))
