"""Take feed positions at commit, detect restores, and index the rows that expire."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# A logical restore changes the table's OID, or the server. A copy of the database changes the
# database's OID. Point-in-time recovery and promotion change the timeline, which is in the
# recovery record until the next checkpoint.
_IDENTITY_FUNCTION_SQL = """
    CREATE FUNCTION get_database_identity() RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        RETURN concat_ws(
            '/',
            (pg_control_system()).system_identifier,
            greatest(
                (pg_control_recovery()).min_recovery_end_timeline,
                (pg_control_checkpoint()).timeline_id
            ),
            (SELECT oid FROM pg_database WHERE datname = current_database()),
            'installation'::regclass::oid
        );
    END $$
"""
# app/events/positions.py has the protocol. This is a function because the second read of `events`
# needs a snapshot that is newer than the lock, which one plain statement cannot have.
_POSITION_FUNCTION_SQL = """
    CREATE FUNCTION take_feed_position() RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
        current_identity text := get_database_identity();
        lower_bound bigint;
    BEGIN
        SELECT greatest(
            (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
            (SELECT max(position) + 1 FROM events)
        ) INTO lower_bound FROM installation WHERE database_identity = current_identity;
        IF NOT FOUND THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE =
                'it was restored, and accepts changes once `earmark migrate` or upkeep has run';
        END IF;
        PERFORM pg_advisory_xact_lock_shared((490::bigint << 53) + lower_bound);
        RETURN greatest(lower_bound, (SELECT max(position) + 1 FROM events));
    END $$
"""


def upgrade() -> None:
    op.execute(_IDENTITY_FUNCTION_SQL)
    op.execute(_POSITION_FUNCTION_SQL)
    op.execute("""
        ALTER TABLE installation
            DROP feed_offset,
            ADD database_identity text,
            ADD retention_cursor text NOT NULL DEFAULT ''
    """)
    # Revision 0001 creates `installation` before `alerts`, and pg_restore creates tables in
    # alphabetical order. A database that was restored is left without an identity.
    op.execute("""
        UPDATE installation SET database_identity = get_database_identity()
        WHERE 'installation'::regclass::oid < 'alerts'::regclass::oid
    """)
    _create_restore_scans()
    op.create_index(
        "carts_created_at_idx", "carts", ["created_at"], postgresql_where="order_id IS NULL"
    )
    op.create_index("provider_events_created_at_idx", "provider_events", ["created_at"])
    op.create_index("sessions_expires_at_idx", "sessions", ["expires_at"])


def _create_restore_scans() -> None:
    op.create_table(
        "restore_scans",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("last_event_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "restored_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("stage", sa.Text(), server_default="charges", nullable=False),
        sa.Column("starting_after", sa.Text(), nullable=True),
        sa.Column("charge_count", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("(clock_timestamp() + '00:00:10'::interval)"),
            nullable=True,
        ),
        sa.Column("retry_delay_seconds", sa.BigInteger(), server_default="10", nullable=False),
        sa.PrimaryKeyConstraint("id", name="restore_scans_pkey"),
    )
