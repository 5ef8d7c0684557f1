"""What importing a file would do. A preview neither locks nor writes."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum, auto
from itertools import batched, islice
from typing import NamedTuple

from pydantic import BaseModel

from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import ApiError, FieldError, InvalidRequestError
from app.core.messages import join_messages
from app.spreadsheets.comparisons import RowComparer, RowComparison, get_row_comparer
from app.spreadsheets.import_targets import ImportTarget, build_import_target
from app.spreadsheets.imports import BatchValidator, build_no_rows_error
from app.spreadsheets.row_parser import BATCH_SIZE, RowParser
from app.spreadsheets.schemas import ImportKind, ImportOptions

_SAMPLED_ROW_COUNT = 20
_SAMPLE_SIZE = 3
_MAX_CELL_LENGTH = 60


class RowAction(StrEnum):
    REMOVE = auto()
    CHANGE = auto()
    CREATE = auto()
    KEEP = auto()


class ValueChange(NamedTuple):
    field_name: str
    old_value: object
    new_value: object


class RowChange(NamedTuple):
    keys: tuple[str, ...]
    values: list[ValueChange]


class FieldColumn(NamedTuple):
    field_name: str
    # None if the field is not read.
    column_index: int | None
    is_required: bool
    sample: list[str]


@dataclass
class ImportPreview:
    column_titles: list[str] = field(default_factory=list)
    ignored_titles: list[str] = field(default_factory=list)
    field_columns: list[FieldColumn] = field(default_factory=list)
    sheet_titles: list[str] = field(default_factory=list)
    read_as: str = ""
    row_counts: Counter[RowAction] = field(default_factory=Counter)
    # The first MAX_PREVIEW_ROWS rows of each action.
    changes: dict[RowAction, list[RowChange]] = field(
        default_factory=lambda: {action: [] for action in RowAction}
    )
    skipped_count: int = 0
    errors: list[FieldError] = field(default_factory=list)
    notes: list[FieldError] = field(default_factory=list)
    # The target's `warnings`.
    warnings: list[str] = field(default_factory=list)
    # Whether every row was checked, and the valid ones could be imported without the others.
    is_complete: bool = False

    def add_comparison(self, comparison: RowComparison) -> None:
        keys, old_values, new_values = comparison
        if new_values is None:
            action = RowAction.KEEP if old_values is None else RowAction.REMOVE
            new_values = dict.fromkeys(old_values or ())
        elif old_values is None:
            action = RowAction.CREATE
        else:
            new_values = {
                name: value for name, value in new_values.items() if value != old_values.get(name)
            }
            action = RowAction.CHANGE if new_values else RowAction.KEEP
        self.row_counts[action] += 1
        if self.row_counts[action] <= limits.MAX_PREVIEW_ROWS:
            values = [
                ValueChange(name, (old_values or {}).get(name), new_values[name])
                for name in sorted(new_values)
            ]
            self.changes[action].append(RowChange(keys, values))


class PreviewJob(NamedTuple):
    """Implements `FileJob`."""

    kind: ImportKind
    actor: str
    data: bytes
    options: ImportOptions

    def process_file(self, connection: Connection) -> ImportPreview:
        target = build_import_target(self.kind, self.actor, overwrite=self.options.overwrite)
        return preview_file(
            connection, target, get_row_comparer(self.kind), self.data, self.options
        )


def preview_file[Row: BaseModel](
    connection: Connection,
    target: ImportTarget[Row],
    compare_rows: RowComparer[Row],
    data: bytes,
    options: ImportOptions,
) -> ImportPreview:
    """Describe the import of `data` to `target`. What would refuse it is listed, not raised."""
    preview = ImportPreview()
    try:
        parser = RowParser(target, data, options)
    except InvalidRequestError as error:
        return ImportPreview(errors=_list_errors(error))
    try:
        _describe_columns(preview, parser, target)
        preview.errors += parser.columns.errors
        if not preview.errors:
            _describe_rows(connection, preview, parser, target, compare_rows)
    except ApiError as error:
        preview.errors += _list_errors(error)
    preview.errors += parser.findings.list_errors()
    preview.notes = parser.findings.list_notes()
    preview.warnings = target.warnings
    preview.skipped_count = len(parser.findings.skipped_positions)
    return preview


def _describe_columns[Row: BaseModel](
    preview: ImportPreview, parser: RowParser[Row], target: ImportTarget[Row]
) -> None:
    columns, model_fields = parser.columns, target.row_model.model_fields
    preview.column_titles = [title[:_MAX_CELL_LENGTH] for title in columns.titles]
    preview.ignored_titles = [title[:_MAX_CELL_LENGTH] for title in columns.list_ignored_titles()]
    preview.read_as = join_messages(", ", (table.sheet.description for table in parser.tables))
    preview.sheet_titles = parser.sheet_titles
    table = parser.tables[0]
    rows = list(islice(table.iterate_mapped_rows(), _SAMPLED_ROW_COUNT))
    for name in columns.field_names:
        # A vendor format's further source columns cannot be chosen.
        if name in model_fields or name in target.layout.titles_by_field:
            sample = [str(row[name])[:_MAX_CELL_LENGTH] for row in rows if name in row]
            is_required = name in model_fields and model_fields[name].is_required()
            preview.field_columns.append(
                FieldColumn(name, columns.indexes.get(name), is_required, sample[:_SAMPLE_SIZE])
            )


def _describe_rows[Row: BaseModel](
    connection: Connection,
    preview: ImportPreview,
    parser: RowParser[Row],
    target: ImportTarget[Row],
    compare_rows: RowComparer[Row],
) -> None:
    validator = BatchValidator(connection, target)
    for batch in parser.iterate_batches():
        validator.resolve_rows(batch)
        validator.check_rows(batch)
        for rows in batched(batch.rows.values(), BATCH_SIZE, strict=False):
            for comparison in compare_rows(connection, list(rows)):
                preview.add_comparison(comparison)
    if not (preview.row_counts or parser.findings.has_errors):
        raise build_no_rows_error(parser)
    preview.is_complete = not parser.findings.is_full


def _list_errors(error: ApiError) -> list[FieldError]:
    return list(error.field_errors) or [FieldError((), error.code, error.detail)]
