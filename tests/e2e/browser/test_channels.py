"""The console's calendar and channel forms, in a browser."""

from playwright.sync_api import expect
from werkzeug import Response

from tests.support.browser import assert_page_contains, click_button
from tests.support.builders import build_stay
from tests.support.channels import RESERVED, build_labelled_calendar, create_block


def test_staff_follow_a_clash_from_the_calendar_and_manage_its_channel(
    environment, open_page, http_server
):
    environment.create_unit(prep_nights=1)
    order = environment.complete_order(environment.create_buyer().book_lines(build_stay(3, 6)))
    create_block(environment, 20, 23)
    calendar = build_labelled_calendar((5, 9, RESERVED), (14, 16), (180, 366))
    http_server.response = Response(calendar)
    environment.staff.put("/units/lake/feeds/airbnb", {"url": http_server.url})
    environment.retry_overdue_tasks()
    page = open_page(environment.invite_user())

    page.goto("/ops/calendar")
    page.locator("td.stay a").first.click()
    assert page.url.endswith(f"/ops/orders/{order['id']}")
    page.goto("/ops/calendar")
    page.locator("td.conflict a").first.click()
    expect(page.locator("tr:has(:target) .badge")).to_have_text("Clash")
    expect(page.locator(".badge.conflict")).to_have_count(2)
    assert_page_contains(page, "That looks like its booking window")

    page.get_by_text("Import settings").click()
    page.get_by_label("Does its calendar repeat").select_option("No")
    click_button(page, "Save the channel")
    assert environment.staff.get("/units/lake/feeds/airbnb")["repeats_exports"] is False

    page.get_by_text("Import settings").click()
    page.locator(".channel input[name=url]").clear()
    click_button(page, "Save the channel")
    assert_page_contains(page, "If you intend that, choose Stop importing.")
    assert 14 in environment.get_nights()
    page.on("dialog", lambda dialog: dialog.accept())
    click_button(page, "Stop importing")
    assert (14 in environment.get_nights(), environment.get_alert_types()) == (False, [])
