"""The shop's search and unit page, and the console's rate plan and phone booking forms."""

import re
from urllib.parse import urlencode

from app.core.weekdays import Weekday, get_weekday
from tests.support.builders import CONTACT, build_dates, build_stay, get_date
from tests.support.forms import FormClient
from tests.web.pages.support import read_page_text
from tests.web.pages.unit_forms import submit_unit_form

UNIT_FORM = {"code": "lake", "name": "Lake", "timezone": "UTC", "nightly_rate": 90, "max_guests": 4}
BOOKING_PATH = "/ops/units/lake/bookings"


def format_day(offset):
    return f"{get_date(offset):%-d %B}"


def build_weekday_inputs(field_name, **values):
    return {f"{field_name}.{weekday}": values.get(weekday, "") for weekday in Weekday}


def submit_phone_booking(session, check_in, check_out, **fields):
    """Submit the form, and return the HTML of the unit's page if it is rejected."""
    fields |= {"guests": 2, **build_dates(check_in, check_out), **CONTACT}
    session.submit_form(BOOKING_PATH, allow_redirects=False, **fields)
    return session.get_page("/ops/units/lake").text


def test_console_saves_and_clears_weekday_fields(environment, staff_session):
    rates = build_weekday_inputs("weekday_rates", fri="150,5")
    weekdays = build_weekday_inputs("check_in_weekdays", sat="true", sun="false")
    staff_session.submit_form("/ops/units", is_new="True", **UNIT_FORM | rates | weekdays)
    submit_unit_form(staff_session, "/ops/units", **UNIT_FORM)
    unit = environment.staff.get("/units/lake")
    assert (unit["weekday_rates"], unit["check_in_weekdays"]) == ({"fri": "150.50"}, ["sat"])
    page = staff_session.get_page("/ops/units/lake").text
    assert 'name="weekday_rates.fri" value="150.5"' in page
    assert re.findall(r'name="check_in_weekdays.(\w+)" value="true" checked', page) == ["sat"]

    invalid_rates = build_weekday_inputs("weekday_rates", sun="-1")
    flash = submit_unit_form(staff_session, "/ops/units", **UNIT_FORM | invalid_rates)
    assert flash.startswith("error: Weekday rates, Sunday:")
    blanks = build_weekday_inputs("weekday_rates") | build_weekday_inputs("check_in_weekdays")
    submit_unit_form(staff_session, "/ops/units", **UNIT_FORM | blanks)
    unit = environment.staff.get("/units/lake")
    assert (unit["weekday_rates"], unit["check_in_weekdays"]) == ({}, [])


def test_season_and_deposit_from_console_are_shown_in_shop(environment, staff_session):
    environment.create_unit()
    season = {"first_night": get_date(20), "last_night": get_date(40), "nightly_rate": 120}
    rates = build_weekday_inputs("weekday_rates", **{get_weekday(get_date(30)): 200})
    submit_unit_form(staff_session, "/ops/units/lake/seasons", **season | rates)
    submit_unit_form(staff_session, "/ops/units/lake/deposit", share="0.25", balance_days_before=7)
    assert 'name="share" value="25%"' in staff_session.get_page("/ops/units/lake").text
    query = urlencode(build_dates(30, 32))
    for path in ("/stays", "/stays/lake"):
        text = read_page_text(staff_session, f"{path}?{query}")
        assert "320.00" in text
        assert "25% is due when you book, and the rest 7 days before check-in." in text
    submit_unit_form(staff_session, "/ops/units/lake/deposit/remove")
    assert environment.staff.get("/units/lake")["deposit"] is None


def test_shop_gives_reason_and_links_to_nearest_dates(environment):
    environment.create_unit(min_nights=3)
    session = FormClient(environment.url)
    session.submit_form("/cart/lines", **build_stay(20, 23))
    for path in ("/stays", "/stays/lake"):
        page = session.get_page(f"{path}?{urlencode(build_dates(10, 11))}").text
        assert "is 3 nights." in page
        assert (
            f'href="/stays/lake?check_in={get_date(10)}&amp;check_out={get_date(13)}#quote"' in page
        )
        text = read_page_text(session, f"{path}?{urlencode(build_dates(21, 24))}")
        assert f"Your cart already holds {format_day(20)} to {format_day(23)}" in text
        assert f"Check-out must be after {format_day(5)}." in read_page_text(
            session, f"{path}?{urlencode(build_dates(5, 4))}"
        )


def test_shop_ignores_foreign_parameters_and_pages_through_units(environment, monkeypatch):
    monkeypatch.setattr("app.web.shop.stays.UNITS_PER_PAGE", 1)
    environment.create_unit(tax_rate="0.08", weekday_rates={"mon": 50})
    environment.create_unit("pine")
    session = FormClient(environment.url)
    for path in ("/stays", "/stays/lake"):
        page = session.get_page(f"{path}?fbclid=abc").text
        assert "notice error" not in page
        assert "from 54.00" in page
    assert "?after=lake" in session.get_page("/stays").text
    assert "Pine" in read_page_text(session, "/stays?after=lake")
    assert "Choose the day you arrive" in read_page_text(session, "/stays/lake?check_in=soon")


def test_unit_page_has_polish_plurals_and_month_cases(environment):
    environment.create_unit(min_nights=2)
    session, year = FormClient(environment.url), get_date(0).year + 1
    session.headers["Accept-Language"] = "pl"
    for check_out_day, expected_text in [
        (11, "Wyjazd musi być po 12 lipca."),
        (13, "Najkrótszy pobyt od 12 lipca to 2 noce."),
        (17, "5 nocy"),
    ]:
        query = f"check_in={year}-07-12&check_out={year}-07-{check_out_day}"
        text = read_page_text(session, f"/stays/lake?{query}")
        assert expected_text in text
        assert f"Lipiec {year}" in text


def test_shop_form_cannot_override_rules(environment):
    environment.create_unit(min_nights=3)
    flash = FormClient(environment.url).submit_and_read_flash(
        "/cart/lines", override_rules="true", **build_stay(1, 2)
    )
    assert flash.startswith("error: Only staff")


def test_phone_booking_of_taken_nights_makes_no_order_and_keeps_input(environment, staff_session):
    environment.create_unit()
    environment.staff.hold_lines(build_stay(10, 12))
    page = submit_phone_booking(staff_session, 11, 13, override_rules="true")
    assert f"The night of {format_day(11)} is taken.\nFree: " in page
    assert "<details open><summary>Take a booking by phone" in page
    assert f'name="email" value="{CONTACT["email"]}"' in page
    assert f'name="check_in" value="{get_date(11)}"' in page
    assert environment.fetch_value("SELECT count(*) FROM orders") == 0
    assert environment.fetch_value("SELECT count(*) FROM carts") == 1


def test_phone_booking_offers_override_only_if_it_would_help(environment, staff_session):
    environment.create_unit(min_nights=3)
    assert "To make an exception" not in submit_phone_booking(staff_session, -2, 2)
    environment.staff.hold_lines(build_stay(20, 23))
    page = submit_phone_booking(staff_session, 21, 22)
    assert f"is 3 nights\nThe night of {format_day(21)} is taken.\nFree: " in page
    assert "To make an exception" in submit_phone_booking(staff_session, 10, 11)
    submit_phone_booking(staff_session, 10, 11, override_rules="true")
    (order,) = environment.staff.get("/orders")["items"]
    assert environment.complete_order(order)["status"] == "confirmed"
