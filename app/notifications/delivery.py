"""At-least-once delivery of one target's messages, with concurrent attempts.

Messages are read, and results are stored, in batches. A crash repeats the attempts whose results
were not yet stored.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from app.core.background import is_shutting_down, run_blocking
from app.notifications import leases
from app.notifications.email_transport import send_email
from app.notifications.leases import Attempt, Lease
from app.notifications.rules import AttemptResult, Message, SendWindow
from app.notifications.webhook_transport import send_webhook

MAX_WEBHOOK_CONCURRENCY = 64
# A mail server may be slow for one recipient, so a single attempt must not occupy the window.
INITIAL_EMAIL_CONCURRENCY = 2
MAX_EMAIL_CONCURRENCY = 16
BATCH_SIZE = 200
CHECKPOINT_SECONDS = 0.5

_executor = ThreadPoolExecutor(4, "delivery")

type _Transport = Callable[[Message], Awaitable[AttemptResult]]


async def send_due_messages(target_id: int) -> None:
    """Send the due messages of `target_id`, until none is left or the target fails."""
    lease = await run_blocking(_executor, leases.acquire_lease, target_id)
    if lease is None:
        return
    transport: _Transport
    if lease.url:
        transport = partial(send_webhook, lease.url, lease.secrets)
        window = SendWindow(1, MAX_WEBHOOK_CONCURRENCY)
    else:
        transport = send_email
        size = 1 if lease.failure_count else INITIAL_EMAIL_CONCURRENCY
        window = SendWindow(size, MAX_EMAIL_CONCURRENCY)
    await _Sender(lease, transport, window).send_messages()
    await run_blocking(_executor, leases.release_lease, lease, window.failure)


class _Sender:
    """Keeps `window` full: an attempt starts whenever one ends, so a slow one delays no other."""

    def __init__(self, lease: Lease, transport: _Transport, window: SendWindow) -> None:
        self._lease, self._transport, self._window = lease, transport, window
        self._queue = deque[Message]()
        self._in_flight: dict[asyncio.Task[AttemptResult], Message] = {}
        self._unrecorded: list[Attempt] = []
        self._is_backlogged = False
        self._checkpoint_at = 0.0

    @property
    def _may_send(self) -> bool:
        return self._lease.is_usable and not (self._window.failure or is_shutting_down())

    @property
    def _has_capacity(self) -> bool:
        return self._may_send and len(self._in_flight) < int(self._window.size)

    async def send_messages(self) -> None:
        await self._fill_queue()
        self._start_attempts()
        while self._in_flight:
            await self._wait_for_attempts()
            self._start_attempts()
            is_starved = self._is_backlogged and not self._queue
            if is_starved or not self._in_flight or time.monotonic() >= self._checkpoint_at:
                await self._record_attempts()
                await self._fill_queue()
                self._start_attempts()

    def _start_attempts(self) -> None:
        while self._queue and self._has_capacity:
            message = self._queue.popleft()
            self._in_flight[asyncio.create_task(self._attempt_delivery(message))] = message

    async def _attempt_delivery(self, message: Message) -> AttemptResult:
        started_at = time.monotonic()
        result = await self._transport(message)
        is_full = bool(self._queue) or self._is_backlogged
        self._window.record_result(result, time.monotonic() - started_at, is_full)
        return result

    async def _wait_for_attempts(self) -> None:
        """Wait until an attempt ends, or until a checkpoint that has something to do is due."""
        timeout = CHECKPOINT_SECONDS if self._unrecorded or self._has_capacity else None
        done, _ = await asyncio.wait(
            self._in_flight, timeout=timeout, return_when=asyncio.FIRST_COMPLETED
        )
        self._unrecorded += [(self._in_flight.pop(task), task.result()) for task in done]

    async def _record_attempts(self) -> None:
        attempts, self._unrecorded = self._unrecorded, []
        is_working = self._window.has_target_responded
        await run_blocking(_executor, leases.record_attempts, self._lease, attempts, is_working)

    async def _fill_queue(self) -> None:
        """Read the next batch, if the queue is empty. No attempt may be unrecorded."""
        self._checkpoint_at = time.monotonic() + CHECKPOINT_SECONDS
        if self._queue or not self._may_send:
            return
        # A target that has been failing is probed with one message.
        limit = 1 if self._lease.failure_count else BATCH_SIZE
        excluded_ids = [message.id for message in self._in_flight.values()]
        self._queue += await run_blocking(
            _executor, leases.fetch_due_messages, self._lease, excluded_ids, limit
        )
        self._is_backlogged = len(self._queue) == limit
