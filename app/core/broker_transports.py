"""kombu's transports, with fewer Redis sockets, and with timeouts and host name checks for AMQP."""

import sys
from typing import Any, override

from kombu.transport import TRANSPORT_ALIASES, pyamqp, redis
from redis import ConnectionPool

# This process's pools for non-blocking commands, by server URL and socket timeout.
_command_pools: dict[tuple[str, float], ConnectionPool] = {}


def register_transports() -> None:
    """Replace kombu's transports by scheme. A failover would discard `broker_transport`."""
    TRANSPORT_ALIASES.update(
        redis=f"{__name__}:RedisTransport",
        rediss=f"{__name__}:RedisTransport",
        sentinel=f"{__name__}:SentinelTransport",
        amqp=f"{__name__}:AmqpTransport",
        amqps=f"{__name__}:AmqpTransport",
    )


class RedisChannel(redis.Channel):
    """A channel that has its own socket only while it consumes. kombu's keeps at least two."""

    # The pool's own limit raises an error. Celery's pools, which wait, limit its users instead.
    max_connections = sys.maxsize

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.async_pool.disconnect()  # kombu has opened a socket only to send a PING

    @property
    @override
    def pool(self: Any) -> Any:
        if self._pool is None:
            key = (self.connection.client.as_uri(include_password=True), self.socket_timeout)
            self._pool = _command_pools.get(key) or _command_pools.setdefault(key, self._get_pool())
        return self._pool

    def _disconnect_pools(self: Any) -> None:
        """Close the shared pool's idle sockets, which may be dead, but not those in use."""
        pool, self._pool = self._pool, None
        if pool:
            pool.disconnect(inuse_connections=False)
        super()._disconnect_pools()  # type: ignore[misc]


class SentinelChannel(RedisChannel, redis.SentinelChannel):
    pass


class RedisTransport(redis.Transport):
    Channel = RedisChannel


class SentinelTransport(redis.SentinelTransport):
    Channel = SentinelChannel


class AmqpConnection(pyamqp.Connection):
    """Closes itself if a reply times out. Celery retries on a connection that is still open."""

    @override
    def blocking_read(self: Any, timeout: float | None = None) -> Any:
        try:
            return super().blocking_read(timeout)
        except TimeoutError:
            if timeout is None:  # otherwise the caller only polls for messages
                self.collect()
            raise

    @override
    def collect(self: Any) -> None:
        if self._transport and self._transport.sock:
            self._transport.sock.setblocking(False)  # do not wait for the end of the TLS session
        super().collect()


class AmqpTransport(pyamqp.Transport):
    """Applies the `socket_timeout` and the TLS options of the Redis transport to AMQP."""

    Connection = AmqpConnection

    @override
    def establish_connection(self: Any) -> Any:
        tls_options = self.client.ssl
        if tls_options:
            # For each connection, because a failover changes the host.
            self.client.ssl = _convert_tls_options(tls_options, self.client.hostname)
        hostname = self.client.hostname
        try:
            connection: Any = super().establish_connection()
        finally:
            # kombu replaces the host name "localhost" with an address.
            self.client.ssl, self.client.hostname = tls_options, hostname
        # py-amqp otherwise waits indefinitely for a reply, even to its request to close.
        connection.sock.settimeout(self.client.transport_options.get("socket_timeout"))
        return connection


def _convert_tls_options(options: dict[str, Any], hostname: str) -> dict[str, object]:
    """Convert redis-py's TLS `options` to py-amqp's, which checks only a `server_hostname`."""
    converted = {name.removeprefix("ssl_"): value for name, value in options.items()}
    if converted.pop("check_hostname"):
        converted["server_hostname"] = hostname
    return converted
