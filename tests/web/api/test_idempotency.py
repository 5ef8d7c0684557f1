"""The Idempotency-Key header."""

from functools import partial

import pytest

from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently


@pytest.fixture
def buyer(environment):
    environment.create_product("COD", 50)
    return environment.create_buyer()


def test_duplicate_idempotency_key_replays_response(environment, buyer):
    responses = run_concurrently(*[partial(buyer.place_order, COD=1, idempotency_key="once")] * 5)
    environment.drain_queues()
    assert responses == [buyer.place_order(COD=1, idempotency_key="once")] * 5
    assert len(buyer.get("/orders")["items"]) == 1


def test_idempotency_key_is_required_and_scoped_to_caller_and_request(environment, buyer):
    first_order = buyer.place_order(COD=1, idempotency_key="k")
    other_order = environment.create_buyer("other").place_order(COD=1, idempotency_key="k")
    assert other_order["id"] != first_order["id"]
    error = buyer.post(
        "/orders", {"lines": build_lines(COD=2)}, idempotency_key="k", expected_status=422
    )
    assert error["code"] == "idempotency_key_reused"
    buyer.post(
        "/orders",
        {"lines": build_lines(COD=2)},
        headers={"Idempotency-Key": None},
        expected_status=400,
    )


def test_conflict_response_is_not_stored_for_replay(environment, buyer):
    cart = buyer.create_cart()
    buyer.check_out_cart(cart, idempotency_key="k", expected_status=409)
    buyer.check_out_cart(buyer.change_cart(cart, COD=1), idempotency_key="k")
