"""Importing a file in one transaction. Each error names its row and column."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import nullcontext
from uuid import UUID

from pydantic import BaseModel

from app.core.db.connection import Connection
from app.core.db.locks import lock_catalog
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError, raise_if_errors
from app.core.messages import _
from app.inventory.products import fill_backorders_after_commit
from app.spreadsheets.findings import RowPosition
from app.spreadsheets.import_targets import ImportTarget, RowProcessor
from app.spreadsheets.row_batches import RowBatch, apply_stated_units
from app.spreadsheets.row_parser import RowParser
from app.spreadsheets.schemas import CartImportOptions, ImportOptions, ImportReport
from app.spreadsheets.sheets import UnreadableFileError
from app.spreadsheets.uploads import consume_upload

# Receives the number of rows that were saved, and the estimated row count if it is known.
type ProgressCallback = Callable[[int, int | None], object]

# A use case reports one kind of error at a time, and has fewer kinds than this.
_MAX_CHECK_ROUNDS = 12


class BatchValidator[Row: BaseModel]:
    """Removes the invalid rows from the batches of one file, and adds their errors."""

    def __init__(self, connection: Connection, target: ImportTarget[Row]) -> None:
        self._connection = connection
        self._target = target
        self._position_by_key: dict[Hashable, RowPosition] = {}
        self._position_by_unique_value: dict[Hashable, RowPosition] = {}

    def resolve_rows(self, batch: RowBatch[Row]) -> None:
        """Match the rows with what is stored, and reject those that repeat an earlier one."""
        apply_stated_units(self._connection, batch)
        if self._target.resolve_rows:
            self._target.resolve_rows(self._connection, batch)
        for position, row in list(batch.rows.items()):
            if error := self._find_duplicate(batch, position, row):
                batch.reject_row(position, error)

    def check_rows(self, batch: RowBatch[Row]) -> None:
        """Reject each row that could not be saved. This neither locks nor writes."""
        for _round in range(_MAX_CHECK_ROUNDS):
            if self.process_rows(self._target.check_rows, batch):
                break

    def process_rows(self, process: RowProcessor[Row], batch: RowBatch[Row]) -> bool:
        """Pass the rows to `process`, and return whether it accepted them all.

        It reports a row's error at a location such as ("items", 3, "sku"), where 3 is an index
        into the batch. Any other error is raised.
        """
        positions = list(batch.rows)
        try:
            if positions:
                process(self._connection, list(batch.rows.values()))
        except ApiError as api_error:
            if not api_error.field_errors:
                raise
            for error in api_error.field_errors:
                match error.location:
                    case ("items" | "lines", int(index), *field_path):
                        batch.reject_row(positions[index], error.copy_to(tuple(field_path)))
                    case _:
                        raise
            return False
        return True

    def _find_duplicate(
        self, batch: RowBatch[Row], position: RowPosition, row: Row
    ) -> FieldError | None:
        """Return an error if an earlier row has the key or the unique value of `row`."""
        if self._target.get_row_key is None:
            return None
        location: tuple[str, ...] = ()
        first = self._position_by_key.setdefault(self._target.get_row_key(row), position)
        if first == position and (name := self._target.unique_field) and getattr(row, name):
            location = (name,)
            first = self._position_by_unique_value.setdefault(getattr(row, name), position)
        if first == position:
            return None
        first_row = batch.findings.locate_cell(first).build_description()
        message = (
            _("the value is a duplicate of {first_row}", first_row=first_row)
            if location
            else _("the row is a duplicate of {first_row}", first_row=first_row)
        )
        return FieldError(location, "duplicate", message)


def import_file[Row: BaseModel](
    connection: Connection,
    target: ImportTarget[Row],
    data: bytes,
    options: ImportOptions,
    on_progress: ProgressCallback | None = None,
    *,
    upload_id: UUID | None = None,
) -> ImportReport:
    """Save all rows of the file `data` to `target`, or none if any row is invalid.

    This opens its own transaction on `connection`. A dry run has none, and only reads. The
    transaction deletes the upload `upload_id`, and fails if that no longer exists.
    """
    parser = RowParser(target, data, options)
    if parser.columns.errors:
        raise InvalidRequestError(*parser.columns.errors, code=ErrorCode.UNREADABLE_FILE)
    batches: Iterable[RowBatch[Row]] = parser.iterate_batches()
    if not target.is_catalog_import:
        batches = list(batches)  # so that row locks are not held while the file is parsed

    validator = BatchValidator(connection, target)
    changes_catalog = target.is_catalog_import and not options.dry_run
    with nullcontext() if options.dry_run else connection.open_transaction():
        if upload_id:
            consume_upload(connection, upload_id)
        if changes_catalog:
            lock_catalog(connection)
        # In a pipeline, the next batch is parsed while PostgreSQL saves the previous one.
        with connection.driver.pipeline() if changes_catalog else nullcontext():
            row_count = 0
            for batch in batches:
                _import_batch(validator, target, batch, options)
                row_count += len(batch.rows)
                if on_progress:
                    on_progress(row_count, parser.estimated_row_count)
        if not (_skips_invalid_rows(options) and row_count) or parser.findings.is_full:
            raise_if_errors(parser.findings.list_errors())
        if not row_count:
            raise build_no_rows_error(parser)
        if target.finish_import and not options.dry_run:
            target.finish_import(connection)
        if changes_catalog:
            fill_backorders_after_commit(connection)
    report = build_report(parser, row_count, dry_run=options.dry_run)
    report.notes[:0] = target.warnings
    return report


def _import_batch[Row: BaseModel](
    validator: BatchValidator[Row],
    target: ImportTarget[Row],
    batch: RowBatch[Row],
    options: ImportOptions,
) -> None:
    """Save the valid rows of `batch`, or only check them if the file will not be imported."""
    validator.resolve_rows(batch)
    skips_invalid_rows = _skips_invalid_rows(options)
    is_saved = not options.dry_run and (skips_invalid_rows or not batch.findings.has_errors)
    if skips_invalid_rows or not is_saved:
        validator.check_rows(batch)
    if is_saved and not validator.process_rows(target.save_rows, batch):
        batch.rows.clear()  # none of them was saved


def _skips_invalid_rows(options: ImportOptions) -> bool:
    return isinstance(options, CartImportOptions) and options.skip_invalid_rows


def build_report[Row: BaseModel](
    parser: RowParser[Row], row_count: int, *, dry_run: bool
) -> ImportReport:
    ignored_titles = [*table.columns.list_ignored_titles() for table in parser.tables]
    return ImportReport(
        rows=row_count,
        skipped=len(parser.findings.skipped_positions),
        dry_run=dry_run,
        read_as=", ".join(table.sheet.description for table in parser.tables),
        columns={name: parser.columns.get_title(name) for name in parser.columns.indexes},
        ignored=list(dict.fromkeys(ignored_titles)),
        notes=list(map(str, parser.findings.list_notes())),
        rejected=list(map(str, parser.findings.list_errors())),
    )


def build_no_rows_error[Row: BaseModel](parser: RowParser[Row]) -> UnreadableFileError:
    if not (skipped_count := len(parser.findings.skipped_positions)):
        return UnreadableFileError(_("the file has no rows to import below its header"))
    return UnreadableFileError(
        _(
            "the file has no rows to import; {skipped_count:,} were skipped, because they have "
            "no quantity or price",
            skipped_count=skipped_count,
        )
    )
