"""Running requests in threads, in order of arrival, so that slow ones do not block the others."""

import time
from collections.abc import Callable
from queue import SimpleQueue
from threading import BoundedSemaphore, Thread, get_ident

from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message

MAX_QUEUED_REQUESTS = 1024
# A request that has run this long is probably waiting for a lock, a report or a remote server.
SLOW_REQUEST_SECONDS = 0.1
MAX_SLOW_REQUESTS = 64

# It takes the seconds for which it was queued, and must not raise an exception.
type RequestHandler = Callable[[float], None]


class RequestScheduler:
    """Runs `concurrency` requests at a time, not counting up to MAX_SLOW_REQUESTS slow ones.

    A few threads are the fastest for short requests, because threads compete for the GIL. The
    thread of a slow request is replaced, and ends with that request.
    """

    def __init__(self, concurrency: int) -> None:
        self._queue = SimpleQueue[tuple[float, RequestHandler]]()
        self._start_time_by_thread: dict[int, float] = {}
        self._slow_slots = BoundedSemaphore(MAX_SLOW_REQUESTS)
        for target in [self._replace_slow_threads, *[self._run_requests] * concurrency]:
            Thread(target=target, daemon=True).start()

    def submit_request(self, handler: RequestHandler) -> None:
        """Queue `handler`, or raise an ApiError if the queue is full."""
        if self._queue.qsize() >= MAX_QUEUED_REQUESTS:
            detail = build_api_message(
                "{maximum:,} requests are waiting. Try again shortly.", maximum=MAX_QUEUED_REQUESTS
            )
            raise ApiError(ErrorCode.OVERLOADED, detail)
        self._queue.put((time.monotonic(), handler))

    def _run_requests(self) -> None:
        is_replaced = False
        while not is_replaced:
            queued_at, handler = self._queue.get()
            started_at = self._start_time_by_thread[get_ident()] = time.monotonic()
            handler(started_at - queued_at)
            del handler  # an idle thread must not keep a request's body
            is_replaced = self._start_time_by_thread.pop(get_ident(), None) is None
        self._slow_slots.release()

    def _replace_slow_threads(self) -> None:
        while True:
            time.sleep(SLOW_REQUEST_SECONDS / 2)
            for thread_id, started_at in self._start_time_by_thread.copy().items():
                is_slow = time.monotonic() - started_at > SLOW_REQUEST_SECONDS
                if not is_slow or not self._slow_slots.acquire(blocking=False):
                    continue
                # Whichever thread removes the entry decides whether the request ended in time.
                if self._start_time_by_thread.pop(thread_id, None) is None:
                    self._slow_slots.release()
                else:
                    Thread(target=self._run_requests, daemon=True).start()
