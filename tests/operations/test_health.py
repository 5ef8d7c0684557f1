"""The readiness probe, and responses while the database cannot be written."""

import errno
from contextlib import contextmanager

import pytest
import requests

from app.checkout.batches import MAX_BATCH_SIZE
from app.core.broker import QUEUES
from app.core.db.base import db
from app.core.db.engines import TRANSACTION_BIND
from app.core.db.installation import get_signing_secret
from app.operations.health import fetch_queue_lags
from tests.support.builders import build_lines
from tests.support.notifications import place_orders


def get_failed_checks(environment):
    response = requests.get(f"{environment.url}/readyz")
    failed_checks = {name for name, has_passed in response.json().items() if not has_passed}
    assert response.status_code == (503 if failed_checks else 200)
    return failed_checks - {"ready"}


@contextmanager
def set_database_default(environment, name, value):
    """Give the application's connections the setting `name`. Only new ones see its reset."""
    environment.execute_sql(f"ALTER DATABASE earmark SET {name} = {value}")
    db.engines[TRANSACTION_BIND].dispose()
    try:
        yield
    finally:
        environment.execute_sql(f"ALTER DATABASE earmark RESET {name}")


@pytest.fixture
def direct_database(pytestconfig):
    if pytestconfig.getoption("alternate_services"):
        pytest.skip("PgBouncer's server connections would not see a changed default.")


def test_readiness_probe_requires_recent_heartbeat(environment):
    assert get_failed_checks(environment) == {"worker_and_beat", "payments"}
    environment.record_heartbeat()
    assert get_failed_checks(environment) == set()
    environment.advance_time(seconds=11)
    assert get_failed_checks(environment) == {"worker_and_beat"}


def test_payments_worker_is_required_only_with_stripe(environment, override_settings):
    environment.record_heartbeat()
    environment.advance_time(seconds=41)
    environment.run_job("redrive")
    environment.drain_queues(*(set(QUEUES) - {"payments"}))
    assert get_failed_checks(environment) == {"payments"}
    lags = fetch_queue_lags(environment.connection)
    assert [queue for queue, seconds in lags.items() if seconds > 41] == ["payments"]
    override_settings(stripe_key=None)
    assert get_failed_checks(environment) == set()


def test_read_only_database_serves_reads_fails_readiness_and_recovers(environment, direct_database):
    environment.create_product("COD", 5)
    buyer, body = environment.create_buyer(), {"lines": build_lines(COD=1)}
    environment.record_heartbeat()
    with set_database_default(environment, "default_transaction_read_only", "on"):
        assert get_failed_checks(environment) == {"database"}
        error = buyer.post("/orders", body, idempotency_key="k", expected_status=503)
        assert error["code"] == "database_unavailable"
        assert buyer.get("/orders")["items"] == []
    order = buyer.post("/orders", body, idempotency_key="k")
    assert environment.complete_order(order)["status"] == "confirmed"
    environment.record_heartbeat()
    assert get_failed_checks(environment) == set()


def test_queued_orders_do_not_circulate_while_database_is_read_only(environment, direct_database):
    order_count = len(place_orders(environment, MAX_BATCH_SIZE + 2))
    with set_database_default(environment, "default_transaction_read_only", "on"):
        for _ in range(2 * order_count):
            if run_task := environment.fetch_task(["checkout"]):
                run_task()
        assert run_task is None
    environment.retry_overdue_tasks()
    assert len(environment.get_events("order.confirmed")) == order_count


def test_readiness_probe_fails_if_database_cannot_create_file(environment, direct_database):
    environment.record_heartbeat()
    try:
        with set_database_default(environment, "temp_file_limit", 0):
            assert "database" in get_failed_checks(environment)
    finally:
        db.engines[TRANSACTION_BIND].dispose()


def test_first_page_of_new_process_is_503_while_database_is_unavailable(
    environment, direct_database
):
    get_signing_secret.cache_clear()
    with set_database_default(environment, "session_preload_libraries", "missing"):
        response = requests.get(environment.url, headers={"Accept": "text/html"})
    assert response.status_code == 503
    assert "The service is busy or unavailable" in response.text
    assert requests.get(environment.url).ok


def test_upload_that_does_not_fit_on_disk_returns_503(environment, monkeypatch):
    def create_temporary_file(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("werkzeug.formparser.SpooledTemporaryFile", create_temporary_file)
    response = requests.post(f"{environment.url}/sign-in", files={"file": b"sku\n"})
    assert (response.status_code, response.json()["code"]) == (503, "overloaded")
