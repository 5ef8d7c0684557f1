"""Add short-lived access tokens, and record the user whose token created a cart."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.create_table(
        "access_tokens",
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sa.Column("user_id", sa.BigInteger(), sa.ForeignKey("users.id", ondelete="CASCADE")),
        sa.Column("key_id", sa.BigInteger(), sa.ForeignKey("api_keys.id")),
        sa.Column("customer_id", sa.BigInteger(), sa.ForeignKey("customers.id")),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("(user_id IS NULL) <> (key_id IS NULL)", name="has_one_issuer"),
        sa.CheckConstraint("key_id IS NULL OR customer_id IS NOT NULL", name="buyer_has_customer"),
    )
    for column in ("user_id", "customer_id", "expires_at"):
        op.create_index(f"access_tokens_{column}_idx", "access_tokens", [column])
    op.add_column("carts", sa.Column("user_id", sa.BigInteger()))
