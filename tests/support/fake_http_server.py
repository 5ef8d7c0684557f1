"""A fake of a third-party HTTP server, such as a webhook receiver or a booking channel."""

from contextlib import ExitStack
from types import FunctionType

from werkzeug import Request, Response

from harness.http_server import serve_wsgi_app


class FakeHttpServer(ExitStack):
    """Record the body and headers of each request in `received_requests`, and return `response`.

    `response` is a `Response`, or a function that takes the request and returns one.
    """

    def __init__(self, tls_context=None):
        super().__init__()
        self._tls_context = tls_context

    def __enter__(self):
        self.response, self.received_requests = Response(), []
        app = Request.application(self._handle_request)
        self.url = self.enter_context(serve_wsgi_app(app, tls_context=self._tls_context))
        return self

    def _handle_request(self, request):
        self.received_requests.append((request.get_data(), dict(request.headers)))
        return self.response(request) if isinstance(self.response, FunctionType) else self.response
