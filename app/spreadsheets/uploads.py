"""Storing an uploaded file between its preview and its import."""

from typing import NamedTuple
from uuid import UUID, uuid4

from app.core import limits
from app.core.db.connection import Connection
from app.core.db.reports import delete_in_batches
from app.core.errors import ApiError, ErrorCode
from app.core.messages import _
from app.spreadsheets.models import UploadRecord

_MAX_FILE_NAME_LENGTH = 100
_IS_EXPIRED_SQL = t"created_at < now() - make_interval(mins => {limits.UPLOAD_TTL_MINUTES:l})"


class Upload(NamedTuple):
    id: UUID
    file_name: str
    data: bytes


class MissingUploadError(ApiError):
    def __init__(self) -> None:
        detail = _("This upload has already been applied, or has been discarded or has expired.")
        super().__init__(ErrorCode.NOT_FOUND, detail)


def store_upload(
    connection: Connection, owner: str, destination: str, file_name: str, data: bytes
) -> UUID:
    """Store `data`, and delete the oldest uploads of `owner` that exceed the limits.

    Call this outside a transaction, so that the last of concurrent calls sees all their rows.
    """
    upload_id = uuid4()
    file_name = "".join(filter(str.isprintable, file_name[:_MAX_FILE_NAME_LENGTH]))
    connection.execute(t"""
        INSERT INTO uploads (id, owner, destination, file_name, data)
        VALUES ({upload_id}, {owner}, {destination}, {file_name}, {data:b})
    """)
    # A locked upload is being applied.
    connection.execute(t"""
        WITH totals AS (
            SELECT id, count(*) OVER newer AS upload_count,
                   sum(octet_length(data)) OVER newer AS byte_count
            FROM uploads WHERE owner = {owner} WINDOW newer AS (ORDER BY created_at DESC, id)
        )
        DELETE FROM uploads WHERE id IN (
            SELECT id FROM uploads JOIN totals USING (id)
            WHERE upload_count > {limits.MAX_UPLOADS_PER_USER}
               OR byte_count > {limits.MAX_UPLOAD_BYTES_PER_USER}
            FOR UPDATE OF uploads SKIP LOCKED
        )
    """)
    return upload_id


def read_upload(connection: Connection, owner: str, destination: str, upload_id: UUID) -> Upload:
    """Return an upload that `owner` sent to `destination`, or raise a MissingUploadError."""
    select = t"""
        SELECT id, file_name, data FROM uploads
        WHERE id = {upload_id} AND owner = {owner} AND destination = {destination}
          AND NOT {_IS_EXPIRED_SQL:q}
    """
    if upload := connection.fetch_optional(Upload, select):
        return upload
    raise MissingUploadError


def consume_upload(connection: Connection, upload_id: UUID) -> None:
    """Delete an upload, or raise a MissingUploadError.

    An import calls this first in its transaction, so that only one import of the upload commits.
    """
    if not connection.execute(t"DELETE FROM uploads WHERE id = {upload_id}"):
        raise MissingUploadError


def discard_upload(connection: Connection, owner: str, upload_id: UUID) -> None:
    connection.execute(t"DELETE FROM uploads WHERE id = {upload_id} AND owner = {owner}")


def delete_expired_uploads() -> None:
    delete_in_batches(UploadRecord, _IS_EXPIRED_SQL)
