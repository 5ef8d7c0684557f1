"""Text search that ignores letter case and accents, using only PostgreSQL's built-in functions.

The searched text and the search words are folded by the same SQL expression, so they cannot
disagree. `products` stores its result, so a change to `fold_text` needs a migration.
"""

import re
import unicodedata
from string.templatelib import Template

from sqlalchemy import ColumnElement, Text, case, column, func, literal_column

from app.core.db.sql import render_expression

# The blocks of combining diacritical marks. Other scripts' marks, such as vowel signs, are kept.
_DIACRITICS_PATTERN = "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff]"
# Unicode has no decomposition for these letters. Both cases are listed, because `lower` changes
# only ASCII in a database with the C locale.
_REPLACEMENT_BY_CHARACTERS = {
    "łŁ": "l",
    "øØ": "o",
    "đĐðÐ": "d",
    "ħĦ": "h",
    "\N{LATIN SMALL LETTER DOTLESS I}": "i",
    "ς": "\N{GREEK SMALL LETTER SIGMA}",
    "ßẞ": "ss",
    "æÆ": "ae",
    "œŒ": "oe",
    "þÞ": "th",
}


def fold_text(text: ColumnElement[str]) -> ColumnElement[str]:
    """Build the SQL for `text` in lower case and without accents. ASCII skips the costly part."""
    decomposed = func.normalize(text, literal_column("NFKD"))
    folded: ColumnElement[str] = func.regexp_replace(decomposed, _DIACRITICS_PATTERN, "", "g")
    for characters, replacement in _REPLACEMENT_BY_CHARACTERS.items():
        for character in characters:
            folded = func.replace(folded, character, replacement)
    is_ascii = func.octet_length(text) == func.length(text)
    return func.lower(case((is_ascii, text), else_=folded), type_=Text)


_FOLDED_PATTERN_SQL = render_expression(fold_text(column("pattern")))


def build_search_patterns(search_text: str) -> list[str]:
    """Build one escaped LIKE pattern for each word of `search_text`. Pass each to `fold_text`.

    The text is decomposed first, because a full-width percent sign decomposes to a wildcard.
    """
    decomposed = unicodedata.normalize("NFKD", search_text)
    return [f"%{word}%" for word in re.sub(r"[\\%_]", r"\\\g<0>", decomposed).split()]


def build_search_condition(folded_text: Template, search_text: str) -> Template:
    """Build the condition that the SQL `folded_text` contains every word of `search_text`.

    CASE hides it from the planner, which would assume few matches and sort all of them, instead
    of reading an index in order until the page is full.
    """
    return t"""CASE WHEN {folded_text:q} LIKE ALL(ARRAY(
        SELECT {_FOLDED_PATTERN_SQL:q}
        FROM unnest({build_search_patterns(search_text)}::text[]) AS pattern
    )) THEN true END"""
