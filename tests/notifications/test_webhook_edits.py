"""Editing, pausing and resuming webhooks, and replacing their secrets."""

import json
import re
from unittest.mock import ANY

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from werkzeug import Response

from app.notifications import leases
from app.notifications.rules import AttemptResult, Outcome
from app.operations.delivery_lag import fetch_delivery_backlogs
from tests.support.fake_http_server import FakeHttpServer
from tests.support.forms import FormClient
from tests.support.notifications import create_webhook, dispatch_notifications, place_orders


def list_order_ids(server):
    return sorted(json.loads(body)["data"]["order_id"] for body, _ in server.received_requests)


def test_paused_webhook_loses_nothing(environment, http_server):
    staff, path = (
        environment.staff,
        f"/webhooks/{create_webhook(environment, http_server.url)['id']}",
    )
    assert staff.patch(path, {"is_paused": True})["types"] == ["order.confirmed"]
    order_ids = place_orders(environment, 3)
    dispatch_notifications(environment)
    staff.post(f"{path}/replay")
    dispatch_notifications(environment, 40 * 86400)
    assert http_server.received_requests == []
    assert [item.label for item in fetch_delivery_backlogs(environment.connection)] == ["mail"]
    staff.patch(path, {"is_paused": False})
    dispatch_notifications(environment)
    assert list_order_ids(http_server) == sorted(order_ids)


@pytest.mark.parametrize("status", [410, 503])
def test_new_url_is_sent_pending_messages_at_once(environment, http_server, status):
    http_server.response = Response(status=status)
    webhook = create_webhook(environment, http_server.url)
    order_ids = place_orders(environment, 2)
    dispatch_notifications(environment)
    with FakeHttpServer() as new_server:
        environment.staff.patch(f"/webhooks/{webhook['id']}", {"url": new_server.url})
        dispatch_notifications(environment)
        assert list_order_ids(new_server) == sorted(order_ids)
        Webhook(webhook["secret"]).verify(*new_server.received_requests[0])
    assert environment.get_alert_types() == []


@pytest.mark.parametrize("edit", ["pause", "url", "secret"])
def test_edit_stops_running_delivery(environment, http_server, edit):
    webhook_id = create_webhook(environment, http_server.url)["id"]
    path, lease = f"/webhooks/{webhook_id}", leases.acquire_lease(webhook_id)
    leases.record_attempts(lease, [], is_target_working=True)
    assert lease.is_usable
    if edit == "secret":
        environment.staff.post(f"{path}/secret")
    else:
        body = {"is_paused": True} if edit == "pause" else {"url": f"{http_server.url}/new"}
        environment.staff.patch(path, body)
    leases.record_attempts(lease, [], is_target_working=True)
    assert not lease.is_usable
    leases.release_lease(lease, AttemptResult(Outcome.GONE, "the server returned HTTP 410"))
    assert (environment.staff.get(path)["disabled_at"] is None) == (edit == "url")


@pytest.mark.parametrize("overlap_seconds", [0, 3600])
def test_old_secret_signs_only_during_overlap(environment, http_server, overlap_seconds):
    webhook = create_webhook(environment, http_server.url)
    path = f"/webhooks/{webhook['id']}"
    rotated = environment.staff.post(f"{path}/secret", {"overlap_seconds": overlap_seconds})
    assert rotated["version"] == 2
    assert "whsec_" not in json.dumps(environment.staff.get(path))
    if overlap_seconds:
        place_orders(environment, 1)
        dispatch_notifications(environment)
        for secret in (webhook["secret"], rotated["secret"]):
            Webhook(secret).verify(*http_server.received_requests[-1])
    place_orders(environment, 1)
    dispatch_notifications(environment, overlap_seconds)
    Webhook(rotated["secret"]).verify(*http_server.received_requests[-1])
    with pytest.raises(WebhookVerificationError):
        Webhook(webhook["secret"]).verify(*http_server.received_requests[-1])


def test_mail_target_is_not_editable(environment):
    environment.staff.patch("/webhooks/0", {"is_paused": True}, expected_status=404)


def test_console_edits_pauses_and_rotates(environment, http_server):
    path = f"/webhooks/{create_webhook(environment, http_server.url)['id']}"
    url = f"{http_server.url}/new"
    with FormClient(environment.url, environment.invite_user()) as console:
        page_path = f"/ops{path}"
        console.open_form(page_path, page_path, is_paused="true")()
        console.open_form(page_path, page_path, url=ANY)(url=url, types="order.confirmed, price.*")
        assert "Events: " in console.open_form(page_path, page_path, url=url)(types="prise.*").text
        webhook = environment.staff.get(path)
        assert (webhook["url"], webhook["is_paused"]) == (url, True)
        assert webhook["types"] == ["order.confirmed", "price.*"]
        page = console.open_form(page_path, f"{page_path}/secret")(overlap_hours="2").text
        console.open_form(page_path, page_path, is_paused="false")()
    place_orders(environment, 1)
    dispatch_notifications(environment)
    Webhook(re.search(r"whsec_[\w+/=]+", page)[0]).verify(*http_server.received_requests[0])
