"""Holding and booking stays."""

from datetime import datetime
from functools import partial
from random import Random
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest

from harness.fake_stripe import DECLINED_CARD, VALID_CARD
from tests.support.builders import CONTACT, build_dates, build_lines, build_stay, get_date
from tests.support.client import get_order_outcome
from tests.support.concurrency import run_concurrently


@pytest.fixture
def buyer(environment):
    environment.create_unit()
    return environment.create_buyer(card=VALID_CARD)


def get_line_states(cart):
    return [line["state"] for line in cart["lines"]]


def test_stay_can_start_on_check_out_date_of_another(environment, buyer):
    order = environment.complete_order(buyer.check_out_cart(buyer.hold_lines(build_stay(15, 18))))
    assert order["total"] == "300.00"
    assert environment.get_nights() == dict.fromkeys((15, 16, 17), "stay")
    cart = buyer.hold_lines(build_stay(12, 15), build_stay(17, 20), build_stay(18, 20))
    assert get_line_states(cart) == ["held", "unavailable", "held"]


def test_prep_nights_block_stays_before_and_after(environment, buyer):
    environment.create_unit(prep_nights=1)
    buyer.hold_lines(build_stay(15, 18))
    assert environment.get_nights()[18] == "prep"
    assert get_line_states(buyer.hold_lines(build_stay(12, 15), build_stay(18, 20))) == [
        "unavailable",
        "unavailable",
    ]
    assert get_line_states(buyer.hold_lines(build_stay(12, 14), build_stay(19, 20))) == [
        "held",
        "held",
    ]


def test_past_check_in_is_determined_in_unit_timezone(environment, buyer):
    # The two timezones are 26 hours apart, so the western date is always the earlier one.
    western_date = datetime.now(ZoneInfo("Etc/GMT+12")).date()
    day_offset = (western_date - get_date(0)).days
    environment.create_unit("west", timezone="Etc/GMT+12")
    environment.create_unit("east", timezone="Etc/GMT-14")
    assert get_line_states(buyer.hold_lines(build_stay(day_offset, 5, "west"))) == ["held"]
    error = buyer.hold_lines(build_stay(day_offset, 5, "east"), expected_status=422)
    assert "is in the past" in error["detail"]


def test_50_concurrent_holds_never_share_a_night(environment, buyer):
    random = Random(1)
    requested_stays = [
        build_stay(check_in := random.randint(1, 20), check_in + random.randint(1, 5))
        for _ in range(50)
    ]
    carts = run_concurrently(
        *(
            partial(environment.staff.hold_lines, requested_stay)
            for requested_stay in requested_stays
        )
    )
    held_lines = [cart["lines"][0] for cart in carts if get_line_states(cart) == ["held"]]
    nights = [night["night"] for line in held_lines for night in line["terms"]["nights"]]
    assert len(nights) == len(set(nights)) == len(environment.get_nights()) > 10


def test_stay_hold_expires_after_35_minutes_despite_keepalive(environment, buyer):
    cart = buyer.hold_lines(build_stay(1, 2))
    environment.advance_time(minutes=34)
    assert buyer.send_keepalive(cart)["notices"][0]["can_extend"] is False
    environment.advance_time(minutes=2, seconds=1)
    assert get_line_states(buyer.refresh_resource(cart)) == ["lapsed"]
    environment.run_job("sweep")
    assert environment.fetch_value("SELECT count(*) FROM unit_nights") == 0
    assert get_line_states(buyer.post(f"/carts/{cart['id']}/restore")) == ["held"]


def test_lapsed_stay_checks_out_only_if_nights_are_available(environment, buyer):
    first_cart, second_cart = (
        buyer.hold_lines(build_stay(1, 3)),
        buyer.hold_lines(build_stay(5, 6), build_stay(5, 7)),
    )
    environment.advance_time(minutes=37)
    order = environment.complete_order(buyer.check_out_cart(second_cart))
    assert get_order_outcome(order) == "dates_unavailable"
    order = environment.complete_order(buyer.check_out_cart(first_cart))
    assert get_order_outcome(order) == "confirmed"


def test_date_change_can_overlap_own_hold(environment, buyer):
    cart = buyer.hold_lines(build_stay(1, 3))
    body = {"lines": [build_stay(2, 4), build_stay(1, 3, guests=0)]}
    assert get_line_states(buyer.post(f"/carts/{cart['id']}/changes", body)) == ["held"]
    assert list(environment.get_nights()) == [2, 3]


def test_stay_terms_are_fixed_at_hold_time(environment, buyer):
    cart = buyer.hold_lines(build_stay(20, 22))
    environment.create_unit(nightly_rate=999, prep_nights=5, cancellation=[])
    order = environment.complete_order(buyer.check_out_cart(cart))
    assert (order["total"], list(environment.get_nights())) == ("200.00", [20, 21])
    assert buyer.cancel_order(order)["total"] == "0.00"


def test_mixed_stay_and_stock_order_is_atomic(environment, buyer):
    environment.create_product("WOOD", 1, public=True)
    order_lines = [build_stay(1, 2), *build_lines(WOOD=2)]
    order = environment.complete_order(buyer.book_lines(*order_lines))
    assert get_order_outcome(order) == "insufficient_stock"
    assert environment.get_nights() == {}
    environment.record_movement("WOOD", "receipt", 3)
    assert environment.complete_order(buyer.book_lines(*order_lines))["total"] == "120.00"
    order = environment.complete_order(buyer.book_lines(*order_lines))
    assert get_order_outcome(order) == "dates_unavailable"
    assert environment.get_available_quantity("WOOD") == 2


def test_guest_is_limited_to_own_cart_and_public_products(environment, buyer):
    environment.create_product("COD", 5)
    carts = [environment.anonymous.hold_lines(build_stay(index, index + 1)) for index in range(2)]
    guest = environment.anonymous.create_guest_client(carts[0])
    guest.get(f"/carts/{carts[1]['id']}", expected_status=404)
    guest.change_cart(carts[0], COD=1, expected_status=422)
    guest.check_out_cart(carts[0], "invoice", contact=CONTACT, expected_status=422)


def test_pay_on_arrival_requires_unit_setting_except_for_staff(environment, buyer):
    cart = environment.anonymous.hold_lines(build_stay(1, 2))
    check_out_on_arrival = partial(
        environment.anonymous.create_guest_client(cart).check_out_cart,
        cart,
        "on_arrival",
        contact=CONTACT,
    )
    order = environment.complete_order(check_out_on_arrival())
    assert get_order_outcome(order) == "payment_method_unavailable"
    staff_order = environment.staff.book_lines(
        build_stay(2, 3), contact=CONTACT, payment={"method": "on_arrival"}
    )
    assert environment.complete_order(staff_order)["payment"]["status"] == "due"
    updated_order = environment.staff.post(f"/orders/{staff_order['id']}/settle")
    assert updated_order["payment"]["status"] == "paid"
    environment.create_unit(pay_on_arrival=True)
    assert get_order_outcome(environment.complete_order(check_out_on_arrival())) == "confirmed"


def test_declined_card_keeps_stay_hold_for_retry(environment, buyer, stripe):
    cart = environment.create_buyer(card=DECLINED_CARD).hold_lines(build_stay(1, 3))
    order = environment.complete_order(buyer.check_out_cart(cart, "card"))
    assert get_order_outcome(order) == "payment_declined"
    assert get_line_states(environment.staff.hold_lines(build_stay(1, 2))) == ["unavailable"]
    order = environment.complete_order(
        environment.create_buyer(card=VALID_CARD).check_out_cart(cart, "card")
    )
    assert get_order_outcome(order) == "confirmed"
    assert (len(environment.get_nights()), len(stripe.charges)) == (2, 1)


@pytest.mark.parametrize("has_competing_hold", [True, False])
def test_late_payment_for_stay_confirms_or_refunds_by_availability(
    environment, buyer, stripe, has_competing_hold
):
    order = environment.complete_order(
        buyer.check_out_cart(buyer.hold_lines(build_stay(1, 3)), "hosted")
    )
    environment.retry_overdue_tasks(seconds=36 * 60)
    if has_competing_hold:
        environment.staff.hold_lines(build_stay(2, 4))
    stripe.pay_session(stripe.get_order_object(order), even_if_expired=True)
    stripe.deliver_all_events(times=2)
    actual = (
        get_order_outcome(environment.complete_order(order)),
        stripe.refund_amounts,
        list(environment.get_nights()),
    )
    assert actual == (
        ("payment_timeout", [20000], [2, 3]) if has_competing_hold else ("confirmed", [], [1, 2])
    )


def test_block_takes_free_nights_and_nights_released_later(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(1, 3)))
    block = {"from": str(get_date(2)), "to": str(get_date(4))}
    bookings = environment.staff.post("/units/lake/blocks", block)["items"]
    assert environment.get_nights() == {1: "stay", 2: "stay", 3: "block"}
    buyer.cancel_order(order)
    assert environment.get_nights() == {2: "block", 3: "block"}
    environment.staff.delete(f"/units/lake/blocks/{bookings[1]['id']}")
    assert environment.get_nights() == {}


def test_availability_search_returns_only_bookable_units(environment, buyer):
    environment.create_unit("small", max_guests=1)
    environment.create_unit("weekly", min_nights=7)
    environment.create_unit("prepped", prep_nights=1)
    environment.create_unit("lapsed")
    buyer.hold_lines(build_stay(1, 9, "lapsed"))
    environment.advance_time(minutes=37)
    buyer.hold_lines(build_stay(4, 5, "prepped"), build_stay(4, 5))
    search_path = f"/availability?guests=2&{urlencode(build_dates(2, 4))}"
    results = environment.anonymous.get(search_path)["items"]
    assert [(result["unit"], result["total"]) for result in results] == [
        ("lake", "200.00"),
        ("lapsed", "200.00"),
    ]
    quote = environment.anonymous.get(f"/units/lake/quote?{urlencode(build_dates(3, 5))}")
    assert not quote["is_free"]


def test_cart_night_limit_applies_across_changes(buyer, monkeypatch):
    monkeypatch.setattr("app.core.limits.MAX_CART_NIGHTS", 5)
    path = f"/carts/{buyer.hold_lines(build_stay(1, 4))['id']}/changes"
    buyer.post(path, {"lines": [build_stay(1, 4, guests=1), build_stay(4, 6)]})
    error = buyer.post(path, {"lines": [build_stay(6, 7)]}, expected_status=422)
    assert "at most 5 nights" in error["detail"]


def test_reading_nights_does_not_wait_for_locked_unit_with_lapsed_hold(environment, buyer):
    environment.create_unit("hill")
    buyer.hold_lines(build_stay(15, 18))
    environment.advance_time(minutes=60)
    with environment.connection.open_transaction():
        environment.fetch_rows("SELECT FROM units WHERE code = 'lake' FOR NO KEY UPDATE")
        assert environment.get_nights("hill") == {}
    assert environment.get_nights() == {}
