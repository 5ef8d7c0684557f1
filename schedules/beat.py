"""The schedule of periodic jobs: `celery -A schedules.beat beat`."""

from datetime import UTC, datetime

from celery import Celery, signals

from app.core.broker import configure_celery
from app.core.logging import configure_logging
from app.core.settings import get_settings

MINUTE, HOUR, DAY = 60, 3600, 86400
# A shorter expiry would discard every task of a worker whose clock is slightly ahead.
MIN_EXPIRY_SECONDS = 2

PERIOD_SECONDS = {
    "upkeep.redrive": 2,
    "upkeep.resume": 0.5,
    "upkeep.sweep": get_settings().sweep_seconds,
    "upkeep.warn": min(get_settings().sweep_seconds, 15),
    "outbound.dispatch": 1,
    "upkeep.tally": 5,
    "upkeep.run_standing_orders": 30,
    "upkeep.sample": MINUTE,
    "upkeep.request_syncs": MINUTE,  # each calendar is synced every 15 minutes
    "upkeep.collect_balances": MINUTE,
    "upkeep.trim_uploads": 10 * MINUTE,
    "upkeep.complete_stays": HOUR,
    "upkeep.tune": HOUR,  # tunes once a week
    "upkeep.watch_backorders": HOUR,
    "upkeep.watch_purchase_orders": HOUR,  # each warehouse has its own midnight
    "upkeep.watch_expiry": HOUR,  # each warehouse has its own midnight
    "upkeep.trim": DAY,
}

celery = configure_celery(Celery("earmark"))
# Beat keeps no state. Every job runs when it starts, so restarts cannot starve a daily one.
celery.conf.beat_scheduler = "celery.beat:Scheduler"
celery.conf.beat_schedule = {
    name: {
        "task": name,
        "schedule": seconds,
        "last_run_at": datetime.fromtimestamp(0, UTC),
        # Jobs do not accumulate while workers are down.
        "options": {"expires": max(seconds, MIN_EXPIRY_SECONDS)},
    }
    for name, seconds in PERIOD_SECONDS.items()
}
signals.setup_logging.connect(lambda **_: configure_logging(), weak=False)
