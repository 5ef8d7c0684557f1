"""Add `fold_identifier`, and the indexes that match refs in any letter case."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"

# Unicode has no cased letter from this code point on.
_CODE_POINT_LIMIT = 0x1F000


def upgrade() -> None:
    # `lower` depends on the database's locale, so the function has its own table of letters.
    lower_by_upper = {}
    for letter in map(chr, range(_CODE_POINT_LIMIT)):
        folded = letter.casefold() if len(letter.casefold()) == 1 else letter.lower()
        if folded != letter and len(folded) == 1:
            lower_by_upper[letter] = folded
    op.execute(f"""
        CREATE FUNCTION fold_identifier(value text) RETURNS text
        LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN CASE WHEN octet_length(value) = length(value) THEN lower(value COLLATE "C")
        ELSE translate(
            normalize(value), '{"".join(lower_by_upper)}', '{"".join(lower_by_upper.values())}'
        ) END COLLATE "default"
    """)
    for table in ("customers", "suppliers"):
        op.create_index(f"{table}_folded_ref_idx", table, [sa.text("fold_identifier(ref)")])
