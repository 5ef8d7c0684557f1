"""HTTP clients that stop sending their request, or never read their response."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

STALLED_POST = (
    b"POST /api/v1/carts HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b'Content-Length: 100\r\n\r\n{"lines": ['
)
_RECEIVE_BUFFER_BYTES = 4096


def build_get_request(path: str, api_key: str) -> bytes:
    headers = f"Host: localhost\r\nAuthorization: Bearer {api_key}"
    return f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()


@contextmanager
def open_stalled_clients(url: str, request: bytes, count: int) -> Iterator[list[socket.socket]]:
    """Open `count` connections to the server at `url`, send `request` on each, and read nothing."""
    address = urlsplit(url)
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(count)]
        for client in clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
            client.settimeout(60)
            client.connect((address.hostname, address.port))
            client.sendall(request)
        yield clients


def read_status_code(client: socket.socket) -> int:
    """Wait for the response on `client`, and return its status code without consuming it."""
    return int(client.recv(12, socket.MSG_PEEK).split()[1])
