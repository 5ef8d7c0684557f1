"""Deletion of rows after their retention period."""

from functools import partial

import pytest

from app.core.db import reports
from tests.support.concurrency import run_concurrently


@pytest.mark.parametrize(("days", "expected_event_count"), [(89, 2), (91, 0)])
def test_hold_events_are_deleted_after_90_days_and_orders_are_kept(
    environment, days, expected_event_count
):
    environment.create_product("COD", 1)
    order = environment.complete_order(environment.create_buyer().place_order(COD=1))
    environment.advance_time(days=days)
    run_concurrently(partial(environment.run_job, "trim"), partial(environment.run_job, "trim"))
    assert (
        len(environment.get_events("hold.requested") + environment.get_events("hold.ordered"))
        == expected_event_count
    )
    assert environment.fetch_value("SELECT count(*) FROM idempotency_keys") == 0
    assert environment.staff.refresh_resource(order)["status"] == "confirmed"


KEPT_ROW_COUNT, EXPIRED_ROW_COUNT, BATCH_SIZE = 3000, 300, 20
# Old rows that are kept come first, so a job that restarts its scan reads them for each batch.
SEED_SQL_BY_TABLE = {
    "events": """
        INSERT INTO events (position, at, type, data)
        SELECT n / 10, now() - interval '100 days',
               CASE WHEN is_kept THEN 'cart.abandoned' ELSE 'hold.at_risk' END,
               jsonb_build_object('cart_id', gen_random_uuid()) FROM seed
    """,
    "carts": """
        INSERT INTO carts (id, status, warehouse_id, is_one_call, line_types, order_id, revision,
                           pending_changes, was_declined, created_at)
        SELECT gen_random_uuid(), 'abandoned', 1, false, '{}',
               CASE WHEN is_kept THEN gen_random_uuid() END, 0, 0, false,
               now() - interval '100 days' + n * interval '1s' FROM seed
    """,
    "provider_events": """
        INSERT INTO provider_events (id, type, object, due_at, created_at)
        SELECT n, 'refund.created', '{}', NULL,
               CASE WHEN is_kept THEN now() ELSE now() - interval '100 days' END FROM seed
    """,
    "messages": """
        INSERT INTO delivery_targets (id, types, cursor) VALUES (-1, '{}', '');
        INSERT INTO messages (id, target_id, content, created_at)
        SELECT gen_random_uuid(), CASE WHEN is_kept THEN 0 ELSE -1 END, '{}',
               now() - interval '100 days' + n * interval '1s' FROM seed
    """,
}


def count_rows_read_by_job(environment, table):
    """Run the retention job, and return how many rows of `table` PostgreSQL read for it."""

    def fetch_read_count():
        # A backend reports its statistics when it exits.
        pids = environment.fetch_values("""
            SELECT pid FROM pg_stat_activity
            WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
        """)
        environment.execute_sql(
            "SELECT pg_stat_force_next_flush();"
            + "".join(f"SELECT pg_terminate_backend({pid}, 5000);" for pid in pids)
        )
        return environment.fetch_value(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = %(name)s",
            name=table,
        )

    initial_count = fetch_read_count()
    environment.run_job("trim")
    return fetch_read_count() - initial_count


@pytest.mark.corrupts_data
@pytest.mark.parametrize("table", SEED_SQL_BY_TABLE)
def test_job_reads_each_row_a_bounded_number_of_times(
    environment, monkeypatch, pytestconfig, table
):
    if pytestconfig.getoption("alternate_services"):
        pytest.skip("The test ends backends, which PgBouncer shares between clients.")
    monkeypatch.setattr(reports, "DELETE_BATCH_SIZE", BATCH_SIZE)
    row_count = KEPT_ROW_COUNT + EXPIRED_ROW_COUNT
    seed = (
        f"(SELECT n, n <= {KEPT_ROW_COUNT} AS is_kept FROM generate_series(1, {row_count}) AS n) s"
    )
    environment.execute_sql("DELETE FROM events; UPDATE installation SET retention_cursor = ''")
    environment.execute_sql(SEED_SQL_BY_TABLE[table].replace("FROM seed", f"FROM {seed}"))
    environment.execute_sql(f"ANALYZE {table}")
    try:
        assert EXPIRED_ROW_COUNT <= count_rows_read_by_job(environment, table) <= 4 * row_count
        assert environment.fetch_value(f"SELECT count(*) FROM {table}") == KEPT_ROW_COUNT
        assert count_rows_read_by_job(environment, table) <= 2 * BATCH_SIZE
    finally:
        environment.execute_sql(f"DELETE FROM {table}")


def test_hold_events_that_were_too_new_are_deleted_by_a_later_run(environment):
    environment.create_product("COD", 2)
    buyer = environment.create_buyer()
    for _ in range(2):
        environment.complete_order(buyer.place_order(COD=1))
        environment.advance_time(days=50)
        environment.run_job("trim")
        assert len(environment.get_events("hold.ordered")) == 1
    environment.advance_time(days=50)
    environment.run_job("trim")
    assert environment.get_events("hold.ordered") == []
    assert len(environment.get_events("order.confirmed")) == 2
