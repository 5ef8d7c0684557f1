"""Fake receivers."""

import pytest
from pydantic import AnyUrl

from app.core import background
from harness.fake_receivers import FakeMailServer, FakeWebhookReceiver


@pytest.fixture
def smtp_server(override_settings):
    with FakeMailServer(enable_SMTPUTF8=False) as server:
        override_settings(
            smtp_url=AnyUrl(f"smtp://127.0.0.1:{server.port}"), alert_email="ops@example.com"
        )
        yield server


@pytest.fixture
def receiver(environment, override_settings):
    override_settings(allow_private_urls=True)
    with FakeWebhookReceiver() as server:
        yield server
        server.release_requests()
        assert background.wait_for_jobs(timeout_seconds=60)
