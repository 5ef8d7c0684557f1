"""Store the reason for which staff released the hold of a cart line."""

import sqlalchemy as sa
from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.add_column("stock_cart_lines", sa.Column("release_reason", sa.Text()))
