"""The console's forms of a rental unit, submitted from current and from stale pages."""

import re

import pytest

from tests.support.builders import build_dates, build_stay, get_date
from tests.support.channels import create_block
from tests.support.images import build_picture
from tests.support.stays import advance_stays, build_stay_path
from tests.web.pages.support import read_page_text
from tests.web.pages.unit_forms import UNIT_PATH, read_form_values

DEPOSIT = {"share": "0.5", "balance_days_before": 3}


def build_season(first_offset, rate=120):
    nights = {"first_night": get_date(first_offset), "last_night": get_date(first_offset + 5)}
    return {name: str(night) for name, night in nights.items()} | {"nightly_rate": rate}


@pytest.mark.parametrize(
    ("field_name", "items"),
    [
        ("seasons", [build_season(10), build_season(20)]),
        ("cancellation", [{"days_before": 7, "refund": 1}, {"days_before": 1, "refund": "0.5"}]),
    ],
)
def test_removing_twice_keeps_the_other_item(environment, staff_session, field_name, items):
    unit = environment.create_unit(**{field_name: items})
    action = f"{UNIT_PATH}/{field_name}/remove"
    values = read_form_values(staff_session, action)
    assert staff_session.submit_and_read_flash(action, **values).startswith("success")
    assert "already been changed" in staff_session.submit_and_read_flash(action, **values)
    assert environment.staff.get("/units/lake")[field_name] == unit[field_name][1:]


def test_stale_rate_plan_forms_are_refused(environment, staff_session):
    environment.create_unit(deposit=DEPOSIT)
    inputs_by_action = {
        "/ops/units": {"nightly_rate": 100},
        f"{UNIT_PATH}/seasons": build_season(10),
        f"{UNIT_PATH}/cancellation": {"days_before": 30, "refund": "50%"},
        f"{UNIT_PATH}/deposit": {"share": "10%", "balance_days_before": 1},
        f"{UNIT_PATH}/deposit/remove": {},
    }
    for action, inputs in inputs_by_action.items():
        inputs |= read_form_values(staff_session, action)
    unit = environment.create_unit(
        nightly_rate=150,
        seasons=[build_season(10, rate=300)],
        cancellation=[{"days_before": 5, "refund": 1}],
        deposit=DEPOSIT | {"share": "0.3"},
    )
    for action, inputs in inputs_by_action.items():
        assert "Someone changed this" in staff_session.submit_and_read_flash(action, **inputs)
    assert environment.staff.get("/units/lake") == unit


def test_new_season_does_not_refuse_settings_and_replaces_its_own_nights(
    environment, staff_session
):
    environment.create_unit(seasons=[build_season(10)])
    settings = read_form_values(staff_session, "/ops/units")
    action = f"{UNIT_PATH}/seasons"
    values = read_form_values(staff_session, action)
    staff_session.submit_form(action, **values | build_season(10, rate=200))
    staff_session.submit_form("/ops/units", **settings | {"name": "Pond"})
    unit = environment.staff.get("/units/lake")
    assert unit["name"] == "Pond"
    assert [season["nightly_rate"] for season in unit["seasons"]] == ["200.00"]


def test_stale_channel_forms_are_refused(environment, staff_session):
    environment.create_unit()
    environment.staff.put("/units/lake/feeds/airbnb", {"url": None})
    path = f"{UNIT_PATH}/feeds/airbnb"
    values = read_form_values(staff_session, path)
    calendar = environment.staff.put("/units/lake/feeds/airbnb", {"repeats_exports": True})
    for action in (path, f"{path}/stop", f"{path}/replace", f"{path}/remove"):
        flash = staff_session.submit_and_read_flash(action, repeats_exports="false", **values)
        assert "Someone changed this" in flash
    flash = staff_session.submit_and_read_flash(f"{UNIT_PATH}/feeds", name="Airbnb", url="")
    assert "exists already" in flash
    assert environment.staff.get("/units/lake/feeds/airbnb") == calendar


def test_block_includes_its_last_night_and_is_lifted_once(environment, staff_session):
    environment.create_unit()
    action = f"{UNIT_PATH}/blocks"
    flash = staff_session.submit_and_read_flash(
        action, first_night=get_date(3), last_night=get_date(2)
    )
    assert "The last night must not be before" in flash
    staff_session.submit_form(action, first_night=get_date(3), last_night=get_date(4))
    create_block(environment, 8, 9)
    assert list(environment.get_nights()) == [3, 4, 8]
    lift_action = re.search(f'{action}/[^"]*/lift', staff_session.get_page(UNIT_PATH).text)[0]
    staff_session.submit_form(lift_action)
    assert "already been lifted" in staff_session.submit_and_read_flash(lift_action)
    assert list(environment.get_nights()) == [8]


def test_move_is_refused_if_the_stay_changed_after_its_preview(environment, staff_session):
    environment.create_unit()
    order = environment.complete_order(environment.create_buyer().book_lines(build_stay(3, 5)))
    action = f"/ops{build_stay_path(order)}"
    preview_path = f"{action}?check_in={get_date(6)}&check_out={get_date(8)}"
    values = read_form_values(staff_session, action, preview_path)
    environment.staff.post(f"{build_stay_path(order)}/move", build_dates(10, 12))
    assert "Someone changed this" in staff_session.submit_and_read_flash(action, **values)
    assert list(environment.get_nights()) == [10, 11]
    staff_session.submit_form(action, **read_form_values(staff_session, action, preview_path))
    assert list(environment.get_nights()) == [6, 7]


def test_refused_stay_previews_keep_their_input(environment, staff_session):
    environment.create_unit()
    order = environment.complete_order(environment.create_buyer().book_lines(build_stay(0, 5)))
    advance_stays(environment, days=2)
    query = f"check_in={get_date(-2)}&check_out={get_date(-3)}"
    for suffix in ("", "/end"):
        page = staff_session.get_page(f"/ops{build_stay_path(order)}{suffix}?{query}").text
        assert "must be after" in page
        assert f'name="check_out" value="{get_date(-3)}"' in page


def test_uploaded_photo_is_shown_in_the_shop_until_it_is_removed(environment, staff_session):
    environment.create_unit()
    action = f"{UNIT_PATH}/photo"
    values = read_form_values(staff_session, action)
    staff_session.submit_form(action, {"file": ("lake.jpg", build_picture((60, 40)))}, **values)
    assert "Photo of Lake" in staff_session.get_page("/stays/lake").text
    assert "unit-placeholder" not in staff_session.get_page("/stays").text
    staff_session.submit_form(action, remove="True", **read_form_values(staff_session, action))
    assert "unit-placeholder" in staff_session.get_page("/stays").text


def test_calendar_shows_a_booking_as_one_named_cell(environment, staff_session):
    assert "Add your first one" in read_page_text(staff_session, "/ops/calendar")
    environment.create_unit(prep_nights=1)
    environment.complete_order(environment.create_buyer().book_lines(build_stay(3, 6)))
    environment.staff.hold_lines(build_stay(10, 12))
    page = staff_session.get_page("/ops/calendar").text
    cells = re.findall(r'<td class="(\w+)" colspan="(\d+)"', page)
    assert cells == [("stay", "3"), ("prep", "1"), ("hold", "2"), ("prep", "1")]
    assert "Stay: Bistro" in page
