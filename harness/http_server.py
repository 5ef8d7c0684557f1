"""A threaded WSGI server on a loopback port."""

from collections.abc import Generator
from contextlib import contextmanager
from ssl import SSLContext
from threading import Thread
from typing import override
from wsgiref.types import WSGIApplication

from werkzeug.serving import WSGIRequestHandler, make_server

_SHUTDOWN_POLL_SECONDS = 0.02


class _SilentRequestHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    @override
    def log(self, type: str, message: str, *args: object) -> None:
        pass


@contextmanager
def serve_wsgi_app(
    app: WSGIApplication, port: int = 0, tls_context: SSLContext | None = None
) -> Generator[str]:
    """Serve `app` on 127.0.0.1 and yield its base URL. A `port` of 0 selects a free port."""
    server = make_server(
        "127.0.0.1",
        port,
        app,
        threaded=True,
        request_handler=_SilentRequestHandler,
        ssl_context=tls_context,
    )
    Thread(target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True).start()
    try:
        yield f"{'https' if tls_context else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
