"""Backup and restore with real processes, on the oldest supported PostgreSQL, with no superuser.

Set TEST_POSTGRES_VERSION to run them on another major version.
"""

import os
import pwd
import signal
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import psycopg
import pytest

from app.cli.local.ports import find_free_port
from app.cli.local.processes import SupervisedProcess
from app.cli.local.programs import install_packages
from harness.instance import Instance
from harness.polling import wait_until
from tests.support.client import ApiClient
from tests.support.feed_reader import FeedReader
from tests.support.restores import run_client_program

POSTGRES_VERSION = os.environ.get("TEST_POSTGRES_VERSION", "15")
ZSTD_FRAME_MAGIC = bytes.fromhex("28b52ffd")


@contextmanager
def run_postgres_server(bin_directory):
    """Run a new server, and yield a function that creates a database and returns its URL."""
    with TemporaryDirectory() as directory:
        options, port, indexes = {"cwd": directory}, find_free_port(), count()
        if os.geteuid() == 0:
            options["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(directory, options["user"], -1)
        initdb = [bin_directory / "initdb", "--no-sync", "-Uadmin", "-EUTF8", "--locale=C", "data"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        command = [str(bin_directory / "postgres"), "-Ddata", f"-p{port}", "-h127.0.0.1", "-k", ""]
        process = SupervisedProcess(
            "postgres", command, Path(directory, "log"), options, signal.SIGINT
        )

        def create_database():
            name = f"shop{next(indexes)}"
            url = f"postgresql://admin@127.0.0.1:{port}/postgres"
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"CREATE ROLE {name} LOGIN")
                connection.execute(f"CREATE DATABASE {name} OWNER {name}")
            return f"postgresql://{name}@127.0.0.1:{port}/{name}"

        process.start_process()
        try:
            wait_until(lambda: "ready to accept" in process.log_path.read_text())
            yield create_database
        finally:
            process.send_stop_signal()
            process.kill_process_group(10)


@pytest.fixture(scope="module")
def bin_directory():
    name, package = f"postgresql-{POSTGRES_VERSION}", f"postgresql={POSTGRES_VERSION}"
    return install_packages(f"PostgreSQL {POSTGRES_VERSION}", name, [package])


@pytest.fixture(scope="module")
def create_database(bin_directory):
    with run_postgres_server(bin_directory) as create_database:
        yield create_database


def confirm_order(staff):
    body = {"customer": "bistro", "lines": [{"sku": "COD", "quantity": 1}]}
    order = staff.post("/orders", body)
    wait_until(lambda: staff.refresh_resource(order)["status"] == "confirmed")
    return order


def run_with_stream(instance, command, **stream):
    """Run `earmark <command> -`, as `docker compose run -T` does. Return its code and errors."""
    with instance.start_command(command, "-", stderr=subprocess.PIPE, **stream) as process:
        _, errors = process.communicate()
    return process.returncode, errors


@pytest.fixture(scope="module")
def original(create_database, tmp_path_factory):
    """Place an order, back up, place another, read the whole feed, and stop the instance."""
    directory = tmp_path_factory.mktemp("original")
    backup_path = directory / "earmark.dump"
    with Instance(directory, database_url=create_database()) as instance:
        staff = ApiClient(instance.url, instance.create_staff_key())
        staff.put("/products", {"items": [{"sku": "COD", "name": "Cod", "price": 10}]})
        receipt = {"sku": "COD", "kind": "receipt", "quantity": 9}
        staff.post("/stock/movements", {"items": [receipt]})
        staff.put("/customers/bistro", {"name": "Bistro"})
        kept_order = confirm_order(staff)
        with backup_path.open("wb") as output:
            assert run_with_stream(instance, "backup", stdout=output) == (0, "")
        lost_order = confirm_order(staff)
        page = staff.get("/events?limit=1000")
    return SimpleNamespace(
        backup_path=backup_path,
        api_key=staff.api_key,
        kept_order=kept_order,
        lost_order=lost_order,
        page=page,
    )


def assert_instance_continues(instance, original):
    with instance:
        staff = ApiClient(instance.url, original.api_key)
        assert staff.refresh_resource(original.kept_order)["status"] == "confirmed"
        assert confirm_order(staff)["number"] > original.lost_order["number"]
        reader = FeedReader(staff, cursor=original.page["next"])
        wait_until(lambda: "order.confirmed" in reader.read_to_end())
        assert reader.read_to_end()[0] == "installation.restored"
    old_ids = {event["id"] for event in original.page["items"]}
    assert old_ids.isdisjoint(event["id"] for event in reader.received_events)


def test_restore_replaces_a_schema_that_was_started_but_not_used(
    original, create_database, tmp_path
):
    """This is the sequence under Docker Compose, whose `release` service migrates first."""
    instance = Instance(tmp_path, database_url=create_database())
    with instance, instance.connect_to_database() as connection:
        wait_until(lambda: connection.execute("SELECT FROM metric_samples").rowcount)
        installation = connection.execute("SELECT secret FROM installation").fetchall()

    truncated_path = tmp_path / "truncated.dump"
    content = original.backup_path.read_bytes()
    truncated_path.write_bytes(content[: content.rindex(ZSTD_FRAME_MAGIC)])  # at the last table
    assert "pg_restore: error" in instance.run_command("restore", truncated_path).stderr
    with psycopg.connect(instance.env["DATABASE_URL"]) as connection:
        assert connection.execute("SELECT secret FROM installation").fetchall() == installation

    with original.backup_path.open("rb") as backup:
        exit_code, errors = run_with_stream(instance, "restore", stdin=backup)
    assert exit_code == 0, errors
    assert "not empty" in instance.run_command("restore", original.backup_path).stderr
    assert_instance_continues(instance, original)


def test_plain_pg_restore_into_a_new_server_is_completed_by_the_normal_start(
    original, bin_directory, tmp_path
):
    script_path = tmp_path / "backup.sql"
    with run_postgres_server(bin_directory) as create_database:
        database_url = create_database()
        run_client_program("pg_restore", "--no-owner", f"-f{script_path}", original.backup_path)
        # Without ON_ERROR_STOP, psql ignores the one setting that an old server rejects.
        run_client_program("psql", "-qX", f"-f{script_path}", database_url)
        assert_instance_continues(Instance(tmp_path, database_url=database_url), original)


def test_restore_leaves_another_programs_empty_table_alone(original, create_database, tmp_path):
    database_url = create_database()
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE TABLE events (id int)")
    instance = Instance(tmp_path, database_url=database_url)
    assert "see its table events" in instance.run_command("restore", original.backup_path).stderr
