"""Probing and choosing TCP ports."""

import os
import random
import socket

LOOPBACK_HOST = "127.0.0.1"

# Below the ephemeral range, so that no outgoing connection takes a port while its server restarts.
_SERVER_PORTS = range(20_000, 32_000)
_MAX_PORT_ATTEMPTS = 100


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def find_bind_error(host: str, port: int) -> str | None:
    """Return the reason why a server cannot bind to `host` and `port`, or None if it can."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        # A name resolution error has a negative number, which `strerror` does not know.
        return os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
    return None


def find_free_port() -> int:
    """Return a random loopback port that is not in use."""
    candidates = random.SystemRandom().sample(_SERVER_PORTS, _MAX_PORT_ATTEMPTS)
    return next(port for port in candidates if not find_bind_error(LOOPBACK_HOST, port))
