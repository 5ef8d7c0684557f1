"""Payments."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "payments",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("buyer", sa.Text(), nullable=False),
        sa.Column("amount", sa.Numeric(), nullable=False),
        sa.Column("request", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("provider_id", sa.Text(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("deadline", sa.DateTime(timezone=True), nullable=False),
        sa.Column("timed_out_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.ForeignKeyConstraint(["id"], ["orders.id"], name=op.f("payments_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("payments_pkey")),
    )
    op.create_index(
        op.f("payments_buyer_timed_out_at_idx"),
        "payments",
        ["buyer", "timed_out_at"],
        unique=False,
        postgresql_where=sa.text("timed_out_at IS NOT NULL"),
    )
    op.create_index(
        op.f("payments_due_at_idx"),
        "payments",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "charges",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("order_id", sa.Uuid(), nullable=True),
        sa.Column("amount", sa.Numeric(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("is_kept", sa.Boolean(), server_default="false", nullable=False),
        sa.Column(
            "at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["order_id"], ["orders.id"], name=op.f("charges_order_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("charges_pkey")),
    )
    op.create_index(
        "charges_one_kept_idx",
        "charges",
        ["order_id"],
        unique=True,
        postgresql_where=sa.text("is_kept"),
    )
    op.create_index(op.f("charges_order_id_idx"), "charges", ["order_id"], unique=False)
    op.create_table(
        "refunds",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("charge_id", sa.Text(), nullable=False),
        sa.Column("amount", sa.Numeric(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), server_default="pending", nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.CheckConstraint("amount > 0", name=op.f("refunds_is_positive")),
        sa.ForeignKeyConstraint(["charge_id"], ["charges.id"], name=op.f("refunds_charge_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("refunds_pkey")),
    )
    op.create_index(op.f("refunds_charge_id_idx"), "refunds", ["charge_id"], unique=False)
    op.create_index(
        op.f("refunds_due_at_idx"),
        "refunds",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "provider_events",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("object", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("provider_events_pkey")),
    )
    op.create_index(
        op.f("provider_events_due_at_idx"),
        "provider_events",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "cards",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("stripe_customer", sa.Text(), nullable=False),
        sa.Column("payment_method", sa.Text(), nullable=True),
        sa.Column("setup_session", sa.Text(), nullable=True),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.ForeignKeyConstraint(["id"], ["customers.id"], name=op.f("cards_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("cards_pkey")),
    )
    op.create_index(
        op.f("cards_due_at_idx"),
        "cards",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
