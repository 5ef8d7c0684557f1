"""examples/browser-client, served from another origin than the API."""

from pathlib import Path

import pytest
from flask import Flask, Response
from playwright.sync_api import expect

from harness.http_server import serve_wsgi_app
from tests.support.browser import assert_page_contains
from tests.support.forms import PASSWORD
from tests.support.tokens import create_user

EXAMPLE_DIRECTORY = Path(__file__).parents[3] / "examples" / "browser-client"
PRODUCT_NAME = "Żółty <b>ser</b>"
# The intervals of the example's timers.
POLL_MS, HEARTBEAT_MS = 5_000, 60_000


@pytest.fixture
def example_origin(environment, override_settings):
    """Serve the example with the API's address in its config.js, allow its origin, and yield it."""
    site = Flask(__name__, static_folder=EXAMPLE_DIRECTORY, static_url_path="")
    config = f'export const EARMARK_URL = "{environment.url}";'
    site.add_url_rule("/config.js", "config", lambda: Response(config, mimetype="text/javascript"))
    with serve_wsgi_app(site) as origin:
        override_settings(cors_origins=(origin,))
        yield origin


@pytest.fixture
def page(environment, open_page, example_origin):
    """Return the example's page, with a controllable clock and a buyer's credentials filled in."""
    environment.create_product("CHEESE", 10, name=PRODUCT_NAME, step="0.5")
    environment.create_product("COD", 10)
    environment.create_buyer("deli", name="<i>Deli</i>")
    page = open_page()
    page.clock.install()
    page.goto(f"{example_origin}/index.html")
    page.get_by_label("E-mail").fill(create_user(environment, "deli").email)
    page.get_by_label("Password").fill(PASSWORD)
    return page


def press_button(page, name):
    page.get_by_role("button", name=name).click()


def sign_in_and_hold_cheese(page):
    press_button(page, "Sign in")
    page.get_by_label("Name or SKU").fill("zolty")
    press_button(page, "Search")
    expect(page.locator("#products strong")).to_have_text([PRODUCT_NAME])
    page.get_by_label("Quantity of").fill("2.5")
    press_button(page, "Hold")
    assert_page_contains(page, "2.5 of 2.5 kg held")


def test_example_orders_from_listed_origin(environment, page):
    sign_in_and_hold_cheese(page)
    page.reload()
    expect(page.locator("#lines strong")).to_have_text(PRODUCT_NAME)
    expect(page.locator("#customer")).to_have_text("<i>Deli</i>")

    environment.advance_time(minutes=14)
    page.clock.fast_forward(POLL_MS)
    assert_page_contains(page, "Your hold is about to expire.")
    expect(page.get_by_role("timer")).to_contain_text("seconds left")
    expect(page.get_by_role("button", name="Extend")).to_be_visible()
    page.clock.fast_forward(HEARTBEAT_MS)
    expect(page.locator("#notices")).to_be_empty()

    environment.advance_time(minutes=17)
    page.clock.fast_forward(POLL_MS)
    press_button(page, "Restore")
    assert_page_contains(page, "2.5 of 2.5 kg held")

    press_button(page, "Check out")
    assert_page_contains(page, "Status: queued.")
    environment.drain_queues()
    assert_page_contains(page, "Status: confirmed.")
    assert environment.get_stock("CHEESE")["allocated"] == 2.5

    press_button(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    assert environment.fetch_value("SELECT count(*) FROM access_tokens") == 0


def test_example_repeats_checkout_after_lost_response_and_new_sign_in(environment, page):
    def discard_response(route):
        route.fetch()
        route.abort()

    sign_in_and_hold_cheese(page)
    page.route("**/checkout", discard_response)
    press_button(page, "Check out")
    assert_page_contains(page, "Cannot reach")
    environment.staff.delete("/customers/deli/tokens")
    environment.drain_queues()
    page.unroute_all(behavior="wait")
    page.reload()
    assert_page_contains(page, "The token has expired or has been revoked.")
    page.get_by_label("E-mail").fill("deli@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press_button(page, "Sign in")
    assert_page_contains(page, "Your cart is empty.")
    page.clock.fast_forward(POLL_MS)
    assert_page_contains(page, "Status: confirmed.")
    assert len(environment.staff.get("/orders")["items"]) == 1


def test_example_is_refused_from_unlisted_origin(environment, page, override_settings):
    override_settings(cors_origins=("https://shop.example",))
    with page.expect_console_message(lambda message: "blocked by CORS policy" in message.text):
        press_button(page, "Sign in")
    assert_page_contains(page, "EARMARK_CORS_ORIGINS may not list")
    assert environment.fetch_value("SELECT count(*) FROM access_tokens") == 0
