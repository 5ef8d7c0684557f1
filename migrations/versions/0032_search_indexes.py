"""Add partial indexes for the event feed's type filter and for the order search."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

_HAS_INDEXED_TYPE_SQL = """
    type NOT IN (
        'order.queued', 'order.validated', 'order.locked', 'order.paid', 'order.confirmed',
        'hold.requested', 'hold.expiring', 'hold.expired', 'hold.ordered', 'hold.removed',
        'hold.released', 'hold.abandoned'
    )
"""
_HAS_TEXT_SQL = "po_number IS NOT NULL OR external_id IS NOT NULL OR contact IS NOT NULL"


def upgrade() -> None:
    op.create_index(
        None, "events", ["type", "position", "id"], postgresql_where=sa.text(_HAS_INDEXED_TYPE_SQL)
    )
    op.create_index(
        "orders_with_text_idx", "orders", ["id"], postgresql_where=sa.text(_HAS_TEXT_SQL)
    )
