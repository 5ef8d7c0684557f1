"""The metrics, defined once for /metrics, the console and the alerts."""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from app.core.broker import get_queue_depths
from app.core.db.connection import Connection, open_connection
from app.core.db.reports import open_report_transaction
from app.core.db.sql import render_value_list
from app.core.messages import Message, _
from app.holds.expiry import IS_LAPSED_SQL
from app.inventory.formulas import SOLD_QUANTITY_SQL
from app.inventory.lot_queries import UNSELLABLE_QUANTITY_SQL, build_unsellable_lot_condition
from app.operations.delivery_lag import fetch_delivery_backlogs, fetch_feed_lag_seconds
from app.operations.event_counts import EVENT_TYPE_BY_STEP, fetch_last_hour_counts
from app.operations.health import fetch_queue_lags, find_stalled_queues
from app.orders.models import PIPELINE_STATUSES, RUNNABLE_STATUSES

# Only the stock rows with the highest values have a `product_blocking_ratio` series.
MAX_PRODUCT_SERIES = 50
# A ratio of fewer observations raises no alert.
MIN_OBSERVATIONS = 20


class MetricDefinition(NamedTuple):
    title: Message
    # A metric with a threshold has the AlertType of the same name.
    threshold: float | None = None
    # How long the value must stay over the threshold before the alert is raised.
    alert_delay_minutes: int = 0
    # The Prometheus label that distinguishes the metric's series, if it has several.
    label: str | None = None


METRICS = {
    "blocking_ratio": MetricDefinition(
        _("Stock held in carts, by value"), threshold=0.7, alert_delay_minutes=10
    ),
    "product_blocking_ratio": MetricDefinition(
        _("Share of a product held in carts"),
        threshold=0.7,
        alert_delay_minutes=10,
        label="product",
    ),
    "checkout_expired_ratio": MetricDefinition(
        _("Checkouts lost to an expired hold"), threshold=0.01
    ),
    "hold_extension_ratio": MetricDefinition(_("Holds extended more than once"), threshold=0.5),
    "partial_hold_ratio": MetricDefinition(_("Requests with a partial hold"), threshold=0.2),
    "vip_shortage_ratio": MetricDefinition(_("VIP requests with a shortage"), threshold=0.05),
    "regular_cut_ratio": MetricDefinition(
        _("Regular requests reduced by a VIP minimum"), threshold=0.1
    ),
    "regular_availability_ratio": MetricDefinition(
        _("Stock available to regular customers, where there is a VIP minimum")
    ),
    "active_holds": MetricDefinition(_("Active holds")),
    "expired_holds": MetricDefinition(_("Holds that expired in the last hour")),
    "hold_life_seconds": MetricDefinition(_("Mean lifetime of a hold")),
    "oldest_order_seconds": MetricDefinition(
        _("Age of the oldest order that waits for a worker"), threshold=120
    ),
    "overdue_locks": MetricDefinition(
        _("Hard locks past their deadline"), threshold=0, alert_delay_minutes=2
    ),
    "beat_age_seconds": MetricDefinition(
        _("Time since a worker last ran beat's heartbeat task"), threshold=60
    ),
    "queue_depth": MetricDefinition(
        _("Queued messages"), threshold=1000, alert_delay_minutes=5, label="queue"
    ),
    "queue_lag_seconds": MetricDefinition(
        _("Time that a task waits in its queue"), threshold=60, alert_delay_minutes=2, label="queue"
    ),
    "feed_lag_seconds": MetricDefinition(
        _("Age of the oldest event that the feed holds back"), threshold=60
    ),
    "delivery_backlog": MetricDefinition(
        _("Webhook messages or e-mails to be sent"),
        threshold=1000,
        alert_delay_minutes=5,
        label="target",
    ),
    "delivery_lag_seconds": MetricDefinition(
        _("Time that a webhook message or an e-mail is overdue"),
        threshold=60,
        alert_delay_minutes=2,
        label="target",
    ),
    "step_seconds": MetricDefinition(
        _("Mean duration of a step, with its queue time"), label="step"
    ),
}


class MetricSample(NamedTuple):
    name: str
    value: float
    # The value of the metric's label, if it has one.
    subject: str = ""
    # The denominator of a ratio or a mean over events.
    observation_count: float | None = None

    @property
    def is_over_threshold(self) -> bool:
        if self.observation_count is not None and self.observation_count < MIN_OBSERVATIONS:
            return False
        threshold = METRICS[self.name].threshold
        return threshold is not None and self.value > threshold


class _PipelineMetrics(NamedTuple):
    """Each field is the metric of the same name."""

    active_holds: int
    oldest_order_seconds: float | None
    overdue_locks: int
    beat_age_seconds: float


def collect_metrics() -> list[MetricSample]:
    """Return the current sample of every series of METRICS."""
    with open_connection() as connection:
        event_counts = fetch_last_hour_counts(connection)
        pipeline_samples = _collect_pipeline_metrics(connection)
        lag_samples = _collect_lag_metrics(connection)
    with open_report_transaction() as connection:
        stock_samples = _collect_stock_metrics(connection)
    queue_samples = [
        MetricSample("queue_depth", depth, queue) for queue, depth in get_queue_depths().items()
    ]
    event_samples = _calculate_event_metrics(event_counts)
    return [*stock_samples, *event_samples, *pipeline_samples, *queue_samples, *lag_samples]


def format_metric_value(name: str, value: float) -> Message:
    """Format `value` in the unit that the suffix of `name` implies: 12.5%, 80 ms, 1,200 s, 7."""
    if name.endswith("_ratio"):
        return _("{percent}%", percent=Decimal(f"{value * 100:.1f}"))
    if not name.endswith("_seconds"):
        return _("{number:,}", number=round(value))
    if 0 < value < 1:
        return _("{milliseconds} ms", milliseconds=round(value * 1000))
    return _("{seconds:,} s", seconds=round(value))


def _collect_stock_metrics(connection: Connection) -> list[MetricSample]:
    """Return the metrics that scan `stock`. They count only sellable stock on hand.

    Lapsed holds do not count as held.
    """
    # No warehouse's local date is later than tomorrow in UTC.
    may_be_unsellable = build_unsellable_lot_condition(t"current_date + 1")
    statement = t"""
        WITH lapsed AS (
            SELECT stock_id, sum(quantity - incoming) AS quantity FROM stock_holds AS hold
            WHERE {IS_LAPSED_SQL:q} GROUP BY 1
        ), unsellable AS (
            SELECT stock.id AS stock_id, (
                SELECT ({UNSELLABLE_QUANTITY_SQL:q}) FROM products WHERE id = stock.product_id
            ) AS quantity
            FROM stock JOIN warehouses ON warehouses.id = warehouse_id
            WHERE stock.id = ANY(ARRAY(
                SELECT stock_id FROM stock_lots JOIN lots ON lots.id = lot_id
                WHERE on_hand > 0 AND {may_be_unsellable:q}
            ))
        ), deductions AS MATERIALIZED (
            SELECT stock_id, lapsed.quantity AS lapsed, unsellable.quantity AS unsellable
            FROM lapsed FULL JOIN unsellable USING (stock_id)
        ), levels AS NOT MATERIALIZED (
            SELECT product_id, warehouse_id, sellable AS on_hand, {SOLD_QUANTITY_SQL:q} AS sold,
                   least(sellable, coalesce(held - lapsed, held)) AS held, held > 0 AS has_holds
            FROM stock LEFT JOIN deductions ON stock_id = stock.id,
            LATERAL (SELECT coalesce(on_hand - unsellable, on_hand)) AS parts (sellable)
        ), totals AS (
            SELECT sum(held * price) FILTER (WHERE has_holds) / nullif(sum(on_hand * price), 0)
                       AS blocking_ratio,
                   avg(greatest(0, on_hand - held - sold - vip_minimum) / on_hand)
                       FILTER (WHERE vip_minimum > 0 AND on_hand > 0) AS availability_ratio
            FROM levels JOIN products ON products.id = product_id
        ), most_blocked AS (
            SELECT product_id, warehouse_id, held::float8 / on_hand::float8 AS ratio FROM levels
            WHERE has_holds AND on_hand > 0
            ORDER BY ratio DESC, product_id LIMIT {MAX_PRODUCT_SERIES:l}
        )
        SELECT 'blocking_ratio' AS name, coalesce(blocking_ratio, 0)::float8 AS value, '' AS subject
        FROM totals
        UNION ALL
        SELECT 'regular_availability_ratio', coalesce(availability_ratio, 1), '' FROM totals
        UNION ALL
        SELECT 'product_blocking_ratio', ratio, sku || ' in ' || code FROM most_blocked
        JOIN products ON products.id = product_id JOIN warehouses ON warehouses.id = warehouse_id
        WHERE ratio > 0
    """
    return connection.fetch_all(MetricSample, statement)


def _collect_pipeline_metrics(connection: Connection) -> list[MetricSample]:
    is_active_hold = t"NOT is_hard AND NOT {IS_LAPSED_SQL:q}"
    statement = t"""
        SELECT (SELECT count(*) FROM stock_holds AS hold WHERE {is_active_hold:q})
                   + (SELECT count(*) FROM bookings AS hold WHERE {is_active_hold:q})
                   AS active_holds,
               extract(epoch FROM now() - min(status_changed_at) FILTER (
                   WHERE status IN {render_value_list(RUNNABLE_STATUSES):q}
               ))::float8 AS oldest_order_seconds,
               count(*) FILTER (WHERE lock_expires_at < now()) AS overdue_locks,
               extract(epoch FROM now() - coalesce(
                   (SELECT received_at FROM queue_heartbeats WHERE queue = 'checkout'),
                   pg_postmaster_start_time()
               ))::float8 AS beat_age_seconds
        FROM orders WHERE status IN {render_value_list(PIPELINE_STATUSES):q}
    """
    metrics = connection.fetch_one(_PipelineMetrics, statement)
    return [MetricSample(name, float(value or 0)) for name, value in metrics._asdict().items()]


def _collect_lag_metrics(connection: Connection) -> list[MetricSample]:
    samples = [MetricSample("feed_lag_seconds", fetch_feed_lag_seconds(connection))]
    # A queue that no worker has ever served has no heartbeat, and lags since the server started.
    select_uptime = t"SELECT extract(epoch FROM now() - pg_postmaster_start_time())::float8"
    uptime_seconds = connection.fetch_scalar(float, select_uptime)
    default_lags = dict.fromkeys(sorted(find_stalled_queues(connection)), uptime_seconds)
    for queue, lag_seconds in (default_lags | fetch_queue_lags(connection)).items():
        samples.append(MetricSample("queue_lag_seconds", lag_seconds, queue))
    for label, message_count, lag_seconds in fetch_delivery_backlogs(connection):
        samples.append(MetricSample("delivery_backlog", message_count, label))
        samples.append(MetricSample("delivery_lag_seconds", lag_seconds, label))
    return samples


def _calculate_event_metrics(counts: Mapping[str, float]) -> list[MetricSample]:
    """Return the metrics that derive from the last hour's event `counts`."""
    regular_request_count = counts["requests"] - counts["vip_requests"]
    return [
        _build_mean("checkout_expired_ratio", counts["checkouts_expired"], counts["checkouts"]),
        _build_mean("hold_extension_ratio", counts["holds_extended"], counts["holds_ended"]),
        _build_mean("partial_hold_ratio", counts["requests_partial"], counts["requests"]),
        _build_mean("vip_shortage_ratio", counts["vip_requests_short"], counts["vip_requests"]),
        _build_mean("regular_cut_ratio", counts["requests_cut"], regular_request_count),
        _build_mean("hold_life_seconds", counts["hold_seconds"], counts["holds_ended"]),
        *(
            _build_mean("step_seconds", counts[f"{step}_seconds"], counts[step], subject=step)
            for step in EVENT_TYPE_BY_STEP
        ),
        MetricSample("expired_holds", counts["holds_expired"]),
    ]


def _build_mean(
    name: str, total: float, observation_count: float, subject: str = ""
) -> MetricSample:
    """Build a sample of `total` / `observation_count`, or of 0 if there are no observations."""
    value = total / observation_count if observation_count else 0
    return MetricSample(name, value, subject, observation_count)
