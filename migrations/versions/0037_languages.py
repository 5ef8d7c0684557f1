"""Add the language that a user chose, and the one in which an order was placed."""

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    for table_name in ("orders", "users"):
        op.add_column(table_name, sa.Column("language", sa.Text()))
