"""Fixtures that run pytest-celery's `celery_setup` on local processes instead of Docker."""

import os
from typing import override

import pytest
from pytest_celery import CeleryTestBroker, CeleryTestContainer, CeleryTestWorker

from app.cli.local import programs, servers
from app.cli.local.processes import SupervisedProcess
from harness.instance import WORKING_TREE
from harness.polling import wait_until
from tests.support.alternate_services import create_rabbitmq_server


class ProcessContainer(CeleryTestContainer):
    """Start `process`, wait until `is_ready` returns true, and expose it as a container."""

    def __init__(self, process, is_ready, url=None):
        self.process, self._is_ready, self._url = process, is_ready, url
        self.restart()

    name = id = property(lambda self: self.process.name)
    status = property(lambda self: "running" if self.process.is_alive else "exited")
    celeryconfig = property(lambda self: {"url": self._url, "host_url": self._url})

    def worker_name(self):
        return self.name

    def worker_queue(self):
        return "checkout"

    @override
    def logs(self):
        return self.process.log_path.read_text()

    @override
    def ready(self):
        return wait_until(self._is_ready)

    @override
    def reload(self):
        pass

    @override
    def kill(self, signal=None):
        self.process.kill_process_group()

    @override
    def restart(self, timeout=None):
        self.kill()
        self.process.start_process()
        self.ready()

    @override
    def teardown(self):
        self.kill()

    def send_signal(self, signal_number):
        """Send `signal_number` to the process group of the process."""
        os.killpg(self.process.os_process.pid, signal_number)


@pytest.fixture
def celery_backend_cluster():
    return None


@pytest.fixture
def celery_broker(tmp_path, use_broker, pytestconfig):
    """Start a broker for this test only, and make the web application publish to it."""
    if pytestconfig.getoption("alternate_services"):
        server = create_rabbitmq_server(tmp_path)
    else:
        server = servers.create_valkey_server(tmp_path, programs.install_server_programs())
    node = CeleryTestBroker(ProcessContainer(server.process, server.is_ready, server.url))
    use_broker(server.url)
    yield node
    node.teardown()


@pytest.fixture
def start_process(celery_broker, tmp_path):
    """Yield a function that runs `earmark <name>`, as the Procfile does, until the test ends."""
    env, containers = os.environ | {"BROKER_URL": celery_broker.config()["url"]}, []

    def start_container(name):
        process = SupervisedProcess(
            name, [*WORKING_TREE.command, name], tmp_path / f"{name}.log", {"env": env}
        )
        containers.append(ProcessContainer(process, lambda: process.is_alive))
        return containers[-1]

    yield start_container
    for container in containers:
        container.teardown()


@pytest.fixture
def celery_worker(environment, start_process, celery_setup_app):
    return CeleryTestWorker(start_process("worker"), celery_setup_app)
