"""Starting the current version on a data directory, or a backup, that Earmark 0.1.0 made."""

import json
import os
import pwd
import tarfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import requests

from app.cli.local import programs, servers
from harness.fake_stripe import WEBHOOK_SECRET, FakeStripe
from harness.instance import Instance
from harness.polling import wait_until
from tests.e2e.upgrade.relocation import Relocation
from tests.support.client import ApiClient
from tests.support.fake_http_server import FakeHttpServer

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"


def extract_data_directory(instance):
    with tarfile.open(FIXTURE_DIRECTORY / "data_directory.tar.xz") as archive:
        archive.extractall(instance.data_directory.parent, filter="data")
    # Extraction restores neither owners nor directory modes, and PostgreSQL checks both.
    cluster_directory = instance.data_directory / "postgres"
    cluster_directory.chmod(0o700)
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        for path in (cluster_directory, *cluster_directory.rglob("*")):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)


def restore_backup(instance):
    result = instance.run_command("restore", FIXTURE_DIRECTORY / "backup.dump")
    assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def connect_to_stopped_instance(instance):
    """Run only PostgreSQL on `instance`'s data directory, and yield a connection to it."""
    server = servers.create_postgres_server(
        instance.data_directory, programs.install_server_programs()
    )
    server.process.start_process()
    try:
        wait_until(server.is_ready)
        with psycopg.connect(server.url, autocommit=True) as connection:
            yield connection
    finally:
        server.process.send_stop_signal()
        server.process.kill_process_group(60)


def restore_stripe_state(stripe, objects, interrupted_request):
    """Load `objects`, and repeat the charge whose response the old version never received."""
    stripe.objects.update(objects)
    with requests.Session() as session:
        session.trust_env = False
        session.post(
            stripe.url + interrupted_request["path"],
            interrupted_request["form"],
            headers={"Idempotency-Key": interrupted_request["idempotency_key"]},
            timeout=60,
        ).raise_for_status()
    stripe.events.clear()  # No webhook reports this charge, so Earmark has to ask Stripe for it.


@pytest.fixture(
    scope="module",
    params=[extract_data_directory, restore_backup],
    ids=["data_directory", "backup"],
)
def upgrade(request, tmp_path_factory):
    """Yield the upgraded, running instance, with its fakes, clients and relocated manifest."""
    manifest_text = (FIXTURE_DIRECTORY / "manifest.json").read_text()
    original = json.loads(manifest_text)
    with FakeStripe() as stripe, FakeHttpServer() as http_server:
        instance = Instance(
            tmp_path_factory.mktemp("upgrade"),
            stripe_key="sk_test_fake",
            stripe_webhook_secret=WEBHOOK_SECRET,
            stripe_url=stripe.url,
            allow_private_urls=True,
        )
        stripe.webhook_url = f"{instance.url}/api/v1/stripe/webhook"
        request.param(instance)

        urls = {"earmark": instance.url, "stripe": stripe.url, "http_server": http_server.url}
        relocation = Relocation.from_creation_time(
            datetime.fromisoformat(original["created_at"]),
            {origin: urls[name] for name, origin in original["origins"].items()},
        )
        with connect_to_stopped_instance(instance) as connection:
            relocation.rewrite_database(connection)
            if request.param is restore_backup:  # The restore itself happened in the present.
                connection.execute("UPDATE restore_scans SET restored_at = now(), due_at = now()")
        manifest = json.loads(relocation.rewrite_text(manifest_text))
        # The stored response is encrypted, so the database still has its original timestamps.
        manifest["idempotent_request"] = original["idempotent_request"]
        restore_stripe_state(stripe, **manifest["stripe"])

        with instance:
            staff = ApiClient(instance.url, manifest["staff_key"])
            yield SimpleNamespace(
                instance=instance,
                is_restored=request.param is restore_backup,
                manifest=manifest,
                stripe=stripe,
                http_server=http_server,
                staff=staff,
                buyer=ApiClient(instance.url, manifest["buyer_key"]),
                guest=ApiClient(instance.url, manifest["guest_token"]),
                # These are fetched before any test can change the resources.
                initial_responses={path: staff.get(path) for path in manifest["responses"]},
            )
            assert instance.run_audit() == "clean"
