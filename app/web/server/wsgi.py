"""Calling a WSGI application (PEP 3333) for an RSGI request."""

import sys
from collections.abc import Callable, Iterable, Iterator
from wsgiref.types import WSGIApplication, WSGIEnvironment

from granian.rsgi import Scope

from app.web.server.request_bodies import BodyBuffer

# A response that is smaller is sent in one piece.
CHUNK_BYTES = 256 * 1024

_BASE_ENVIRON = {
    "SCRIPT_NAME": "",
    "wsgi.version": (1, 0),
    "wsgi.errors": sys.stderr,
    "wsgi.multithread": True,
    "wsgi.multiprocess": True,
    "wsgi.run_once": False,
}


def build_environ(scope: Scope, body: BodyBuffer) -> WSGIEnvironment:
    """Build the environment of a request whose `body` has been received."""
    server_name, _, server_port = scope.server.rpartition(":")
    environ: WSGIEnvironment = _BASE_ENVIRON | {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": body.file,
    }
    for name, value in scope.headers.items():
        if "_" in name:
            continue  # X_Forwarded_For must not become the proxy's X-Forwarded-For
        key = "CONTENT_TYPE" if name == "content-type" else f"HTTP_{name.upper().replace('-', '_')}"
        separator = "; " if name == "cookie" else ","
        environ[key] = f"{environ[key]}{separator}{value}" if key in environ else value
    if scope.authority:
        environ["HTTP_HOST"] = scope.authority
    if body.size:
        environ["CONTENT_LENGTH"] = str(body.size)
    environ.pop("HTTP_TRANSFER_ENCODING", None)
    return environ


class WsgiResponse:
    """Calls `app`, and reads the first chunk of its response. Close it unless `is_complete`."""

    def __init__(self, app: WSGIApplication, environ: WSGIEnvironment) -> None:
        self._iterable = app(environ, self._start_response)
        self._chunks = _split_into_chunks(self._iterable)
        self.first_chunk = self.read_chunk()
        self.is_complete = len(self.first_chunk) < CHUNK_BYTES
        if self.is_complete:
            self.close()

    def read_chunk(self) -> bytes:
        """Return the next CHUNK_BYTES of the body, or fewer at its end."""
        return next(self._chunks, b"")

    def close(self) -> None:
        if close := getattr(self._iterable, "close", None):
            close()

    def _start_response(
        self, status: str, headers: list[tuple[str, str]], exc_info: object = None
    ) -> Callable[[bytes], object]:
        self.status, self.headers = int(status[:3]), headers
        return NotImplemented  # type: ignore[no-any-return]  # Flask never calls `write`


def _split_into_chunks(parts: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for part in parts:
        pending += part
        while len(pending) >= CHUNK_BYTES:
            yield pending.take_bytes(CHUNK_BYTES)
    yield pending.take_bytes()
