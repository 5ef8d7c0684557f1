"""Carts, orders and stock."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "carts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("customer_id", sa.BigInteger(), nullable=True),
        sa.Column("warehouse_id", sa.BigInteger(), nullable=False),
        sa.Column("key_id", sa.BigInteger(), nullable=True),
        sa.Column("guest_address", sa.Text(), nullable=True),
        sa.Column("is_one_call", sa.Boolean(), nullable=False),
        sa.Column("kinds", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("order_id", sa.Uuid(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("pending_changes", sa.BigInteger(), nullable=False),
        sa.Column("was_declined", sa.Boolean(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("first_held_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("warned_until", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "status IN ('open', 'checking_out', 'ordered', 'abandoned')",
            name=op.f("carts_status_is_known"),
        ),
        sa.CheckConstraint("pending_changes >= 0", name=op.f("carts_pending_is_not_negative")),
        sa.ForeignKeyConstraint(
            ["customer_id"], ["customers.id"], name=op.f("carts_customer_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("carts_pkey")),
    )
    op.create_index(
        op.f("carts_customer_id_id_idx"),
        "carts",
        ["customer_id", "id"],
        unique=False,
        postgresql_where=sa.text("status = 'open'"),
    )
    op.create_table(
        "cart_changes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("cart_id", sa.Uuid(), nullable=False),
        sa.Column("asks", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.ForeignKeyConstraint(
            ["cart_id"], ["carts.id"], name=op.f("cart_changes_cart_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("cart_changes_pkey")),
    )
    op.create_index(op.f("cart_changes_cart_id_idx"), "cart_changes", ["cart_id"], unique=False)
    op.create_index(
        op.f("cart_changes_due_at_idx"),
        "cart_changes",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "orders",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("cart_id", sa.Uuid(), nullable=False),
        sa.Column("cart_revision", sa.BigInteger(), nullable=False),
        sa.Column("customer_id", sa.BigInteger(), nullable=True),
        sa.Column("placed_by", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failure", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("errors", sa.BigInteger(), nullable=False),
        sa.Column("has_waited", sa.Boolean(), nullable=False),
        sa.Column("contact", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.Column("delivery_date", sa.Date(), nullable=True),
        sa.Column("po_number", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("action_url", sa.Text(), nullable=True),
        sa.Column("expected_total", sa.Numeric(), nullable=True),
        sa.Column("net", sa.Numeric(), nullable=True),
        sa.Column("tax", sa.Numeric(), nullable=True),
        sa.Column("paid", sa.Numeric(), nullable=False),
        sa.Column("refunded", sa.Numeric(), nullable=False),
        sa.Column("charge_id", sa.Text(), nullable=True),
        sa.Column("exposure", sa.Numeric(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("moved_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lock_expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("confirmed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("patience_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.CheckConstraint(
            "status IN ('queued', 'validated', 'locked', 'awaiting_payment', 'paid') "
            "OR status IN ('confirmed', 'fulfilled', 'failed', 'cancelled')",
            name=op.f("orders_status_is_known"),
        ),
        sa.CheckConstraint(
            "least(net, tax, paid, refunded, exposure) >= 0", name=op.f("orders_is_not_negative")
        ),
        sa.ForeignKeyConstraint(
            ["customer_id"], ["customers.id"], name=op.f("orders_customer_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("orders_pkey")),
    )
    op.create_index(
        op.f("orders_customer_id_id_idx"), "orders", ["customer_id", "id"], unique=False
    )
    op.create_index(
        op.f("orders_delivery_date_id_idx"),
        "orders",
        ["delivery_date", "id"],
        unique=False,
        postgresql_where=sa.text("status = 'confirmed'"),
    )
    op.create_index(
        op.f("orders_due_at_idx"),
        "orders",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "orders_ended_idx",
        "orders",
        ["cart_id"],
        unique=False,
        postgresql_where=sa.text("status IN ('failed', 'cancelled')"),
    )
    op.create_index(
        "orders_one_live_per_cart_idx",
        "orders",
        ["cart_id"],
        unique=True,
        postgresql_where=sa.text("status NOT IN ('failed', 'cancelled')"),
    )
    op.create_index(
        "orders_unfinished_idx",
        "orders",
        ["id"],
        unique=False,
        postgresql_where=sa.text(
            "status IN ('queued', 'validated', 'locked', 'awaiting_payment', 'paid')"
        ),
    )
    op.create_table(
        "stock",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("product_id", sa.BigInteger(), nullable=False),
        sa.Column("warehouse_id", sa.BigInteger(), nullable=False),
        sa.Column("on_hand", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("held", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("locked", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("allocated", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("backordered", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("window_closes_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "least(on_hand, held, locked, allocated, backordered) >= 0",
            name=op.f("stock_is_not_negative"),
        ),
        sa.ForeignKeyConstraint(
            ["product_id"], ["products.id"], name=op.f("stock_product_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["warehouse_id"], ["warehouses.id"], name=op.f("stock_warehouse_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("stock_pkey")),
        sa.UniqueConstraint(
            "product_id", "warehouse_id", name=op.f("stock_product_id_warehouse_id_key")
        ),
    )
    op.create_index(
        "stock_with_a_queue_idx",
        "stock",
        ["id"],
        unique=False,
        postgresql_where=sa.text("backordered > 0 OR window_closes_at IS NOT NULL"),
    )
    op.create_table(
        "stock_cart_lines",
        sa.Column("cart_id", sa.Uuid(), nullable=False),
        sa.Column("stock_id", sa.BigInteger(), nullable=False),
        sa.Column("requested", sa.Numeric(), nullable=False),
        sa.Column("on_shortage", sa.Text(), nullable=False),
        sa.Column("granted", sa.Numeric(), nullable=False),
        sa.Column("price", sa.Numeric(), nullable=False),
        sa.Column("tax_rate", sa.Numeric(), nullable=False),
        sa.Column("shortage", postgresql.JSONB(astext_type=sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(
            ["cart_id"],
            ["carts.id"],
            name=op.f("stock_cart_lines_cart_id_fkey"),
            ondelete="CASCADE",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["stock_id"], ["stock.id"], name=op.f("stock_cart_lines_stock_id_fkey")
        ),
        sa.PrimaryKeyConstraint("cart_id", "stock_id", name=op.f("stock_cart_lines_pkey")),
    )
    op.create_table(
        "stock_holds",
        sa.Column("cart_id", sa.Uuid(), nullable=False),
        sa.Column("stock_id", sa.BigInteger(), nullable=False),
        sa.Column("quantity", sa.Numeric(), nullable=False),
        sa.Column("waiting", sa.Numeric(), nullable=False),
        sa.Column("earlier", sa.Numeric(), nullable=False),
        sa.Column("is_hard", sa.Boolean(), nullable=False),
        sa.Column("extensions", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lapses_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "quantity >= 0 AND waiting >= 0 AND quantity + waiting > 0",
            name=op.f("stock_holds_holds"),
        ),
        sa.PrimaryKeyConstraint("cart_id", "stock_id", name=op.f("stock_holds_pkey")),
    )
    op.create_index(
        op.f("stock_holds_stock_id_lapses_at_idx"),
        "stock_holds",
        ["stock_id", "lapses_at"],
        unique=False,
        postgresql_where=sa.text("NOT is_hard"),
    )
    op.create_table(
        "stock_order_lines",
        sa.Column("order_id", sa.Uuid(), nullable=False),
        sa.Column("stock_id", sa.BigInteger(), nullable=False),
        sa.Column("quantity", sa.Numeric(), nullable=False),
        sa.Column("on_shortage", sa.Text(), nullable=False),
        sa.Column("price", sa.Numeric(), nullable=False),
        sa.Column("tax_rate", sa.Numeric(), nullable=False),
        sa.Column("allocated", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("backordered", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("shipped", sa.Numeric(), server_default="0", nullable=False),
        sa.Column("confirmed_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "allocated + backordered <= quantity",
            name=op.f("stock_order_lines_is_within_the_order"),
        ),
        sa.CheckConstraint(
            "least(allocated, backordered, shipped) >= 0",
            name=op.f("stock_order_lines_is_not_negative"),
        ),
        sa.ForeignKeyConstraint(
            ["order_id"], ["orders.id"], name=op.f("stock_order_lines_order_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["stock_id"], ["stock.id"], name=op.f("stock_order_lines_stock_id_fkey")
        ),
        sa.PrimaryKeyConstraint("order_id", "stock_id", name=op.f("stock_order_lines_pkey")),
    )
    op.create_index(
        op.f("stock_order_lines_stock_id_confirmed_at_idx"),
        "stock_order_lines",
        ["stock_id", "confirmed_at"],
        unique=False,
        postgresql_where=sa.text("backordered > 0"),
    )
    op.create_index(
        op.f("stock_order_lines_stock_id_idx"),
        "stock_order_lines",
        ["stock_id"],
        unique=False,
        postgresql_where=sa.text("allocated > 0"),
    )
    op.create_table(
        "stock_movements",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("stock_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("change", sa.Numeric(), nullable=False),
        sa.Column("on_hand", sa.Numeric(), nullable=False),
        sa.Column("uncovered", sa.Numeric(), nullable=False),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("order_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["order_id"], ["orders.id"], name=op.f("stock_movements_order_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["stock_id"], ["stock.id"], name=op.f("stock_movements_stock_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("stock_movements_pkey")),
    )
    op.create_index(
        op.f("stock_movements_stock_id_id_idx"), "stock_movements", ["stock_id", "id"], unique=False
    )
    op.execute("ALTER TABLE stock SET (fillfactor = 60)")  # so a counter's change stays on its page
