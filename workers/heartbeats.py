"""The heartbeat task, which is sent to every queue."""

from datetime import datetime

from app.operations import health
from workers.app import celery


@celery.task(name=health.HEARTBEAT_TASK, send_events=False)
def record_heartbeat(queue: str, sent_at: str) -> None:
    health.record_heartbeat(queue, datetime.fromisoformat(sent_at))
