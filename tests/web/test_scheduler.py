"""The web server's request queue."""

import time
from queue import SimpleQueue
from threading import Event

import pytest

from app.core.errors import ApiError
from app.web.server import scheduler


def test_requests_queue_once_the_limit_of_slow_ones_is_reached(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_QUEUED_REQUESTS", 1)
    monkeypatch.setattr(scheduler, "MAX_SLOW_REQUESTS", 1)
    submit_request = scheduler.RequestScheduler(concurrency=1).submit_request
    queue_times, release_event = SimpleQueue(), Event()

    def handle_slowly(queue_seconds):
        queue_times.put(queue_seconds)
        release_event.wait()

    for _ in range(2):
        submit_request(handle_slowly)
        queue_times.get(timeout=30)
    submit_request(queue_times.put)
    time.sleep(0.3)
    with pytest.raises(ApiError, match="1 requests are waiting"):
        submit_request(queue_times.put)
    release_event.set()
    assert queue_times.get(timeout=30) >= 0.3
