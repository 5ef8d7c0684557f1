"""Delivery by a real outbound worker."""

import signal

from harness.fake_receivers import FakeWebhookReceiver
from harness.polling import wait_until


def test_worker_serves_more_silent_receivers_than_threads_and_stops_without_duplicates(
    environment, request, override_settings, monkeypatch
):
    override_settings(allow_private_urls=True)
    monkeypatch.setenv("EARMARK_ALLOW_PRIVATE_URLS", "true")
    start_process = request.getfixturevalue("start_process")  # It copies the environment.
    with FakeWebhookReceiver(delay_seconds=2) as receiver:
        for path in [*["silent"] * 20, "ok"]:
            body = {"url": f"{receiver.url}/{path}", "types": ["stock.moved"]}
            environment.staff.post("/webhooks", body)
        environment.create_product("COD", 1)
        environment.run_job("outbound.dispatch")
        worker = start_process("outbound")
        wait_until(
            lambda: receiver.max_active_request_count and receiver.stalled_request_count == 20
        )
        assert environment.fetch_value("SELECT count(last_error) FROM messages") == 0
        worker.send_signal(signal.SIGTERM)
        receiver.release_requests()
        wait_until(lambda: worker.status == "exited")
    assert environment.fetch_value("SELECT count(sent_at) FROM messages") == 1
    assert environment.fetch_value("SELECT max(leased_until) <= now() FROM delivery_targets")
    assert "Traceback" not in worker.logs()
    assert "Unclosed" not in worker.logs()
