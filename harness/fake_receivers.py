"""Fakes of a webhook receiver and a mail server, on loopback, that record what arrives and when."""

import asyncio
import email.policy
import json
import time
from collections.abc import Coroutine
from email.message import EmailMessage
from threading import Thread
from typing import Any, NamedTuple, Self, cast

from aiohttp import web
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from app.cli.local.ports import find_free_port

_DRIP_INTERVAL_SECONDS = 0.05


class Arrival[T](NamedTuple):
    content: T
    # The Unix time at which the server accepted it.
    arrived_at: float
    # The client's port, which identifies the connection.
    client_port: int


class FakeWebhookReceiver:
    """An HTTP server with keep-alive. The path of a request, after `url`, selects its behaviour.

    Until `release_requests` is called, /silent sends nothing, /drip-headers sends an endless header
    and /drip-body sends status 200 and an endless body. /ok responds after `delay_seconds`.
    """

    def __init__(self, delay_seconds: float = 0) -> None:
        self.delay_seconds = delay_seconds
        self.arrivals: list[Arrival[Any]] = []
        self.stalled_request_count = 0
        self.active_request_count = 0
        self.max_active_request_count = 0
        self._loop = asyncio.new_event_loop()
        self._release_event = asyncio.Event()

    def __enter__(self) -> Self:
        app = web.Application()
        app.router.add_post("/ok", self._accept_request)
        app.router.add_route("*", "/{behaviour:silent|drip-headers|drip-body}", self._stall_request)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run_coroutine(self._runner.setup())
        self._run_coroutine(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_: object) -> None:
        self.release_requests()
        self._run_coroutine(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def release_requests(self) -> None:
        """Close the connection of every stalled request, now and from now on."""
        self._loop.call_soon_threadsafe(self._release_event.set)

    def _run_coroutine(self, coroutine: Coroutine[object, object, None]) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _accept_request(self, request: web.Request) -> web.Response:
        assert request.transport
        client_port = request.transport.get_extra_info("peername")[1]
        event = json.loads(await request.read())
        self.active_request_count += 1
        self.max_active_request_count = max(
            self.max_active_request_count, self.active_request_count
        )
        await asyncio.sleep(self.delay_seconds)
        self.active_request_count -= 1
        self.arrivals.append(Arrival(event, time.time(), client_port))
        return web.Response(text="OK")

    async def _stall_request(self, request: web.Request) -> web.Response:
        transport = request.transport
        assert transport
        prefix = {
            "drip-headers": b"HTTP/1.1 200 OK\r\nX-Padding: ",
            "drip-body": b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n",
        }.get(request.match_info["behaviour"], b"")
        self.stalled_request_count += 1
        transport.write(prefix)
        while prefix and not self._release_event.is_set():
            transport.write(b"x")
            await asyncio.sleep(_DRIP_INTERVAL_SECONDS)
        await self._release_event.wait()
        transport.close()
        return web.Response()


class FakeMailServer:
    """An SMTP server that accepts a message after `delay_seconds`. `options` go to aiosmtpd.

    `sender_reply` overrides its reply to MAIL. `recipient_replies` and `data_replies` override
    those to RCPT and DATA, by recipient.
    """

    def __init__(self, host: str = "127.0.0.1", delay_seconds: float = 0, **options: Any) -> None:
        self.port, self.delay_seconds = find_free_port(), delay_seconds
        self.arrivals: list[Arrival[bytes]] = []
        self.sender_reply: str | None = None
        self.recipient_replies: dict[str, str] = {}
        self.data_replies: dict[str, str] = {}
        self._controller = Controller(self, host, self.port, ready_timeout=30, **options)
        self._transports: set[asyncio.Transport] = set()

    def __enter__(self) -> Self:
        self._controller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close_connections()
        self._controller.stop()

    @property
    def inbox(self) -> list[EmailMessage]:
        return [parse_email(arrival.content) for arrival in self.arrivals]

    def close_connections(self) -> None:
        """Close the connections that have started a message, as an idle timeout would."""

        async def close_transports() -> None:
            while self._transports:
                self._transports.pop().abort()

        asyncio.run_coroutine_threadsafe(close_transports(), self._controller.loop).result()

    async def handle_MAIL(  # noqa: N802
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        self._transports.add(cast(asyncio.Transport, server.transport))
        envelope.mail_from = None if self.sender_reply else address
        return self.sender_reply or "250 OK"

    async def handle_RCPT(  # noqa: N802
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if reply := self.recipient_replies.get(address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:  # noqa: N802
        await asyncio.sleep(self.delay_seconds)
        if reply := self.data_replies.get(envelope.rcpt_tos[0]):
            return reply
        assert envelope.original_content
        assert isinstance(session.peer, tuple)
        self.arrivals.append(Arrival(envelope.original_content, time.time(), session.peer[1]))
        return "250 OK"


def parse_email(content: bytes) -> EmailMessage:
    return email.message_from_bytes(content, policy=email.policy.default)
