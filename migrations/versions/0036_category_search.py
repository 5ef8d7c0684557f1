"""Add each product's category to its searched text."""

import sqlalchemy as sa
from alembic import op

revision = "0036"
down_revision = "0035"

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


def upgrade() -> None:
    # PostgreSQL before version 17 cannot change the expression of a generated column.
    op.drop_column("products", "search_text")
    expression = _fold_text("sku || ' ' || name || ' ' || coalesce(category, '')")
    computed = sa.Computed(expression, persisted=True)
    op.add_column("products", sa.Column("search_text", sa.Text(), computed, nullable=False))


def _fold_text(text: str) -> str:
    diacritics = "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff]"
    folded = f"regexp_replace(normalize({text}, NFKD), '{diacritics}', '', 'g')"
    for characters, replacement in _REPLACEMENT_BY_CHARACTERS.items():
        for character in characters:
            folded = f"replace({folded}, '{character}', '{replacement}')"
    return f"lower(CASE WHEN octet_length({text}) = length({text}) THEN {text} ELSE {folded} END)"
