"""Fixtures for restoring over the shared database. Orders are for COD, at 10.00 per kg."""

import pytest

from harness.fake_stripe import VALID_CARD
from tests.support.restores import PlainBackup, undo_restore_afterwards


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 100, weight_tolerance="0.1")
    return environment.create_buyer(card=VALID_CARD)


@pytest.fixture
def backup(environment, server_urls, tmp_path, pytestconfig):
    if pytestconfig.getoption("alternate_services"):
        pytest.skip("pg_dump's session settings would stay on PgBouncer's connections.")
    with undo_restore_afterwards(environment):
        yield PlainBackup(server_urls["DATABASE_URL"], tmp_path / "earmark.dump")
