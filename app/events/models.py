from datetime import datetime
from uuid import UUID

from psycopg.sql import SQL
from sqlalchemy import Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import BooleanDefaultTrue, CreatedAtColumn, IdentityColumn, Record
from app.core.db.sql import render_value_list
from app.core.fields import JsonObject

# The events of carts and of checkout. The index by type omits them, so that it costs that path no
# write.
UNINDEXED_EVENT_TYPES = (
    "order.queued",
    "order.validated",
    "order.locked",
    "order.paid",
    "order.confirmed",
    "hold.requested",
    "hold.expiring",
    "hold.expired",
    "hold.ordered",
    "hold.removed",
    "hold.released",
    "hold.abandoned",
)
HAS_INDEXED_TYPE_SQL = SQL(f"type NOT IN {render_value_list(UNINDEXED_EVENT_TYPES).as_string()}")


class EventRecord(Record):
    __tablename__ = "events"
    __table_args__ = (
        Index(None, "order_id", postgresql_where=text("order_id IS NOT NULL")),
        Index(None, "at", postgresql_using="brin", postgresql_with={"autosummarize": "on"}),
        Index(
            None, "type", "position", "id", postgresql_where=text(HAS_INDEXED_TYPE_SQL.as_string())
        ),
    )

    # The feed is in this order. app/events/feed.py describes how a position is taken.
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    at: Mapped[CreatedAtColumn]
    type: Mapped[str]
    order_id: Mapped[UUID | None]
    data: Mapped[JsonObject]


class AlertRecord(Record):
    __tablename__ = "alerts"
    __table_args__ = (
        # A condition has one alert, however often it is detected.
        Index(None, "type", "subject", "cause", unique=True, postgresql_where=text("is_active")),
        Index(None, "type", "cause", postgresql_where=text("resolved_at IS NULL")),
    )

    id: Mapped[IdentityColumn]
    type: Mapped[str]
    subject: Mapped[str]
    cause: Mapped[str]
    parameters: Mapped[JsonObject]
    # The condition still holds. Staff may have resolved the alert nevertheless.
    is_active: Mapped[BooleanDefaultTrue]
    raised_at: Mapped[CreatedAtColumn]
    updated_at: Mapped[CreatedAtColumn]
    resolved_at: Mapped[datetime | None]
    resolved_by: Mapped[str | None]
    resolution: Mapped[str | None]
