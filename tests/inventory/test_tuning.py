"""Weekly tuning of TTLs and VIP minimums."""

from decimal import Decimal
from functools import partial

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.inventory.tuning_rules import VipMinimum, calculate_tuned_minimum, calculate_tuned_ttl
from tests.support.concurrency import run_concurrently


@pytest.mark.parametrize(
    ("ttl_seconds", "expired_count", "ordered_count", "expected"),
    [
        (900, 31, 69, 1080),
        (900, 30, 70, 900),
        (900, 10, 90, 900),
        (900, 9, 91, 720),
        (900, 19, 0, 900),
        (900, 20, 0, 1080),
        (3300, 50, 50, 3600),
        (330, 0, 50, 300),
        (7200, 50, 50, 7200),
    ],
)
def test_ttl_is_tuned_by_expiry_ratio(ttl_seconds, expired_count, ordered_count, expected):
    assert (
        calculate_tuned_ttl(ttl_seconds, expired_count=expired_count, ordered_count=ordered_count)
        == expected
    )


@pytest.mark.parametrize(
    ("pool", "request_count", "shortage_count", "peak_use", "expected"),
    [
        ((30, 1), 100, 6, 30, 33),
        ((30, 1), 100, 5, 30, 30),
        ((3, 1), 100, 6, 3, 4),
        ((30, 1), 100, 0, 14, 27),
        ((30, 1), 100, 0, 15, 30),
        ((30, 1), 19, 19, 30, 30),
        ((30, 1, 29), 100, 0, 0, 29),
        ((30, 1, 0, 31), 100, 50, 30, 31),
    ],
)
def test_vip_minimum_is_tuned_by_shortage_ratio_and_peak_use(
    pool, request_count, shortage_count, peak_use, expected
):
    pool = VipMinimum(*map(Decimal, pool))
    assert (
        calculate_tuned_minimum(
            pool, request_count=request_count, short_count=shortage_count, peak_use=peak_use
        )
        == expected
    )


@pytest.fixture
def hold_history(environment):
    """Create 20 VIP carts that hold COD and HAM and are short of BEEF, then expire the holds."""
    environment.create_product("COD", 100)
    environment.create_product("HAM", 100, ttl_seconds=600)
    environment.create_product("BEEF", vip_minimum=30, step=1)
    buyer = environment.create_buyer(vip=True)
    for _ in range(20):
        buyer.create_cart(COD=1, HAM=1, BEEF=1)
    environment.advance_time(minutes=17)
    environment.run_job("sweep")


def get_changes_by_sku(environment):
    changes = environment.staff.get("/tuning/changes")["items"]
    return {change["sku"]: change for change in changes}


def test_tuning_runs_once_per_week_records_evidence_and_skips_pinned_values(
    environment, hold_history
):
    run_concurrently(partial(environment.run_job, "tune"), partial(environment.run_job, "tune"))
    assert "Changed: 0" in CliRunner().invoke(main, ["tune"]).output
    changes = get_changes_by_sku(environment)
    assert {sku: change["after"] for sku, change in changes.items()} == {
        "COD": "1080",
        "BEEF": "33",
    }
    assert changes["COD"]["evidence"] == {"expired": 20, "ordered": 0}
    assert environment.staff.get("/products/COD")["effective_ttl_seconds"] == 1080


def test_tuning_change_can_be_reverted(environment, hold_history):
    environment.run_job("tune")
    environment.staff.post(
        f"/tuning/changes/{get_changes_by_sku(environment)['BEEF']['id']}/revert"
    )
    assert environment.staff.get("/products/BEEF")["vip_minimum"] == "30"


def test_tuning_dry_run_changes_nothing(environment, hold_history):
    assert "COD: ttl_seconds 900 -> 1080" in CliRunner().invoke(main, ["tune", "--dry-run"]).output
    assert get_changes_by_sku(environment) == {}


def test_missed_weeks_trigger_one_tuning_run(environment, hold_history):
    environment.execute_sql("INSERT INTO tuning_runs (week) VALUES (current_date - 21)")
    environment.run_job("tune")
    environment.run_job("tune")
    assert environment.fetch_value("SELECT count(*) FROM tuning_runs") == 2
    assert get_changes_by_sku(environment)["COD"]["after"] == "1080"


def test_tuning_ignores_events_older_than_7_days(environment, hold_history):
    environment.advance_time(days=7)
    environment.run_job("tune")
    assert get_changes_by_sku(environment) == {}
