"""The metrics page: each metric of holds, checkout and queues, with its history."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from flask import render_template

from app.accounts.principals import STAFF_ROLES
from app.core.messages import _
from app.operations.metrics import (
    METRICS,
    MetricDefinition,
    MetricSample,
    collect_metrics,
    format_metric_value,
)
from app.operations.thresholds import list_metric_history
from app.web.context import RequestContext
from app.web.pages.handlers import PageBlueprint

HISTORY_DURATION = timedelta(hours=6)
# The width and height of a chart's SVG viewBox.
_CHART_SIZE = 100
# The top of a chart's scale, as a multiple of its highest value.
_CHART_HEADROOM = 1.1
_STEP_LABELS = {
    "revalidate": _("checking the order"),
    "hard_lock": _("locking its stock"),
    "pay": _("taking the payment"),
    "allocate": _("allocating its stock"),
}

blueprint = PageBlueprint("console_metrics", __name__, STAFF_ROLES, "/ops")


class Chart(NamedTuple):
    """A line chart's SVG `path`, and the y coordinate of its threshold line."""

    path: str
    threshold_y: float | None


class MetricCard(NamedTuple):
    metric: MetricDefinition
    highest_sample: MetricSample
    chart: Chart


@blueprint.register_page("/metrics")
def show_metrics(context: RequestContext) -> str:
    samples = collect_metrics()
    now = context.connection.fetch_current_time()
    history = list_metric_history(now - HISTORY_DURATION)
    metric_cards = []
    for name, metric in METRICS.items():
        highest_sample = _find_highest_sample(samples, name)
        points = [(row.at, row.values.get(name, 0)) for row in history]
        chart = _build_chart([*points, (now, highest_sample.value)], metric.threshold)
        metric_cards.append(MetricCard(metric, highest_sample, chart))
    return render_template(
        "console/metrics.html",
        metric_cards=metric_cards,
        format_metric_value=format_metric_value,
        describe_subject=_describe_subject,
        history_start=history[0].at if history else now,
    )


def _describe_subject(sample: MetricSample) -> str:
    """Return the name of the series of `sample`. A product's is `SKU in WAREHOUSE`."""
    match METRICS[sample.name].label:
        case "product":
            sku, _separator, warehouse = sample.subject.rpartition(" in ")
            return _("{sku} in {warehouse}", sku=sku, warehouse=warehouse)
        case "step":
            return _STEP_LABELS[sample.subject]
        case _:
            return sample.subject


def _find_highest_sample(samples: Sequence[MetricSample], metric_name: str) -> MetricSample:
    """Return the highest of the `samples` of `metric_name`, or a zero sample if there is none."""
    return max(
        (sample for sample in samples if sample.name == metric_name),
        key=lambda sample: sample.value,
        default=MetricSample(metric_name, 0),
    )


def _build_chart(points: Sequence[tuple[datetime, float]], threshold: float | None) -> Chart:
    """Scale `points`, in time order, and `threshold` to the chart's viewBox."""
    start_time = points[0][0]
    duration = (points[-1][0] - start_time) or timedelta(seconds=1)
    highest_value = max(threshold or 0, *(value for _time, value in points))
    scale_maximum = highest_value * _CHART_HEADROOM or 1

    def calculate_y(value: float) -> float:
        return _CHART_SIZE - value / scale_maximum * _CHART_SIZE

    coordinates = " ".join(
        f"{(time - start_time) / duration * _CHART_SIZE:.1f},{calculate_y(value):.1f}"
        for time, value in points
    )
    # The empty segment `h0` makes a single point visible as a dot.
    return Chart(f"M{coordinates}h0", None if threshold is None else calculate_y(threshold))
