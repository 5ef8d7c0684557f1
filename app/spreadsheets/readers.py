"""Reading the bytes of a CSV or XLSX file as rows of cells."""

import csv
import io
from collections.abc import Iterator
from functools import partial

import chardet

from app.core import limits
from app.core.messages import Message, _
from app.spreadsheets.sheets import NumberedRow, Sheet, UnreadableFileError
lazy from app.spreadsheets.workbooks import list_worksheets

_DETECTED_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1250"]
_NAME_BY_DELIMITER = {
    ",": _("commas"),
    ";": _("semicolons"),
    "\t": _("tabs"),
    "|": _("vertical bars"),
}
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

csv.field_size_limit(limits.MAX_IMPORT_ROW_BYTES)


def list_candidate_sheets(
    data: bytes, encoding: str | None, max_uncompressed_bytes: int
) -> list[Sheet]:
    """Return each sheet of the workbook `data`, or one sheet per delimiter if it is text.

    The caller selects one by its header. If `encoding` is None, the text's encoding is detected.
    """
    if data.startswith(_ZIP_SIGNATURE):
        return list_worksheets(data, max_uncompressed_bytes)
    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableFileError(
            _("the file is an XLS or a password-protected workbook; save it as XLSX or CSV")
        )
    return _list_text_sheets(data, encoding)


def _list_text_sheets(data: bytes, requested_encoding: str | None) -> list[Sheet]:
    if not data:
        raise UnreadableFileError(_("the file is empty"))
    line_count = max(data.count(b"\n"), data.count(b"\r"))
    if line_count > limits.MAX_IMPORT_LINES:
        raise UnreadableFileError(
            _("the file has over {limit:,} lines", limit=limits.MAX_IMPORT_LINES)
        )
    encoding = _detect_encoding(data, requested_encoding)
    return [
        Sheet(
            description=_(
                "{encoding}, delimited by {delimiter}",
                encoding=encoding,
                delimiter=_describe_delimiter(delimiter),
            ),
            iterate_rows=partial(_iterate_text_rows, data, encoding, delimiter),
            delimiter=delimiter,
            estimated_row_count=line_count,
        )
        for delimiter in _NAME_BY_DELIMITER
    ]


def _describe_delimiter(delimiter: str) -> Message:
    return _NAME_BY_DELIMITER[delimiter].with_api_text(repr(delimiter))


def _detect_encoding(data: bytes, requested_encoding: str | None) -> str:
    result = chardet.detect(
        data,
        max_bytes=limits.MAX_IMPORT_BYTES,
        include_encodings=[requested_encoding] if requested_encoding else _DETECTED_ENCODINGS,
        no_match_encoding=None,
    )
    if not result["encoding"]:
        raise UnreadableFileError(
            _("the file is neither XLSX nor text in a supported encoding; save it as CSV UTF-8")
        )
    return result["encoding"]


def _iterate_text_rows(data: bytes, encoding: str, delimiter: str) -> Iterator[NumberedRow]:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    # A row may span several lines, so the limit on its length is reset only after each row.
    remaining_length = limits.MAX_IMPORT_ROW_BYTES

    def iterate_lines() -> Iterator[str]:
        nonlocal remaining_length
        while line := stream.readline(remaining_length):
            remaining_length -= len(line)
            if not remaining_length:
                raise UnreadableFileError(
                    _(
                        "a row is over {megabytes} MB long; check for an unclosed quotation mark",
                        megabytes=limits.MAX_IMPORT_ROW_BYTES // 2**20,
                    )
                )
            yield line

    reader = csv.reader(iterate_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row_number, row in enumerate(reader, start=1):
            if len(row) > limits.MAX_IMPORT_COLUMNS:
                raise UnreadableFileError(
                    _("a row has over {limit:,} cells", limit=limits.MAX_IMPORT_COLUMNS)
                )
            remaining_length = limits.MAX_IMPORT_ROW_BYTES
            if any(row):
                yield row_number, row
    except csv.Error:
        raise UnreadableFileError(
            _(
                "a quotation mark is misplaced at or before line {line_number}",
                line_number=reader.line_num,
            )
        ) from None
    except UnicodeError:
        raise UnreadableFileError(
            _("the file is not valid {encoding}; save it as CSV UTF-8", encoding=encoding)
        ) from None
