"""Recovery of orders after a lost message or a task error."""

from functools import partial

import pytest

from app.inventory.reservations import StockReservations
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


@pytest.mark.parametrize("completed_step_count", range(4))
def test_order_resumes_after_message_loss_at_any_step(environment, completed_step_count):
    environment.create_product("COD", 5)
    order = environment.create_buyer().place_order(COD=1)
    environment.run_next_task(completed_step_count)
    environment.purge_queues()
    environment.retry_overdue_tasks(seconds=5)
    assert environment.staff.refresh_resource(order)["status"] != "confirmed"
    environment.retry_overdue_tasks(seconds=6)
    assert environment.staff.refresh_resource(order)["status"] == "confirmed"


def test_retry_delay_backs_off_to_40_seconds(environment):
    environment.create_product("COD", 5)
    environment.create_buyer().place_order(COD=1)
    retry_delays = []
    for _ in range(3):
        environment.advance_time(seconds=41)
        run_concurrently(
            partial(environment.run_job, "redrive"), partial(environment.run_job, "redrive")
        )
        retry_delays.append(environment.fetch_value("SELECT retry_delay_seconds FROM orders"))
    assert retry_delays == [20, 40, 40]


def test_repeated_task_error_fails_only_that_order_and_raises_alert(environment, monkeypatch):
    environment.create_product("COD", 9)
    buyer = environment.create_buyer()
    failing_order, healthy_order = buyer.place_order(COD=1), buyer.place_order(COD=1)
    original_lock_holds = StockReservations.lock_holds

    def lock_holds_or_raise(reservations, cart_context):
        original_lock_holds(reservations, cart_context)
        assert str(cart_context.order_id) != failing_order["id"]

    monkeypatch.setattr(StockReservations, "lock_holds", lock_holds_or_raise)
    environment.task_errors = []
    assert get_order_outcome(environment.complete_order(healthy_order)) == "confirmed"
    assert [error[:2] for error in environment.task_errors] == [
        ("checkout.hard_lock", [[failing_order["id"]]])
    ]
    for _ in range(4):
        assert get_order_outcome(buyer.refresh_resource(failing_order)) == "validated"
        environment.retry_overdue_tasks()
    assert get_order_outcome(buyer.refresh_resource(failing_order)) == "internal_error"
    assert environment.get_alert_types() == ["order_errors"]
    assert environment.get_available_quantity("COD") == 8
    (alert,) = environment.staff.get("/alerts")["items"]
    environment.staff.post(f"/alerts/{alert['id']}/resolve", {"reason": "Mended"})
    assert environment.get_alert_types() == []


def test_staff_can_retry_or_release_stalled_order(environment):
    environment.create_product("COD", 9)
    buyer = environment.create_buyer()
    retried_order, released_order = buyer.place_order(COD=1), buyer.place_order(COD=2)
    environment.purge_queues()
    environment.staff.post(f"/orders/{retried_order['id']}/retry")
    environment.staff.post(f"/orders/{released_order['id']}/release", {"reason": "Asked to"})
    assert get_order_outcome(environment.complete_order(retried_order)) == "confirmed"
    assert get_order_outcome(environment.complete_order(released_order)) == "released_by_staff"
    assert environment.get_available_quantity("COD") == 8
