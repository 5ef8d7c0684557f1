"""Asynchronous cart changes."""

from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently


def test_queued_changes_apply_in_submission_order(environment):
    environment.create_product("COD", 50)
    buyer = environment.create_buyer()
    cart = buyer.create_cart()
    responses = [
        buyer.change_cart(cart, COD=quantity, wait=False, expected_status=202)
        for quantity in (5, 9, 2)
    ]
    assert [response["pending_changes"] for response in responses] == [1, 2, 3]
    order = buyer.check_out_cart(cart)
    run_concurrently(*(environment.fetch_task() for _ in range(4)))
    assert environment.complete_order(order)["lines"][0]["allocated"] == "2"


def test_queued_change_is_applied_after_message_loss(environment):
    environment.create_product("COD", 50)
    buyer = environment.create_buyer()
    cart = buyer.post("/carts", {"lines": build_lines(COD=5)}, wait=False, expected_status=202)
    environment.purge_queues()
    environment.retry_overdue_tasks()
    assert buyer.refresh_resource(cart)["lines"][0]["held"] == "5"


def test_change_is_queued_when_synchronous_wait_times_out(environment):
    environment.create_product("COD", 50)
    buyer = environment.create_buyer()
    with environment.connection.open_transaction():
        environment.execute_sql("SELECT FROM stock FOR NO KEY UPDATE")
        body, prefer = {"lines": build_lines(COD=5)}, {"Prefer": 'respond-async, WAIT="1"'}
        cart = buyer.post("/carts", body, headers=prefer, expected_status=202)
    environment.drain_queues()
    assert buyer.refresh_resource(cart)["lines"][0]["held"] == "5"
