"""Writing the rows of a query to a temporary CSV or XLSX file."""

import codecs
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string.templatelib import Template
from tempfile import TemporaryFile
from typing import IO, Literal

from psycopg.postgres import types

from app.core.db.connection import Connection
from app.core.db.reports import open_report_transaction

ExportFormat = Literal["csv", "xlsx"]

MEDIA_TYPE_BY_FORMAT: dict[ExportFormat, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_WORKBOOK_WRITER_PATH = Path(__file__).with_name("workbook_writer.py")
_COLUMN_TYPE_BY_OID = {
    **{types[name].oid: "number" for name in ("int2", "int4", "int8", "numeric")},
    **{types[name].oid: name for name in ("date", "timestamp")},
}


@contextmanager
def open_query_export(query: Template, file_format: ExportFormat) -> Iterator[IO[bytes]]:
    """Write the rows of `query`, which has no parameters, to a temporary file, and yield it.

    The snapshot ends before a workbook is written. An open one would stop PostgreSQL from pruning
    old row versions, which slows down every order.
    """
    statement = t"COPY ({query:q}) TO STDOUT (FORMAT csv, HEADER)"
    with TemporaryFile() as csv_file:
        csv_file.write(codecs.BOM_UTF8)  # without it, Excel assumes another encoding
        with open_report_transaction() as connection:
            column_types = _fetch_column_types(connection, query) if file_format == "xlsx" else []
            with connection.driver.cursor().copy(statement) as rows:
                csv_file.writelines(rows)
        csv_file.seek(0)
        if file_format == "csv":
            yield csv_file
            return
        with TemporaryFile() as workbook_file:
            command = [sys.executable, "-P", str(_WORKBOOK_WRITER_PATH), *column_types]
            subprocess.run(command, stdin=csv_file, stdout=workbook_file, check=True)
            workbook_file.seek(0)
            yield workbook_file


def _fetch_column_types(connection: Connection, query: Template) -> list[str]:
    with connection.driver.cursor() as cursor:
        cursor.execute(t"SELECT * FROM ({query:q}) AS export LIMIT 0")
        columns = cursor.description or []
        return [_COLUMN_TYPE_BY_OID.get(column.type_code, "text") for column in columns]
