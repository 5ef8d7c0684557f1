"""Add an integration's own reference to orders."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("orders", sa.Column("external_id", sa.Text()))
    op.execute("""
        CREATE INDEX orders_external_id_idx ON orders (external_id) WHERE external_id IS NOT NULL;
        CREATE UNIQUE INDEX orders_one_per_external_id_idx ON orders (external_id)
        WHERE external_id IS NOT NULL AND status <> 'failed'
    """)
