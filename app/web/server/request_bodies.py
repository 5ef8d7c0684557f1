"""Receiving request bodies into memory or temporary files, with bounds on time and space."""

import asyncio
from contextlib import suppress
from io import BytesIO
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

import structlog
from granian.rsgi import Scope
from granian.rsgi._impl._asyncio import AsyncIORSGIHTTPProtocol

from app.core import limits
from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message

logger = structlog.get_logger()

MAX_MEMORY_BYTES = 64 * 1024
# The limit on all temporary files of one process. A body that fits in memory is never refused.
MAX_TOTAL_FILE_BYTES = 1024**3
# Each byte extends the deadline by this much, so a client cannot keep a buffer by dripping bytes.
SECONDS_PER_BYTE = 0.001


_total_file_bytes = 0
_total_lock = Lock()


def has_body(scope: Scope) -> bool:
    headers = scope.headers
    return (
        "content-length" in headers or "transfer-encoding" in headers or scope.http_version == "2"
    )


class BodyBuffer:
    """A request's body. `size` exceeds the file's size if the body is over every size limit."""

    __slots__ = ("_file_bytes", "file", "size")

    def __init__(self) -> None:
        self.file: IO[bytes] = BytesIO()
        self.size = self._file_bytes = 0

    async def receive_body(
        self, scope: Scope, protocol: AsyncIORSGIHTTPProtocol, timeout_seconds: float
    ) -> None:
        """Read the body of a client that may pause for `timeout_seconds`, or raise an ApiError.

        A body over MAX_IMPORT_BYTES is left unread. Flask refuses it for its `size`, and names the
        limit of the endpoint.
        """
        declared_size = int(scope.headers.get("content-length", 0))
        if declared_size > limits.MAX_IMPORT_BYTES:
            self.size = declared_size
            return
        try:
            await self._read_chunks(protocol, timeout_seconds)
            self.file.seek(0)
        except TimeoutError:
            detail = build_api_message(
                "The request body stalled after {size:,} bytes.", size=self.size
            )
            raise ApiError(ErrorCode.REQUEST_TIMEOUT, detail) from None
        except OSError as error:
            logger.warning("request.buffering_failed", error=str(error))
            raise _build_no_space_error() from None

    def close(self) -> None:
        if self._file_bytes:
            self._set_file_bytes(0)
            with suppress(OSError):  # closing flushes, which fails again on a full disk
                self.file.close()

    async def _read_chunks(self, protocol: AsyncIORSGIHTTPProtocol, timeout_seconds: float) -> None:
        get_time = asyncio.get_running_loop().time
        deadline = get_time() + timeout_seconds
        reader, is_complete = protocol.reader(), False
        while not is_complete and self.size <= limits.MAX_IMPORT_BYTES:
            async with asyncio.timeout_at(deadline):
                chunk, is_complete = await reader.read()
            self._append_chunk(chunk)
            deadline = min(deadline + len(chunk) * SECONDS_PER_BYTE, get_time() + timeout_seconds)

    def _append_chunk(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size > MAX_MEMORY_BYTES:
            self._set_file_bytes(self.size)
            if _total_file_bytes > MAX_TOTAL_FILE_BYTES:
                raise _build_no_space_error()
            if isinstance(self.file, BytesIO):
                chunk = self.file.getvalue() + chunk
                self.file = TemporaryFile()  # noqa: SIM115 - `close` closes it
        self.file.write(chunk)

    def _set_file_bytes(self, byte_count: int) -> None:
        global _total_file_bytes
        with _total_lock:
            _total_file_bytes += byte_count - self._file_bytes
        self._file_bytes = byte_count


def _build_no_space_error() -> ApiError:
    detail = build_api_message(
        "There is no space to store the request body. Nothing was changed; try again shortly."
    )
    return ApiError(ErrorCode.OVERLOADED, detail)
