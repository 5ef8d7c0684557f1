"""Store each product's text without accents, and index the orders in which products are listed."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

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
    for name, expression in {
        "name_key": f"left({_fold_text('name')}, 100)",
        "search_text": _fold_text("sku || ' ' || name"),
    }.items():
        computed = sa.Computed(expression, persisted=True)
        op.add_column("products", sa.Column(name, sa.Text(), computed, nullable=False))
    op.create_index("products_name_key_sku_key_idx", "products", ["name_key", "sku_key"])
    op.create_index("products_price_sku_key_idx", "products", ["price", "sku_key"])


def _fold_text(text: str) -> str:
    diacritics = "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff]"
    folded = f"regexp_replace(normalize({text}, NFKD), '{diacritics}', '', 'g')"
    for characters, replacement in _REPLACEMENT_BY_CHARACTERS.items():
        for character in characters:
            folded = f"replace({folded}, '{character}', '{replacement}')"
    return f"lower(CASE WHEN octet_length({text}) = length({text}) THEN {text} ELSE {folded} END)"
