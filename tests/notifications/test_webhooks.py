"""Outbound webhook delivery."""

import json

import pytest
from standardwebhooks import Webhook
from werkzeug import Response

from app.notifications import leases
from tests.support.forms import FormClient
from tests.support.notifications import create_webhook, dispatch_notifications, place_orders


def test_webhook_signature_verifies_with_reference_library(environment, http_server):
    secret, order_ids = (
        create_webhook(environment, http_server.url)["secret"],
        place_orders(environment, 3),
    )
    dispatch_notifications(environment)
    events = [Webhook(secret).verify(*request) for request in http_server.received_requests]
    assert sorted(event["data"]["order_id"] for event in events) == sorted(order_ids)


def test_webhooks_are_retried_with_stable_ids_after_receiver_outage(environment, http_server):
    webhook, http_server.response = (
        create_webhook(environment, http_server.url),
        Response(status=503),
    )
    place_orders(environment, 3)
    for seconds in (0, 0, *[3600] * 9):
        dispatch_notifications(environment, seconds)
    assert len(http_server.received_requests) == 10
    assert environment.get_alert_types() == ["outlet_failing"]
    deliveries_path = f"/webhooks/{webhook['id']}/deliveries"
    assert (
        environment.staff.get(deliveries_path)["items"][0]["last_error"]
        == "the server returned HTTP 503"
    )
    http_server.response = Response()
    dispatch_notifications(environment, 3600)
    assert [delivery["state"] for delivery in environment.staff.get(deliveries_path)["items"]] == [
        "sent"
    ] * 3
    replay_body = {"id": environment.staff.get(deliveries_path)["items"][0]["id"]}
    assert environment.staff.post(f"/webhooks/{webhook['id']}/replay", replay_body)["replayed"] == 1
    dispatch_notifications(environment)
    webhook_ids = [headers["Webhook-Id"] for _, headers in http_server.received_requests]
    assert (len(webhook_ids), len(set(webhook_ids)), environment.get_alert_types()) == (14, 3, [])


def test_replay_by_webhook_id_is_sent_immediately(environment, http_server):
    replay_path = f"/webhooks/{create_webhook(environment, http_server.url)['id']}/replay"
    http_server.response = Response(status=503)
    (order_id,) = place_orders(environment, 1)
    dispatch_notifications(environment)
    environment.execute_sql(
        "UPDATE delivery_targets SET paused_until = now() + interval '1 minute'"
    )
    environment.staff.post(replay_path, {"id": http_server.received_requests[0][1]["Webhook-Id"]})
    dispatch_notifications(environment)
    assert len(http_server.received_requests) == 2
    environment.staff.post(replay_path, {"id": order_id}, expected_status=404)


def test_410_disables_webhook_until_enabled_without_losing_events(environment, http_server):
    path = f"/webhooks/{create_webhook(environment, http_server.url)['id']}"
    http_server.response = Response(status=410)
    order_ids = place_orders(environment, 2)
    dispatch_notifications(environment)
    order_ids |= place_orders(environment, 1)
    http_server.response = Response()
    dispatch_notifications(environment, 4 * 86400)
    assert len(http_server.received_requests) == 1
    assert environment.staff.get("/webhooks")["items"][0]["disabled_at"]
    assert environment.get_alert_types() == ["webhook_disabled"]

    assert environment.staff.post(f"{path}/enable")["disabled_at"] is None
    dispatch_notifications(environment)
    events = [json.loads(body) for body, _ in http_server.received_requests[1:]]
    assert sorted(event["data"]["order_id"] for event in events) == sorted(order_ids)
    assert environment.get_alert_types() == []


@pytest.mark.parametrize("action", ["replay", "remove"])
def test_replay_or_removal_clears_disabled_alert(environment, http_server, action):
    path = f"/webhooks/{create_webhook(environment, http_server.url)['id']}"
    http_server.response = Response(status=410)
    place_orders(environment, 1)
    dispatch_notifications(environment)
    http_server.response = Response()
    if action == "replay":
        environment.staff.post(f"{path}/replay", {})
    else:
        environment.staff.delete(path)
    dispatch_notifications(environment)
    assert len(http_server.received_requests) == (2 if action == "replay" else 1)
    assert environment.get_alert_types() == []


def test_staff_enable_disabled_webhook_in_console(environment, http_server):
    webhook_id = create_webhook(environment, http_server.url)["id"]
    http_server.response = Response(status=410)
    place_orders(environment, 1)
    dispatch_notifications(environment)
    with FormClient(environment.url, environment.invite_user()) as browser:
        for path in (f"/ops/webhooks/{webhook_id}", "/ops/webhooks"):
            assert "address is gone" in browser.get_page(path).text
        browser.submit_form(f"/ops/webhooks/{webhook_id}/enable")
        assert "address is gone" not in browser.get_page("/ops/webhooks").text


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_pauses_every_message_of_webhook(environment, http_server, status):
    create_webhook(environment, http_server.url)
    http_server.response = Response(status=status, headers={"Retry-After": "1000"})
    place_orders(environment, 3)
    dispatch_notifications(environment)
    http_server.response = Response()
    dispatch_notifications(environment, 900)
    assert len(http_server.received_requests) == 1
    dispatch_notifications(environment, 301)
    assert len(http_server.received_requests) == 1 + 3


def test_redirect_is_a_failure_and_is_not_followed(environment, http_server):
    webhook = create_webhook(environment, http_server.url)
    http_server.response = Response(status=307, headers={"Location": "/moved"})
    place_orders(environment, 1)
    dispatch_notifications(environment)
    (delivery,) = environment.staff.get(f"/webhooks/{webhook['id']}/deliveries")["items"]
    assert (delivery["state"], len(http_server.received_requests)) == ("pending", 1)


def test_credentials_and_query_of_url_are_sent_unchanged(environment, http_server):
    requests = []
    http_server.response = lambda request: requests.append(request) or Response()
    url = http_server.url.replace("//", "//shop:p%40ss@")
    create_webhook(environment, f"{url}/hook?signature=a%2Fb%3D")
    place_orders(environment, 1)
    dispatch_notifications(environment)
    (request,) = requests
    assert (request.authorization.password, request.query_string) == ("p@ss", b"signature=a%2Fb%3D")


def test_messages_are_sent_once_after_lease_of_crashed_worker_expires(environment, http_server):
    webhook_id = create_webhook(environment, http_server.url)["id"]
    leases.acquire_lease(webhook_id)
    place_orders(environment, 2)
    dispatch_notifications(environment)
    assert http_server.received_requests == []
    dispatch_notifications(environment, leases.LEASE_SECONDS)
    assert len(http_server.received_requests) == 2
