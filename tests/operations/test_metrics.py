"""Each metric, compared with an independently calculated value."""

from functools import partial

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from app.core.db.connection import open_connection
from app.events.log import build_event_insert_sql
from app.operations.metrics import METRICS
from tests.support.concurrency import run_concurrently
from tests.support.notifications import create_webhook, place_orders


def scrape_metrics(environment):
    """Return each sample's value, keyed by its unprefixed name followed by its label values."""
    headers = {"Authorization": f"Bearer {environment.staff.api_key}"}
    families = text_string_to_metric_families(
        requests.get(f"{environment.url}/metrics", headers=headers).text
    )
    return {
        " ".join([sample.name.removeprefix("earmark_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def test_blocking_ratio_is_weighted_by_value_and_excludes_lapsed_holds(environment):
    environment.create_product("COD", 10, price=30)
    environment.create_product("RICE", 100, price=1, vip_minimum=20)
    buyer = environment.create_buyer()
    buyer.create_cart(RICE=50)
    environment.advance_time(minutes=10)
    buyer.create_cart(COD=5, RICE=10)
    environment.advance_time(minutes=7)
    metrics = scrape_metrics(environment)
    assert metrics["blocking_ratio"] == (5 * 30 + 10 * 1) / (10 * 30 + 100 * 1)
    assert (metrics["product_blocking_ratio COD in main"], metrics["active_holds"]) == (0.5, 2)
    assert metrics["regular_availability_ratio"] == (100 - 10 - 20) / 100


@pytest.mark.parametrize("is_aggregated", [True, False])
def test_request_ratios_are_equal_before_and_after_aggregation(environment, is_aggregated):
    environment.create_product("BEEF", 10, vip_minimum=4)
    regular_buyer, vip_buyer = (
        environment.create_buyer(),
        environment.create_buyer("hotel", vip=True),
    )
    regular_buyer.create_cart(BEEF=5)  # Fully held.
    regular_buyer.create_cart(BEEF=2)  # 1 held, limited by the VIP minimum.
    if is_aggregated:
        run_concurrently(*[partial(environment.run_job, "tally")] * 2)
    vip_buyer.create_cart(BEEF=1)  # Fully held.
    vip_buyer.create_cart(BEEF=9)  # 3 held.
    vip_buyer.create_cart(BEEF=1)  # 0 held.
    regular_buyer.create_cart(BEEF=1)  # 0 held, regardless of the VIP minimum.
    metrics = scrape_metrics(environment)
    assert [
        metrics[f"{name}_ratio"] for name in ("partial_hold", "vip_shortage", "regular_cut")
    ] == [
        2 / 6,
        2 / 3,
        1 / 3,
    ]
    environment.advance_time(minutes=62)
    assert scrape_metrics(environment)["partial_hold_ratio"] == 0


def test_hold_metrics_report_expiry_extension_and_lifetime(environment):
    environment.create_product("COD", 1, ttl_seconds=240)
    buyer = environment.create_buyer()
    lapsed_cart = buyer.create_cart(COD=1)  # Lifetime: 240 s TTL + 60 s grace period.
    environment.advance_time(minutes=6)
    extended_cart = buyer.create_cart(COD=1)  # Lifetime: 100 s.
    for _ in range(2):
        environment.advance_time(seconds=50)
        buyer.send_keepalive(extended_cart)
    for cart in (lapsed_cart, extended_cart):
        environment.complete_order(buyer.check_out_cart(cart))
    metrics = scrape_metrics(environment)
    assert (metrics["checkout_expired_ratio"], metrics["hold_extension_ratio"]) == (0.5, 0.5)
    assert metrics["expired_holds"] == 1
    assert metrics["hold_life_seconds"] == pytest.approx(200, abs=5)


def test_pipeline_metrics_report_queue_depth_and_ages(environment):
    environment.create_product("COD", 9)
    environment.record_heartbeat()
    environment.create_buyer().place_order(COD=1)
    environment.run_next_task()
    environment.advance_time(seconds=100)
    environment.run_next_task()
    environment.advance_time(seconds=400)
    metrics = scrape_metrics(environment)
    assert metrics["queue_depth checkout"] == 1
    assert metrics["queue_depth carts"] == 0
    assert metrics["overdue_locks"] == 1
    ages = [
        metrics[name]
        for name in ("step_seconds hard_lock", "oldest_order_seconds", "beat_age_seconds")
    ]
    assert ages == pytest.approx([100, 400, 500], abs=5)
    assert {name.split()[0] for name in metrics} | {"product_blocking_ratio"} == {
        *METRICS,
        "observations",
    }


def test_feed_lag_is_the_age_of_the_first_event_behind_an_open_transaction(environment):
    with open_connection() as connection, connection.open_dry_run_transaction():
        connection.execute(
            build_event_insert_sql(t"(VALUES ('test', '{{}}'::jsonb)) AS new (type, data)")
        )
        environment.create_product("COD", 1)
        environment.execute_sql("UPDATE events SET at = at - interval '100 seconds'")
        assert scrape_metrics(environment)["feed_lag_seconds"] == pytest.approx(100, abs=20)
    assert scrape_metrics(environment)["feed_lag_seconds"] == 0


def test_delivery_lag_covers_undispatched_events_and_due_messages(environment, http_server):
    label = f"webhook {create_webhook(environment, http_server.url)['id']}"
    place_orders(environment, 3)
    environment.drain_queues()

    def scrape_backlog_and_lag():
        metrics = scrape_metrics(environment)
        return metrics[f"delivery_backlog {label}"], metrics[f"delivery_lag_seconds {label}"]

    environment.advance_time(seconds=100)
    assert scrape_backlog_and_lag() == (0, pytest.approx(100, abs=20))
    environment.run_job("outbound.dispatch")
    environment.advance_time(seconds=200)
    assert scrape_backlog_and_lag() == (3, pytest.approx(200, abs=20))
    environment.drain_queues()
    assert scrape_backlog_and_lag() == (0, 0)
