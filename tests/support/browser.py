"""Actions and assertions on a Playwright page."""

from playwright.sync_api import expect


def click_button(page, name):
    """Click the first button labelled `name` and wait for the resulting navigation."""
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def assert_page_contains(page, text):
    expect(page.locator("main")).to_contain_text(text)


def click_cart_button(page, name):
    """Click the first button labelled `name`, and wait until cart.js has shown the response."""
    page.wait_for_load_state()
    page.get_by_role("button", name=name).first.click()
    expect(page.locator("form[data-submitted]")).to_have_count(0)
