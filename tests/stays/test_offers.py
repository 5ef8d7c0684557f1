"""Rate plans in quotes and searches, the reasons why a stay cannot be booked, and overrides."""

from urllib.parse import urlencode

import pytest

from app.core.weekdays import get_weekday
from tests.support.builders import CONTACT, build_dates, build_stay, get_date
from tests.support.client import get_order_outcome


def search_units(client, check_in, check_out, **parameters):
    return client.get(f"/availability?{urlencode(build_dates(check_in, check_out) | parameters)}")


def quote_stay(client, check_in, check_out, **options):
    return client.get(f"/units/lake/quote?{urlencode(build_dates(check_in, check_out))}", **options)


def get_reason_codes(explanation):
    return [reason["code"] for reason in explanation["reasons"]]


def test_offer_has_weekday_rates_and_deposit_until_they_are_removed(environment):
    weekday, deposit = get_weekday(get_date(11)), {"share": "0.25", "balance_days_before": 7}
    environment.create_unit(weekday_rates={weekday: 150}, deposit=deposit)
    assert environment.create_unit()["weekday_rates"] == {weekday: "150.00"}
    (offer,) = search_units(environment.anonymous, 10, 13)["items"]
    assert (offer["total"], offer["terms"]["deposit"]) == ("350.00", deposit)
    environment.create_unit(weekday_rates={}, deposit=None)
    quote = quote_stay(environment.anonymous, 10, 13)
    assert (quote["total"], quote["terms"]["deposit"]) == ("300.00", None)
    assert (quote["is_free"], quote["reasons"], quote["alternatives"]) == (True, [], [])


@pytest.mark.parametrize(
    ("fields", "expected_field"),
    [
        ({"weekday_rates": {"friday": 1}}, "weekday_rates.friday"),
        ({"weekday_rates": {"fri": -1}}, "weekday_rates.fri"),
        ({"check_in_weekdays": [5]}, "check_in_weekdays.0"),
        ({"deposit": {"share": 25, "balance_days_before": 7}}, "deposit.share"),
    ],
)
def test_invalid_rate_plan_is_rejected(environment, fields, expected_field):
    unit = {"name": "Lake", "timezone": "UTC", "nightly_rate": 1, "max_guests": 1} | fields
    (error,) = environment.staff.put("/units/lake", unit, expected_status=422)["errors"]
    assert error["field"].startswith(expected_field)


@pytest.mark.parametrize(
    ("dates", "expected_code", "expected_alternatives"),
    [
        ((10, 11), "stay_too_short", [(10, 12), (9, 11)]),
        ((23, 25), "prep_night", [(24, 26), (17, 19)]),
        ((18, 20), "prep_night_taken", [(17, 19), (24, 26)]),
        ((21, 24), "nights_taken", [(24, 27), (16, 19)]),
    ],
)
def test_search_and_quote_give_reason_and_bookable_alternatives(
    environment, dates, expected_code, expected_alternatives
):
    environment.create_unit(min_nights=2, prep_nights=1)
    environment.staff.hold_lines(build_stay(20, 23))
    page = search_units(environment.anonymous, *dates)
    assert page["items"] == []
    status = 422 if expected_code == "stay_too_short" else 200
    quote = quote_stay(environment.anonymous, *dates, expected_status=status)
    for explanation in (page["unavailable"][0], quote):
        assert get_reason_codes(explanation) == [expected_code]
        assert explanation["alternatives"] == [build_dates(*stay) for stay in expected_alternatives]
    cart = environment.anonymous.hold_lines(build_stay(*expected_alternatives[0]))
    assert cart["lines"][0]["state"] == "held"


def test_check_in_weekdays_apply_to_search_and_holds(environment):
    environment.create_unit(check_in_weekdays=[get_weekday(get_date(12))])
    (explanation,) = search_units(environment.anonymous, 10, 12)["unavailable"]
    assert get_reason_codes(explanation) == ["check_in_weekday"]
    assert explanation["alternatives"] == [build_dates(12, 14), build_dates(5, 7)]
    assert len(search_units(environment.anonymous, 12, 14)["items"]) == 1
    environment.anonymous.hold_lines(build_stay(10, 12), expected_status=422)


def test_own_hold_is_reported_only_to_its_owner(environment):
    environment.create_unit()
    guest = environment.anonymous.create_guest_client(
        environment.anonymous.hold_lines(build_stay(10, 12))
    )
    buyer = environment.create_buyer()
    buyer.hold_lines(build_stay(20, 22))
    for client, check_in, expected_code in (
        (guest, 11, "own_hold"),
        (buyer, 21, "own_hold"),
        (guest, 21, "nights_taken"),
        (environment.anonymous, 11, "nights_taken"),
    ):
        (explanation,) = search_units(client, check_in, check_in + 2)["unavailable"]
        assert get_reason_codes(explanation) == [expected_code]


def test_search_fills_its_page_and_bounds_its_explanations(environment, monkeypatch):
    monkeypatch.setattr("app.stays.offers.MIN_SEARCH_RESULTS", 3)
    season = {"first_night": str(get_date(0)), "last_night": str(get_date(30)), "nightly_rate": 1}
    for code in "abcd":
        environment.create_unit(code, seasons=[season | {"min_nights": 7}])
    environment.create_unit("e")
    environment.create_unit("a", active=False)
    page = search_units(environment.anonymous, 10, 12, limit=1)
    assert ([offer["unit"] for offer in page["items"]], page["next"]) == (["e"], None)
    assert [explanation["unit"] for explanation in page["unavailable"]] == ["b", "c"]


def test_unavailable_cart_line_states_its_current_reason(environment):
    environment.create_unit()
    other_cart = environment.staff.hold_lines(build_stay(1, 3))
    cart = environment.staff.hold_lines(build_stay(2, 4), build_stay(5, 7), build_stay(6, 8))
    reasons = [line["reason"] and line["reason"]["code"] for line in cart["lines"]]
    assert reasons == ["nights_taken", None, "own_hold"]
    environment.staff.delete(f"/carts/{other_cart['id']}")
    assert environment.staff.refresh_resource(cart)["lines"][0]["reason"]["code"] == "free_again"


@pytest.mark.parametrize(
    "unit_fields",
    [
        {"min_nights": 3},
        {"max_nights": 1},
        {"max_guests": 1},
        {"active": False},
        {"check_in_weekdays": [get_weekday(get_date(14))]},
    ],
)
def test_staff_override_books_stay_that_violates_rule(environment, unit_fields):
    environment.create_unit(**unit_fields)
    environment.staff.hold_lines(build_stay(10, 12), expected_status=422)
    line = build_stay(10, 12) | {"override_rules": True}
    fields = {"contact": CONTACT, "payment": {"method": "on_arrival"}}
    orders = (environment.staff.book_lines(line, **fields) for _ in range(2))
    outcomes = [get_order_outcome(environment.complete_order(order)) for order in orders]
    assert outcomes == ["confirmed", "dates_unavailable"]


def test_override_is_restored_with_its_line_but_allows_no_past_check_in(environment):
    environment.create_unit(min_nights=3)
    integration, override = environment.create_client("integration"), {"override_rules": True}
    cart = integration.hold_lines(build_stay(1, 2) | override)
    environment.advance_time(minutes=37)
    assert integration.post(f"/carts/{cart['id']}/restore")["lines"][0]["state"] == "held"
    integration.hold_lines(build_stay(-2, 1) | override, expected_status=422)


def test_override_is_forbidden_outside_back_office(environment):
    environment.create_unit(min_nights=3)
    body = {"lines": [build_stay(1, 2) | {"override_rules": True}]}
    cart, buyer = environment.anonymous.hold_lines(), environment.create_buyer()
    for client, path in (
        (environment.anonymous, "/carts"),
        (environment.anonymous.create_guest_client(cart), f"/carts/{cart['id']}/changes"),
        (buyer, "/carts"),
        (buyer, "/orders"),
    ):
        assert "override_rules" in client.post(path, body, expected_status=403)["detail"]
    assert environment.get_nights() == {}
