"""Limit the quantity of a product that a guest may order."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("products", sa.Column("guest_max_quantity", sa.Numeric(), server_default="20"))
