"""Backups in pg_dump's custom format."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryFile

import psycopg
from sqlalchemy import make_url

from app.cli.database import build_unavailable_error
from app.cli.local.instance import (
    lock_data_directory,
    run_subcommand,
    start_server,
    update_environment,
)
from app.cli.local.programs import install_server_programs
from app.cli.local.servers import create_postgres_server
from app.cli.local.unused_schema import build_unused_schema_drop_sql
from app.core.settings import SetupError, get_settings

# As a backup's path, this means standard output or standard input.
STANDARD_STREAM = Path("-")

_DUMP_OPTIONS = ("--format=custom", "--compress=zstd:1")
_SCRIPT_OPTIONS = ("--file=-", "--no-owner", "--no-privileges")
_PSQL_OPTIONS = ("--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1")
# pg_restore always sets this, and a server older than PostgreSQL 17 rejects it.
_TRANSACTION_TIMEOUT_LINE = b"SET transaction_timeout = 0;\n"


def dump_database(backup_path: Path) -> None:
    """Write a backup to `backup_path`, which is replaced only when the backup is complete.

    pg_dump reads one snapshot, so the backup is consistent even while orders are being placed.
    """
    settings = get_settings()
    if not settings.database_url and not (settings.data_dir / "postgres").exists():
        raise SetupError(f"There is no database in {settings.data_dir}.")
    if backup_path == STANDARD_STREAM:
        with redirect_stdout(sys.stderr):  # progress messages must not become part of the backup
            _run_pg_dump()
        return
    temporary_path = backup_path.with_name(f"{backup_path.name}.new")
    try:
        temporary_path.touch(mode=0o600)
    except OSError as error:
        raise SetupError(f"Cannot write {backup_path}: {error.strerror}.") from None
    try:
        _run_pg_dump(f"--file={temporary_path}")
        temporary_path.replace(backup_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def restore_database(backup_path: Path) -> None:
    """Load `backup_path` into a database that holds no data, then migrate and audit it."""
    with _provide_database() as database_url:
        _load_backup(backup_path, database_url)
        update_environment(DATABASE_URL=database_url)
        run_subcommand("migrate")
        run_subcommand("audit")


def _run_pg_dump(*options: str) -> None:
    with (
        _provide_database() as database_url,
        _run_client_program("pg_dump", *_DUMP_OPTIONS, *options, database_url=database_url) as dump,
    ):
        dump.wait()


def _load_backup(backup_path: Path, database_url: str) -> None:
    """Replace the unused schema, if any, with the backup, in one transaction.

    psql runs pg_restore's script, so that one line can be left out. COMMIT is sent only after
    pg_restore has succeeded, so a truncated backup changes nothing.
    """
    try:
        with psycopg.connect(database_url) as connection:
            drop_sql = build_unused_schema_drop_sql(connection)
    except psycopg.OperationalError as error:
        raise build_unavailable_error(error) from None
    source = [] if backup_path == STANDARD_STREAM else [str(backup_path.resolve())]
    with _run_client_program(
        "psql", *_PSQL_OPTIONS, database_url=database_url, stdin=PIPE, stdout=DEVNULL
    ) as psql:
        with _run_client_program("pg_restore", *_SCRIPT_OPTIONS, *source, stdout=PIPE) as reader:
            assert psql.stdin
            assert reader.stdout
            psql.stdin.write(f"BEGIN; {drop_sql}\n".encode())
            for line in reader.stdout:
                if line == _TRANSACTION_TIMEOUT_LINE:
                    break
                psql.stdin.write(line)
            shutil.copyfileobj(reader.stdout, psql.stdin)
        # Behind a pooler, the script's settings would stay on a connection that others use.
        psql.stdin.write(b"RESET ALL; COMMIT;\n")


@contextmanager
def _provide_database() -> Iterator[str]:
    """Yield the URL of the configured or running database.

    If there is neither, run the data directory's private server for the duration of the block.
    """
    if database_url := get_settings().database_url:
        libpq_url = make_url(database_url).set(drivername="postgresql")
        yield libpq_url.render_as_string(hide_password=False)
    else:
        with lock_data_directory() as supervisor:
            yield start_server(supervisor, create_postgres_server)


@contextmanager
def _run_client_program(
    program_name: str,
    *arguments: str,
    database_url: str | None = None,
    stdin: int | None = None,
    stdout: int | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a PostgreSQL client program until the block and it end. Raise a SetupError if it fails.

    The password is passed in the environment, because other users can read the command line.
    """
    command, environment = [str(install_server_programs() / program_name)], dict(os.environ)
    if database_url:
        url = make_url(database_url)
        command.append(f"--dbname={url._replace(password=None)}")  # `URL.set` ignores None
        environment |= {"PGPASSWORD": url.password} if url.password else {}
    with TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(
            [*command, *arguments], env=environment, stdin=stdin, stdout=stdout, stderr=errors
        )
        try:
            with process:
                yield process
        except BrokenPipeError:
            # The program that stopped reading has the error message.
            if stdin is None or not process.wait():
                raise
        if process.returncode:
            errors.seek(0)
            raise SetupError(" ".join(errors.read().split()))
