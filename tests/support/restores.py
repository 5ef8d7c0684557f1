"""Restores inside the database that all tests share."""

import subprocess
from contextlib import contextmanager

import psycopg

from app.cli.local.programs import install_server_programs
from harness.polling import wait_until


def run_client_program(name, *arguments):
    subprocess.run([install_server_programs() / name, *arguments], check=True)


class PlainBackup:
    """Runs pg_dump, and pg_restore over the same database, while the application keeps running."""

    def __init__(self, database_url, path):
        self._database_url, self._path = database_url, path

    def dump_database(self):
        run_client_program("pg_dump", "--format=custom", f"--file={self._path}", self._database_url)

    def restore_database(self):
        options = ("--clean", "--single-transaction", f"--dbname={self._database_url}")
        run_client_program("pg_restore", *options, self._path)
        # Its backend exits a moment after it, and a restore is not completed until then.
        select = "SELECT FROM pg_stat_activity WHERE application_name = 'pg_restore'"
        with psycopg.connect(self._database_url, autocommit=True) as connection:
            wait_until(lambda: not connection.execute(select).rowcount)


@contextmanager
def undo_restore_afterwards(environment):
    """Reset the database's identity and its sequences after the block, for the other tests."""
    sequences = environment.fetch_rows("SELECT sequencename, last_value FROM pg_sequences")
    try:
        yield
    finally:
        environment.execute_sql(
            "UPDATE installation SET database_identity = get_database_identity();"
            + "".join(f"SELECT setval('{name}', {value or 1});" for name, value in sequences)
        )
