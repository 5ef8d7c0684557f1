"""The Granian server that `earmark web` runs."""

import resource

from granian import Granian
from granian.constants import Interfaces
from granian.http import HTTP1Settings
from granian.rsgi import impl as rsgi_implementations
from granian.server.mp import WorkerProcess

from app.core.memory import tune_allocator_and_gc
from app.core.settings import get_settings
from app.web.application import create_app
from app.web.server.gateway import CLIENT_TIMEOUT_SECONDS, Gateway

_MAX_OPEN_FILES = 65_536


def serve_application(client_timeout_seconds: float = CLIENT_TIMEOUT_SECONDS) -> None:
    create_app()  # the result is cached, so the forked workers share it
    tune_allocator_and_gc()
    _raise_open_file_limit()
    _configure_granian_to_fork()
    settings = get_settings()
    # Granian 3.0 has no public setting for the class that receives its requests.
    rsgi_implementations.AsyncIORSGIApp = lambda app, loop, _: Gateway(  # type: ignore[assignment,misc]
        app, loop, settings.web_threads, client_timeout_seconds
    )
    Granian(
        "app.web.application:create_app",
        factory=True,
        address=settings.host,
        port=settings.port,
        interface=Interfaces.RSGI,
        workers=settings.web_processes,
        backpressure=_MAX_OPEN_FILES,  # the gateway bounds the queue, without the stalled clients
        http1_settings=HTTP1Settings(header_read_timeout=CLIENT_TIMEOUT_SECONDS * 1000),
        websockets=False,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=5,
    ).serve()


def _raise_open_file_limit() -> None:
    """Raise the soft limit, which is often 1,024, because each client needs a descriptor."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    is_unlimited = hard_limit == resource.RLIM_INFINITY
    new_limit = _MAX_OPEN_FILES if is_unlimited else min(hard_limit, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, new_limit), hard_limit))


def _configure_granian_to_fork() -> None:
    """Make Granian fork its workers. A spawned worker would load its own 150 MB of modules.

    Granian 3.0 has no public setting for this, and ignores `multiprocessing.set_start_method`.
    """
    WorkerProcess._spawn_method = "fork"
