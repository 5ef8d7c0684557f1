"""Converting an exported CSV file to a workbook, in constant memory.

This runs as a child process, because it would hold the interpreter lock that requests need. Its
arguments are the column types. It imports nothing from `app`, so that it starts quickly.
"""

import csv
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import IO, Any

from xlsxwriter import Workbook

# Excel's limit, less the header.
MAX_SHEET_ROWS = 2**20 - 1
_MAX_NUMBER_DIGITS = 15
_WIDTH_SAMPLE_ROWS = 1_000
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 12, 50
_NICENESS = 10
_NUMBER_FORMAT_BY_TYPE = {
    "text": "@",
    "number": "General",
    "date": "yyyy-mm-dd",
    "timestamp": "yyyy-mm-dd hh:mm:ss",
}


def write_workbook(
    rows: Iterator[list[str]],
    column_types: Sequence[str],
    output: IO[bytes],
    max_sheet_rows: int = MAX_SHEET_ROWS,
) -> None:
    """Write `rows`, whose first is the header. A new sheet starts after `max_sheet_rows` rows."""
    header = next(rows)
    sample = list(islice(rows, _WIDTH_SAMPLE_ROWS))
    widths = [max(map(len, column)) + 2 for column in zip(header, *sample, strict=True)]
    with TemporaryDirectory() as directory:
        workbook: Any = Workbook(output, {"constant_memory": True, "tmpdir": directory})
        header_format = workbook.add_format({"bold": True, "num_format": "@"})
        get_format = cache(lambda code: workbook.add_format({"num_format": code}))

        def add_sheet() -> Any:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for index, column_type in enumerate(column_types):
                width = min(max(widths[index], _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
                column_format = get_format(_NUMBER_FORMAT_BY_TYPE[column_type])
                sheet.set_column(index, index, width, column_format)
                sheet.write_string(0, index, header[index], header_format)
            return sheet

        sheet, row_index = add_sheet(), 0
        for row in chain(sample, rows):
            if row_index == max_sheet_rows:
                sheet, row_index = add_sheet(), 0
            row_index += 1
            for index, text in enumerate(row):
                if text:
                    _write_cell(sheet, (row_index, index), text, column_types[index], get_format)
        workbook.close()


def _write_cell(
    sheet: Any,
    position: tuple[int, int],
    text: str,
    column_type: str,
    get_format: Callable[[str], object],
) -> None:
    """Write `text` as its `column_type`, or as text if Excel cannot represent the value."""
    if column_type == "number" and len(Decimal(text).as_tuple().digits) <= _MAX_NUMBER_DIGITS:
        decimal_places = len(text.partition(".")[2])
        code = f"0.{'0' * decimal_places}" if decimal_places else "0"
        sheet.write_number(*position, float(text), get_format(code))
    elif column_type in ("date", "timestamp") and text[0].isdigit():
        code = _NUMBER_FORMAT_BY_TYPE[column_type]
        sheet.write_datetime(*position, datetime.fromisoformat(text), get_format(code))
    elif text.startswith("<r>"):
        # `write_string` would take this for rich text markup, and write it unescaped.
        sheet.write_rich_string(*position, text[0], text[1], text[2:], get_format("@"))
    else:
        # This reverses `escape_formula`. A text cell is never evaluated.
        sheet.write_string(*position, text.removeprefix("'"), get_format("@"))


if __name__ == "__main__":
    os.nice(_NICENESS)
    csv.field_size_limit(sys.maxsize)
    source = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", newline="")
    write_workbook(csv.reader(source), sys.argv[1:], sys.stdout.buffer)
