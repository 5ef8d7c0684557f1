"""Finding the tables of a file: their headers, their columns and their rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from typing import NamedTuple

from pydantic import BaseModel

from app.core.messages import _
from app.spreadsheets.columns import (
    ColumnChoices,
    ColumnMapping,
    build_file_error,
    normalize_title,
    parse_column_choices,
)
from app.spreadsheets.decimals import parse_with_each_mark
from app.spreadsheets.findings import Findings
from app.spreadsheets.layouts import FileLayout, TitleGroups
from app.spreadsheets.schemas import ImportOptions
from app.spreadsheets.sheets import Cell, ErrorCell, NumberedRow, Sheet, UnreadableFileError
from app.spreadsheets.vendor_formats import RowCells, detect_vendor_format

MAX_ROWS_ABOVE_HEADER = 30

# Spreadsheets, Shopify and Earmark's exports mark a value as text: '007 or ="007".
_TEXT_MARKER_PATTERN = re.compile(r"""'([-=+@'0-9].*)|="([^"]*)\"""", re.DOTALL)
_ERROR_VALUE_PATTERN = re.compile(r"#(N/[AD]|NV|[A-Z/0]+[!?]|##+)|Err:\d{3}")


class _Header(NamedTuple):
    # The number of known titles, and of all titles.
    score: tuple[int, int]
    sheet: Sheet
    row_number: int
    cells: Sequence[Cell]


class Table:
    """The rows below `header`, with its columns mapped to the fields of `row_model`."""

    def __init__(
        self,
        header: _Header,
        layout: FileLayout,
        row_model: type[BaseModel],
        choices: ColumnChoices,
    ) -> None:
        self.sheet = header.sheet
        titles = [str(cell).strip() for cell in header.cells]
        self.vendor_format = detect_vendor_format(layout, titles)
        titles_by_field = _build_titles_by_field(layout, row_model)
        required = {name for name, field in row_model.model_fields.items() if field.is_required()}
        if self.vendor_format:
            titles_by_field = self.vendor_format.adapt_titles(titles_by_field)
            required.discard("sku")
        self.columns = ColumnMapping(titles, titles_by_field, choices, required)
        self.columns.errors[:0] = islice(self.columns.find_other_kind(layout), 1)
        if not self.columns.errors and len(self.columns.indexes) < 2:
            message = _(
                "only one column is recognized; map others to these fields: {field_names}",
                field_names=", ".join(titles_by_field),
            )
            self.columns.errors.append(build_file_error(message))
        self._header = header
        # If the value's column has a number for a title, the file has no header.
        value_title = self.columns.get_title(layout.value_field or "")
        self._has_header = not parse_with_each_mark(value_title)

    def iterate_rows(self) -> Iterator[NumberedRow]:
        """Yield the rows below the header, except repetitions of it."""
        for row_number, row in self.sheet.iterate_rows():
            if row_number >= self._header.row_number and not (
                self._has_header and row == self._header.cells
            ):
                yield row_number, row

    def iterate_mapped_rows(self) -> Iterator[RowCells]:
        return (self.get_mapped_cells(row) for _, row in self.iterate_rows())

    def get_mapped_cells(self, row: Sequence[Cell]) -> RowCells:
        cell_count = len(row)
        return {
            field_name: cell
            for field_name, index in self.columns.indexes.items()
            if index < cell_count and (cell := _normalize_cell(row[index]))
        }

    def has_extra_cells(self, row: Sequence[Cell]) -> bool:
        """Return whether `row` of a text file is longer than the header, so may be shifted."""
        extra_cells = row[len(self.columns.titles) :]
        return bool(extra_cells and self.sheet.delimiter and any(map(_normalize_cell, extra_cells)))


def find_tables(
    sheets: Sequence[Sheet],
    layout: FileLayout,
    row_model: type[BaseModel],
    options: ImportOptions,
    findings: Findings,
) -> list[Table]:
    """Return the table with the best header and those that continue it, in the file's order.

    Add a note to `findings` for each other worksheet that has data.
    """
    titles_by_field = _build_titles_by_field(layout, row_model)
    choices = parse_column_choices(options.columns, titles_by_field)
    titles = [*group for groups in titles_by_field.values() for group in groups]
    known_titles = set(map(normalize_title, [*titles, *choices.values()])) - {""}
    headers = [
        header
        for sheet in _select_sheets(sheets, options.sheet)
        if (header := _find_header(sheet, known_titles))
    ]
    visible_headers = [header for header in headers if not header.sheet.is_hidden]
    if not visible_headers:
        raise UnreadableFileError(
            _("the file is empty, or its first rows are too wide or malformed")
        )
    if visible_headers[0].sheet.delimiter:
        headers = visible_headers = [max(headers, key=lambda header: header.score)]

    ranked_headers = sorted(visible_headers, key=lambda header: header.score, reverse=True)
    candidates = [Table(header, layout, row_model, choices) for header in ranked_headers]
    plausible = (
        each for each in candidates if each.columns.is_ambiguous or not each.columns.errors
    )
    best = next(plausible, candidates[0])
    # A column that was chosen by number is found by its title on the other worksheets.
    choices |= {
        name: best.columns.get_title(name) for name in choices.keys() & best.columns.indexes
    }
    tables = []
    for header in headers:
        table = Table(header, layout, row_model, choices)
        if header.sheet is best.sheet:
            tables.append(best)
        elif header.sheet.is_hidden:
            findings.add_file_note(
                _("the hidden sheet {title!r} was not read", title=table.sheet.title)
            )
        elif _has_same_fields(table, best, layout):
            tables.append(table)
        else:
            message = _(
                "the sheet {title!r} was not read, because it has other columns",
                title=table.sheet.title,
            )
            findings.add_file_note(message)
    return [best] if best.columns.errors else tables


def _select_sheets(sheets: Sequence[Sheet], title: str | None) -> Sequence[Sheet]:
    if title is None or any(sheet.delimiter for sheet in sheets):
        return sheets
    for sheet in sheets:
        if str(sheet.title).strip().casefold() == title.casefold():
            return [sheet._replace(is_hidden=False)]
    titles = ", ".join(str(sheet.title) for sheet in sheets)
    raise UnreadableFileError(
        _("the workbook has no sheet {title!r}; it has {titles}", title=title, titles=titles)
    )


def _has_same_fields(table: Table, other: Table, layout: FileLayout) -> bool:
    """Return whether `table` continues `other`, though its optional columns may differ."""
    if table.columns.errors:
        return False
    indexes, other_indexes = table.columns.indexes, other.columns.indexes
    if layout.value_field:
        # One sheet's "Counted" and another's "On hand" are different figures.
        titles = {
            normalize_title(each.columns.get_title(layout.value_field)) for each in (table, other)
        }
        groups = layout.titles_by_field[layout.value_field]
        return len(titles) == 1 or titles <= set(map(normalize_title, groups[0]))
    return indexes.keys() == other_indexes.keys() or (
        "price" in indexes and "price" in other_indexes
    )


def _build_titles_by_field(
    layout: FileLayout, row_model: type[BaseModel]
) -> Mapping[str, TitleGroups]:
    # A cart line's `kind` is implied.
    own_titles = {name: [[name]] for name in row_model.model_fields if name != "kind"}
    return {**own_titles, **layout.titles_by_field}


def _find_header(sheet: Sheet, known_titles: set[str]) -> _Header | None:
    """Return the leading row of `sheet` with the most known titles, and then the most titles."""
    headers = []
    # With the wrong delimiter, valid quoting is an error.
    with suppress(UnreadableFileError) if sheet.delimiter else nullcontext():
        for row_number, cells in islice(sheet.iterate_rows(), MAX_ROWS_ABOVE_HEADER + 1):
            titles = [normalize_title(cell) for cell in cells if cell]
            score = len(known_titles.intersection(titles)), len(titles)
            headers.append(_Header(score, sheet, row_number, cells))
    return max(headers, key=lambda header: header.score, default=None)


def _normalize_cell(cell: Cell) -> Cell:
    """Strip whitespace and a text marker from `cell`, and recognize NULL and error values."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if not text.startswith(("'", "=", "#", "NULL", "Err:")):
        return text
    if match := _TEXT_MARKER_PATTERN.fullmatch(text):
        return match[1] or match[2]
    if _ERROR_VALUE_PATTERN.fullmatch(text):
        return ErrorCell(text)
    return "" if text == "NULL" else text
