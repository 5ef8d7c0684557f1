"""Refusing new orders under overload, so that accepted orders finish and heartbeats get through.

Work accumulates in two queues: orders wait for a worker, and requests wait for a web thread.
"""

import time
from contextvars import ContextVar

from app.carts.lock_waits import IS_BLOCKED_SQL
from app.core.db.connection import Connection
from app.core.db.sql import render_value_list
from app.core.errors import ApiError, ErrorCode
from app.core.messages import Message, _
from app.core.settings import get_settings
from app.orders.models import RUNNABLE_STATUSES

# How long the current request waited for a thread. The web server sets it.
REQUEST_QUEUE_SECONDS = ContextVar("request_queue_seconds", default=0.0)

_SAMPLE_INTERVAL_SECONDS = 1
_MAX_REQUEST_QUEUE_SECONDS = 3
_COUNT_BACKLOG_SQL = t"""
    SELECT count(*) FROM orders
    WHERE status IN {render_value_list(RUNNABLE_STATUSES):q} AND NOT {IS_BLOCKED_SQL:q}
"""

# This process's latest sample. The time is from `time.monotonic`.
_sampled_at = float("-inf")
_backlog_size = 0


def check_capacity(connection: Connection, backlog_share: float = 1) -> None:
    """Raise an ApiError if either queue is too long. Orders are counted at most once a second.

    The caller may use `backlog_share` of the limit on waiting orders.
    """
    global _sampled_at, _backlog_size
    if REQUEST_QUEUE_SECONDS.get() > _MAX_REQUEST_QUEUE_SECONDS:
        raise _build_overload_error(_("Too many requests are waiting"))
    now = time.monotonic()
    if now - _sampled_at > _SAMPLE_INTERVAL_SECONDS:
        _sampled_at = now
        _backlog_size = connection.fetch_scalar(int, _COUNT_BACKLOG_SQL)
    if _backlog_size >= backlog_share * (max_backlog := get_settings().max_backlog):
        raise _build_overload_error(_("{count:,} orders are waiting", count=max_backlog))


def _build_overload_error(reason: Message) -> ApiError:
    detail = _("{reason}. This order was not accepted; try again shortly.", reason=reason)
    return ApiError(ErrorCode.OVERLOADED, detail)
