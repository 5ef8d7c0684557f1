"""Add weekday rates, check-in weekdays and deposits to units, and overrides to stay cart lines."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    for column in (
        sa.Column("weekday_rates", JSONB(), server_default="{}", nullable=False),
        sa.Column("check_in_weekdays", ARRAY(sa.Text()), server_default="{}", nullable=False),
        sa.Column("deposit", JSONB()),
    ):
        op.add_column("units", column)
    op.add_column(
        "stay_cart_lines",
        sa.Column("override_rules", sa.Boolean(), server_default="false", nullable=False),
    )
