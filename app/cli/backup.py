"""Commands that back up and restore the database."""

from pathlib import Path

import click

lazy from app.cli.local.backups import STANDARD_STREAM, dump_database, restore_database


@click.command(name="backup")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def create_backup(file: Path) -> None:
    """Write the whole database to FILE, whether or not Earmark is running.

    If FILE is -, write to standard output.
    """
    dump_database(file)
    if file != STANDARD_STREAM:
        click.echo(f"Backed up to {file}.")


@click.command(name="restore")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def restore_backup(file: Path) -> None:
    """Load a backup into a new data directory, or into the unused database at DATABASE_URL.

    If FILE is -, read standard input.
    """
    restore_database(file)
    click.echo("Restored. Start Earmark, or restart it if it is running.")


COMMANDS: list[click.Command] = [create_backup, restore_backup]
