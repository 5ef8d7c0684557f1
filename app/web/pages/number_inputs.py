"""Reading the numbers of forms.

A visible input has the decimal mark of its page's language. A hidden input and a data attribute
always have a point. A form names the language of its page, since another tab may have changed the
session's.
"""

from decimal import Decimal

from babel.localedata import locale_identifiers
from babel.numbers import get_decimal_symbol
from flask import request

from app.core.languages import current_language, find_language
from app.core.local_formats import get_decimal_mark
from app.core.messages import _
from app.spreadsheets.decimals import NumberKind, parse_decimal


def parse_decimal_input(text: str, kind: NumberKind = NumberKind.QUANTITY) -> Decimal:
    text = text.strip()
    return parse_decimal(text, lambda: _infer_decimal_mark(text), kind, _("enter one of these"))


def _infer_decimal_mark(text: str) -> str | None:
    """Return the separator in an ambiguous `text`, such as 1,250, if it is a decimal mark.

    A comma is one if the page's language uses it so. A point is one if the browser's language does
    too, or if `format_form_value` could have written `text`, which then has no trailing zero.
    """
    language = find_language([request.form.get("page_language")]) or current_language.get()
    page_mark = get_decimal_mark(language)
    if "," in text:
        return "," if page_mark == "," else None
    browser_locale = request.accept_languages.best_match(locale_identifiers(), "en")
    is_local_mark = page_mark == get_decimal_symbol(browser_locale) == "."
    return "." if is_local_mark or not text.endswith("0") else None
