"""The `upkeep` queue: beat's jobs. Each may run late, twice, or concurrently with itself.

The jobs that run every few seconds send no task events, which would displace orders in Flower.
"""

from app.carts import changes, expiry, relocation
from app.checkout.recovery import requeue_overdue_orders, resume_unblocked_work
from app.checkout.standing_runs import run_due_standing_orders
from app.inventory import expiry_alerts, sweep, tuning
from app.notifications.outbox import delete_expired_messages
from app.operations import event_counts, health, restores, retention, thresholds
from app.orders.balance_collection import collect_due_balances
from app.orders.stay_changes import complete_ended_stays
from app.payments.recovery import requeue_overdue_payments
from app.purchasing import overdue
from app.spreadsheets.uploads import delete_expired_uploads
from app.stays.channels import calendars
from workers.app import celery


@celery.task(name="upkeep.redrive", send_events=False)
def requeue_overdue_work() -> None:
    restores.complete_restore_if_needed()
    health.send_heartbeats()
    changes.requeue_overdue_changes()
    requeue_overdue_orders()
    requeue_overdue_payments()
    calendars.requeue_overdue_syncs()
    sweep.update_queued_rows()


@celery.task(name="upkeep.resume", send_events=False)
def resume_blocked_work() -> None:
    resume_unblocked_work()


@celery.task(name="upkeep.sweep")
def reclaim_lapsed_holds() -> None:
    expiry.reclaim_lapsed_holds()
    relocation.move_remaining_carts()


@celery.task(name="upkeep.warn")
def record_expiry_warnings() -> None:
    expiry.record_expiry_warnings()


@celery.task(name="upkeep.tune")
def tune_products() -> None:
    tuning.tune_if_due()


@celery.task(name="upkeep.watch_backorders")
def watch_old_backorders() -> None:
    sweep.watch_old_backorders()


@celery.task(name="upkeep.watch_purchase_orders")
def watch_overdue_purchase_orders() -> None:
    overdue.watch_overdue_purchase_orders()


@celery.task(name="upkeep.watch_expiry")
def watch_expiring_stock() -> None:
    expiry_alerts.watch_expiring_stock()


@celery.task(name="upkeep.trim")
def delete_expired_rows() -> None:
    retention.delete_expired_rows()
    delete_expired_messages()


@celery.task(name="upkeep.trim_uploads")
def trim_uploads() -> None:
    delete_expired_uploads()


@celery.task(name="upkeep.complete_stays")
def complete_stays() -> None:
    complete_ended_stays()


@celery.task(name="upkeep.collect_balances")
def collect_balances() -> None:
    collect_due_balances()


@celery.task(name="upkeep.run_standing_orders")
def run_standing_orders() -> None:
    run_due_standing_orders()


@celery.task(name="upkeep.request_syncs")
def request_syncs() -> None:
    calendars.request_routine_syncs()


@celery.task(name="upkeep.tally", send_events=False)
def aggregate_event_counts() -> None:
    event_counts.aggregate_event_counts()


@celery.task(name="upkeep.sample")
def sample_metrics() -> None:
    thresholds.sample_metrics()
