"""The `carts` queue."""

from uuid import UUID

from app.carts.changes import apply_queued_changes
from workers.app import celery


@celery.task(name="carts.apply_changes")
def apply_changes(cart_id: str) -> None:
    apply_queued_changes(UUID(cart_id))
