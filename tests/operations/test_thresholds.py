"""Alerts that are raised when a metric exceeds its threshold."""

import copy
import re
from functools import partial

from app.core.db.connection import open_connection
from app.events.log import build_event_insert_sql
from app.operations.metrics import METRICS
from tests.support.concurrency import run_concurrently
from tests.support.notifications import create_webhook, dispatch_notifications, place_orders


def test_blocking_alert_fires_once_after_10_minutes_and_clears(environment):
    environment.create_product("COD", 100, ttl_seconds=3600)
    buyer = environment.create_buyer()
    cart = buyer.create_cart(COD=71)

    def sample_alerts_after(seconds):
        environment.advance_time(seconds=seconds)
        environment.record_heartbeat()
        dispatch_notifications(environment)
        run_concurrently(*[partial(environment.run_job, "sample")] * 2)
        return environment.get_alert_types()

    assert sample_alerts_after(0) == sample_alerts_after(590) == []
    assert (
        sample_alerts_after(10)
        == sample_alerts_after(60)
        == ["blocking_ratio", "product_blocking_ratio"]
    )
    buyer.change_cart(cart, COD=70)
    assert (sample_alerts_after(60), len(environment.get_events("alert.raised"))) == ([], 2)


def test_ratio_alert_requires_20_observations(environment):
    environment.create_product("COD")
    vip_buyer = environment.create_buyer(vip=True)
    environment.record_heartbeat()
    for count, expected_alerts in ((19, []), (1, ["vip_shortage_ratio"])):
        for _ in range(count):
            vip_buyer.create_cart(COD=1)
        environment.run_job("sample")
        assert environment.get_alert_types() == expected_alerts


def test_lag_alerts_follow_a_stopped_outbound_worker_and_those_about_email_are_not_emailed(
    environment, http_server, override_settings
):
    override_settings(alert_email="ops@example.com")
    webhook_id = create_webhook(environment, http_server.url)["id"]
    environment.create_product("COD", 1)
    environment.record_heartbeat()

    def sample_alerts_after(seconds):
        environment.advance_time(seconds=seconds)
        environment.run_job("redrive")
        environment.drain_queues("carts", "checkout", "payments", "upkeep")
        environment.run_job("sample")
        return environment.get_alert_types()

    assert sample_alerts_after(61) == []
    assert sample_alerts_after(120) == [*["delivery_lag_seconds"] * 2, "queue_lag_seconds"]
    dispatch_notifications(environment)
    bodies = environment.fetch_values("SELECT content ->> 'body' FROM messages")
    emailed_series = sorted(re.search(r"\((.*?)\)", body)[1] for body in bodies)
    assert emailed_series == ["outbound", f"webhook {webhook_id}"]
    assert sample_alerts_after(0) == []


def sample_alert_subjects(environment, alert_type):
    environment.run_job("sample")
    return [
        alert["subject"] for alert in environment.staff.get(f"/alerts?type={alert_type}")["items"]
    ]


def test_feed_lag_alert_lasts_while_an_open_transaction_withholds_events(environment):
    with open_connection() as connection, connection.open_dry_run_transaction():
        connection.execute(
            build_event_insert_sql(t"(VALUES ('test', '{{}}'::jsonb)) AS new (type, data)")
        )
        environment.create_product("COD", 1)
        assert sample_alert_subjects(environment, "feed_lag_seconds") == []
        environment.execute_sql("UPDATE events SET at = at - interval '61 seconds'")
        assert sample_alert_subjects(environment, "feed_lag_seconds") == ["all"]
    assert sample_alert_subjects(environment, "feed_lag_seconds") == []


def test_delivery_backlog_alert_fires_after_5_minutes_and_clears(
    environment, http_server, monkeypatch
):
    definition = METRICS["delivery_backlog"]
    monkeypatch.setitem(METRICS, "delivery_backlog", copy.replace(definition, threshold=2))
    webhook_id = create_webhook(environment, http_server.url)["id"]
    place_orders(environment, 3)
    environment.drain_queues()
    environment.run_job("outbound.dispatch")
    assert sample_alert_subjects(environment, "delivery_backlog") == []
    environment.advance_time(seconds=301)
    assert sample_alert_subjects(environment, "delivery_backlog") == [f"webhook {webhook_id}"]
    environment.drain_queues()
    assert sample_alert_subjects(environment, "delivery_backlog") == []
