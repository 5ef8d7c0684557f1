"""The Flower server that `earmark flower` runs."""

import asyncio
import os
import signal
import time
from base64 import b64encode
from hmac import compare_digest
from typing import Any, override

import structlog
from celery import Celery
from celery.events import EventReceiver
from flower import command
from flower.app import Flower
from flower.events import Events
from flower.urls import settings as tornado_settings
from flower.views import BaseHandler
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.options import options
from tornado.web import HTTPError

from app.core.broker import configure_celery
from app.core.logging import configure_logging
from app.core.settings import SetupError, get_settings

logger = structlog.get_logger()

# Flower keeps about 10 kB in memory for each task.
_MAX_TASKS = 4_000
# A worker has a new name after each restart.
_MAX_WORKERS = 100
_OFFLINE_WORKER_SECONDS = 3600
# The history is also saved on exit. A killed process loses the tasks since the last save.
_SAVE_INTERVAL_SECONDS = 300
# Each worker sends an event every 2 seconds, so a connection with none for this long is dead.
_EVENT_TIMEOUT_SECONDS = 10
_RECONNECT_DELAY_SECONDS = 2
# Its response is the constant "OK".
_HEALTH_CHECK_PATH = "/healthcheck"


def serve_flower() -> None:
    settings = get_settings()
    if not settings.flower_password or not settings.flower_password.isascii():
        raise SetupError("Set EARMARK_FLOWER_PASSWORD to a value of ASCII characters.")
    os.nice(10)  # monitoring has a lower priority than processing orders
    configure_logging()
    celery = configure_celery(Celery("earmark"))
    celery.conf.broker_pool_limit = 0  # Flower rarely publishes, so it keeps no idle connections
    command.apply_env_options()
    options.address, options.port = settings.host, settings.flower_port
    options.basic_auth = [f"earmark:{settings.flower_password}"]
    command.extract_settings()
    command.setup_logging()
    options.tasks_columns = "name,uuid,state,received,result"
    options.purge_offline_workers = _OFFLINE_WORKER_SECONDS
    events = _ReconnectingEvents(  # type: ignore[no-untyped-call]
        celery,
        IOLoop.current(),
        db=str(settings.data_dir / "flower-history"),
        persistent=os.access(settings.data_dir, os.W_OK),
        state_save_interval=_SAVE_INTERVAL_SECONDS * 1000,
        enable_events=False,
        max_tasks_in_memory=_MAX_TASKS,
        max_workers_in_memory=_MAX_WORKERS,
    )
    flower: Any = _AuthenticatedFlower(options, celery, events, **tornado_settings)  # type: ignore[no-untyped-call]
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_event_loop().add_signal_handler(signal_number, IOLoop.current().stop)
    flower.start_http_server()
    flower.start()
    flower.stop()  # this saves the history


class _UnauthorizedHandler(BaseHandler):
    @override
    def prepare(self) -> None:
        raise HTTPError(401)


class _AuthenticatedFlower(Flower):
    """Requires the password before routing. Flower's own check omits /metrics and other paths."""

    @override
    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        if request.path == _HEALTH_CHECK_PATH or _has_password(request):
            return super().find_handler(request, **kwargs)
        return self.get_handler_delegate(request, _UnauthorizedHandler)


def _has_password(request: HTTPServerRequest) -> bool:
    expected_header = b"Basic " + b64encode(options.basic_auth[0].encode())
    return compare_digest(request.headers.get("Authorization", "").encode(), expected_header)


class _ReconnectingEvents(Events):
    """Receives events with a timeout. Flower's own thread never notices a silent connection."""

    @override
    def run(self) -> None:
        while True:
            try:
                with self.capp.connection_for_read() as connection:
                    receiver = EventReceiver(connection, {"*": self.on_event}, app=self.capp)
                    receiver.capture(timeout=_EVENT_TIMEOUT_SECONDS)
            except Exception as error:  # no error may end the thread
                logger.warning("flower.reconnecting", error=repr(error))
                time.sleep(_RECONNECT_DELAY_SECONDS)
