"""Shared fixtures: one PostgreSQL, broker and web server per run, and empty tables per test."""

import gc
import logging
import os
import shutil
from contextlib import ExitStack, closing
from functools import partial

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from werkzeug.security import generate_password_hash

from app.cli.local import programs, servers
from app.cli.local.ports import find_free_port
from app.core import broker
from app.core.db.connection import open_connection
from app.core.memory import tune_gc_for_startup
from app.core.settings import get_settings
from app.operations.audit.runner import run_audit
from app.operations.migrations import migrate_database
from app.web.application import create_app
from harness.fake_stripe import WEBHOOK_SECRET, FakeStripe
from harness.http_server import serve_wsgi_app
from harness.instance import run_server
from tests.support.alternate_services import create_pgbouncer_server, create_rabbitmq_server
from tests.support.audit import PreparedAudit
from tests.support.environment import TestEnvironment
from tests.support.event_payloads import assert_events_match_payloads
from tests.support.fake_http_server import FakeHttpServer
from tests.support.wsgi_adapter import LOCAL_APPS

# No test crashes the shared PostgreSQL server, so it need not be durable.
POSTGRES_FLAGS = ["--fsync=off", "--full_page_writes=off", "--jit=off"]
# Without these, each backend returns its heap to the kernel after every large statement.
POSTGRES_MALLOC_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": str(16 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
# The default cost takes 0.1 s for each hash. The tests that start `earmark up` still use it.
PASSWORD_HASH_METHOD = "scrypt:512:8:1"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-programs",
        action="store_true",
        help="Fail, rather than skip, a test that needs a program that is not installed.",
    )
    parser.addoption(
        "--alternate-services",
        action="store_true",
        help="Use RabbitMQ as the broker, and connect to PostgreSQL through PgBouncer.",
    )


def pytest_configure():
    tune_gc_for_startup()


def pytest_collection_finish():
    """Keep the collector from scanning every imported module again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def server_urls(tmp_path_factory, pytestconfig):
    """Start PostgreSQL and a broker, and yield their URLs by environment variable name."""
    directory, installed_programs = (
        tmp_path_factory.mktemp("servers"),
        programs.install_server_programs(),
    )
    with ExitStack() as stack:

        def start_server(server):
            return stack.enter_context(run_server(server))

        postgres = servers.create_postgres_server(directory, installed_programs)
        postgres.process.command += POSTGRES_FLAGS
        postgres.process.popen_options["env"] |= POSTGRES_MALLOC_ENVIRONMENT
        database_url = start_server(postgres)
        if pytestconfig.getoption("alternate_services"):
            database_url = start_server(create_pgbouncer_server(directory, database_url))
            broker_url = start_server(create_rabbitmq_server(directory))
        else:
            broker_url = start_server(servers.create_valkey_server(directory, installed_programs))
        yield {"DATABASE_URL": database_url, "BROKER_URL": broker_url}


@pytest.fixture(scope="session")
def stripe_server():
    with FakeStripe() as server:
        yield server


@pytest.fixture(scope="session")
def app_url(server_urls, stripe_server, tmp_path_factory):
    """Migrate the database, serve the web application in this process, and yield its base URL."""
    port = find_free_port()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("EARMARK_")]:
            patch.delenv(name)
        for name, value in {
            **server_urls,
            "EARMARK_DATA_DIR": tmp_path_factory.mktemp("data"),
            "EARMARK_PORT": port,
            "EARMARK_KEYLESS_PER_MINUTE": 1_000_000,
            "EARMARK_STRIPE_KEY": "sk_test_fake",
            "EARMARK_STRIPE_WEBHOOK_SECRET": WEBHOOK_SECRET,
            "EARMARK_STRIPE_URL": stripe_server.url,
        }.items():
            patch.setenv(name, str(value))
        get_settings.cache_clear()
        patch.setattr(
            "app.accounts.users.generate_password_hash",
            partial(generate_password_hash, method=PASSWORD_HASH_METHOD),
        )
        app = create_app()
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        with app.app_context(), serve_wsgi_app(app, port) as url:
            migrate_database()
            patch.setitem(LOCAL_APPS, url, app)
            stripe_server.webhook_url = f"{url}/api/v1/stripe/webhook"
            yield url


@pytest.fixture(scope="session")
def get_audit_findings(app_url, server_urls, pytestconfig):
    """Yield a faster equivalent of `run_audit`. PgBouncer would not keep its session."""
    with closing(PreparedAudit(server_urls["DATABASE_URL"])) as audit:
        yield run_audit if pytestconfig.getoption("alternate_services") else audit.get_findings


@pytest.fixture
def environment(app_url, stripe_server, get_audit_findings, request, monkeypatch):
    """Yield a `TestEnvironment` with empty tables and queues.

    After the test, assert that every event matches its declared payload and, unless the test is
    marked `corrupts_data`, that the audit finds no violation.

    Unless the test is marked `postpones_work`, tasks wait long for a lock. Otherwise a race on a
    slow machine could postpone a task until a job that the test does not run.
    """
    if "postpones_work" not in request.keywords:
        for module in ("app.carts.changes", "app.checkout.pipeline"):
            monkeypatch.setattr(f"{module}.BRIEF_LOCK_TIMEOUT_SECONDS", 10)
    stripe_server.reset_state()
    with open_connection() as connection:
        environment = TestEnvironment(app_url, connection)
        environment.reset_state()
        yield environment
        environment.close_broker_connection()
        assert_events_match_payloads(environment.fetch_rows("SELECT type, data FROM events"))
    if "corrupts_data" not in request.keywords:
        assert get_audit_findings() == []


@pytest.fixture
def stripe(environment, stripe_server):
    """Return the `FakeStripe`, which `environment` has reset."""
    return stripe_server


@pytest.fixture
def override_settings(app_url, monkeypatch):
    """Return a function that overrides settings until the test ends."""

    def set_values(**values):
        for name, value in values.items():
            monkeypatch.setattr(get_settings(), name, value)

    monkeypatch.setattr(broker, "_circuit_open_until", 0)  # Close the publisher's circuit breaker.
    return set_values


@pytest.fixture
def use_broker(override_settings):
    """Yield a function that makes this process use the broker at a URL until the test ends."""

    def set_broker_url(url):
        override_settings(broker_url=url)
        broker.get_publisher.cache_clear()

    yield set_broker_url
    broker.get_publisher.cache_clear()


@pytest.fixture
def http_server(override_settings):
    """Yield a `FakeHttpServer`, and allow the application to call its loopback address."""
    override_settings(allow_private_urls=True)
    with FakeHttpServer() as server:
        yield server


@pytest.fixture(scope="session")
def find_program(pytestconfig):
    """Return a function that returns the path of the first of `names` that is installed.

    If none is installed, it skips the test, or fails it under `--require-programs`.
    """

    def find_executable(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        end_test = pytest.fail if pytestconfig.getoption("require_programs") else pytest.skip
        return end_test(f"The program {names[0]} is not installed.")

    return find_executable
