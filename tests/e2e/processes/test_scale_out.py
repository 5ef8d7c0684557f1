"""Several replicas of the Procfile's processes, sharing one external database and broker."""

import os
import subprocess
import sysconfig
import venv
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
import requests

from app.cli.local.ports import find_free_port, is_listening
from app.cli.local.processes import SupervisedProcess
from harness.fake_stripe import VALID_CARD
from harness.instance import WORKING_TREE
from harness.polling import wait_until
from tests.support.client import ApiClient, get_order_outcome
from tests.support.concurrency import run_concurrently

PROCFILE = (WORKING_TREE.source_directory / "Procfile").read_text()
PROCFILE_COMMANDS = dict(line.split(": ", 1) for line in PROCFILE.splitlines())


def create_buildpack_python(directory):
    """Create a virtual environment with Earmark's dependencies, but not Earmark. Return its bin."""
    venv.create(directory, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": directory}))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "earmark" not in path.name:
            (site_packages / path.name).symlink_to(path)
    return directory / "bin"


@pytest.fixture
def start_procfile_process(environment, celery_broker, tmp_path):
    """Run the release command, and yield a function that starts a Procfile process by name.

    After the test, assert that every process is still running.
    """
    env = os.environ | {
        "PATH": f"{create_buildpack_python(tmp_path / 'python')}:{os.defpath}",
        "PYTHONPATH": "",
        "BROKER_URL": "",
        "REDIS_URL": celery_broker.config()["url"],
        "EARMARK_HOST": "127.0.0.1",
        "EARMARK_FLOWER_PASSWORD": "for-the-test",
    }
    directory = WORKING_TREE.source_directory
    subprocess.run(PROCFILE_COMMANDS["release"], shell=True, env=env, cwd=directory, check=True)
    processes = []

    def start_child(name, **extra_env):
        log_path = tmp_path / f"{name}-{len(processes)}.log"
        options = {"env": env | extra_env, "cwd": directory}
        processes.append(
            SupervisedProcess(name, ["sh", "-c", PROCFILE_COMMANDS[name]], log_path, options)
        )
        processes[-1].start_process()

    yield start_child
    exited_names = [process.name for process in processes if not process.is_alive]
    for process in processes:
        process.kill_process_group()
    assert exited_names == []


def test_replicated_processes_with_duplicate_requests_sell_exactly_the_stock(
    environment, stripe, start_procfile_process
):
    """Run two web servers, three worker processes and two beat schedulers."""
    *web_ports, flower_port = ports = [find_free_port() for _ in range(3)]
    for port in web_ports:
        start_procfile_process("web", PORT=str(port))
    start_procfile_process("worker", EARMARK_WORKER_PROCESSES="2")
    start_procfile_process("flower", EARMARK_FLOWER_PORT=str(flower_port))
    for name in ("worker", "beat", "beat", "upkeep", "payments", "outbound"):
        start_procfile_process(name)
    wait_until(lambda: all(is_listening("127.0.0.1", port) for port in ports), timeout_seconds=120)
    urls = [f"http://127.0.0.1:{port}" for port in web_ports]
    wait_until(lambda: requests.get(f"{urls[0]}/readyz").ok)
    assert requests.get(f"{urls[0]}/docs").ok
    environment.create_product("COD", 25)
    api_key = environment.create_buyer(card=VALID_CARD).api_key
    clients = [ApiClient(url, api_key) for url in urls]

    def place_order_on_both_servers(index):
        options = {"method": "card" if index % 4 else "invoice", "idempotency_key": str(index)}
        order, duplicate = run_concurrently(
            *(partial(client.place_order, COD=1, **options) for client in clients)
        )
        assert order["id"] == duplicate["id"]
        wait_until(lambda: clients[0].refresh_resource(order)["status"] in ("confirmed", "failed"))
        return clients[1].refresh_resource(order)

    orders = run_concurrently(*(partial(place_order_on_both_servers, index) for index in range(40)))
    assert Counter(map(get_order_outcome, orders)) == {"confirmed": 25, "insufficient_stock": 15}
    assert len(stripe.charges) == sum(order["payment"]["status"] == "paid" for order in orders)
