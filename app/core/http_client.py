"""HTTP requests to user-supplied URLs, with a private-address filter and time and size limits.

Requests run in background jobs, and share one pool of keep-alive connections.
"""

import asyncio
import atexit
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import wait
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, HttpUrl
lazy import aiohttp
lazy import certifi
lazy from requests_hardened.ip_filter import InvalidIPAddress, get_ip_address
lazy from yarl import URL

from app.core.messages import _
from app.core.settings import get_settings

# The limit on connecting, and on each wait for data.
SOCKET_TIMEOUT_SECONDS = 10
# The limit on a whole request, which a server that sends its response slowly cannot extend.
TOTAL_TIMEOUT_SECONDS = 20

_MAX_REDIRECTS = 5
# Under the 5 seconds after which Apache and Node.js close an idle connection.
_KEEP_ALIVE_SECONDS = 4
_MAX_DISCARDED_BYTES = 2**16
_DISCARD_TIMEOUT_SECONDS = 0.25
_PRIVATE_ADDRESS_MESSAGE = _("the address is private, and EARMARK_ALLOW_PRIVATE_URLS is off")


class HttpRequestError(Exception):
    """A failed request. The message never contains the URL, which may be a secret."""


class HttpStatusError(HttpRequestError):
    """A response whose status is not 2xx."""

    def __init__(self, status: int, retry_after_seconds: float | None) -> None:
        super().__init__(_("the server returned HTTP {status}", status=status))
        self.status, self.retry_after_seconds = status, retry_after_seconds


class _PrivateAddressError(OSError):
    """An OSError, so that the connector tries the host's other addresses."""


def _reject_private_host(url: HttpUrl) -> HttpUrl:
    """Reject a `url` whose host is localhost or a private IP address.

    This only gives the user an early error. `_create_socket` enforces the rule after DNS lookup.
    """
    is_private = url.host == "localhost"
    with suppress(ValueError):
        is_private = not ip_address(str(url.host).strip("[]")).is_global
    if is_private and not get_settings().allow_private_urls:
        raise ValueError(_PRIVATE_ADDRESS_MESSAGE)
    return url


def _replace_webcal_scheme(url: object) -> object:
    """Replace the scheme webcal://, which calendar links often have, by https://."""
    return url.strip().replace("webcal://", "https://", 1) if isinstance(url, str) else url


PublicUrl = Annotated[
    HttpUrl, BeforeValidator(_replace_webcal_scheme), AfterValidator(_reject_private_host)
]


async def download_body(url: str, max_bytes: int) -> bytes:
    """GET `url` and return the body, or raise an HttpRequestError if it is over `max_bytes`."""
    body = bytearray()
    async with _open_response("GET", url) as response:
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > max_bytes:
                raise HttpRequestError(
                    _("the response is over {megabytes} MB", megabytes=max_bytes // 2**20)
                )
    return bytes(body)


async def post_body(url: str, body: bytes, headers: Mapping[str, str]) -> None:
    """POST `body` to `url` without following redirects, or raise an HttpRequestError."""
    async with _open_response("POST", url, body, headers) as response:
        # Only the status matters, but a connection is reusable only once its response is read.
        with suppress(TimeoutError, asyncio.IncompleteReadError, aiohttp.ClientError):
            async with asyncio.timeout(_DISCARD_TIMEOUT_SECONDS):
                await response.content.readexactly(_MAX_DISCARDED_BYTES)


def parse_retry_after(header: str, now: datetime) -> float | None:
    """Return the delay in seconds of a Retry-After `header`, or None if it is invalid."""
    if header.isascii() and header.isdigit():
        return float(header)
    with suppress(ValueError, OverflowError):
        if date_fields := parsedate_tz(header):
            return max(0, mktime_tz(date_fields) - now.timestamp())
    return None


@asynccontextmanager
async def _open_response(
    method: str, url: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Yield the 2xx response to a request. Every failure is raised as an HttpRequestError."""
    try:
        async with _get_session().request(
            method,
            URL(url, encoded=True),  # requoting would invalidate a signed query string
            data=body,
            headers=headers,
            allow_redirects=method == "GET",
            max_redirects=_MAX_REDIRECTS + 1,  # aiohttp fails on reaching this count
            timeout=aiohttp.ClientTimeout(
                total=TOTAL_TIMEOUT_SECONDS,
                connect=SOCKET_TIMEOUT_SECONDS,
                sock_read=SOCKET_TIMEOUT_SECONDS,
            ),
        ) as response:
            if not 200 <= response.status < 300:
                header = response.headers.get("Retry-After", "")
                raise HttpStatusError(response.status, parse_retry_after(header, datetime.now(UTC)))
            yield response
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise HttpRequestError(_describe_error(method, error)) from None


def _describe_error(method: str, error: Exception) -> str:
    if isinstance(error.__cause__, _PrivateAddressError):
        return _PRIVATE_ADDRESS_MESSAGE
    if isinstance(error, aiohttp.ServerTimeoutError):
        return _("the server did not respond for {seconds} seconds", seconds=SOCKET_TIMEOUT_SECONDS)
    if isinstance(error, TimeoutError):
        return _("the response took over {seconds} seconds", seconds=TOTAL_TIMEOUT_SECONDS)
    return _("HTTP {method} failed with {cause}", method=method, cause=type(error).__name__)


@cache
def _get_session() -> aiohttp.ClientSession:
    """Return the session. It has no connection limit, which unresponsive servers would exhaust."""
    tls_context = ssl.create_default_context()
    tls_context.load_verify_locations(certifi.where())  # the system may have no CA certificates
    connector = aiohttp.TCPConnector(
        limit=0,
        ssl=tls_context,
        keepalive_timeout=_KEEP_ALIVE_SECONDS,
        socket_factory=_create_socket,
    )
    session = aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), headers={"User-Agent": "Earmark"}
    )
    loop = asyncio.get_running_loop()
    atexit.register(lambda: wait([asyncio.run_coroutine_threadsafe(session.close(), loop)], 1))
    return session


def _create_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
    """Create the socket for a resolved address, unless it is private. Redirects pass here too."""
    family, socket_type, protocol, _, (ip, port, *_) = address_info
    if not get_settings().allow_private_urls:
        try:
            get_ip_address(ip, port, allow_loopback=False)
        except InvalidIPAddress:
            raise _PrivateAddressError from None
    return socket.socket(family, socket_type, protocol)
