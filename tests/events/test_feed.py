"""The event feed."""

from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from functools import partial
from itertools import permutations
from threading import Event

import psycopg
import pytest

from app.core.db.connection import open_connection, open_transaction
from app.events import feed
from app.events.log import build_event_insert_sql, record_event
from app.events.models import UNINDEXED_EVENT_TYPES
from app.events.payloads.administration import UserRemoved
from app.events.types import EventType
from app.inventory.locking import LockedStockLevels
from harness.polling import wait_until
from tests.support.concurrency import run_concurrently
from tests.support.feed_reader import FeedReader


def insert_event(connection, user_id):
    """Insert an event now, as the last statement before a commit does."""
    source = t"""(
        SELECT 'user.removed' AS type, jsonb_build_object('user_id', {user_id}::int) AS data
    ) AS event"""
    connection.execute(build_event_insert_sql(source))


def commit_event(environment, user_id):
    with environment.connection.open_transaction():
        record_event(environment.connection, UserRemoved(user_id=user_id))


def read_user_ids(reader):
    reader.read_to_end()
    return [event["data"]["user_id"] for event in reader.received_events]


@pytest.mark.parametrize("commit_order", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize("clock_lag_seconds", [0, 3600])
def test_feed_withholds_events_until_earlier_transaction_commits(
    environment, commit_order, clock_lag_seconds
):
    reader = FeedReader(environment.staff, "&type=user.*")
    # A position in the future has the effect of a clock that was set back.
    environment.execute_sql(f"UPDATE events SET position = position + {clock_lag_seconds * 10**6}")
    with ExitStack() as stack:
        transactions = [stack.enter_context(ExitStack()) for _ in commit_order]
        for index, transaction in enumerate(transactions):
            insert_event(transaction.enter_context(open_transaction()), 2 * index)
            commit_event(environment, 2 * index + 1)
        open_indexes = set(commit_order)
        for index in commit_order:
            assert read_user_ids(reader) == list(range(2 * min(open_indexes)))
            transactions[index].close()
            open_indexes.remove(index)
    assert read_user_ids(reader) == list(range(6))


def test_writer_that_stalls_before_its_lock_takes_a_position_after_the_cursor(environment):
    """The writer has computed its bound, and a reader cannot see that in pg_locks yet."""
    reader = FeedReader(environment.staff, "&type=user.*")
    environment.execute_sql(f"UPDATE events SET position = position + {3600 * 10**6}")
    bound = environment.fetch_value("SELECT max(position) + 1 FROM events")

    def write_event():
        with open_transaction() as connection:
            # This makes the function's lock call resolve to one that waits first.
            connection.execute(t"SET LOCAL search_path = stall, pg_catalog, public")
            insert_event(connection, 2)

    def overtake_writer():
        wait_until(lambda: environment.fetch_value("SELECT true FROM pg_locks WHERE NOT granted"))
        commit_event(environment, 0)
        commit_event(environment, 1)
        assert read_user_ids(reader) == [0, 1]
        assert feed.fetch_horizon(environment.connection) > bound
        blocker.close()

    environment.execute_sql("""
        CREATE SCHEMA stall;
        CREATE FUNCTION stall.pg_advisory_xact_lock_shared(key bigint) RETURNS void LANGUAGE sql AS
        'SELECT pg_advisory_xact_lock(7, 7); SELECT pg_catalog.pg_advisory_xact_lock_shared(key)'
    """)
    try:
        with ExitStack() as blocker:
            blocker.enter_context(open_transaction()).execute(t"SELECT pg_advisory_xact_lock(7, 7)")
            run_concurrently(write_event, overtake_writer)
    finally:
        environment.execute_sql("DROP SCHEMA stall CASCADE")
    assert read_user_ids(reader) == [0, 1, 2]


def test_rolled_back_writer_releases_horizon(environment):
    reader = FeedReader(environment.staff, "&type=user.*")
    with open_connection() as connection, connection.open_dry_run_transaction():
        insert_event(connection, 0)
        commit_event(environment, 1)
        assert read_user_ids(reader) == []
    assert read_user_ids(reader) == [1]


def test_other_batches_are_written_before_the_horizon_is_held(environment):
    reader = FeedReader(environment.staff, "&type=user.*")

    def write_slow_batch(connection, items):
        commit_event(environment, 0)
        assert read_user_ids(reader) == [0]

    with open_transaction() as connection:
        record_event(connection, UserRemoved(user_id=1))
        connection.add_to_batch(write_slow_batch, None)
    assert read_user_ids(reader) == [0, 1]


@contextmanager
def write_in_another_database(environment, database_url):
    with psycopg.connect(database_url, dbname="postgres") as connection:
        connection.execute("CREATE TEMPORARY TABLE scratch AS SELECT 1")
        # Another installation on the server takes locks like this one.
        connection.execute("SELECT pg_advisory_xact_lock_shared((490::bigint << 53) + 1)")
        yield


@contextmanager
def lock_stock_row_by_hand(environment, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("""
            SELECT pg_advisory_xact_lock_shared(1), pg_advisory_xact_lock(-1)
            FROM stock JOIN products ON products.id = product_id WHERE sku = 'HAM' FOR UPDATE
        """)
        yield


@contextmanager
def run_long_use_case(environment, database_url):
    """Lock a stock row that has a lapsed hold, and record an event, without committing."""
    environment.create_buyer("canteen").create_cart(HAM=1)
    environment.advance_time(minutes=60)
    with open_transaction() as connection:
        stock_ids = t"ARRAY(SELECT stock_id FROM stock_holds)"
        assert LockedStockLevels(connection, stock_ids)
        record_event(connection, UserRemoved(user_id=1))
        yield


@pytest.mark.parametrize(
    "hold_transaction", [write_in_another_database, lock_stock_row_by_hand, run_long_use_case]
)
def test_open_transaction_delays_neither_feed_nor_webhooks_nor_mail(
    environment, http_server, server_urls, pytestconfig, hold_transaction
):
    if hold_transaction is write_in_another_database and pytestconfig.option.alternate_services:
        pytest.skip("PgBouncer serves only Earmark's database.")
    environment.create_product("COD", 1)
    environment.create_product("HAM", 1)
    buyer = environment.create_buyer(email="bistro@example.com")
    environment.staff.post("/webhooks", {"url": http_server.url, "types": ["order.confirmed"]})
    with hold_transaction(environment, server_urls["DATABASE_URL"]):
        order = environment.complete_order(buyer.place_order(COD=1))
        assert FeedReader(environment.staff, "&type=order.confirmed").read_to_end() == [
            "order.confirmed"
        ]
        environment.run_job("outbound.dispatch")
        environment.drain_queues()
        wait_until(lambda: http_server.received_requests)
        assert environment.staff.get(f"/orders/{order['id']}/history")["mail"]


def test_feed_delivers_each_event_once_under_concurrent_writes(environment):
    skus, buyer, reader, writes_finished = (
        environment.create_products(4),
        environment.create_buyer(),
        FeedReader(environment.staff),
        Event(),
    )

    def poll_feed():
        while not writes_finished.is_set():
            reader.read_to_end()

    def write_events():
        run_concurrently(
            *(lambda sku=sku: [buyer.place_order(**{sku: 1}) for _ in range(8)] for sku in skus)
        )
        run_concurrently(*map(partial, iter(environment.fetch_task, None)))
        writes_finished.set()

    run_concurrently(poll_feed, write_events)
    reader.read_to_end()
    stored_ids = environment.fetch_values("SELECT id FROM events ORDER BY id")
    assert sorted(event["id"] for event in reader.received_events) == stored_ids
    assert len(stored_ids) > 64


@pytest.mark.parametrize("query", ["after=5", "type=order", "type=order.*&type=stock.*"])
def test_invalid_cursor_or_type_filter_is_rejected(environment, query):
    response = environment.staff.get(f"/events?{query}", expected_status=422)
    assert query.startswith(response["errors"][0]["field"])


def test_unknown_event_type_error_lists_valid_types(environment):
    (error,) = environment.staff.get("/events?type=order.canceled", expected_status=422)["errors"]
    assert "order.cancelled" in error["message"]
    webhook = {"url": "https://erp.example/hook", "types": ["order.*", "refunds.*"]}
    (error,) = environment.staff.post("/webhooks", webhook, expected_status=422)["errors"]
    assert "refund.*" in error["message"]


def test_feed_takes_several_types_and_can_start_from_now(environment):
    environment.create_product("COD", 5)
    page = environment.staff.get("/events?after=now")
    assert page["items"] == []
    environment.complete_order(environment.create_buyer().place_order(COD=1))
    environment.record_movement("COD", "receipt", 1)
    page = environment.staff.get(f"/events?after={page['next']}&type=stock.*,order.confirmed")
    assert [event["type"] for event in page["items"]] == ["order.confirmed", "stock.moved"]
    environment.staff.get("/events?type=stock.*,order.confrmed", expected_status=422)


@pytest.mark.parametrize(
    "patterns",
    ["order.failed", "stock.*,product.*,stock.moved", "*.created", "order.*", "hold.*,stock.*"],
)
def test_filtered_feed_has_the_matching_events_of_the_whole_feed_in_order(environment, patterns):
    for sku in environment.create_products(8):
        environment.record_movement(sku, "receipt", 1)
    environment.create_product("COD", 5)
    environment.complete_order(environment.create_buyer().place_order(COD=1))
    whole_feed = FeedReader(environment.staff)
    filtered_feed = FeedReader(environment.staff, f"&type={patterns}")
    whole_feed.read_to_end()
    filtered_feed.read_to_end()
    assert filtered_feed.received_events == [
        event
        for event in whole_feed.received_events
        if any(fnmatch(event["type"], pattern) for pattern in patterns.split(","))
    ]


def test_every_unindexed_event_type_exists():
    assert set(UNINDEXED_EVENT_TYPES) < set(EventType)
