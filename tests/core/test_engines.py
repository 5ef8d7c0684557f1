"""The connection pools."""

import os
import resource
from contextlib import ExitStack

import pytest
from sqlalchemy import exc

from app.core.db.base import db
from app.core.db.connection import open_connection
from app.core.db.engines import TRANSACTION_BIND, create_database_app

FD_SETSIZE = 1024


@pytest.fixture
def high_descriptors():
    """Occupy every descriptor below FD_SETSIZE, as many keep-alive connections do."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2 * FD_SETSIZE), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(FD_SETSIZE):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield


def test_connection_with_high_descriptor_is_reused_until_server_closes_it(
    environment, high_descriptors
):
    def get_driver():
        with open_connection() as connection:
            assert connection.fetch_scalar(int, t"SELECT 1") == 1
            return connection.driver

    with create_database_app().app_context():
        driver = get_driver()
        assert driver.fileno() >= FD_SETSIZE
        assert get_driver() is driver
        backend_pid = driver.info.backend_pid
        # This is false behind PgBouncer, where `backend_pid` is not a server process.
        is_terminated = environment.fetch_value(
            "SELECT pg_terminate_backend(%(pid)s, 5000)", pid=backend_pid
        )
        assert (get_driver() is not driver) == is_terminated
        db.engines[TRANSACTION_BIND].dispose()


@pytest.mark.parametrize("bind", [None, TRANSACTION_BIND])
def test_pool_opens_at_most_database_pool_size_connections(override_settings, monkeypatch, bind):
    override_settings(database_pool_size=3)
    monkeypatch.setattr("app.core.db.engines.LOCK_TIMEOUT_SECONDS", 0)
    with create_database_app().app_context(), ExitStack() as stack:
        engine = db.engines[bind]
        stack.callback(engine.dispose)
        for _ in range(3):
            stack.enter_context(open_connection(engine))
        with pytest.raises(exc.TimeoutError):
            stack.enter_context(open_connection(engine))
