from uuid import UUID

from sqlalchemy import Index, LargeBinary
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import CreatedAtColumn, Record


class UploadRecord(Record):
    """A file that has been uploaded on a page, and has not been applied."""

    __tablename__ = "uploads"
    __table_args__ = (Index(None, "owner"), Index(None, "created_at"))

    id: Mapped[UUID] = mapped_column(primary_key=True)
    created_at: Mapped[CreatedAtColumn]
    # The e-mail address of the only user who may read it.
    owner: Mapped[str]
    # Identifies the form that received it, which is the only one that may apply it.
    destination: Mapped[str]
    file_name: Mapped[str]
    data: Mapped[bytes] = mapped_column(LargeBinary)
