"""Stays and their channels."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "units",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("max_guests", sa.BigInteger(), nullable=False),
        sa.Column("prep_nights", sa.BigInteger(), nullable=False),
        sa.Column("pay_on_arrival", sa.Boolean(), nullable=False),
        sa.Column("nightly_rate", sa.Numeric(), nullable=False),
        sa.Column("seasons", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("min_nights", sa.BigInteger(), nullable=False),
        sa.Column("max_nights", sa.BigInteger(), nullable=False),
        sa.Column("cleaning_fee", sa.Numeric(), nullable=False),
        sa.Column("tax_rate", sa.Numeric(), nullable=False),
        sa.Column("cancellation", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column(
            "clashes", postgresql.JSONB(astext_type=sa.Text()), server_default="[]", nullable=False
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("units_pkey")),
        sa.UniqueConstraint("code", name=op.f("units_code_key")),
    )
    op.create_table(
        "feeds",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("unit_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column(
            "requested_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("last_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_success_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("was_empty", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("export_token", sa.Text(), nullable=False),
        sa.Column(
            "exported", postgresql.JSONB(astext_type=sa.Text()), server_default="{}", nullable=False
        ),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.ForeignKeyConstraint(["unit_id"], ["units.id"], name=op.f("feeds_unit_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("feeds_pkey")),
        sa.UniqueConstraint("export_token", name=op.f("feeds_export_token_key")),
        sa.UniqueConstraint("unit_id", "name", name=op.f("feeds_unit_id_name_key")),
    )
    op.create_index(
        op.f("feeds_due_at_idx"),
        "feeds",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "bookings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("unit_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("check_in", sa.Date(), nullable=False),
        sa.Column("check_out", sa.Date(), nullable=False),
        sa.Column("prep_nights", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_hard", sa.Boolean(), nullable=False),
        sa.Column("cart_id", sa.Uuid(), nullable=True),
        sa.Column("guest_address", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("lapses_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("order_id", sa.Uuid(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("feed_id", sa.BigInteger(), nullable=True),
        sa.Column("is_echo", sa.Boolean(), nullable=False),
        sa.CheckConstraint(
            "kind IN ('stay', 'block', 'external')", name=op.f("bookings_kind_is_known")
        ),
        sa.CheckConstraint("check_in < check_out", name=op.f("bookings_has_a_night")),
        sa.ForeignKeyConstraint(["feed_id"], ["feeds.id"], name=op.f("bookings_feed_id_fkey")),
        sa.ForeignKeyConstraint(["order_id"], ["orders.id"], name=op.f("bookings_order_id_fkey")),
        sa.ForeignKeyConstraint(["unit_id"], ["units.id"], name=op.f("bookings_unit_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("bookings_pkey")),
    )
    op.create_index(
        op.f("bookings_cart_id_idx"),
        "bookings",
        ["cart_id"],
        unique=False,
        postgresql_where=sa.text("cart_id IS NOT NULL"),
    )
    op.create_index(
        op.f("bookings_guest_address_idx"),
        "bookings",
        ["guest_address"],
        unique=False,
        postgresql_where=sa.text("guest_address IS NOT NULL"),
    )
    op.create_index(
        op.f("bookings_lapses_at_idx"),
        "bookings",
        ["lapses_at"],
        unique=False,
        postgresql_where=sa.text("NOT is_hard"),
    )
    op.create_index(
        op.f("bookings_order_id_idx"),
        "bookings",
        ["order_id"],
        unique=False,
        postgresql_where=sa.text("order_id IS NOT NULL"),
    )
    op.create_index(
        op.f("bookings_unit_id_check_out_idx"), "bookings", ["unit_id", "check_out"], unique=False
    )
    op.create_table(
        "unit_nights",
        sa.Column("unit_id", sa.BigInteger(), nullable=False),
        sa.Column("night", sa.Date(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("booking_id", sa.Uuid(), nullable=False),
        sa.CheckConstraint(
            "kind IN ('stay', 'prep', 'external', 'block')", name=op.f("unit_nights_kind_is_known")
        ),
        sa.ForeignKeyConstraint(
            ["booking_id"],
            ["bookings.id"],
            name=op.f("unit_nights_booking_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("unit_id", "night", name=op.f("unit_nights_pkey")),
    )
    op.create_index(op.f("unit_nights_booking_id_idx"), "unit_nights", ["booking_id"], unique=False)
    op.create_table(
        "stay_cart_lines",
        sa.Column("cart_id", sa.Uuid(), nullable=False),
        sa.Column("unit_id", sa.BigInteger(), nullable=False),
        sa.Column("check_in", sa.Date(), nullable=False),
        sa.Column("check_out", sa.Date(), nullable=False),
        sa.Column("guests", sa.BigInteger(), nullable=False),
        sa.Column("was_held", sa.Boolean(), nullable=False),
        sa.Column("terms", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(
            ["cart_id"],
            ["carts.id"],
            name=op.f("stay_cart_lines_cart_id_fkey"),
            ondelete="CASCADE",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["unit_id"], ["units.id"], name=op.f("stay_cart_lines_unit_id_fkey")
        ),
        sa.PrimaryKeyConstraint(
            "cart_id", "unit_id", "check_in", "check_out", name=op.f("stay_cart_lines_pkey")
        ),
    )
    op.create_table(
        "stay_order_lines",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("order_id", sa.Uuid(), nullable=False),
        sa.Column("unit_id", sa.BigInteger(), nullable=False),
        sa.Column("check_in", sa.Date(), nullable=False),
        sa.Column("check_out", sa.Date(), nullable=False),
        sa.Column("guests", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("terms", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("billed", sa.Numeric(), nullable=False),
        sa.CheckConstraint(
            "state IN ('pending', 'booked', 'completed', 'cancelled')",
            name=op.f("stay_order_lines_state_is_known"),
        ),
        sa.ForeignKeyConstraint(
            ["order_id"], ["orders.id"], name=op.f("stay_order_lines_order_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["unit_id"], ["units.id"], name=op.f("stay_order_lines_unit_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("stay_order_lines_pkey")),
    )
    op.create_index(
        op.f("stay_order_lines_check_out_idx"),
        "stay_order_lines",
        ["check_out"],
        unique=False,
        postgresql_where=sa.text("state = 'booked'"),
    )
    op.create_index(
        op.f("stay_order_lines_order_id_idx"), "stay_order_lines", ["order_id"], unique=False
    )
