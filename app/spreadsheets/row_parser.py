"""Validating a file's rows against a target's row model."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial

from pydantic import BaseModel

from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import JsonObject, parse_model
from app.core.messages import _, get_error_message
from app.spreadsheets.cell_parser import CellParser, split_unit
from app.spreadsheets.decimals import parse_with_each_mark
from app.spreadsheets.findings import Findings, RowPosition, TableLabel, build_note
from app.spreadsheets.import_targets import ImportTarget
from app.spreadsheets.readers import list_candidate_sheets
from app.spreadsheets.row_batches import RowBatch
from app.spreadsheets.schemas import ImportOptions
from app.spreadsheets.sheets import Cell, UnreadableFileError
from app.spreadsheets.tables import Table, find_tables
from app.spreadsheets.vendor_formats import RowCells

BATCH_SIZE = 2_000

# How many times its target's `max_bytes` a workbook may be when uncompressed.
_MAX_EXPANSION_FACTOR = 10
_TOTALS_LABEL_PATTERN = re.compile(
    r"(.{1,40} )?((sub-?)?totals?|sum|suma|razem|łącznie|ogółem)([ :].*)?", re.IGNORECASE
)
_DASHES = ("-", "\N{EN DASH}", "\N{EM DASH}")


class RowParser[Row: BaseModel]:
    """Parses the file `data` into batches of rows for `target`.

    `columns` is the mapping of the first table. If it has errors, no row can be read.
    """

    def __init__(self, target: ImportTarget[Row], data: bytes, options: ImportOptions) -> None:
        if len(data) > target.max_bytes:
            megabytes = target.max_bytes // 2**20
            raise UnreadableFileError(_("the file is over {megabytes} MB", megabytes=megabytes))
        sheets = list_candidate_sheets(
            data, options.encoding, _MAX_EXPANSION_FACTOR * target.max_bytes
        )
        self.sheet_titles = [sheet.title for sheet in sheets if sheet.title]
        self.findings = Findings()
        self.tables = find_tables(sheets, target.layout, target.row_model, options, self.findings)
        self.columns = self.tables[0].columns
        self.findings.table_labels = [
            TableLabel(table.columns, table.sheet.title if self.tables[1:] else None)
            for table in self.tables
        ]
        self.estimated_row_count = (
            sum(table.sheet.estimated_row_count or 0 for table in self.tables) or None
        )
        self._target = target
        self._options = options

    def iterate_batches(self) -> Iterator[RowBatch[Row]]:
        """Yield the valid rows in batches, and add the others' errors to `findings`."""
        target = self._target
        is_vendor_file = self.tables[0].vendor_format is not None
        create_batch = partial(RowBatch[Row], self.findings, is_vendor_file)
        batch = create_batch()
        for table_index, table in enumerate(self.tables):
            reader = _TableReader(table, target, self._options, self.findings)
            for row_number, row in table.iterate_rows():
                if self.findings.is_full:
                    break
                reader.read_row(RowPosition(table_index, row_number), row, batch)
                if target.max_rows and len(batch.rows) > target.max_rows:
                    limit = target.max_rows
                    raise UnreadableFileError(_("the file has over {limit:,} rows", limit=limit))
                if target.is_catalog_import and len(batch.rows) == BATCH_SIZE:
                    yield batch
                    batch = create_batch()
        if batch.rows:
            yield batch


class _TableReader[Row: BaseModel]:
    """Reads the rows of `table`, which must be passed in order."""

    def __init__(
        self, table: Table, target: ImportTarget[Row], options: ImportOptions, findings: Findings
    ) -> None:
        self._table = table
        self._row_model = target.row_model
        self._layout = target.layout
        self._findings = findings
        self._field_names = set(target.row_model.model_fields)
        self._cell_parser = CellParser(table, target.row_model.model_fields, options)
        vendor_format = table.vendor_format
        self._converter = (
            vendor_format(findings, table.iterate_mapped_rows) if vendor_format else None
        )
        self._has_price_column = "price" in table.columns.indexes
        self._quantity_sum = Decimal()

    def read_row(self, position: RowPosition, row: Sequence[Cell], batch: RowBatch[Row]) -> None:
        """Add `row` to `batch`, or add to the findings why it is skipped or invalid."""
        cells = self._table.get_mapped_cells(row)
        if not self._converter and self._is_totals_row(row, cells):
            self._findings.skip_row(position, build_note(None, _("the totals row was skipped")))
        elif self._table.has_extra_cells(row):
            message = _("the row has more cells than the header; check for an unquoted comma")
            self._findings.add_error(position, FieldError((), "too_many_cells", message))
        elif cells and (importable_cells := self._get_importable_cells(position, cells)):
            try:
                self._add_row(position, importable_cells, batch)
            except InvalidRequestError as invalid_row:
                for error in invalid_row.field_errors:
                    if error.code == "missing":
                        error = FieldError(error.location, error.code, _("the cell is empty"))
                    self._findings.add_error(position, error)

    def _get_importable_cells(self, position: RowPosition, cells: RowCells) -> RowCells | None:
        """Return the cells to import, or count the row as skipped and return None."""
        if self._converter:
            cells = self._converter.convert_row(position, cells)
        note = None
        if value_field := self._layout.value_field:
            is_skipped = value_field not in cells
            if cells.get(value_field) in _DASHES:
                is_skipped = True
                note = build_note(
                    value_field, _("the row was skipped; write 0 if the dash means 0")
                )
        else:
            # In a price list, a row with neither a SKU nor a price is a heading.
            is_heading = self._has_price_column and "sku" not in cells and "price" not in cells
            is_skipped = not cells or is_heading
        if is_skipped:
            self._findings.skip_row(position, note)
        return None if is_skipped else cells

    def _add_row(self, position: RowPosition, cells: RowCells, batch: RowBatch[Row]) -> None:
        stated_units = {}
        for name in self._cell_parser.quantity_fields:
            if name in cells:
                cells[name], unit = split_unit(cells[name])
                if unit:
                    stated_units[name] = unit
        if "unit" in cells and "unit" not in self._field_names and "pack" not in cells:
            stated_units["unit"] = str(cells["unit"])
        row = batch.rows[position] = parse_model(self._row_model, self._parse_cells(cells))
        if stated_units:
            batch.stated_units[position] = stated_units
        if self._has_price_column and "price" not in cells:
            batch.positions_without_price.append(position)
        if self._layout.value_field == "quantity":
            self._quantity_sum += row.__dict__["quantity"]

    def _parse_cells(self, cells: RowCells) -> JsonObject:
        """Parse the `cells` that are fields of the row model, or raise an InvalidRequestError."""
        values: JsonObject = {}
        errors = []
        for name, cell in cells.items():
            if name in self._field_names:
                try:
                    values[name] = self._cell_parser.parse_cell(name, cell)
                except ValueError as error:
                    errors.append(FieldError((name,), "invalid_cell", get_error_message(error)))
        if errors:
            raise InvalidRequestError(*errors)
        return values

    def _is_totals_row(self, row: Sequence[Cell], cells: RowCells) -> bool:
        """Return whether `row` is labelled as a total, or has only the sum of the rows above."""
        key = cells.get(self._layout.key_field)
        if key is not None and not _TOTALS_LABEL_PATTERN.fullmatch(str(key)):
            return False
        words = [text for cell in row if (text := str(cell).strip())[:1].isalpha()]
        if key is not None:
            return len(words) == 1  # with a name beside it, the label is a real key
        if words:
            return bool(_TOTALS_LABEL_PATTERN.fullmatch(words[0]))
        values = parse_with_each_mark(str(cells.get("quantity", ""))).values()
        return bool(self._quantity_sum) and self._quantity_sum in values
