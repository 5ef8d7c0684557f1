"""Importing or previewing a large file in a child process, on behalf of a web process.

In a thread, an import would hold the interpreter lock that requests need, and its memory would
stay with the web process. The child reads a pickled job, and writes a pickled result.
"""

import os
import pickle
import subprocess
import sys
from typing import NamedTuple, Protocol
from uuid import UUID

from app.core.db.connection import Connection, open_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS, create_database_app
from app.core.errors import ApiError, ErrorCode, FieldError
from app.core.logging import configure_logging
from app.core.memory import tune_allocator_and_gc
from app.core.messages import Message
from app.spreadsheets.import_targets import build_import_target
from app.spreadsheets.imports import import_file
from app.spreadsheets.schemas import ImportKind, ImportOptions, ImportReport

# A smaller file takes less time to import than a process takes to start.
MIN_CHILD_PROCESS_BYTES = 128 * 1024
# Orders have a higher priority than an import.
_NICENESS = 5


class FileJob[Result](Protocol):
    """Work on the file `data`. The job and its result must be picklable."""

    @property
    def data(self) -> bytes: ...

    def process_file(self, connection: Connection) -> Result: ...


class ImportJob(NamedTuple):
    kind: ImportKind
    actor: str
    data: bytes
    options: ImportOptions
    upload_id: UUID | None = None

    def process_file(self, connection: Connection) -> ImportReport:
        target = build_import_target(self.kind, self.actor, overwrite=self.options.overwrite)
        return import_file(connection, target, self.data, self.options, upload_id=self.upload_id)


class _Rejection(NamedTuple):
    """The fields of an ApiError, which cannot be unpickled itself."""

    code: ErrorCode
    detail: Message
    field_errors: list[FieldError]


def run_import_job[Result](connection: Connection, job: FileJob[Result]) -> Result:
    """Run `job` in a child process or, if its file is small, on `connection`."""
    if len(job.data) < MIN_CHILD_PROCESS_BYTES:
        return job.process_file(connection)
    command = [sys.executable, "-P", "-c", f"from {__name__} import run_child; run_child()"]
    child = subprocess.run(
        command,
        input=pickle.dumps(job),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    result: Result | _Rejection | Exception = pickle.loads(child.stdout)
    if isinstance(result, _Rejection):
        raise ApiError(result.code, result.detail, field_errors=result.field_errors)
    if isinstance(result, Exception):
        raise result
    return result


def run_child() -> None:
    """Run the job on standard input, and write its result to standard output."""
    os.nice(_NICENESS)
    configure_logging()
    tune_allocator_and_gc()
    job: FileJob[object] = pickle.load(sys.stdin.buffer)
    try:
        with create_database_app().app_context(), open_connection() as connection:
            result = job.process_file(connection)
    except ApiError as error:
        result = _Rejection(error.code, error.detail, list(error.field_errors))
    except DATABASE_UNAVAILABLE_ERRORS as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
