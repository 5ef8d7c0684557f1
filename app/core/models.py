from sqlalchemy import CheckConstraint, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import BooleanDefaultFalse, CreatedAtColumn, IntegerDefaultZero, Record


class InstallationRecord(Record):
    """The single row of values that apply to the whole database."""

    __tablename__ = "installation"
    __table_args__ = (CheckConstraint("id", name="has_one_row"),)

    id: Mapped[bool] = mapped_column(primary_key=True, server_default="true")
    currency: Mapped[str]
    # Signs guest tokens and session cookies. The first migration generates it.
    secret: Mapped[str]
    is_demo: Mapped[BooleanDefaultFalse]
    # The value of the SQL function `get_database_identity`. After a restore the two differ, and no
    # event can be written until app/operations/restores.py has stored the new one.
    database_identity: Mapped[str | None]
    # The retention job has passed the events up to this feed cursor.
    retention_cursor: Mapped[str] = mapped_column(server_default="")
    # Events before this feed position are included in `event_counts`.
    counted_position: Mapped[IntegerDefaultZero]


class IdempotencyKeyRecord(Record):
    __tablename__ = "idempotency_keys"
    __table_args__ = (Index(None, "created_at"),)

    # Hash of (credential, Idempotency-Key). As the primary key, it lets only one of two
    # concurrent duplicate requests commit.
    digest: Mapped[bytes] = mapped_column(primary_key=True)
    request_digest: Mapped[bytes]
    encrypted_response: Mapped[bytes]
    created_at: Mapped[CreatedAtColumn]
