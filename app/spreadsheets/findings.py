"""The errors, notes and skipped rows that reading a file finds."""

from operator import itemgetter
from typing import NamedTuple

from app.core import limits
from app.core.errors import CellLocation, FieldError
from app.core.messages import Message, _
from app.spreadsheets.columns import ColumnMapping


class RowPosition(NamedTuple):
    # An index into the file's tables.
    table_index: int
    row_number: int


class TableLabel(NamedTuple):
    columns: ColumnMapping
    # None if the file has one table.
    sheet_title: str | None


class Findings:
    """A note is a FieldError that does not stop the import."""

    def __init__(self) -> None:
        self.table_labels: list[TableLabel] = []
        self.skipped_positions: list[RowPosition] = []
        self._errors: list[tuple[RowPosition, FieldError]] = []
        self._notes: list[tuple[RowPosition, FieldError]] = []
        self._file_notes: list[FieldError] = []

    @property
    def has_errors(self) -> bool:
        return bool(self._errors)

    @property
    def is_full(self) -> bool:
        """Whether there are more errors than are listed, so that reading on is pointless."""
        return len(self._errors) > limits.MAX_IMPORT_FINDINGS

    def add_error(self, position: RowPosition, error: FieldError) -> None:
        """Add `error`, whose location is a field of the row, or empty for the whole row."""
        self._errors.append((position, error))

    def add_note(self, position: RowPosition, note: FieldError) -> None:
        self._notes.append((position, note))

    def add_file_note(self, message: Message) -> None:
        self._file_notes.append(FieldError((), "note", message))

    def skip_row(self, position: RowPosition, note: FieldError | None = None) -> None:
        self.skipped_positions.append(position)
        if note:
            self.add_note(position, note)

    def list_errors(self) -> list[FieldError]:
        """Return the errors in row order, each at its CellLocation."""
        message = _("only the first {limit:,} errors are listed")
        return self._locate_findings(self._errors, message)

    def list_notes(self) -> list[FieldError]:
        message = _("only the first {limit:,} of {count:,} notes are listed")
        return [*self._file_notes, *self._locate_findings(self._notes, message)]

    def locate_cell(self, position: RowPosition, field_name: str | None = None) -> CellLocation:
        columns, sheet_title = self.table_labels[position.table_index]
        column_title = columns.get_title(field_name) if field_name else None
        return CellLocation(position.row_number, column_title, sheet_title)

    def _locate_findings(
        self, findings: list[tuple[RowPosition, FieldError]], truncation_message: Message
    ) -> list[FieldError]:
        limit = limits.MAX_IMPORT_FINDINGS
        located = []
        for position, finding in sorted(findings, key=itemgetter(0))[:limit]:
            field_name = str(finding.location[0]) if finding.location else None
            located.append(finding.copy_to((self.locate_cell(position, field_name),)))
        if (count := len(findings)) > limit:
            message = truncation_message.with_parameters(limit=limit, count=count)
            located.append(FieldError((), "too_many", message))
        return located


def build_note(field_name: str | None, message: Message) -> FieldError:
    """Build a note on the cell of `field_name`, or on the whole row if that is None."""
    return FieldError((field_name,) if field_name else (), "note", message)
