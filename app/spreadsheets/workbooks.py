"""Reading the worksheets of an XLSX workbook.

openpyxl's public interface gives either a cell's formula or its stored result, so telling an
uncalculated formula from an empty cell would take a second pass. This module extends its parser.
"""

import io
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, partial
from typing import Any, override
from xml.etree.ElementTree import Element

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from app.core.messages import _
from app.spreadsheets.sheets import (
    Cell,
    DateCell,
    ErrorCell,
    NumberCell,
    NumberedRow,
    Sheet,
    UnreadableFileError,
)

_STRING_TAG, _RUN_TAG, _TEXT_TAG = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("si", "r", "t"))


class _CellParser(WorkSheetParser):
    """Parses a read-only `worksheet`."""

    def __init__(self, source: Any, worksheet: Any, is_uncalculated: bool) -> None:
        workbook = worksheet.parent
        super().__init__(
            source,
            worksheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
        )
        self._is_uncalculated = is_uncalculated
        self._get_number_format = cache(
            lambda style_id: ReadOnlyCell(worksheet, 1, 1, None, "n", style_id).number_format
        )

    @override
    def parse_cell(self, element: Element) -> Any:
        """Return the column number of the cell `element`, and its Cell."""
        reference = element.get("r")
        column_name = reference and reference.rstrip("0123456789")
        column_number = (
            column_index_from_string(column_name) if column_name else self.col_counter + 1
        )
        cell = self._read_cell(element)
        self.col_counter = column_number
        return column_number, cell

    def _read_cell(self, element: Element) -> Cell:
        """Read a string or a number directly, which is twice as fast, and others by openpyxl."""
        data_type, text = element.get("t", "n"), element.findtext(VALUE_TAG)
        if data_type == "s" and text:
            return str(self.shared_strings[int(text)])
        if data_type == "n":
            is_formula = element.find(FORMULA_TAG) is not None
            if is_formula and (not text or (text == "0" and self._is_uncalculated)):
                return ErrorCell(None)
            style_id = int(element.get("s") or 0)
            if text and style_id not in self.date_formats:
                # Spreadsheets keep 15 significant digits, so 0.1 + 0.2 is 0.3.
                number = Decimal(f"{float(text):.15g}")
                if number.is_finite():
                    return NumberCell(number, self._get_number_format(style_id), is_formula)
        cell: Any = super().parse_cell(element)
        if cell["data_type"] == "e":
            return ErrorCell(cell["value"])
        if cell["value"] is None:
            return ""
        return DateCell(str(cell["value"])) if cell["data_type"] == "d" else str(cell["value"])


class _WorkbookReader(ExcelReader):
    @override
    def read_strings(self) -> None:
        """Read the shared strings without building openpyxl's objects, which is much slower."""
        manifest: Any = self.package
        if (part := manifest.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _event, element in iterparse(source):
                if element.tag == _STRING_TAG:
                    # A formatted string has one text in each run.
                    texts = (run.findtext(_TEXT_TAG, "") for run in element.findall(_RUN_TAG))
                    text = element.findtext(_TEXT_TAG, "") + "".join(texts)
                    self.shared_strings.append(text.replace("x005F_", ""))
                    element.clear()


def list_worksheets(data: bytes, max_uncompressed_bytes: int) -> list[Sheet]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.filelist) > max_uncompressed_bytes:
            message = _(
                "the file is not a valid XLSX workbook (its uncompressed size is over {size} MB)",
                size=max_uncompressed_bytes // 2**20,
            )
            raise UnreadableFileError(message)
        reader = _WorkbookReader(io.BytesIO(data), read_only=True)
        reader.read()
        # A program that cannot calculate sets this flag, and may store 0 as each formula's result.
        is_uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    except UnreadableFileError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl share no base exception
        raise UnreadableFileError(
            _("the file is not a valid XLSX workbook ({reason})", reason=str(error))
        ) from None
    return [
        Sheet(
            description=_("sheet {title!r}", title=worksheet.title),
            iterate_rows=partial(_iterate_rows, worksheet, is_uncalculated),
            estimated_row_count=worksheet.max_row,
            title=worksheet.title,
            is_hidden=worksheet.sheet_state != "visible",
        )
        for worksheet in reader.wb.worksheets
    ]


def _iterate_rows(worksheet: Any, is_uncalculated: bool) -> Iterator[NumberedRow]:
    cells: Any
    try:
        with worksheet._get_source() as source:
            for row_number, cells in _CellParser(source, worksheet, is_uncalculated).parse():
                if by_column := {column_number: cell for column_number, cell in cells if cell}:
                    row: list[Cell] = [""] * max(by_column)
                    for column_number, value in by_column.items():
                        row[column_number - 1] = value
                    yield row_number, row
    except Exception as error:
        raise UnreadableFileError(
            _("sheet {title!r} is corrupt ({reason})", title=worksheet.title, reason=str(error))
        ) from None
