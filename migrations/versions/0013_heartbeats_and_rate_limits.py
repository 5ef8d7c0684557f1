"""Add a heartbeat for each Celery queue, and rate limit counters."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "queue_heartbeats",
        sa.Column("queue", sa.Text(), primary_key=True),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.drop_column("installation", "heartbeat_at")
    op.create_table(
        "rate_limit_counters",
        sa.Column("key_digest", sa.LargeBinary(), primary_key=True),
        sa.Column("request_count", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        prefixes=["UNLOGGED"],
    )
    op.create_index("rate_limit_counters_expires_at_idx", "rate_limit_counters", ["expires_at"])
