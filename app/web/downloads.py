"""Downloads. A file is complete before it is sent, so no snapshot waits for a client."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from string.templatelib import Template
from threading import Lock
from typing import get_args

from flask import Response
from pydantic import BaseModel, Field
from werkzeug.wsgi import FileWrapper

from app.accounts.principals import Principal
from app.core.errors import ApiError, ErrorCode
from app.core.fields import RequestModel
from app.core.messages import _
from app.inventory.lot_queries import read_lot
from app.reports.exports import REPORT_EXPORTS
from app.spreadsheets.export_files import MEDIA_TYPE_BY_FORMAT, ExportFormat, open_query_export
from app.spreadsheets.exports import build_export_query
from app.spreadsheets.lot_exports import build_recipient_export_query
from app.spreadsheets.model_exports import build_model_export_query
from app.spreadsheets.schemas import ExportKind
from app.web.context import RequestContext

# The part of a URL rule that matches an ExportKind, and passes it as `kind`.
EXPORT_KIND_RULE = f"<any({', '.join(get_args(ExportKind))}):kind>"

# The limits on the temporary files of one process.
MAX_DOWNLOADS_PER_PRINCIPAL = 6
MAX_DOWNLOADS = 2 * MAX_DOWNLOADS_PER_PRINCIPAL

_downloading_principals: list[Principal] = []
_downloads_lock = Lock()


class DownloadQuery(RequestModel):
    format: ExportFormat = Field("csv", description="The format of the file.")


def build_export_response(
    principal: Principal, kind: ExportKind, since: datetime | None, file_format: ExportFormat
) -> Response:
    """Build a response that sends the export `kind` as an attachment."""
    return build_download_response(principal, kind, build_export_query(kind, since), file_format)


def build_recipient_response(
    context: RequestContext, lot_id: int, file_format: ExportFormat
) -> Response:
    """Build a response that sends the recipients of the lot `lot_id`, or raise a NotFoundError."""
    read_lot(context.connection, lot_id)
    query = build_recipient_export_query(lot_id)
    return build_download_response(
        context.principal, f"lot-{lot_id}-recipients", query, file_format
    )


def build_report_response(
    principal: Principal, name: str, filters: BaseModel, file_format: ExportFormat
) -> Response:
    """Build a response that sends every row of the report `name` that matches `filters`."""
    report = REPORT_EXPORTS[name]
    query = build_model_export_query(report.row_model, report.build_query(filters))
    return build_download_response(principal, name, query, file_format)


def build_download_response(
    principal: Principal, file_stem: str, query: Template, file_format: ExportFormat
) -> Response:
    """Build a response that sends the rows of `query` as an attachment named after `file_stem`."""
    with ExitStack() as resources:
        resources.enter_context(_count_download(principal))
        file = resources.enter_context(open_query_export(query, file_format))
        response = Response(FileWrapper(file, 2**16), mimetype=MEDIA_TYPE_BY_FORMAT[file_format])
        response.content_length = os.fstat(file.fileno()).st_size
        response.headers["Content-Disposition"] = (
            f'attachment; filename="{file_stem}.{file_format}"'
        )
        response.call_on_close(resources.pop_all().close)
    return response


@contextmanager
def _count_download(principal: Principal) -> Iterator[None]:
    """Count a download of `principal` for the duration of the block, or raise an ApiError."""
    with _downloads_lock:
        if _downloading_principals.count(principal) >= MAX_DOWNLOADS_PER_PRINCIPAL:
            detail = _(
                "You have {maximum} exports in progress. Finish one first.",
                maximum=MAX_DOWNLOADS_PER_PRINCIPAL,
            )
            raise ApiError(ErrorCode.TOO_MANY_DOWNLOADS, detail)
        if len(_downloading_principals) >= MAX_DOWNLOADS:
            detail = _(
                "{maximum} exports are in progress. Try again shortly.", maximum=MAX_DOWNLOADS
            )
            raise ApiError(ErrorCode.OVERLOADED, detail)
        _downloading_principals.append(principal)
    try:
        yield
    finally:
        with _downloads_lock:
            _downloading_principals.remove(principal)
