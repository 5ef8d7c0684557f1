"""Following `GET /orders/changes`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from random import Random
from threading import Event

import pytest

from app.core.db.connection import open_transaction
from app.orders.locking import OrderUnitOfWork
from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently
from tests.support.event_scenario import emit_all_events

# It rejects a transaction that changes an order's version without an event for that order.
REQUIRE_EVENT_SQL = """
    CREATE FUNCTION require_event() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        ASSERT EXISTS (
            SELECT FROM events WHERE xmin = pg_current_xact_id()::xid
            AND order_id = (to_jsonb(NEW) ->> TG_ARGV[0])::uuid
        );
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER require_event AFTER UPDATE ON orders INITIALLY DEFERRED
    FOR EACH ROW WHEN (OLD.version <> NEW.version) EXECUTE FUNCTION require_event('id');
    CREATE CONSTRAINT TRIGGER require_event AFTER UPDATE ON stock_order_lines INITIALLY DEFERRED
    FOR EACH ROW WHEN (OLD.version <> NEW.version) EXECUTE FUNCTION require_event('order_id');
"""


class Follower:
    def __init__(self, client, cursor="", limit=7):
        self.client, self.cursor, self.limit, self.orders = client, cursor, limit, {}

    def read_page(self):
        page = self.client.get(
            "/orders/changes", params={"after": self.cursor, "limit": self.limit}
        )
        self.orders |= {order["id"]: order for order in page["items"]}
        self.cursor = page["next"]
        return [order["id"] for order in page["items"]]

    def read_to_end(self):
        return [*page for page in iter(self.read_page, [])]


def read_all_orders(environment):
    return {order["id"]: order for order in environment.staff.get("/orders?limit=1000")["items"]}


@contextmanager
def delay_commit(order_id):
    """Change the order's note, insert its event, and commit only after the block."""
    is_written, may_commit = Event(), Event()

    def wait_before_commit(connection, items):
        is_written.set()
        may_commit.wait()

    def change_order():
        with open_transaction() as connection:
            (order,) = OrderUnitOfWork(connection, [order_id], lock_accounts=False).orders
            order.note = "Late"
            order.mark_changed()
            connection.call_before_commit(
                lambda: connection.add_to_batch(wait_before_commit, None, is_last=True)
            )

    with ThreadPoolExecutor() as pool:
        future = pool.submit(copy_context().run, change_order)
        assert is_written.wait(30)
        try:
            yield
        finally:
            may_commit.set()
        future.result()


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 40)
    return environment.create_buyer()


def test_each_changed_order_appears_once_in_the_order_of_its_last_change(environment, buyer):
    orders = [environment.complete_order(buyer.place_order(COD=1)) for _ in range(3)]
    late_follower = Follower(environment.staff, "now")
    assert late_follower.read_page() == []
    buyer.cancel_order(orders[0])
    ids = [order["id"] for order in orders]
    assert Follower(environment.staff, limit=2).read_to_end() == [*ids[1:], ids[0]]
    assert late_follower.read_to_end() == ids[:1]


def test_page_of_large_orders_ends_early_without_skipping_one(environment, buyer, monkeypatch):
    monkeypatch.setattr("app.orders.queries.MAX_PAGE_LINES", 2)
    for _ in range(3):
        environment.complete_order(buyer.place_order(COD=1))
    follower = Follower(environment.staff)
    assert [len(follower.read_page()) for _ in range(3)] == [2, 1, 0]


def test_follower_ends_with_the_stored_state_under_load_and_a_late_commit(environment, buyer):
    late_order = environment.complete_order(buyer.place_order(COD=1))
    environment.create_product("EEL", 40)
    follower, is_load_finished = Follower(environment.staff), Event()

    def place_and_change_orders(seed):
        random = Random(seed)
        for _ in range(10):
            order = buyer.post("/orders", {"lines": build_lines("backorder", EEL=1)})
            environment.drain_queues()
            path = f"/orders/{order['id']}"
            action, body = random.choice(
                [
                    ("cancel", {}),
                    ("shipments", {"lines": build_lines(EEL=1)}),
                    ("payments", {"amount": 3}),
                ]
            )
            environment.staff.send_request("POST", f"{path}/{action}", body)
            environment.record_movement("EEL", "receipt", 1)

    def follow_changes():
        while not is_load_finished.is_set():
            follower.read_page()

    def run_load(first_seed):
        run_concurrently(*(partial(place_and_change_orders, first_seed + n) for n in range(4)))

    def run_loads():
        try:
            run_load(0)
            with delay_commit(late_order["id"]):
                run_load(4)
                assert follower.orders[late_order["id"]]["note"] is None
        finally:
            is_load_finished.set()

    follower.read_to_end()
    run_concurrently(follow_changes, run_loads)
    environment.drain_queues()
    follower.read_to_end()
    assert len(follower.orders) == 81
    assert follower.orders == read_all_orders(environment)
    assert follower.orders[late_order["id"]]["note"] == "Late"


def test_every_change_of_an_order_has_an_event(environment, stripe, http_server):
    environment.execute_sql(REQUIRE_EVENT_SQL)
    try:
        emit_all_events(environment, stripe, http_server)
    finally:
        environment.execute_sql("DROP FUNCTION require_event CASCADE")
    follower = Follower(environment.staff)
    follower.read_to_end()
    assert follower.orders == read_all_orders(environment)
