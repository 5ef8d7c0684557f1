"""Numbers, money and dates as they are written in the current language."""

from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale, dates, numbers

from app.core import money
from app.core.languages import Language, current_language
from app.core.settings import get_settings

_get_locale = cache(Locale)


@cache
def get_decimal_mark(language: Language) -> str:
    return numbers.get_decimal_symbol(language)


def format_local_number(value: Decimal | int) -> str:
    """Format `value` with no rounding, grouping or trailing zeros: 1250.5, or 1250,5."""
    mark = get_decimal_mark(current_language.get())
    return money.format_decimal(Decimal(value)).replace(".", mark)


def format_grouped_number(value: Decimal | int) -> str:
    """Format `value` with thousands separators, and all of its decimal places: 1,250.50."""
    return f"{Decimal(value):,f}".translate(_get_separator_table(current_language.get()))


def format_local_numbers_in(text: str) -> str:
    """Replace the separators of the English numbers in `text`, such as "1,250.5 s"."""
    return text.translate(_get_separator_table(current_language.get()))


def format_local_money(amount: Decimal | int | str) -> str:
    """Format `amount` with the currency's decimal places, or more if it has more: 1,250.00 EUR."""
    number = format_grouped_number(Decimal(money.format_money(Decimal(amount))))
    currency = _get_currency_name(get_settings().currency, current_language.get())
    return f"{number}\N{NO-BREAK SPACE}{currency}"


def format_local_date(value: date, pattern: str = "EEE d MMM y") -> str:
    """Format `value` with a CLDR date `pattern`, by default as Mon 6 Jul 2026."""
    return dates.format_date(value, pattern, _get_locale(current_language.get()))


@cache
def _get_separator_table(language: Language) -> dict[int, str]:
    return {ord(","): numbers.get_group_symbol(language), ord("."): get_decimal_mark(language)}


@cache
def _get_currency_name(currency: str, language: Language) -> str:
    """Return the local symbol of `currency`, such as zł. English has the code: $ is ambiguous."""
    is_english = language == Language.ENGLISH
    return currency if is_english else numbers.get_currency_symbol(currency, language)
