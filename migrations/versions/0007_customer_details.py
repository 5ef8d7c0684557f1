"""Add a customer's tax ID, phone number, address, payment terms and locale."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for column in (
        sa.Column("tax_id", sa.Text()),
        sa.Column("phone", sa.Text()),
        sa.Column("address", JSONB()),
        sa.Column("payment_terms_days", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("locale", sa.Text()),
    ):
        op.add_column("customers", column)
