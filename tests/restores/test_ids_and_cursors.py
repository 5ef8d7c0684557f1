"""Cursors and ids after a plain pg_restore, with no Earmark command and no restart."""

import json
from functools import partial

import psycopg

from app.operations.migrations import migrate_database
from app.operations.restores import complete_restore_if_needed
from harness.polling import wait_until
from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently
from tests.support.feed_reader import FeedReader


def issue_ids(environment, buyer):
    """Return one new value of each sequence that the API shows."""
    order = environment.complete_order(buyer.place_order(COD=1))
    environment.record_movement("COD", "receipt", 1)
    environment.staff.post(f"/orders/{order['id']}/payments", {"amount": "1.00"})
    webhook = {"url": "https://erp.example/hook", "types": ["unit.*"]}
    return {
        "order": order["number"],
        "key": environment.staff.post("/keys", {"role": "integration", "name": "erp"})["id"],
        "webhook": environment.staff.post("/webhooks", webhook)["id"],
        "movement": environment.fetch_value("SELECT max(id) FROM stock_movements"),
        "payment": environment.fetch_value("SELECT max(entry_number) FROM manual_payments"),
    }


def test_every_cursor_continues_and_no_id_is_reused_however_often_a_backup_is_restored(
    environment, buyer, backup, http_server
):
    reader, filtered_reader = (
        FeedReader(environment.staff),
        FeedReader(environment.staff, "&type=order.paid"),
    )
    backup.dump_database()
    issued_ids = [issue_ids(environment, buyer)]
    for _ in range(2):
        event_count, paid_count = len(reader.read_to_end()), len(filtered_reader.read_to_end())
        backup.restore_database()
        environment.run_job("redrive")
        issued_ids.append(issue_ids(environment, buyer))
        new_types = reader.read_to_end()[event_count:]
        assert new_types[0] == "installation.restored"
        assert new_types.count("order.confirmed") == 1
        assert len(filtered_reader.read_to_end()) == paid_count + 1
    event_ids = [event["id"] for event in reader.received_events]
    for ids in (event_ids, *([issued[name] for issued in issued_ids] for name in issued_ids[0])):
        assert len(set(ids)) == len(ids)
        assert max(ids) < 2**53


def test_order_is_rejected_until_the_restore_is_completed_once(environment, buyer, backup):
    backup.dump_database()
    backup.restore_database()
    body = {"lines": build_lines(None, COD=1), "payment": {"method": "invoice"}}
    buyer.post("/orders", body, expected_status=503, idempotency_key="retried")
    run_concurrently(migrate_database, partial(environment.run_job, "redrive"))
    buyer.post("/orders", body, expected_status=202, idempotency_key="retried")
    migrate_database()
    assert len(environment.get_events("installation.restored")) == 1
    assert environment.get_alert_types() == ["installation_restored"]


def test_restore_is_not_completed_while_pg_restore_is_connected(environment, backup, server_urls):
    environment.execute_sql("UPDATE installation SET database_identity = NULL")
    with psycopg.connect(server_urls["DATABASE_URL"], application_name="pg_restore"):
        complete_restore_if_needed()
        assert environment.get_events("installation.restored") == []
    wait_until(
        lambda: complete_restore_if_needed() or environment.get_events("installation.restored")
    )


def test_webhook_continues_with_the_restore_event(environment, buyer, backup, http_server):
    def deliver_messages(expected_count):
        environment.run_job("outbound.dispatch")
        environment.drain_queues()
        wait_until(lambda: len(http_server.received_requests) == expected_count)

    types = ["order.confirmed", "installation.*"]
    environment.staff.post("/webhooks", {"url": http_server.url, "types": types})
    backup.dump_database()
    environment.complete_order(buyer.place_order(COD=1))
    deliver_messages(1)
    backup.restore_database()
    environment.run_job("redrive")
    environment.complete_order(buyer.place_order(COD=1))
    deliver_messages(3)
    types_by_id = {
        (event := json.loads(body))["id"]: event["type"]
        for body, _ in http_server.received_requests
    }
    assert [event_type for _, event_type in sorted(types_by_id.items())] == [
        "order.confirmed",
        "installation.restored",
        "order.confirmed",
    ]
