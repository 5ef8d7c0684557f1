"""Night counting, pricing, booking rules and cancellation fees."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.stays.alternatives import calculate_alternatives
from app.stays.dates import iterate_nights, merge_nights_into_ranges
from app.stays.rules import RentalUnit
from app.stays.schemas import QuoteQuery

HIGH_SEASON = {
    "first_night": "2027-07-17",
    "last_night": "2027-08-31",
    "nightly_rate": 150,
    "min_nights": 3,
}


def build_unit(**fields):
    defaults = {"name": "Lake", "timezone": "Europe/Warsaw", "nightly_rate": 100, "max_guests": 4}
    return RentalUnit(id=1, version=1, code="lake", **defaults | fields)


def get_july_date(day):
    return date(2027, 7, day)


def test_night_range_excludes_check_out_date():
    assert list(iterate_nights(get_july_date(15), get_july_date(18))) == [
        get_july_date(15),
        get_july_date(16),
        get_july_date(17),
    ]


@pytest.mark.parametrize("saturday", [date(2027, 3, 27), date(2027, 10, 30)])
def test_daylight_saving_change_does_not_alter_night_count(saturday):
    assert (
        build_unit().calculate_terms(saturday, date.fromordinal(saturday.toordinal() + 2)).price
        == 200
    )


@pytest.mark.parametrize(
    ("timezone", "now", "expected_date"),
    [
        ("Pacific/Auckland", datetime(2027, 7, 15, 13, tzinfo=UTC), get_july_date(16)),
        ("Pacific/Honolulu", datetime(2027, 7, 15, 9, tzinfo=UTC), get_july_date(14)),
        ("Europe/Warsaw", datetime(2027, 3, 27, 22, 30, tzinfo=UTC), date(2027, 3, 27)),
        ("Europe/Warsaw", datetime(2027, 3, 28, 22, 30, tzinfo=UTC), date(2027, 3, 29)),
    ],
)
def test_current_date_uses_unit_timezone(timezone, now, expected_date):
    assert build_unit(timezone=timezone).get_local_date(now) == expected_date


@given(st.sets(st.dates(get_july_date(1), get_july_date(31))))
def test_merged_ranges_cover_exactly_their_nights_and_are_not_adjacent(selected_nights):
    spans = merge_nights_into_ranges(selected_nights)
    assert [night for span in spans for night in iterate_nights(*span)] == sorted(selected_nights)
    assert not {start for start, _ in spans} & {end for _, end in spans}


def test_quote_applies_seasonal_rate_per_night():
    terms = build_unit(seasons=[HIGH_SEASON], cleaning_fee=40, tax_rate="0.08").calculate_terms(
        get_july_date(15), get_july_date(18)
    )
    assert [night.rate for night in terms.nights] == [100, 100, 150]
    assert terms.amount == (390, Decimal("31.20"))


@pytest.mark.parametrize(
    ("check_in", "check_out", "guests", "expected_fields"),
    [
        (10, 11, 4, []),
        (9, 11, 5, ["check_in", "guests"]),
        (17, 19, 1, ["check_out"]),
        (10, 25, 1, ["check_out"]),
    ],
)
def test_rule_violations_name_invalid_fields(check_in, check_out, guests, expected_fields):
    unit = build_unit(seasons=[HIGH_SEASON], max_nights=14)
    violations = unit.find_rule_violations(
        get_july_date(check_in), get_july_date(check_out), guests, today=get_july_date(10)
    )
    assert [error.field for error in violations] == expected_fields


def test_season_replaces_unit_weekday_rates_with_its_own():
    season = HIGH_SEASON | {"weekday_rates": {"sun": 170}}
    unit = build_unit(seasons=[season], weekday_rates={"fri": 120, "sat": 130})
    thursday, tuesday = get_july_date(15), get_july_date(20)
    rates = [night.rate for night in unit.calculate_terms(thursday, tuesday).nights]
    assert rates == [100, 120, 150, 170, 150]


def test_check_in_weekday_violation_names_allowed_weekdays():
    unit, today = build_unit(check_in_weekdays=["sat", "mon", "fri", "sat"]), get_july_date(1)
    (error,) = unit.find_rule_violations(get_july_date(15), get_july_date(17), 1, today)
    assert str(error) == (
        "check_in: 2027-07-15 is a Thursday, and a stay must start on a Monday, Friday or Saturday"
    )
    assert not any(unit.find_rule_violations(get_july_date(16), get_july_date(18), 1, today))


@pytest.mark.parametrize(
    ("unit_fields", "taken_days", "expected_stays"),
    [
        ({}, [10, 11], [(12, 14), (8, 10)]),
        ({}, [11, 12, 13], [(9, 11), (14, 16)]),
        ({"prep_nights": 1}, [12], [(9, 11), (13, 15)]),
        ({"min_nights": 4}, [], [(10, 14), (9, 13)]),
        ({"max_nights": 1}, [], [(10, 11), (9, 10)]),
        ({"check_in_weekdays": ["mon"]}, [], [(12, 14), (5, 7)]),
        ({"seasons": [HIGH_SEASON]}, range(1, 17), [(17, 20)]),
        ({"max_guests": 1}, [], []),
    ],
)
def test_alternatives_are_nearest_bookable_stays(unit_fields, taken_days, expected_stays):
    query = QuoteQuery(check_in=get_july_date(10), check_out=get_july_date(12), guests=2)
    taken_nights = [get_july_date(day) for day in taken_days]
    stays = calculate_alternatives(build_unit(**unit_fields), query, taken_nights, get_july_date(1))
    assert [(stay.check_in.day, stay.check_out.day) for stay in stays] == expected_stays


@pytest.mark.parametrize(("days_before", "expected_fee"), [(14, 0), (13, 100), (3, 100), (2, 200)])
def test_cancellation_fee_depends_on_days_before_check_in(days_before, expected_fee):
    cancellation_rules = [{"days_before": 3, "refund": "0.5"}, {"days_before": 14, "refund": 1}]
    terms = build_unit(cancellation=cancellation_rules).calculate_terms(
        get_july_date(1), get_july_date(3)
    )
    assert terms.calculate_cancellation_fee(days_before) == expected_fee
