"""Allocation of newly available stock to backorders."""

from functools import partial

from tests.support.builders import build_lines
from tests.support.concurrency import run_concurrently


def place_backorder(environment, ref, quantity, **customer_fields):
    return environment.complete_order(
        environment.create_buyer(ref, **customer_fields).place_order("backorder", COD=quantity)
    )


def get_allocated_quantities(environment, *orders):
    return [environment.staff.refresh_resource(order)["lines"][0]["allocated"] for order in orders]


def test_backorders_are_filled_oldest_first_and_before_carts(environment):
    environment.create_product("COD")
    first_order, second_order, third_order = (
        place_backorder(environment, "a", 1),
        place_backorder(environment, "b", 2),
        place_backorder(environment, "c", 1),
    )
    reduced_order = environment.staff.post(
        f"/orders/{second_order['id']}/backorders", {"lines": build_lines(COD=1)}
    )
    assert (second_order["total"], reduced_order["total"]) == ("20.00", "10.00")
    _, cart = run_concurrently(
        partial(environment.record_movement, "COD", "receipt", 2),
        partial(environment.create_buyer("new").create_cart, COD=1),
    )
    assert get_allocated_quantities(environment, first_order, second_order, third_order) == [
        "1",
        "1",
        "0",
    ]
    assert cart["lines"][0]["held"] == "0"


def test_receipt_concurrent_with_cancellation_leaves_no_allocation(environment):
    environment.create_product("COD")
    for receipt_count in range(1, 6):
        order = place_backorder(environment, "a", 100)
        run_concurrently(
            partial(environment.record_movement, "COD", "receipt", 5),
            partial(environment.staff.cancel_order, order),
        )
        assert get_allocated_quantities(environment, order) == ["0"]
        assert environment.get_available_quantity("COD") == 5 * receipt_count


def test_vip_backorders_fill_first_and_regular_backorders_respect_vip_minimum(environment):
    environment.create_product("COD", vip_minimum=3)
    regular_order, vip_order = (
        place_backorder(environment, "a", 5),
        place_backorder(environment, "b", 5, vip=True),
    )
    environment.record_movement("COD", "receipt", 9)
    assert get_allocated_quantities(environment, regular_order, vip_order) == ["1", "5"]
    environment.create_product("COD", vip_minimum=0)
    assert get_allocated_quantities(environment, regular_order) == ["4"]


def test_lapsed_hold_fills_backorder_without_sweep(environment):
    environment.create_product("COD", 5)
    environment.create_buyer("idle").create_cart(COD=5)
    order = place_backorder(environment, "a", 5)
    environment.advance_time(minutes=17)
    assert environment.create_buyer("new").create_cart(COD=5)["lines"][0]["held"] == "0"
    assert get_allocated_quantities(environment, order) == ["5"]


def test_cancelling_only_backorder_cancels_order(environment):
    environment.create_product("COD")
    path = f"/orders/{place_backorder(environment, 'a', 2)['id']}/backorders"
    error = environment.staff.post(path, {"lines": build_lines(COD=3)}, expected_status=422)
    assert "only 2" in error["detail"]
    assert environment.staff.post(path, {"lines": build_lines(COD=0)})["status"] == "cancelled"


def test_backorder_older_than_7_days_raises_one_alert(environment):
    environment.create_product("COD")
    place_backorder(environment, "a", 1)
    for days, expected_alerts in ((6, []), (1, ["old_backorder"])):
        environment.advance_time(days=days)
        run_concurrently(*[partial(environment.run_job, "watch_backorders")] * 2)
        assert environment.get_alert_types() == expected_alerts


def test_old_backorder_alert_clears_when_filled_or_cancelled(environment):
    environment.create_product("COD")
    _, second_order = (place_backorder(environment, ref, 2) for ref in "ab")
    environment.advance_time(days=8)
    environment.run_job("watch_backorders")
    for expected_count in (2, 1):
        environment.record_movement("COD", "receipt", 1)
        assert environment.get_alert_types() == ["old_backorder"] * expected_count
    environment.staff.cancel_order(second_order)
    assert environment.get_alert_types() == []
