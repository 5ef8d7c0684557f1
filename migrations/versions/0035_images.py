"""Add photos of products and units, and the seller's name and logo."""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.create_table(
        "images",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("thumbnail", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "seller",
        sa.Column("id", sa.Boolean(), primary_key=True, server_default="true"),
        sa.Column("version", sa.BigInteger(), nullable=False, server_default="1"),
        sa.Column("name", sa.Text()),
        sa.Column("logo_id", sa.Uuid()),
        sa.CheckConstraint("id", name=op.f("seller_has_one_row")),
    )
    op.execute("INSERT INTO seller DEFAULT VALUES")
    for table in ("products", "units"):
        op.add_column(table, sa.Column("photo_id", sa.Uuid()))
