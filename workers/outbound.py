"""The `outbound` queue: webhooks, e-mail and channel calendars.

A task that needs a remote server only starts a background job, so it never waits for that server.
"""

from functools import partial

from celery import signals

from app.core import background
from app.core.http_client import SOCKET_TIMEOUT_SECONDS
from app.notifications import delivery, outbox
from app.stays.channels import sync
from workers.app import celery


@celery.task(name="outbound.dispatch", send_events=False)
def dispatch_messages() -> None:
    outbox.dispatch_messages()


@celery.task(name="outbound.send", send_events=False)
def send_messages(target_id: str) -> None:
    background.start_job(f"send {target_id}", partial(delivery.send_due_messages, int(target_id)))


@celery.task(name="outbound.sync_feed")
def sync_calendar(calendar_id: str) -> None:
    background.start_job(f"sync {calendar_id}", partial(sync.sync_calendar, int(calendar_id)))


@signals.worker_shutdown.connect
def shut_down_jobs(**_: object) -> None:
    """Let the requests in flight end, so that a restart repeats no message."""
    background.shut_down_jobs(timeout_seconds=SOCKET_TIMEOUT_SECONDS + 2)
