"""Checking out a stay that has no hold."""

import pytest

from tests.support.builders import build_stay, get_date
from tests.support.client import get_order_outcome
from tests.support.notifications import read_email_bodies

STAY = build_stay(10, 12)


@pytest.fixture
def buyer(environment):
    environment.create_unit()
    return environment.create_buyer(email="chef@example.com")


def check_out_cart(environment, client, cart):
    return environment.complete_order(client.check_out_cart(cart))


def get_line_states(cart):
    return [line["state"] for line in cart["lines"]]


@pytest.mark.parametrize("was_restored", [False, True])
def test_unavailable_line_that_comes_free_is_booked_only_once_held(
    environment, buyer, was_restored
):
    if was_restored:
        cart = buyer.hold_lines(STAY)
        environment.advance_time(minutes=37)
    other_cart = environment.staff.hold_lines(STAY)
    cart = buyer.post(f"/carts/{cart['id']}/restore") if was_restored else buyer.hold_lines(STAY)
    assert get_line_states(cart) == ["unavailable"]
    environment.staff.delete(f"/carts/{other_cart['id']}")

    order = check_out_cart(environment, buyer, cart)
    assert (get_order_outcome(order), environment.get_nights()) == ("dates_unavailable", {})
    assert "free again but not held" in order["failure"]["lines"][0]["message"]
    buyer.post(f"/carts/{cart['id']}/changes", {"lines": [STAY]})
    assert get_order_outcome(check_out_cart(environment, buyer, cart)) == "confirmed"


def test_one_call_order_books_nights_that_come_free_before_lock(environment, buyer):
    other_cart = environment.staff.hold_lines(STAY)
    environment.purge_queues()
    order = buyer.book_lines(STAY)
    environment.run_next_task()
    environment.staff.delete(f"/carts/{other_cart['id']}")
    assert get_order_outcome(environment.complete_order(order)) == "confirmed"


@pytest.mark.parametrize(
    ("rules", "expected_code", "expected_text"),
    [
        ({"min_nights": 3}, "stay_too_short", "is 3 nights"),
        ({"max_nights": 1}, "stay_too_long", "the maximum stay"),
        ({"max_guests": 1}, "too_many_guests", "guests at Lake is 1"),
        ({"check_in_weekdays": [f"{get_date(11):%a}".lower()]}, "check_in_weekday", "must start"),
    ],
)
def test_lapsed_stay_is_checked_against_current_rules(
    environment, buyer, rules, expected_code, expected_text
):
    cart = buyer.hold_lines(STAY)
    environment.advance_time(minutes=37)
    environment.create_unit(**rules)
    restored_cart = buyer.post(f"/carts/{cart['id']}/restore")
    assert get_line_states(restored_cart) == ["lapsed"]
    assert expected_text in restored_cart["notices"][0]["message"]

    order = check_out_cart(environment, buyer, cart)
    assert get_order_outcome(order) == "stay_rule_violated"
    assert order["failure"]["lines"][0]["rules"] == [expected_code]
    assert expected_text in read_email_bodies(environment, order)

    copied_cart = buyer.post(f"/carts/{cart['id']}/copy")
    assert (copied_cart["lines"], environment.get_nights()) == ([], {})
    assert expected_text in copied_cart["notices"][0]["message"]


def test_held_stay_is_exempt_from_new_rules(environment, buyer):
    cart = buyer.hold_lines(STAY)
    environment.create_unit(min_nights=3)
    assert get_order_outcome(check_out_cart(environment, buyer, cart)) == "confirmed"


def test_queued_change_is_not_held_against_new_rules(environment, buyer):
    cart = buyer.post("/carts", {"lines": [STAY]}, wait=False)
    order = buyer.book_lines(build_stay(20, 22))
    environment.create_unit(min_nights=3)
    assert get_order_outcome(environment.complete_order(order)) == "stay_rule_violated"
    assert get_line_states(buyer.refresh_resource(cart)) == ["unavailable"]
    assert environment.get_nights() == {}


@pytest.mark.parametrize("renewal", [None, "restore", "copy"])
def test_lapsed_line_keeps_override_and_reorder_does_not(environment, buyer, renewal):
    environment.create_unit(min_nights=3, active=False)
    body = {"customer": "bistro", "lines": [STAY | {"override_rules": True}]}
    cart = environment.staff.post("/carts", body)
    environment.advance_time(minutes=37)
    if renewal:
        cart = buyer.post(f"/carts/{cart['id']}/{renewal}")
        assert get_line_states(cart) == ["held"]
    order = check_out_cart(environment, buyer, cart)
    assert get_order_outcome(order) == "confirmed"
    buyer.cancel_order(order)
    assert buyer.post(f"/orders/{order['id']}/reorder")["lines"] == []
