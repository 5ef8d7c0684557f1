"""Moving and completing a booked stay."""

from urllib.parse import urlencode

import pytest

from harness.fake_stripe import VALID_CARD
from tests.support.builders import build_dates, build_stay, get_date
from tests.support.channels import create_block
from tests.support.stays import advance_stays, build_stay_path


@pytest.fixture
def buyer(environment):
    environment.create_unit()
    return environment.create_buyer(card=VALID_CARD)


def get_line_states(cart):
    return [line["state"] for line in cart["lines"]]


def get_weekday(day_offset):
    return f"{get_date(day_offset):%a}".lower()


def move_stay(environment, order, expected_status=None, **change):
    path = f"{build_stay_path(order)}/move"
    return environment.staff.post(path, change, expected_status=expected_status)


def test_move_to_unavailable_dates_keeps_original_booking(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(10, 12)))
    move_stay(environment, order, **build_dates(20, 22))
    assert get_line_states(environment.staff.hold_lines(build_stay(10, 12))) == ["held"]
    error = move_stay(environment, order, expected_status=409, **build_dates(10, 12))
    assert error["code"] == "dates_unavailable"
    assert list(environment.get_nights()) == [10, 11, 20, 21]


def test_move_price_difference_is_previewed_then_refunded_or_due(environment, buyer, stripe):
    environment.create_unit("hut", nightly_rate=60)
    order = environment.complete_order(
        buyer.book_lines(build_stay(10, 12), payment={"method": "card"})
    )
    query = urlencode(build_dates(11, 14))
    path = f"/orders/{order['id']}/stays/{order['lines'][0]['id']}/move?{query}"
    assert environment.staff.get(path)["difference"] == "100.00"
    assert list(environment.get_nights()) == [10, 11]
    result = move_stay(environment, order, unit="hut", **build_dates(10, 12))
    assert result["difference"] == "-80.00"
    environment.drain_queues()
    assert (stripe.refund_amounts, environment.get_nights()) == ([8000], {})
    result = move_stay(environment, order, **build_dates(10, 13))
    assert result["order"]["payment"]["balance"] == "60.00"


def test_started_stay_rejects_buyer_cancellation_and_becomes_fulfilled(environment, buyer):
    def advance_two_days():
        advance_stays(environment, days=2)
        environment.run_job("complete_stays")

    order = environment.complete_order(buyer.book_lines(build_stay(1, 4)))
    advance_two_days()
    error = buyer.post(f"/orders/{order['id']}/cancel", expected_status=409)
    assert error["code"] == "stay_has_begun"
    advance_two_days()
    assert buyer.refresh_resource(order)["status"] == "fulfilled"


@pytest.mark.parametrize(
    ("span", "guests", "expected_rates", "expected_difference"),
    [
        ((10, 13), 2, [100, 100, 100], "-110.00"),
        ((11, 14), 2, [100, 100, 100], "-110.00"),
        ((10, 14), 3, [100, 100, 100, 100], "0.00"),
        ((10, 15), 2, [100, 100, 100, 100, 150], "165.00"),
        ((8, 12), 2, [150, 150, 100, 100], "110.00"),
    ],
)
def test_move_keeps_booked_rates_and_terms(
    environment, buyer, span, guests, expected_rates, expected_difference
):
    deposit = {"share": "0.25", "balance_days_before": 3}
    environment.create_unit(cleaning_fee=30, tax_rate="0.1", prep_nights=1, deposit=deposit)
    order = environment.complete_order(buyer.book_lines(build_stay(10, 14)))
    environment.create_unit(
        nightly_rate=150,
        cleaning_fee=90,
        tax_rate="0.2",
        prep_nights=3,
        cancellation=[],
        deposit=None,
    )
    result = move_stay(environment, order, guests=guests, **build_dates(*span))
    assert result["difference"] == expected_difference
    (line,) = result["order"]["lines"]
    assert [float(night["rate"]) for night in line["terms"]["nights"]] == expected_rates
    repriced_terms = {name: line["terms"][name] for name in ("nights", "price")}
    assert line["terms"] == order["lines"][0]["terms"] | repriced_terms
    assert line["guests"] == guests
    assert list(environment.get_nights()) == list(range(span[0], span[1] + 1))


def test_dropped_night_is_refunded_at_booked_rate(environment, buyer, stripe):
    order = environment.complete_order(
        buyer.book_lines(build_stay(10, 14), payment={"method": "card"})
    )
    environment.create_unit(nightly_rate=150)
    move_stay(environment, order, **build_dates(10, 13))
    environment.drain_queues()
    assert stripe.refund_amounts == [10000]


def test_other_unit_has_own_prices_and_booked_conditions(environment, buyer):
    environment.create_unit(deposit={"share": "0.25", "balance_days_before": 3})
    environment.create_unit("hut", nightly_rate=60, cleaning_fee=5, prep_nights=1, cancellation=[])
    order = environment.complete_order(buyer.book_lines(build_stay(10, 12)))
    (line,) = move_stay(environment, order, unit="hut", **build_dates(10, 12))["order"]["lines"]
    assert (line["name"], line["net"]) == ("Hut", "125.00")
    for name in ("cancellation", "deposit"):
        assert line["terms"][name] == order["lines"][0]["terms"][name]
    assert environment.get_nights("hut") == {10: "stay", 11: "stay", 12: "prep"}


def test_later_rules_refuse_only_changes_that_add_nights_or_guests(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(10, 16, guests=4)))
    environment.create_unit(
        active=False, min_nights=7, max_nights=7, max_guests=2, check_in_weekdays=[get_weekday(9)]
    )
    move_stay(environment, order, guests=3, **build_dates(10, 16))
    move_stay(environment, order, **build_dates(10, 15))
    move_stay(environment, order, **build_dates(11, 15))

    def get_invalid_fields(**change):
        error = move_stay(environment, order, expected_status=422, **change)
        return [item["field"] for item in error["errors"]]

    assert get_invalid_fields(guests=4, **build_dates(11, 15)) == ["guests"]
    assert get_invalid_fields(**build_dates(11, 16)) == ["unit"]
    assert get_invalid_fields(**build_dates(11, 19)) == ["unit", "check_out"]
    assert get_invalid_fields(**build_dates(20, 24)) == ["unit", "check_in", "check_out", "guests"]
    environment.create_unit(min_nights=1, max_nights=1)
    move_stay(environment, order, **build_dates(11, 14))


def test_shortening_obeys_rules_that_applied_at_booking(environment, buyer):
    environment.create_unit(min_nights=3, check_in_weekdays=[get_weekday(10)])
    order = environment.complete_order(buyer.book_lines(build_stay(10, 14)))
    for span, expected_text in [((10, 12), "is 3 nights"), ((11, 14), "must start on")]:
        error = move_stay(environment, order, expected_status=422, **build_dates(*span))
        assert expected_text in error["detail"]
    environment.create_unit(min_nights=1, check_in_weekdays=[])
    move_stay(environment, order, **build_dates(11, 12))


def test_override_ignores_rules_but_not_taken_or_past_nights(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(10, 12)))
    environment.complete_order(buyer.book_lines(build_stay(30, 32)))
    environment.create_unit(active=False, min_nights=7, check_in_weekdays=[get_weekday(9)])
    change = {"guests": 9, "override_rules": True}
    move_stay(environment, order, expected_status=409, **change, **build_dates(29, 31))
    move_stay(environment, order, expected_status=422, **change, **build_dates(-2, 1))
    move_stay(environment, order, **change, **build_dates(20, 21))
    assert list(environment.get_nights()) == [20, 30, 31]
    assert environment.get_events("order.stay_moved")[0]["override_rules"]


def test_repeated_move_changes_nothing(environment, buyer):
    order = environment.complete_order(buyer.book_lines(build_stay(10, 12)))
    first_result = move_stay(environment, order, guests=3, **build_dates(10, 12))
    assert move_stay(environment, order, guests=3, **build_dates(10, 12)) == first_result
    (event,) = environment.get_events("order.stay_moved")
    assert (event["previous_guests"], event["guests"]) == (2, 3)


@pytest.mark.parametrize("dates", [(10, 13), (11, 13)], ids=str)
def test_stay_is_not_moved_onto_its_blocked_prep_night(environment, buyer, dates):
    environment.create_unit(prep_nights=1)
    order = environment.complete_order(buyer.book_lines(build_stay(10, 12)))
    create_block(environment, 12, 13)
    error = move_stay(environment, order, expected_status=409, **build_dates(*dates))
    assert error["code"] == "dates_unavailable"
    move_stay(environment, order, **build_dates(9, 12))
