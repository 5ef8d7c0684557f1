"""The limits on the quantity of a public product that guests may hold."""

import pytest

from tests.support.builders import CONTACT, build_lines
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently

ADDRESS_LIMIT_MESSAGE = "all carts from your network address together may hold 60"


def reject_quantity(environment, quantity):
    error = environment.anonymous.hold_lines(*build_lines(WOOD=quantity), expected_status=422)
    return error["detail"]


def test_default_limit_is_20_and_applies_only_to_guests(environment):
    environment.create_product("WOOD", 500, public=True, unit="bag")
    assert environment.anonymous.get("/products/WOOD")["guest_max_quantity"] == "20"
    assert "a guest may order at most 20 bag of WOOD, not 500" in reject_quantity(environment, 500)
    environment.anonymous.hold_lines(*build_lines(WOOD=11) * 2, expected_status=422)
    environment.anonymous.create_cart(WOOD=20)
    environment.create_buyer().create_cart(WOOD=100)
    environment.staff.create_cart(WOOD=100)
    environment.create_product("WOOD", unit="bag", guest_max_quantity=None)
    environment.anonymous.create_cart(WOOD=280)
    assert environment.get_available_quantity("WOOD") == 0


@pytest.mark.parametrize(
    ("fields", "expected_limit"),
    [
        ({"step": 100}, 100),
        ({"step": 100, "min_quantity": 250}, 300),
        ({"step": 6}, 18),
        ({"step": 100, "guest_max_quantity": 2000}, 2000),
    ],
)
def test_limit_is_whole_steps_and_allows_smallest_order(environment, fields, expected_limit):
    environment.create_product("WOOD", 3000, public=True, unit="g", **fields)
    environment.anonymous.create_cart(WOOD=expected_limit)
    detail = reject_quantity(environment, expected_limit + fields["step"])
    assert f"at most {expected_limit} g" in detail


def test_carts_of_one_address_hold_three_times_the_limit_until_they_lapse(environment):
    environment.create_product("WOOD", 500, public=True, unit="bag")
    carts = [environment.anonymous.create_cart(WOOD=20) for _ in range(3)]
    assert "other carts from your network address hold 60 bag" in reject_quantity(environment, 1)
    environment.anonymous.create_guest_client(carts[0]).change_cart(carts[0], WOOD=19)
    environment.advance_time(minutes=17)
    assert environment.anonymous.create_cart(WOOD=20)["lines"][0]["held"] == "20"


def test_concurrent_queued_carts_do_not_exceed_address_limit(environment):
    environment.create_product("WOOD", 500, public=True)
    for _ in range(6):
        environment.anonymous.post("/carts", {"lines": build_lines(WOOD=17)}, wait=False)
    run_concurrently(*iter(environment.fetch_task, None))
    assert environment.get_stock("WOOD")["held"] == 60


def test_queued_line_above_address_limit_states_its_cause(environment):
    environment.create_product("WOOD", 500, public=True)
    body = {"lines": build_lines(WOOD=17)}
    carts = [environment.anonymous.post("/carts", body, wait=False) for _ in range(4)]
    environment.drain_queues()
    guest = environment.anonymous.create_guest_client(carts[-1])
    shortage = guest.refresh_resource(carts[-1])["lines"][0]["shortage"]
    assert (shortage["missing"], shortage["message"]) == ("8", ADDRESS_LIMIT_MESSAGE)


def test_checkout_of_lapsed_cart_does_not_exceed_address_limit(environment, stripe):
    environment.create_product("WOOD", 500, public=True)
    lapsed_cart = environment.anonymous.create_cart(WOOD=20)
    environment.advance_time(minutes=17)
    carts = [environment.anonymous.create_cart(WOOD=20) for _ in range(3)]
    outcomes = []
    for cart in (lapsed_cart, carts[0]):
        guest = environment.anonymous.create_guest_client(cart)
        order = environment.complete_order(guest.check_out_cart(cart, "hosted", contact=CONTACT))
        outcomes.append(get_order_outcome(order))
        if order["failure"]:
            assert order["failure"]["lines"][0]["message"] == ADDRESS_LIMIT_MESSAGE
    assert outcomes == ["insufficient_stock", "awaiting_payment"]


def test_import_sets_limit_and_blank_cell_keeps_it(environment):
    for cell in ("500", ""):
        data = f"SKU,Name,Price,Guest max quantity\nWOOD,Wood,1,{cell}\n"
        environment.staff.post("/imports/products", data=data)
        assert environment.staff.get("/products/WOOD")["guest_max_quantity"] == "500"
