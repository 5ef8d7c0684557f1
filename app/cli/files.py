"""Commands that import and export spreadsheets."""

import getpass
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import BinaryIO, Literal
from uuid import UUID

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from app.cli.database import open_database_context
from app.core.limits import MAX_IMPORT_BYTES
lazy from app.accounts.principals import Principal, Role
lazy from app.core.db.connection import open_connection
lazy from app.core.fields import parse_model
lazy from app.spreadsheets.export_files import ExportFormat, open_query_export
lazy from app.spreadsheets.exports import build_export_query
lazy from app.spreadsheets.import_targets import build_cart_import_target, build_import_target
lazy from app.spreadsheets.imports import import_file
lazy from app.spreadsheets.schemas import ExportKind, ImportKind, ImportOptions


@click.command(name="import")
@click.argument("kind", type=click.Choice(["products", "counts", "customers", "prices", "cart"]))
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Validate the file without importing it.")
@click.option("--columns", help="Map fields to column titles: 'sku=Item no,price=Net'.")
@click.option("--decimal-mark", type=click.Choice(".,"), help="Set it if the file is ambiguous.")
@click.option(
    "--date-order",
    type=click.Choice(["day_first", "month_first"]),
    help="Set it if the file is ambiguous.",
)
@click.option("--encoding", help="Override the detected encoding: cp1250, cp1252 and so on.")
@click.option("--overwrite", is_flag=True, help="Accept counts that have no expected_on_hand.")
@click.option("--cart", type=click.UUID, help="For the kind `cart`: the id of the cart to fill.")
def import_spreadsheet(
    kind: ImportKind | Literal["cart"], file: BinaryIO, cart: UUID | None, **option_values: object
) -> None:
    """Import a CSV or XLSX file in one transaction."""
    options = parse_model(ImportOptions, option_values)
    actor = getpass.getuser()
    if kind == "cart" and cart:
        target = build_cart_import_target(Principal(Role.STAFF, actor), cart)
    elif kind != "cart" and not cart:
        target = build_import_target(kind, actor, overwrite=options.overwrite)
    else:
        raise click.UsageError("The kind `cart` requires --cart, and no other kind accepts it.")
    with (
        open_database_context(),
        open_connection() as connection,
        _show_progress_bar() as update_progress,
    ):
        data = file.read(MAX_IMPORT_BYTES + 1)  # the extra byte reveals a file over the limit
        report = import_file(connection, target, data, options, on_progress=update_progress)
    click.echo(report.format_summary())


@click.command(name="export")
@click.argument(
    "kind",
    type=click.Choice(
        [
            "products",
            "orders",
            "stock",
            "ledger",
            "payments",
            "shipments",
            "returns",
            "lots",
            "stocktake",
        ]
    ),
)
@click.argument("file", type=click.File("wb"), default="-")
@click.option("--since", type=click.DateTime(), help="Start time in UTC, for past records.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "xlsx"]),
    help="The default is xlsx if FILE ends in .xlsx, and otherwise csv.",
)
def export_spreadsheet(
    kind: ExportKind, file: BinaryIO, since: datetime | None, file_format: ExportFormat | None
) -> None:
    """Export a table as CSV or XLSX, to FILE or to standard output."""
    if not file_format:
        file_format = "xlsx" if str(getattr(file, "name", "")).lower().endswith(".xlsx") else "csv"
    since = since.replace(tzinfo=UTC) if since else None
    with (
        open_database_context(),
        open_query_export(build_export_query(kind, since), file_format) as export,
    ):
        shutil.copyfileobj(export, file)


@contextmanager
def _show_progress_bar() -> Iterator[Callable[[int, int | None], None]]:
    """Show a progress bar if standard error is a terminal. Yield the function that updates it."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as progress:
        task_id = progress.add_task("Importing", total=None)

        def update_progress(row_number: int, row_count: int | None) -> None:
            progress.update(task_id, completed=row_number, total=row_count)

        yield update_progress


COMMANDS: list[click.Command] = [import_spreadsheet, export_spreadsheet]
