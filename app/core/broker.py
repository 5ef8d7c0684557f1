"""Celery configuration, and publishing tasks by name."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import structlog
from amqp.exceptions import AMQPError, MessageNacked
from celery import Celery
from celery.canvas import Signature
from kombu import Exchange, Queue
from kombu.exceptions import KombuError
from redis import RedisError

from app.core.broker_transports import register_transports
from app.core.broker_url import parse_broker_url
from app.core.db.connection import Connection
from app.core.settings import get_settings, require_url

logger = structlog.get_logger()

# A task's name starts with the name of its queue.
QUEUES = ("carts", "checkout", "payments", "outbound", "upkeep")

_BROKER_ERRORS = (KombuError, RedisError, AMQPError, MessageNacked, OSError)
# After a failover, a connection may stay open and never answer. These intervals detect that.
_SOCKET_TIMEOUT_SECONDS = 5
_PUBLISHER_TIMEOUT_SECONDS = 1
_REDIS_HEALTH_CHECK_SECONDS = 5
_AMQP_HEARTBEAT_SECONDS = 10
_CIRCUIT_OPEN_SECONDS = 3
_circuit_open_until = 0.0


class BrokerUnavailableError(Exception):
    """The broker failed now, or less than `_CIRCUIT_OPEN_SECONDS` ago."""


def configure_celery(celery: Celery, timeout_seconds: int = _SOCKET_TIMEOUT_SECONDS) -> Celery:
    """Apply the configuration that workers, beat and publishers share to `celery`."""
    register_transports()
    settings = get_settings()
    config = parse_broker_url(require_url(settings.broker_url, "BROKER_URL"), timeout_seconds)
    celery.conf.update(
        # Celery's command would override `broker_url` with the untranslated BROKER_URL.
        broker_read_url=config.url,
        broker_write_url=config.url,
        broker_use_ssl=config.tls_options,
        broker_pool_limit=settings.broker_pool_size,
        broker_connection_timeout=timeout_seconds,
        broker_heartbeat=_AMQP_HEARTBEAT_SECONDS,
        # Such as READONLY from a Redis server that a failover has made a replica.
        broker_channel_error_retry=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            **config.transport_options,
            "health_check_interval": _REDIS_HEALTH_CHECK_SECONDS,
            "confirm_publish": True,  # for RabbitMQ
        },
        task_queues=[Queue(name, Exchange(name), routing_key=name) for name in QUEUES],
        task_routes={f"{name}.*": {"queue": name} for name in QUEUES},
        task_default_queue="upkeep",
        # Lost tasks are requeued from PostgreSQL, so late acks and results are not needed.
        task_acks_late=False,
        task_ignore_result=True,
        worker_send_task_events=True,
    )
    celery.amqp.argsrepr_maxsize = 4096  # so that Flower can find any order id of a full batch
    return celery


@cache
def get_publisher() -> Celery:
    """Return the Celery client for publishing. It has one-second timeouts and no retries."""
    celery = configure_celery(Celery("earmark", set_as_current=False), _PUBLISHER_TIMEOUT_SECONDS)
    celery.conf.task_publish_retry = False
    celery.conf.broker_transport_options |= {"max_retries": 0}
    return celery


def is_redis_broker() -> bool:
    return not get_publisher().conf.broker_write_url.startswith("amqp")


def build_task(name: str, *args: object, **kwargs: object) -> Signature[None]:
    return Signature(name, args=args, kwargs=kwargs, app=get_publisher())


def publish_after_commit(connection: Connection, task: Signature[None]) -> None:
    connection.call_after_commit(lambda: publish_task(task))


def publish_task(task: Signature[None]) -> None:
    """Publish `task`, and log a broker error instead of raising it.

    The task's row is already committed, so the requeue job publishes it again.
    """
    with suppress(BrokerUnavailableError), open_broker_connection() as broker_connection:
        task.apply_async(connection=broker_connection)


@contextmanager
def open_broker_connection() -> Iterator[Any]:  # kombu's stubs omit much of its Connection
    """Check out one of the publisher's connections. Raise a BrokerUnavailableError if it fails.

    After an error, the broker is not used for `_CIRCUIT_OPEN_SECONDS`, so that each request does
    not wait for the same timeout.
    """
    global _circuit_open_until
    broker_connection: Any
    with get_publisher().pool.acquire(block=True) as broker_connection:
        if time.monotonic() < _circuit_open_until:
            raise BrokerUnavailableError
        try:
            yield broker_connection
        except _BROKER_ERRORS as error:
            _circuit_open_until = time.monotonic() + _CIRCUIT_OPEN_SECONDS
            logger.warning("broker.unreachable", error=str(error))
            broker_connection.collect()  # without retries, kombu never replaces a dead connection
            raise BrokerUnavailableError from error


def find_connection_error() -> str | None:
    """Return the reason why a new connection to the broker fails, or None if it succeeds."""
    try:
        with get_publisher().connection_for_write() as broker_connection:
            broker_connection.ensure_connection(max_retries=0)
    except _BROKER_ERRORS as error:
        return " ".join(str(error).split()) or type(error).__name__
    return None


def get_queue_depths() -> dict[str, int]:
    """Return the message count of each queue, or an empty dict if the broker is unreachable."""
    celery = get_publisher()
    try:
        with celery.connection_for_write() as broker_connection:
            broker_connection.ensure_connection(max_retries=0)
            queues: dict[str, Any] = {  # kombu's stubs omit the result of `queue_declare`
                name: celery.amqp.queues[name](broker_connection.default_channel) for name in QUEUES
            }
            return {name: queue.queue_declare().message_count for name, queue in queues.items()}
    except _BROKER_ERRORS:
        return {}
