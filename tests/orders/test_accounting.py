"""Order totals and customers' credit exposure."""

from functools import partial

from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


def test_exposure_never_exceeds_credit_limit(environment):
    environment.create_product("COD", 999)
    buyer = environment.create_buyer(credit_limit=1000)

    def get_exposure():
        return buyer.get("/customers/bistro")["exposure"]

    orders = run_concurrently(
        *(partial(buyer.place_order, COD=80, idempotency_key=key) for key in "ab")
    )
    run_concurrently(environment.drain_queues, environment.drain_queues)
    keys_by_outcome = {
        get_order_outcome(environment.complete_order(order)): key
        for key, order in zip("ab", orders, strict=True)
    }
    assert (sorted(keys_by_outcome), get_exposure()) == (["confirmed", "credit_limit"], "800.00")
    buyer.cancel_order(buyer.place_order(COD=80, idempotency_key=keys_by_outcome["confirmed"]))
    assert get_exposure() == "0.00"
    third_order = environment.complete_order(buyer.place_order(COD=80))
    completed_order = environment.complete_order(
        buyer.place_order(COD=80, idempotency_key=keys_by_outcome["confirmed"])
    )
    assert get_order_outcome(completed_order) == "cancelled"
    assert get_exposure() == "800.00"
    updated_order = environment.staff.post(f"/orders/{third_order['id']}/settle")
    assert updated_order["payment"]["status"] == "paid"
    assert get_exposure() == "0.00"


def test_failed_order_total_uses_requested_quantities(environment):
    environment.create_product("COD", 5)
    environment.create_product("HAM", 5)
    order = environment.complete_order(environment.create_buyer().place_order(COD=1, HAM=6))
    assert (get_order_outcome(order), order["total"]) == ("insufficient_stock", "70.00")
