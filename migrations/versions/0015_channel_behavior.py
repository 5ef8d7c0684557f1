"""Store each channel's fetches as rows, and what is known about how it writes its calendar."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "exported_nights",
        sa.Column(
            "calendar_id",
            sa.BigInteger(),
            sa.ForeignKey("channel_calendars.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("night", sa.Date(), primary_key=True),
        sa.Column(
            "exported_at",
            sa.DateTime(timezone=True),
            server_default=sa.func.clock_timestamp(),
            nullable=False,
        ),
        sa.Column("released_at", sa.DateTime(timezone=True)),
    )
    # The channel's next fetch releases the nights that it no longer has.
    op.execute("""
        INSERT INTO exported_nights (calendar_id, night)
        SELECT id, night::date FROM channel_calendars, jsonb_object_keys(exported_nights) AS night
    """)
    op.drop_column("channel_calendars", "exported_nights")
    for column in (
        sa.Column("labels_reservations", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("repeats_exports", sa.Boolean()),
        sa.Column("repeat_score", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("edge_observations", JSONB(), server_default="[]", nullable=False),
    ):
        op.add_column("channel_calendars", column)
    op.add_column(
        "bookings",
        sa.Column("is_reservation", sa.Boolean(), server_default="false", nullable=False),
    )
