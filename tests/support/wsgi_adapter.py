"""Sending requests to the web application of this process without a socket."""

from contextvars import Context
from io import BytesIO
from urllib.parse import unquote, urlsplit

from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse
from werkzeug.test import run_wsgi_app

# The application that this process serves, by its base URL.
LOCAL_APPS = {}


def mount_local_apps(session):
    """Make `session` call each of `LOCAL_APPS` directly, which halves the cost of a request."""
    for url, app in LOCAL_APPS.items():
        session.mount(f"{url}/", _WsgiAdapter(app))


class _WsgiAdapter(HTTPAdapter):
    def __init__(self, app):
        super().__init__()
        self._app = app

    def send(self, request, **options):
        """Call the application. A streamed body needs the HTTP server, so it uses the socket."""
        body = request.body or b""
        if not isinstance(body, bytes | str):
            return super().send(request, **options)
        environ = _build_environ(request, body.encode() if isinstance(body, str) else body)
        # Like a server's thread, an empty context has none of the test's Flask or log context.
        chunks, status, headers = Context().run(run_wsgi_app, self._app, environ, buffered=True)
        code, _, reason = status.partition(" ")
        response = HTTPResponse(
            BytesIO(b"".join(chunks)),
            list(headers),
            int(code),
            reason=reason,
            preload_content=False,
            request_method=request.method,
        )
        return self.build_response(request, response)


def _build_environ(request, body):
    url = urlsplit(request.url)
    environ = {
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": url.scheme,
        "wsgi.input": BytesIO(body),
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(url.path, encoding="latin-1"),
        "QUERY_STRING": url.query,
        "REMOTE_ADDR": url.hostname,
        "SERVER_NAME": url.hostname,
        "SERVER_PORT": str(url.port),
        "SERVER_PROTOCOL": "HTTP/1.1",
        "HTTP_HOST": url.netloc,
    }
    for name, value in request.headers.items():
        key = name.upper().replace("-", "_")
        prefix = "" if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else "HTTP_"
        environ[prefix + key] = value.decode("latin-1") if isinstance(value, bytes) else value
    return environ
