"""Each form of broker URL, on real servers, and connections that go silent."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest
import redis
from celery import Celery

from app.cli.local.ports import LOOPBACK_HOST, find_free_port, is_listening
from app.cli.local.processes import SupervisedProcess
from app.cli.local.programs import install_server_programs
from app.cli.local.servers import Server
from app.core import broker
from app.core.settings import Settings, SetupError, get_settings
from app.operations import health
from app.web.rate_limits import consume_rate_limit
from harness.instance import Instance, run_server
from harness.polling import wait_until
from harness.tcp_proxy import TcpProxy
from tests.support.certificates import create_certificate
from tests.support.concurrency import run_concurrently


@pytest.fixture(scope="module")
def valkey(tmp_path_factory):
    """Run Valkey on TCP, TLS and a Unix socket, and a sentinel. Yield the values for their URLs."""
    directory = tmp_path_factory.mktemp("valkey")
    create_certificate(certificate := directory / "server.pem", LOOPBACK_HOST)
    port, tls_port, sentinel_port, closed_port = (find_free_port() for _ in range(4))
    with ExitStack() as stack:
        socket_path = f"{stack.enter_context(TemporaryDirectory())}/valkey.sock"

        def start_server(name, port, config):
            config_path = directory / f"{name}.conf"
            config_path.write_text(f"bind {LOOPBACK_HOST}\nport {port}\n{config}")
            command = [str(install_server_programs() / f"valkey-{name}"), str(config_path)]
            process = SupervisedProcess(name, command, directory / f"{name}.log")
            stack.enter_context(
                run_server(Server(process, "", partial(is_listening, LOOPBACK_HOST, port)))
            )

        start_server(
            "server",
            port,
            f'save ""\nrequirepass p@ss\nunixsocket {socket_path}\ntls-port {tls_port}\n'
            f"tls-cert-file {certificate}\ntls-key-file {certificate}\ntls-auth-clients no\n",
        )
        start_server(
            "sentinel",
            sentinel_port,
            f"requirepass other\nsentinel monitor main {LOOPBACK_HOST} {port} 1\n"
            "sentinel auth-pass main p@ss\n",
        )
        login = f":p%40ss@{LOOPBACK_HOST}"
        yield {
            "tcp": f"{login}:{port}",
            "tls": f"{login}:{tls_port}",
            "tls_wrong_host": f":p%40ss@localhost:{tls_port}",
            "sentinel": f"{login}:{sentinel_port}",
            "closed": f"{login}:{closed_port}",
            "socket": f":p%40ss@{socket_path}",
            "ca": certificate,
        }


@pytest.mark.parametrize(
    "url",
    [
        "redis://{tcp}/2",
        "valkey://{tcp}/2",
        "rediss://{tls}/2?ssl_ca_certs={ca}",
        "valkeys://{tls}/2?ssl_ca_certs={ca}",
        "rediss://{tls}/2?ssl_cert_reqs=CERT_NONE",
        "rediss://{tls_wrong_host}/2?ssl_ca_certs={ca}&ssl_check_hostname=false",
        "redis+socket://{socket}?virtual_host=2",
        "sentinel://{closed}/2;sentinel://{sentinel}/2?master_name=main&sentinel_password=other",
    ],
)
def test_url_carries_tasks_and_rate_limits(valkey, use_broker, url):
    use_broker(url.format_map(valkey))
    key = uuid4().hex
    broker.publish_task(broker.build_task("carts.apply_changes", key))
    celery = broker.configure_celery(Celery(set_as_current=False))
    with (
        celery.connection_for_read() as connection,
        connection.SimpleQueue(celery.amqp.queues["carts"], no_ack=True) as queue,
    ):
        assert queue.get(timeout=30).payload[0] == [key]
    assert [consume_rate_limit(1, key) for _ in range(2)] == [True, False]
    with redis.Redis.from_url("redis://{tcp}/2".format_map(valkey)) as client:
        assert client.mget(client.keys(f"*{key}*")) == [b"2"]


@pytest.mark.parametrize(
    "url", ["rediss://{tls}", "valkeys://{tls}", "rediss://{tls_wrong_host}?ssl_ca_certs={ca}"]
)
def test_redis_rejects_untrusted_certificate_or_wrong_host(valkey, use_broker, url):
    use_broker(url.format_map(valkey))
    assert "CERTIFICATE_VERIFY_FAILED" in broker.find_connection_error()


@pytest.mark.parametrize(
    ("url", "is_accepted"),
    [
        ("amqps://127.0.0.1:{port}?ssl_ca_certs={ca}", True),
        ("amqps://127.0.0.1:{port}?ssl_cert_reqs=none", True),
        ("amqps://127.0.0.1:{port}", False),
        ("amqps://localhost:{port}?ssl_ca_certs={ca}", False),
    ],
)
def test_amqp_verifies_certificate_and_host(valkey, use_broker, url, is_accepted):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(valkey["ca"])
    with socket.create_server((LOOPBACK_HOST, 0)) as listener, ThreadPoolExecutor() as executor:

        def read_protocol_name():
            with context.wrap_socket(listener.accept()[0], server_side=True) as client:
                return client.recv(4)

        listener.settimeout(30)
        protocol_name = executor.submit(read_protocol_name)
        use_broker(url.format(port=listener.getsockname()[1], ca=valkey["ca"]))
        error = broker.find_connection_error()
        assert protocol_name.result() == b"AMQP" if is_accepted else "VERIFY_FAILED" in error


@pytest.mark.parametrize(
    ("url", "expected_error"),
    [
        ("localhost:6379", "must start with one of redis://"),
        ("sqs://:secret@host", "must start with one of redis://"),
        ("redis://:secret/1@host", "percent-encode"),
        ("redis://:secret@host/main", "must be a number"),
        ("redis://host?ssl_cert_reqs=required", "no parameter 'ssl_cert_reqs'"),
        ("rediss://host?ssl_cert_reqs=maybe", "'required' or 'none'"),
        ("amqps://host?ssl_ca_certs=/missing.pem", "/missing.pem, which is not a file"),
        ("redis+socket://valkey.sock", "absolute path"),
        ("sentinel://:secret@host", "master_name"),
        ("amqps://one;amqp://two", "same scheme"),
    ],
)
def test_invalid_url_error_names_cause_but_not_password(url, expected_error):
    with pytest.raises(SetupError, match=f"^BROKER_URL: .*{expected_error}") as error:
        Settings(BROKER_URL=url)
    assert "secret" not in str(error.value)


def test_worker_command_uses_translated_url(environment, valkey, use_broker, tmp_path):
    use_broker(url := "valkeys://{tls}/3?ssl_ca_certs={ca}".format_map(valkey))
    instance = Instance(tmp_path, broker_url=url, database_url=get_settings().database_url)
    health.send_heartbeats()
    with instance.start_command("worker") as worker:
        try:
            wait_until(lambda: health.fetch_queue_lags(environment.connection) or worker.poll())
            assert worker.poll() is None
        finally:
            worker.kill()


def test_up_prints_one_line_error_for_untrusted_broker(valkey, tmp_path):
    result = Instance(tmp_path, broker_url="rediss://{tls}".format_map(valkey)).run_command("up")
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: The broker is not available: ")
    assert "self-signed certificate" in line


@pytest.mark.parametrize(
    ("database_url", "broker_url", "expected_url"),
    [
        ("postgresql://", None, "redis://a"),
        ("postgresql://", "redis://b", "redis://b"),
        (None, None, None),
    ],
)
def test_redis_url_is_fallback_beside_database_url(database_url, broker_url, expected_url):
    settings = Settings(DATABASE_URL=database_url, BROKER_URL=broker_url, REDIS_URL="redis://a")
    assert settings.broker_url == expected_url


@pytest.fixture
def proxy(environment, server_urls, use_broker, monkeypatch):
    """Yield a proxy in front of the broker, which this process uses with no circuit breaker."""
    monkeypatch.setattr(broker, "_CIRCUIT_OPEN_SECONDS", 0)
    with TcpProxy(server_urls["BROKER_URL"]) as proxy:
        use_broker(proxy.url)
        yield proxy


def test_publisher_and_rate_limits_recover_from_silent_connections(proxy):
    def publish_task():
        broker.publish_task(broker.build_task("carts.apply_changes", str(uuid4())))
        return broker.get_queue_depths()["carts"]

    assert publish_task() == 1
    proxy.silence_connections()
    wait_until(lambda: publish_task() > 1)
    proxy.silence_connections()
    key = uuid4().hex
    assert [consume_rate_limit(1, key) for _ in range(4)][2:] == [False, False]


@pytest.mark.parametrize("sender", ["beat", "chain"])
def test_task_is_published_again_after_silent_connection_times_out(proxy, sender):
    celery = broker.configure_celery(Celery(set_as_current=False), timeout_seconds=1)
    send_task = partial(celery.send_task, "carts.apply_changes", [str(uuid4())])
    if sender == "chain":  # A worker sends the next task of a chain with other retry logic.
        send_task = partial(celery.amqp._retry_publish, send_task)
    send_task()
    proxy.silence_connections()
    send_task()
    assert broker.get_queue_depths()["carts"] == 2


def test_concurrent_publishers_open_at_most_broker_pool_size_connections(proxy):
    task = broker.build_task("carts.apply_changes", str(uuid4()))
    run_concurrently(*[partial(broker.publish_task, task)] * 20)
    wait_until(lambda: 0 < proxy.connection_count <= Settings().broker_pool_size, 5)


@pytest.mark.parametrize("scheme", ["amqp", "redis"])
def test_rate_limit_is_counted_in_database_without_redis(environment, valkey, use_broker, scheme):
    use_broker(f"{scheme}://{valkey['closed']}")
    results = run_concurrently(*[partial(consume_rate_limit, 5, "a")] * 8)
    assert (results.count(True), consume_rate_limit(5, "b")) == (5, True)
    environment.advance_time(seconds=61)
    assert consume_rate_limit(5, "a")
    assert environment.fetch_values("SELECT request_count FROM rate_limit_counters") == [1]
