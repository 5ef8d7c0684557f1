from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.db.base import BooleanDefaultFalse, CreatedAtColumn, Record
from app.core.fields import JsonObject


class EventCountRecord(Record):
    """Events aggregated by minute, so that a scrape need not read an hour of events."""

    __tablename__ = "event_counts"

    minute: Mapped[datetime] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]


class MetricSampleRecord(Record):
    """The highest value of each metric at one minute, for the console's charts."""

    __tablename__ = "metric_samples"

    at: Mapped[datetime] = mapped_column(primary_key=True)
    values: Mapped[JsonObject]


class ThresholdBreachRecord(Record):
    """A series of a metric that is over its threshold. The row is deleted when the breach ends."""

    __tablename__ = "threshold_breaches"

    metric: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[CreatedAtColumn]
    is_alerted: Mapped[BooleanDefaultFalse]


class QueueHeartbeatRecord(Record):
    """The last heartbeat task that a worker of a Celery queue ran."""

    __tablename__ = "queue_heartbeats"

    queue: Mapped[str] = mapped_column(primary_key=True)
    sent_at: Mapped[datetime]
    received_at: Mapped[datetime]


class RateLimitCounterRecord(Record):
    """One rate limit's current window. It is unlogged, so counting waits for no disk write."""

    __tablename__ = "rate_limit_counters"
    __table_args__ = (Index(None, "expires_at"), {"prefixes": ["UNLOGGED"]})

    key_digest: Mapped[bytes] = mapped_column(primary_key=True)
    request_count: Mapped[int]
    expires_at: Mapped[datetime]
