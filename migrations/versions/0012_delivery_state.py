"""Let a delivery target be paused or disabled, and index webhook messages for retention."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for name in ("paused_until", "disabled_at"):
        op.add_column("delivery_targets", sa.Column(name, sa.DateTime(timezone=True)))
    op.create_index(
        op.f("messages_created_at_idx"),
        "messages",
        ["created_at"],
        postgresql_where=sa.text("target_id <> 0"),
    )
