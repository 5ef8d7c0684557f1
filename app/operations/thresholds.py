"""Periodic sampling of the metrics: history for the charts, and one alert per threshold breach."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from string.templatelib import Template
from typing import NamedTuple

from sqlalchemy import select

from app.core.db.connection import Connection, open_transaction
from app.core.db.reports import fetch_list
from app.core.db.sql import build_jsonb
from app.core.messages import _
from app.events.alerts import clear_alert, raise_alert
from app.events.types import AlertType
from app.notifications.models import EMAIL_TARGET_LABEL
from app.operations.metrics import METRICS, MetricSample, collect_metrics, format_metric_value
from app.operations.models import MetricSampleRecord

# The subject of an alert for a metric that has no label.
_DEFAULT_ALERT_SUBJECT = "all"


class MetricSnapshot(NamedTuple):
    at: datetime
    # The highest value of each metric's series, by metric name.
    values: dict[str, float]


class _Breach(NamedTuple):
    metric: str
    subject: str
    duration: timedelta = timedelta()
    is_alerted: bool = False


def sample_metrics() -> None:
    """Store this minute's snapshot of the metrics, and raise or clear their alerts."""
    samples = collect_metrics()
    max_values: dict[str, float] = {}
    for sample in samples:
        max_values[sample.name] = max(sample.value, max_values.get(sample.name, 0))
    with open_transaction() as connection:
        connection.execute(t"SELECT pg_advisory_xact_lock(hashtext('earmark.sample'))")
        connection.execute(t"""
            INSERT INTO metric_samples
            VALUES (date_trunc('minute', now()), {build_jsonb(max_values)}) ON CONFLICT DO NOTHING
        """)
        _update_breaches(connection, samples, max_values)


def list_metric_history(since: datetime) -> list[MetricSnapshot]:
    """Return the snapshots after `since`, oldest first."""
    statement = (
        select(MetricSampleRecord)
        .where(MetricSampleRecord.at > since)
        .order_by(MetricSampleRecord.at)
    )
    return fetch_list(MetricSnapshot, statement)


def _update_breaches(
    connection: Connection, samples: Sequence[MetricSample], max_values: Mapping[str, float]
) -> None:
    """Start and end breaches to match `samples`, and alert on those that have lasted long enough.

    Each breach raises one alert, so an alert that staff resolve is not raised again until the
    breach has ended and another has started.
    """
    statement = t"""
        SELECT metric, subject, now() - since AS duration, is_alerted FROM threshold_breaches
    """
    breaches = {
        (breach.metric, breach.subject): breach
        for breach in connection.fetch_all(_Breach, statement)
    }
    breaching_samples = {
        (sample.name, sample.subject): sample for sample in samples if sample.is_over_threshold
    }
    for series in breaches.keys() - breaching_samples.keys():
        _end_breach(connection, breaches[series])
    for series, sample in breaching_samples.items():
        breach = breaches.get(series) or _start_breach(connection, sample)
        alert_delay = timedelta(minutes=METRICS[sample.name].alert_delay_minutes)
        if not breach.is_alerted and breach.duration >= alert_delay:
            _raise_breach_alert(connection, sample, max_values)


def _start_breach(connection: Connection, sample: MetricSample) -> _Breach:
    connection.execute(t"""
        INSERT INTO threshold_breaches (metric, subject) VALUES ({sample.name}, {sample.subject})
    """)
    return _Breach(sample.name, sample.subject)


def _raise_breach_alert(
    connection: Connection, sample: MetricSample, max_values: Mapping[str, float]
) -> None:
    condition = _build_breach_condition(_Breach(sample.name, sample.subject))
    connection.execute(t"UPDATE threshold_breaches SET is_alerted = true WHERE {condition:q}")
    definition = METRICS[sample.name]
    # Only a group's first alert is e-mailed, and never one about e-mail, so that has its own group.
    cause = EMAIL_TARGET_LABEL if sample.subject == EMAIL_TARGET_LABEL else definition.title
    raise_alert(
        connection,
        AlertType(sample.name),
        sample.subject or _DEFAULT_ALERT_SUBJECT,
        cause=cause,
        title=definition.title,
        series=sample.subject,
        value=format_metric_value(sample.name, sample.value),
        threshold=format_metric_value(sample.name, definition.threshold or 0),
        is_minimum_unused=sample.name == "regular_cut_ratio"
        and not max_values["vip_shortage_ratio"],
    )


def _end_breach(connection: Connection, breach: _Breach) -> None:
    connection.execute(t"DELETE FROM threshold_breaches WHERE {_build_breach_condition(breach):q}")
    subject = breach.subject or _DEFAULT_ALERT_SUBJECT
    resolution = _("The metric is no longer over its threshold.")
    clear_alert(connection, AlertType(breach.metric), subject, resolution)


def _build_breach_condition(breach: _Breach) -> Template:
    return t"metric = {breach.metric} AND subject = {breach.subject}"
