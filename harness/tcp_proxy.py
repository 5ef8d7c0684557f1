"""A loopback TCP proxy whose connections can be made silent, as they are after a failover."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Self
from urllib.parse import urlsplit

from app.cli.local.ports import LOOPBACK_HOST

_CHUNK_BYTES = 2**16


@dataclass(eq=False)
class _ProxiedConnection:
    client: asyncio.StreamWriter
    upstream: asyncio.StreamWriter
    is_silent: bool = False


class TcpProxy:
    """Forwards connections to the loopback port of `upstream_url` during the `with` block.

    `url` is `upstream_url` with the proxy's port.
    """

    def __init__(self, upstream_url: str) -> None:
        self._upstream_url = urlsplit(upstream_url)
        self._connections: set[_ProxiedConnection] = set()

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._handle_client, LOOPBACK_HOST, 0)
        )
        address, _, _ = self._upstream_url.netloc.rpartition(":")
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._upstream_url._replace(netloc=f"{address}:{port}").geturl()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close_server(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def connection_count(self) -> int:
        """The number of connections that their clients have not closed, silent or not."""
        return len(self._connections)

    def silence_connections(self) -> None:
        """Make every open connection silent. Later connections are forwarded as usual.

        The server sees the connection closed. The client's data is acknowledged and discarded, and
        it receives nothing more, so only a timeout above TCP can detect the failure.
        """
        asyncio.run_coroutine_threadsafe(self._silence_connections(), self._loop).result()

    async def _silence_connections(self) -> None:
        for connection in self._connections:
            connection.is_silent = True
            connection.upstream.close()

    async def _close_server(self) -> None:
        self._server.close()
        self._server.abort_clients()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _handle_client(
        self, client_reader: asyncio.StreamReader, client: asyncio.StreamWriter
    ) -> None:
        try:
            upstream_reader, upstream = await asyncio.open_connection(
                LOOPBACK_HOST, self._upstream_url.port
            )
        except OSError:
            client.close()
            return
        connection = _ProxiedConnection(client, upstream)
        self._connections.add(connection)
        await asyncio.gather(
            _forward_data(connection, client_reader, upstream),
            _forward_data(connection, upstream_reader, client),
        )
        client.close()
        self._connections.remove(connection)


async def _forward_data(
    connection: _ProxiedConnection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Copy `reader` to `writer`, including the end of the stream, unless `connection` is silent."""
    with suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            if not connection.is_silent:
                writer.write(data)
                await writer.drain()
    if not connection.is_silent:
        writer.close()
