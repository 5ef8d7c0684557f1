"""`earmark up --demo`, run as a subprocess. The tests share one instance and run in file order."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest
import redis
import requests

from harness.instance import WORKING_TREE, Instance
from harness.polling import wait_until
from tests.support.builders import build_lines
from tests.support.client import ApiClient

CHECKOUT_STEPS = ("revalidate", "hard_lock", "pay", "allocate")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Yield a running demo instance. After it stops, assert that all its processes have exited."""
    short_intervals = {"sweep_seconds": 1, "grace_seconds": 0, "warning_seconds": 3}
    with Instance(tmp_path_factory.mktemp("up"), "--demo", **short_intervals) as instance:
        yield instance
        processes = instance.get_process_tree()
    _, running_processes = psutil.wait_procs(processes, timeout=5)
    assert running_processes == []


@pytest.fixture(scope="module")
def staff(demo):
    return ApiClient(demo.url, demo.create_staff_key())


def get_demo_order_id(demo):
    return re.search(r"Order (\S+),", demo.output)[1]


def test_flower_requires_password_and_lists_demo_order_tasks(demo):
    order_id = get_demo_order_id(demo)
    password = re.search(r"password (\w+)\)", demo.output)[1]
    assert requests.get(demo.flower_url).status_code == 401
    buyer = ApiClient(demo.url, re.search(r"Buyer key +(\S+)", demo.output)[1])
    assert buyer.get(f"/orders/{order_id}")["status"] == "confirmed"

    def get_task_names_if_complete():
        tasks = requests.get(f"{demo.flower_url}/api/tasks", auth=("earmark", password)).json()
        names = {task["name"] for task in tasks.values() if order_id in str(task["args"])}
        assert "upkeep.redrive" not in {task["name"] for task in tasks.values()}
        return len(names) == len(CHECKOUT_STEPS) and names

    assert wait_until(get_task_names_if_complete) == {f"checkout.{step}" for step in CHECKOUT_STEPS}


def test_flower_serves_only_health_check_without_password(demo):
    credentials = ("earmark", re.search(r"password (\w+)\)", demo.output)[1])
    for path in (
        "/metrics",
        "/broker",
        "/api/workers",
        "/api/queues/length",
        "/static/js/flower.js",
    ):
        url = demo.flower_url + path
        assert requests.get(url).status_code == 401
        assert requests.get(url, auth=("earmark", "wrong")).status_code == 401
        assert requests.get(url, auth=credentials).status_code == 200
    assert requests.get(f"{demo.flower_url}/healthcheck").text == "OK"


def test_later_start_adds_no_sample_order(demo, staff):
    orders = staff.get("/orders?customer=bistro")["items"]
    output = demo.run_command("demo", "show").stdout
    assert "Staff key" in output
    assert "sample order" not in output
    assert len(staff.get("/orders?customer=bistro")["items"]) == len(orders)


def test_idle_instance_holds_few_broker_connections(demo):
    with redis.Redis.from_url(demo.broker_url) as client:
        wait_until(lambda: len(client.client_list()) <= 25, timeout_seconds=10)


def test_logs_of_request_and_each_task_contain_order_id(demo):
    order_id, log_directory = get_demo_order_id(demo), demo.data_directory / "logs"
    log_text = "".join((log_directory / f"{name}.log").read_text() for name in ("web", "worker"))
    records = [json.loads(line) for line in log_text.splitlines() if order_id in line]
    assert [record.get("step") for record in records] == [None, *CHECKOUT_STEPS]


def test_beat_runs_expiry_warning_sweep_and_other_jobs_without_errors(demo, staff):
    product = {"sku": "SHORT_TTL", "name": "Short TTL", "price": 1, "ttl_seconds": 4}
    receipt = {"sku": "SHORT_TTL", "kind": "receipt", "quantity": 1}
    staff.put("/products", {"items": [product]})
    staff.post("/stock/movements", {"items": [receipt]})
    staff.create_cart(SHORT_TTL=1)
    wait_until(lambda: staff.get("/events?type=hold.expired")["items"])
    assert len(staff.get("/events?type=hold.expiring")["items"]) == 1
    with demo.connect_to_database() as connection:
        for table in ("tuning_runs", "metric_samples", "event_counts", "messages"):
            wait_until(lambda table=table: connection.execute(f"SELECT FROM {table}").rowcount)
    for log_path in (demo.data_directory / "logs").iterdir():
        assert "Traceback" not in log_path.read_text(), log_path


def test_up_with_data_directory_or_port_in_use_prints_one_line_error(demo, tmp_path):
    expected_error = f"Error: Earmark is already running in {demo.data_directory}.\n"
    assert demo.run_command("up").stderr == expected_error
    port_error = Instance(tmp_path, port=demo.env["EARMARK_PORT"]).run_command("up").stderr
    assert re.fullmatch(r"Error: Cannot listen on .* Set EARMARK_PORT.\n", port_error)


def test_order_during_database_outage_returns_503_and_retry_creates_one_order(demo, staff):
    body = {"customer": "grill", "lines": build_lines(RICE=1)}
    postgres_pid = demo.get_child_pids()["postgres"]
    demo.process.send_signal(signal.SIGSTOP)  # A running supervisor would restart PostgreSQL.
    try:
        os.kill(postgres_pid, signal.SIGQUIT)
        wait_until(lambda: psutil.Process(postgres_pid).status() == psutil.STATUS_ZOMBIE)
        error = staff.post("/orders", body, idempotency_key="k", expected_status=503)
        assert error["code"] == "database_unavailable"
        assert requests.get(f"{demo.url}/healthz").ok
    finally:
        demo.process.send_signal(signal.SIGCONT)
    # A response is truthy only if its status code is below 400.
    response = wait_until(lambda: staff.send_request("POST", "/orders", body, idempotency_key="k"))
    wait_until(lambda: staff.refresh_resource(response.json())["status"] == "confirmed")
    assert len(staff.get("/orders?customer=grill")["items"]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process.")
def test_instance_returns_503_while_files_cannot_be_written_and_then_recovers(demo, staff):
    """A file size limit of 0 stands for a full disk. A restarted PostgreSQL inherits it."""
    body = {"customer": "canteen", "lines": build_lines(RICE=1)}
    pids, supervisor = demo.get_child_pids(), psutil.Process(demo.process.pid)
    processes = [supervisor, *demo.get_process_tree("web"), *demo.get_process_tree("worker")]
    soft_limit, hard_limit = supervisor.rlimit(psutil.RLIMIT_FSIZE)
    seen_pids = {process.pid for process in supervisor.children()}

    def has_supervisor_retried():
        seen_pids.update(process.pid for process in supervisor.children())
        return len(seen_pids) >= len(pids) + 2

    try:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (0, hard_limit))
        os.kill(pids["postgres"], signal.SIGQUIT)
        wait_until(has_supervisor_retried)
        staff.post("/orders", body, idempotency_key="full", expected_status=503)
        assert requests.get(f"{demo.url}/readyz").status_code == 503
    finally:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (soft_limit, hard_limit))
    wait_until(lambda: requests.get(f"{demo.url}/readyz").ok)
    order = staff.post("/orders", body, idempotency_key="full")
    wait_until(lambda: staff.refresh_resource(order)["status"] == "confirmed")
    new_pids = demo.get_child_pids()
    assert [name for name in pids if new_pids[name] != pids[name]] == ["postgres"]
    assert psutil.pid_exists(new_pids["postgres"])


def test_example_client_places_order_and_prints_confirmation_event(demo, staff):
    script_path = WORKING_TREE.source_directory / "examples/client.py"
    command = [sys.executable, script_path, demo.url, "canteen", "FLOUR", "2"]
    env = os.environ | {"EARMARK_KEY": staff.api_key}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert result.stdout.split()[-1] == "order.confirmed"


def test_simulate_leaves_audit_clean_and_rejects_non_demo_installation(demo):
    assert "quick: " in demo.run_command("simulate", "--seconds", 4, "--buyers", 12).stdout
    assert demo.run_audit() == "clean"
    with demo.connect_to_database() as connection:
        connection.execute("UPDATE installation SET is_demo = false")
    assert "not a demo" in demo.run_command("simulate").stderr


def test_backup_restores_only_into_empty_database_and_passes_audit(demo, staff, tmp_path):
    backup_path, restored_instance = tmp_path / "earmark.dump", Instance(tmp_path)
    assert demo.run_command("backup", backup_path).returncode == 0
    assert "not empty" in demo.run_command("restore", backup_path).stderr
    assert "invariants hold" in restored_instance.run_command("restore", backup_path).stdout
    with restored_instance:
        restored_staff = ApiClient(restored_instance.url, staff.api_key)
        assert restored_staff.get("/products/SHORT_TTL") == staff.get("/products/SHORT_TTL")
