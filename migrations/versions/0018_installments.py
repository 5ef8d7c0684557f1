"""Add installments to orders, and mark the payments that may include one before it is due."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("orders", sa.Column("installments", JSONB(), server_default="[]", nullable=False))
    op.add_column("orders", sa.Column("next_installment_stage_at", sa.DateTime(timezone=True)))
    op.create_index(
        "orders_next_installment_stage_at_idx",
        "orders",
        ["next_installment_stage_at"],
        postgresql_where=sa.text(
            "next_installment_stage_at IS NOT NULL AND confirmed_at IS NOT NULL"
        ),
    )
    op.add_column(
        "payments", sa.Column("is_voluntary", sa.Boolean(), server_default="false", nullable=False)
    )
