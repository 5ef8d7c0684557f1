"""Add the table of carts whose queued work waits for a locked row."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "lock_waits",
        sa.Column("cart_id", sa.Uuid(), primary_key=True),
        sa.Column("table_name", sa.Text(), primary_key=True),
        sa.Column("row_id", sa.Text(), primary_key=True),
    )
