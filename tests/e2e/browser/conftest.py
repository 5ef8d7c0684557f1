"""Fixtures that open pages in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.forms import PASSWORD

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser(find_program):
    # The headless shell has the same engine, and starts no browser window for each context.
    chromium = find_program(
        "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, environment):
    """Yield a function that opens a page in a new context, signed in if given `invitation_url`.

    An uncaught JavaScript error or a Content Security Policy violation fails the test.
    """
    contexts, errors = [], []

    def open_in_new_context(invitation_url=None, **options):
        contexts.append(browser.new_context(base_url=environment.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "console",
            lambda message: errors.append(message.text) if "Policy" in message.text else None,
        )
        if invitation_url:
            page.goto(invitation_url)
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_role("button", name="Save and sign in").click()
        return page

    yield open_in_new_context
    for context in contexts:
        context.close()
    assert errors == []
