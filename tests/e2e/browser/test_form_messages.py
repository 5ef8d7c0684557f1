"""How a rejected form and its message appear on a phone, and the language switch."""

from playwright.sync_api import expect

from tests.support.browser import assert_page_contains, click_button

PHONE = {"width": 375, "height": 667}


def test_stale_form_is_shown_with_edits_and_closable_message(environment, open_page):
    environment.staff.put("/warehouses/north", {"name": "North"})
    page = open_page(environment.invite_user(), viewport=PHONE)
    page.goto("/ops/settings")
    page.get_by_text("North (north)").click()
    form = page.locator("form:has([name=code][value=north])")
    form.get_by_label("City").fill("Pisz")
    environment.staff.put("/warehouses/north", {"name": "Far North"})
    with page.expect_navigation():
        form.get_by_role("button", name="Save").click()

    expect(form.locator("[name=name]")).to_have_value("Far North")
    expect(form.locator("[name=name]")).to_be_in_viewport()
    expect(form.get_by_label("City")).to_have_value("Pisz")
    flash = page.locator(".flash")
    expect(flash).to_be_in_viewport()
    assert flash.bounding_box()["height"] <= PHONE["height"] / 4
    flash.get_by_role("button", name="Close this message").click()
    expect(flash).to_have_count(0)


def test_live_refresh_removes_old_message(environment, open_page):
    page = open_page(environment.invite_user())
    page.clock.install()
    page.goto("/ops/seller")
    click_button(page, "Save")
    expect(page.locator(".flash")).to_be_visible()
    page.evaluate("document.getElementById('process-warnings').dataset.version = 'old'")
    page.evaluate("refreshLiveRegions(location.href)")
    page.clock.run_for(10_000)
    expect(page.locator(".flash")).to_have_count(0)


def test_language_switch_keeps_page_and_formats_times(environment, open_page):
    page = open_page(environment.invite_user(role="picker"), viewport=PHONE)
    click_button(page, "PL: polski")
    expect(page.get_by_role("heading", level=1)).to_contain_text("ompletacj")
    page = open_page(environment.invite_user(), locale="en-US")
    environment.execute_sql("UPDATE api_keys SET created_at = '2026-10-15 12:00Z'")
    page.goto("/ops/keys")
    click_button(page, "PL: polski")
    assert_page_contains(page, "15 paź")
