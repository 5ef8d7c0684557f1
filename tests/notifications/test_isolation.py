"""Concurrent delivery, and the isolation of working receivers from unresponsive ones."""

import pytest

from app.core import http_client
from app.core.db.connection import Connection
from app.notifications import delivery, leases, outbox
from harness.polling import wait_until
from tests.support.builders import build_calendar
from tests.support.notifications import (
    create_webhook,
    dispatch_notifications,
    place_orders,
    start_deliveries,
)


def subscribe_to_movements(environment, url):
    return environment.staff.post("/webhooks", {"url": url, "types": ["stock.moved"]})["id"]


def test_messages_share_connections_and_statements(environment, receiver, monkeypatch):
    receiver.delay_seconds = 0.05
    subscribe_to_movements(environment, f"{receiver.url}/ok")
    environment.create_products(400)
    statements, execute = [], Connection.execute
    monkeypatch.setattr(Connection, "execute", lambda *args: statements.append(1) or execute(*args))
    dispatch_notifications(environment)
    event_ids = [arrival.content["id"] for arrival in receiver.arrivals]
    assert len(event_ids) == len(set(event_ids)) == 400
    assert 1 < receiver.max_active_request_count <= delivery.MAX_WEBHOOK_CONCURRENCY
    assert len({arrival.client_port for arrival in receiver.arrivals}) < 200
    assert len(statements) < 50


def test_unresponsive_servers_delay_no_webhook_email_or_calendar(
    environment, receiver, smtp_server, http_server, monkeypatch
):
    for timeout_name in ("SOCKET_TIMEOUT_SECONDS", "TOTAL_TIMEOUT_SECONDS"):
        monkeypatch.setattr(http_client, timeout_name, 600)
    environment.create_unit()

    def sync_calendar(name, url):
        environment.staff.put(f"/units/lake/feeds/{name}", {"url": url})
        environment.staff.post(f"/units/lake/feeds/{name}/sync")

    for index in range(20):
        create_webhook(environment, f"{receiver.url}/silent")
        create_webhook(environment, f"{receiver.url}/drip-headers")
        sync_calendar(f"silent{index}", f"{receiver.url}/silent")
    place_orders(environment, 1)
    start_deliveries(environment)
    wait_until(lambda: receiver.stalled_request_count == 60)

    create_webhook(environment, f"{receiver.url}/ok")
    environment.create_buyer("hotel", email="chef@example.com").place_order(COD=1)
    http_server.response.set_data(build_calendar((1, 2)))
    sync_calendar("airbnb", http_server.url)
    start_deliveries(environment)
    wait_until(lambda: receiver.arrivals and smtp_server.arrivals and environment.get_nights())
    assert receiver.stalled_request_count == 60
    assert environment.fetch_value("SELECT count(last_error) FROM messages") == 0


@pytest.mark.parametrize(
    ("path", "timeout_name", "expected_error"),
    [
        ("silent", "SOCKET_TIMEOUT_SECONDS", "the server did not respond for 0.3 seconds"),
        ("drip-headers", "TOTAL_TIMEOUT_SECONDS", "the response took over 0.3 seconds"),
    ],
)
def test_stalled_webhook_times_out(
    environment, receiver, monkeypatch, path, timeout_name, expected_error
):
    monkeypatch.setattr(http_client, timeout_name, 0.3)
    create_webhook(environment, f"{receiver.url}/{path}")
    place_orders(environment, 1)
    dispatch_notifications(environment)
    assert environment.fetch_values("SELECT last_error FROM messages") == [expected_error]


def test_endless_body_delivers_a_webhook_but_fails_a_calendar(environment, receiver, monkeypatch):
    create_webhook(environment, f"{receiver.url}/drip-body")
    place_orders(environment, 1)
    dispatch_notifications(environment)
    assert environment.fetch_value("SELECT count(sent_at) FROM messages") == 1

    monkeypatch.setattr(http_client, "TOTAL_TIMEOUT_SECONDS", 0.3)
    environment.create_unit()
    environment.staff.put("/units/lake/feeds/airbnb", {"url": f"{receiver.url}/drip-body"})
    environment.staff.post("/units/lake/feeds/airbnb/sync")
    environment.drain_queues()
    assert "took over" in environment.staff.get("/units/lake/feeds/airbnb")["last_error"]


def test_events_wait_in_feed_while_webhook_has_full_backlog(environment, receiver):
    webhook_id = subscribe_to_movements(environment, f"{receiver.url}/ok")
    environment.execute_sql("UPDATE delivery_targets SET disabled_at = now() WHERE id <> 0")
    for _ in range(2):
        environment.create_products(outbox.MAX_DUE_MESSAGES // 2)
    environment.record_movement("P0000", "receipt", 1)
    dispatch_notifications(environment)
    assert environment.fetch_value("SELECT count(*) FROM messages") == outbox.MAX_DUE_MESSAGES
    environment.staff.post(f"/webhooks/{webhook_id}/enable")
    for _ in range(2):
        dispatch_notifications(environment)
    assert len(receiver.arrivals) == outbox.MAX_DUE_MESSAGES + 1


def test_dispatch_creates_messages_for_only_one_stalled_webhook(environment, receiver):
    webhook_ids = [subscribe_to_movements(environment, f"{receiver.url}/ok") for _ in range(5)]
    environment.create_product("COD", 1)
    environment.run_job("outbound.dispatch")
    environment.advance_time(seconds=3)
    subscribe_to_movements(environment, f"{receiver.url}/ok")
    environment.record_movement("COD", "receipt", 1)
    lease = leases.acquire_lease(webhook_ids[0])  # This webhook is overdue, but is being served.
    environment.run_job("outbound.dispatch")
    leases.release_lease(lease, None)
    # The served webhook, the new one and one of the four stalled ones get the second event.
    assert environment.fetch_value("SELECT count(*) FROM messages") == 5 + 3
    for _ in range(2):
        dispatch_notifications(environment)
    assert len(receiver.arrivals) == 5 + 6
