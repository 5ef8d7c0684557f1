"""The Granian application: it receives a whole request, calls Flask in a thread, and responds."""

import asyncio
import socket
import sys
from contextlib import closing, suppress
from functools import partial
from typing import override
from wsgiref.types import WSGIApplication

import psutil
import structlog
from granian.rsgi import HTTPProtocol, RSGIProtocolClosed, RSGIReadError, Scope
from granian.rsgi._impl._asyncio import AsyncIORSGIHTTPProtocol
from granian.rsgi.impl import AsyncIORSGIApp
from werkzeug.datastructures import Headers

from app.checkout.load_shedding import REQUEST_QUEUE_SECONDS
from app.core.errors import ApiError
from app.web.cors import build_cors_headers
from app.web.responses import PROBLEM_CONTENT_TYPE, serialize_api_error
from app.web.server.request_bodies import BodyBuffer, has_body
from app.web.server.scheduler import RequestScheduler
from app.web.server.wsgi import WsgiResponse, build_environ

logger = structlog.get_logger()

# A client that sends or accepts nothing for this long is disconnected.
CLIENT_TIMEOUT_SECONDS = 30
# The limit for a client that keeps reading a chunk of a response, but very slowly.
_MAX_CHUNK_SECONDS = 300


class Gateway(AsyncIORSGIApp):
    """Serves `wsgi_app`, which works on `concurrency` requests at a time.

    Only request bodies and large responses pass through `loop`. Switching to its thread and back
    would cost a small request a fifth of its time.
    """

    def __init__(
        self,
        wsgi_app: WSGIApplication,
        loop: asyncio.AbstractEventLoop,
        concurrency: int,
        client_timeout_seconds: float,
    ) -> None:
        self._wsgi_app, self._loop = wsgi_app, loop
        self._client_timeout_seconds = client_timeout_seconds
        self._scheduler = RequestScheduler(concurrency)
        self._has_send_timeout = False

    @override
    def on_request(self, proto: HTTPProtocol, scope: Scope) -> None:
        """Start a request. Granian calls this in its own thread, and waits until `proto` closes."""
        if not self._has_send_timeout:
            self._has_send_timeout = True
            _set_send_timeout(int(scope.server.rpartition(":")[2]), self._client_timeout_seconds)
        if has_body(scope):
            asyncio.run_coroutine_threadsafe(self._receive_request(proto, scope), self._loop)
        else:
            self._submit_request(proto, scope, BodyBuffer())

    async def _receive_request(self, proto: HTTPProtocol, scope: Scope) -> None:
        body = BodyBuffer()
        try:
            await body.receive_body(
                scope, AsyncIORSGIHTTPProtocol(proto), self._client_timeout_seconds
            )
        except Exception as error:
            body.close()
            _abort_request(proto, scope, error)
        else:
            self._submit_request(proto, scope, body)

    def _submit_request(self, proto: HTTPProtocol, scope: Scope, body: BodyBuffer) -> None:
        try:
            self._scheduler.submit_request(partial(self._handle_request, proto, scope, body))
        except ApiError as error:
            body.close()
            _abort_request(proto, scope, error)

    def _handle_request(
        self, proto: HTTPProtocol, scope: Scope, body: BodyBuffer, queue_seconds: float
    ) -> None:
        REQUEST_QUEUE_SECONDS.set(queue_seconds)
        try:
            response = WsgiResponse(self._wsgi_app, build_environ(scope, body))
            if response.is_complete:
                proto.write_bytes(response.status, response.headers, response.first_chunk)
                proto.close()
            else:
                asyncio.run_coroutine_threadsafe(_stream_response(proto, response), self._loop)
        except BaseException as error:  # a panic in Granian is not an Exception
            _abort_request(proto, scope, error)
        finally:
            body.close()


async def _stream_response(proto: HTTPProtocol, response: WsgiResponse) -> None:
    """Send a large `response` as fast as the client reads it, and abort it if that stops."""
    with closing(response), closing(proto), suppress(RSGIProtocolClosed):
        writer = AsyncIORSGIHTTPProtocol(proto).writer(response.status, response.headers)
        chunk = response.first_chunk
        try:
            while chunk:
                async with asyncio.timeout(_MAX_CHUNK_SECONDS):
                    await writer.write_bytes(chunk)
                chunk = await asyncio.to_thread(response.read_chunk)
        except OSError:  # which includes the timeout
            writer.abort()


def _set_send_timeout(port: int, timeout_seconds: float) -> None:
    """Make Linux close a connection to `port` whose client accepts no data for `timeout_seconds`.

    Granian has no such timeout, and aborting a response does not close a blocked socket. New
    connections inherit the option from the listening socket, which exists only once Granian serves.
    """
    if sys.platform != "linux":
        return
    for entry in psutil.Process().net_connections("tcp"):
        if entry.laddr and entry.laddr.port == port:
            with suppress(OSError), socket.fromfd(entry.fd, entry.family, entry.type) as duplicate:
                timeout_ms = int(timeout_seconds * 1000)
                duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, timeout_ms)


def _abort_request(proto: HTTPProtocol, scope: Scope, error: BaseException) -> None:
    """Respond with `error` if it is an ApiError. Otherwise Granian responds with a 500."""
    if isinstance(error, ApiError):
        status, headers, body = serialize_api_error(error)
        cors_headers = build_cors_headers(scope.method, scope.path, Headers(scope.headers.items()))
        all_headers = [*headers.items(), *cors_headers, ("Content-Type", PROBLEM_CONTENT_TYPE)]
        with suppress(RSGIProtocolClosed):
            proto.write_str(status, all_headers, body)
    elif not isinstance(error, RSGIReadError | RSGIProtocolClosed):  # the client has disconnected
        logger.error("request.failed", exc_info=error)
    proto.close()
