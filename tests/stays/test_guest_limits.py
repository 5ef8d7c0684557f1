"""The limits on the stays that a guest holds, and on those that a guest books without paying."""

from functools import partial

import pytest

from tests.support.builders import CONTACT, build_stay
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently
from tests.support.stays import advance_stays


@pytest.fixture(autouse=True)
def unit(environment):
    environment.create_unit(pay_on_arrival=True)


def build_single_nights(*check_ins):
    return [build_stay(check_in, check_in + 1) for check_in in check_ins]


def create_guest_cart(environment, *lines, address=None, wait=True):
    cart = environment.anonymous.post("/carts", {"lines": lines}, wait=wait)
    if address:
        statement = "UPDATE carts SET guest_address = %(address)s WHERE id = %(id)s"
        environment.execute_sql(statement, address=address, id=cart["id"])
    return cart


def check_out(environment, cart, email=CONTACT["email"], method="on_arrival", expected_status=202):
    return environment.anonymous.create_guest_client(cart).check_out_cart(
        cart, method, contact=CONTACT | {"email": email}, expected_status=expected_status
    )


def book_stays(environment, *lines, address=None, **options):
    return check_out(
        environment, create_guest_cart(environment, *lines, address=address), **options
    )


def test_hold_limit_of_cart_and_higher_one_of_address_name_their_cause(environment):
    hold_lines = environment.anonymous.hold_lines
    error = hold_lines(*build_single_nights(1, 2, 3, 4), expected_status=429)
    assert "cart may hold at most 3 stays" in error["detail"]
    for start in (1, 4, 7, 10):
        hold_lines(*build_single_nights(start, start + 1, start + 2))
    error = hold_lines(build_stay(20, 21), expected_status=429)
    assert error["code"] == "too_many_holds"
    assert "Other carts from your network address hold 12 stays" in error["detail"]
    assert len(environment.staff.hold_lines(*build_single_nights(21, 22, 23, 24))["lines"]) == 4


def test_queued_line_above_cart_limit_states_its_cause(environment):
    cart = create_guest_cart(environment, *build_single_nights(1, 2), wait=False)
    guest = environment.anonymous.create_guest_client(cart)
    guest.post(f"/carts/{cart['id']}/changes", {"lines": build_single_nights(3, 4)}, wait=False)
    environment.drain_queues()
    reasons = [line["reason"] for line in guest.refresh_resource(cart)["lines"]]
    assert [reason and reason["code"] for reason in reasons] == [None] * 3 + ["cart_hold_limit"]


def test_concurrent_queued_lines_do_not_exceed_address_limit(environment, monkeypatch):
    monkeypatch.setattr("app.core.limits.MAX_STAY_HOLDS_PER_ADDRESS", 4)
    carts = []
    for index in range(6):
        environment.create_unit(f"u{index}")
        carts.append(create_guest_cart(environment, build_stay(1, 2, f"u{index}"), wait=False))
    run_concurrently(*iter(environment.fetch_task, None))
    assert environment.fetch_value("SELECT count(*) FROM bookings") == 4
    reasons = [environment.staff.refresh_resource(cart)["lines"][0]["reason"] for cart in carts]
    assert [reason["code"] for reason in reasons if reason] == ["address_hold_limit"] * 2


@pytest.mark.parametrize("wait", [True, False])
def test_one_order_has_at_most_60_unpaid_nights(environment, wait):
    cart = create_guest_cart(environment, build_stay(1, 31), build_stay(40, 71), wait=wait)
    error = check_out(environment, cart, expected_status=409)
    assert error["code"] == "too_many_unpaid_stays"
    assert "at most 60 nights to be paid on arrival. This order has more." in error["detail"]
    assert environment.fetch_value("SELECT count(*) FROM orders") == 0
    check_out(environment, cart, method="hosted")


def test_unpaid_nights_add_up_per_address(environment):
    environment.complete_order(book_stays(environment, build_stay(1, 31), email="a@example.com"))
    book_stays(environment, build_stay(31, 61), email="b@example.com")
    error = book_stays(environment, build_stay(70, 71), email="c@example.com", expected_status=409)
    assert "your network address would have more" in error["detail"]
    book_stays(environment, build_stay(71, 72), email="c@example.com", address="192.0.2.1")


def test_unpaid_stays_add_up_per_email_in_any_letter_case(environment):
    book_stays(environment, *build_single_nights(1, 2, 3), email="Zoë@example.com")
    cart = create_guest_cart(environment, build_stay(5, 6), address="192.0.2.1")
    error = check_out(environment, cart, "ZOË@EXAMPLE.COM", expected_status=409)
    assert "at most 3 stays" in error["detail"]
    assert "this e-mail address would have more" in error["detail"]


@pytest.mark.parametrize("action", ["pay_part", "cancel", "end"])
def test_partly_paid_cancelled_or_past_stays_do_not_count(environment, action):
    order = environment.complete_order(book_stays(environment, *build_single_nights(5, 6, 7)))
    cart = create_guest_cart(environment, build_stay(20, 21))
    check_out(environment, cart, expected_status=409)
    environment.staff.delete(f"/carts/{cart['id']}")
    if action == "pay_part":
        environment.staff.post(f"/orders/{order['id']}/payments", {"amount": 75})
    elif action == "cancel":
        environment.staff.cancel_order(order)
    else:
        advance_stays(environment, days=9)
    assert (
        get_order_outcome(environment.complete_order(book_stays(environment, build_stay(30, 31))))
        == "confirmed"
    )


def test_bookings_by_staff_are_neither_limited_nor_counted(environment):
    fields = {"contact": CONTACT, "payment": {"method": "on_arrival"}}
    order = environment.complete_order(environment.staff.book_lines(build_stay(1, 90), **fields))
    assert get_order_outcome(order) == "confirmed"
    book_stays(environment, build_stay(90, 91))


@pytest.mark.parametrize("shared_identifier", ["address", "email"])
def test_concurrent_checkouts_do_not_exceed_unpaid_limit(environment, shared_identifier):
    def submit_checkout(cart, email):
        body = {"contact": CONTACT | {"email": email}, "payment": {"method": "on_arrival"}}
        guest = environment.anonymous.create_guest_client(cart)
        return guest.send_request("POST", f"/carts/{cart['id']}/checkout", body).status_code

    checkouts = []
    for index, line in enumerate(build_single_nights(*range(1, 9))):
        address = None if shared_identifier == "address" else f"192.0.2.{index}"
        email = CONTACT["email"] if shared_identifier == "email" else f"{index}@example.com"
        cart = create_guest_cart(environment, line, address=address)
        checkouts.append(partial(submit_checkout, cart, email))
    assert sorted(run_concurrently(*checkouts)) == [202] * 3 + [409] * 5
