"""Metrics in Prometheus's text format. No value is process-local, so any process may serve them."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from app.operations.metrics import METRICS, MetricSample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def render_metrics(samples: Iterable[MetricSample]) -> bytes:
    registry = CollectorRegistry()
    gauges = {}
    for name, definition in METRICS.items():
        label_names = [definition.label] if definition.label else []
        gauges[name] = Gauge(f"earmark_{name}", definition.title, label_names, registry=registry)
    observations_gauge = Gauge(
        "earmark_observations",
        "The number of observations in the last hour that a ratio or a mean is calculated from",
        ["measure"],
        registry=registry,
    )
    for sample in samples:
        if sample.subject:
            gauges[sample.name].labels(sample.subject).set(sample.value)
            continue
        gauges[sample.name].set(sample.value)
        if sample.observation_count is not None:
            observations_gauge.labels(sample.name).set(sample.observation_count)
    return generate_latest(registry)
