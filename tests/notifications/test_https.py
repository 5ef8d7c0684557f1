"""Webhook delivery to a receiver that uses TLS."""

import ssl
from contextlib import ExitStack

import pytest
from standardwebhooks import Webhook

from app.core import http_client
from tests.support.certificates import create_certificate
from tests.support.fake_http_server import FakeHttpServer
from tests.support.notifications import create_webhook, dispatch_notifications, place_orders


@pytest.fixture
def start_receiver(override_settings, tmp_path, monkeypatch):
    """Return a function that starts an HTTPS receiver on 127.0.0.1."""
    override_settings(allow_private_urls=True)

    def start_server(certified_host="127.0.0.1", is_trusted=True):
        create_certificate(path := tmp_path / "server.pem", certified_host)
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(path))
        http_client._get_session.cache_clear()  # A session reads SSL_CERT_FILE when it is created.
        tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls_context.load_cert_chain(path)
        return stack.enter_context(FakeHttpServer(tls_context))

    with ExitStack() as stack:
        yield start_server
    http_client._get_session.cache_clear()


def test_webhook_is_delivered_over_https(environment, start_receiver):
    receiver = start_receiver()
    assert receiver.url.startswith("https://")
    secret = create_webhook(environment, receiver.url)["secret"]
    order_ids = place_orders(environment, 2)
    dispatch_notifications(environment)
    events = [Webhook(secret).verify(*request) for request in receiver.received_requests]
    assert sorted(event["data"]["order_id"] for event in events) == sorted(order_ids)


@pytest.mark.parametrize("options", [{"is_trusted": False}, {"certified_host": "127.0.0.3"}])
def test_unverified_receiver_gets_nothing_and_message_is_kept(environment, start_receiver, options):
    receiver = start_receiver(**options)
    webhook = create_webhook(environment, receiver.url)
    place_orders(environment, 1)
    dispatch_notifications(environment)
    (delivery,) = environment.staff.get(f"/webhooks/{webhook['id']}/deliveries")["items"]
    assert (receiver.received_requests, delivery["state"]) == ([], "pending")
    assert "CertificateError" in delivery["last_error"]
