"""Give editable resources a version, and let webhooks be paused and given a new secret."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

VERSIONED_TABLES = (
    "warehouses",
    "categories",
    "products",
    "prices",
    "customers",
    "cards",
    "units",
    "channel_calendars",
    "delivery_targets",
)


def upgrade() -> None:
    for table in VERSIONED_TABLES:
        op.add_column(table, _build_integer_column("version", default="1"))
    op.add_column("units", _build_integer_column("removed_calendar_version", default="0"))
    op.alter_column("prices", "price", nullable=True)
    for column in (
        sa.Column("is_paused", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("previous_secret", sa.Text()),
        sa.Column("previous_secret_expires_at", sa.DateTime(timezone=True)),
    ):
        op.add_column("delivery_targets", column)


def _build_integer_column(name: str, default: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), nullable=False, server_default=default)
