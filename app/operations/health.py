"""Heartbeats of the Celery queues, and whether an order that is submitted now would be finished.

Every few seconds, beat starts the requeue job on an upkeep worker, which sends a heartbeat task to
each queue. A recent heartbeat therefore shows that beat, upkeep, the broker and a worker all work.
"""

from datetime import datetime
from typing import NamedTuple

from app.core.broker import QUEUES, build_task, find_connection_error, publish_task
from app.core.db.connection import Connection, open_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS, is_read_only
from app.core.settings import get_settings

HEARTBEAT_TASK = "upkeep.heartbeat"
_MAX_HEARTBEAT_AGE_SECONDS = 10
# A worker that restarts discards older heartbeats instead of storing each one.
_HEARTBEAT_TTL_SECONDS = 60
# With a small work_mem, this writes a temporary file of 1 MB. On a full disk, an update that fits
# into an existing page still succeeds, so heartbeats would not show that orders fail.
_PROBE_DISK_SQL = t"""
    SELECT count(*) FROM unnest(array_fill(repeat('x', 1024), ARRAY[1024]))
"""


class _HeartbeatAge(NamedTuple):
    queue: str
    seconds_since_sent: float
    seconds_since_received: float


def send_heartbeats() -> None:
    with open_connection() as connection:
        sent_at = connection.fetch_current_time().isoformat()
    for queue in _list_required_queues():
        task = build_task(HEARTBEAT_TASK, queue, sent_at)
        publish_task(task.set(queue=queue, expires=_HEARTBEAT_TTL_SECONDS))


def record_heartbeat(queue: str, sent_at: datetime) -> None:
    statement = t"""
        INSERT INTO queue_heartbeats (queue, sent_at, received_at)
        VALUES ({queue}, {sent_at}, now())
        ON CONFLICT (queue) DO UPDATE SET sent_at = excluded.sent_at, received_at = now()
    """
    with open_connection() as connection:
        connection.execute(statement)


def fetch_queue_lags(connection: Connection) -> dict[str, float]:
    """Return the seconds since each queue's last received heartbeat was sent."""
    return {age.queue: age.seconds_since_sent for age in _fetch_heartbeat_ages(connection)}


def find_stalled_queues(connection: Connection) -> set[str]:
    """Return the queues whose workers have not run a heartbeat recently."""
    active_queues = {
        age.queue
        for age in _fetch_heartbeat_ages(connection)
        if age.seconds_since_received < _get_max_age_seconds(age.queue)
    }
    return set(_list_required_queues()) - active_queues


def check_readiness() -> dict[str, bool]:
    """Return whether each component works, by its name in the response of /readyz."""
    try:
        with open_connection() as connection, connection.open_transaction():
            stalled_queues = find_stalled_queues(connection)
            connection.execute(t"SET LOCAL work_mem = '64kB'")
            connection.execute(_PROBE_DISK_SQL)
            is_writable = not is_read_only(connection.driver)
    except DATABASE_UNAVAILABLE_ERRORS:
        is_writable, stalled_queues = False, set(_list_required_queues())
    return {
        "database": is_writable,
        "broker": find_connection_error() is None,
        "worker_and_beat": stalled_queues.isdisjoint(("carts", "checkout")),
        "payments": "payments" not in stalled_queues,
    }


def _list_required_queues() -> list[str]:
    return [queue for queue in QUEUES if queue != "payments" or get_settings().stripe_key]


def _get_max_age_seconds(queue: str) -> int:
    """Return the heartbeat age limit of `queue`. Every payments thread may wait for Stripe."""
    stripe_wait_seconds = 2 * get_settings().stripe_timeout_seconds if queue == "payments" else 0
    return _MAX_HEARTBEAT_AGE_SECONDS + stripe_wait_seconds


def _fetch_heartbeat_ages(connection: Connection) -> list[_HeartbeatAge]:
    statement = t"""
        SELECT queue, extract(epoch FROM now() - sent_at)::float8 AS seconds_since_sent,
               extract(epoch FROM now() - received_at)::float8 AS seconds_since_received
        FROM queue_heartbeats WHERE queue = ANY({_list_required_queues()}) ORDER BY queue
    """
    return connection.fetch_all(_HeartbeatAge, statement)
