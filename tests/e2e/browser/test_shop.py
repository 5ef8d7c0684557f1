"""The shop, in Chromium."""

import pytest
from playwright.sync_api import expect

from harness.polling import wait_until
from tests.support.browser import assert_page_contains, click_button, click_cart_button
from tests.support.builders import CONTACT, get_date


@pytest.fixture
def open_buyer_page(environment, open_page):
    """Return a function that signs a buyer in, adds `quantity` of COD and returns the page."""
    environment.create_product("COD", 50)

    def sign_in_and_add_to_cart(quantity, ref="bistro", has_fake_clock=False):
        environment.create_buyer(ref)
        page = open_page(environment.invite_user(ref))
        if has_fake_clock:
            page.clock.install()
        page.get_by_label("Quantity of Cod").fill(quantity)
        click_cart_button(page, "Add")
        return page

    return sign_in_and_add_to_cart


@pytest.mark.parametrize(
    ("button_name", "expected_text", "expected_available"),
    [
        ("Backorder the rest", "10 kg on backorder", 0),
        ("Take only 20", "200.00", 0),
        ("Remove the line", "It is empty", 20),
    ],
)
def test_partial_hold_offers_backorder_trim_or_removal(
    environment, open_buyer_page, button_name, expected_text, expected_available
):
    open_buyer_page("30", "first")
    second_page = open_buyer_page("30", "second")
    second_page.get_by_role("link", name="Decide in the cart").click()
    assert_page_contains(
        second_page, "20 of the 30 kg you asked for can be held. Other carts hold 30 kg."
    )
    expect(second_page.get_by_role("button", name="Place order")).to_be_disabled()
    click_cart_button(second_page, button_name)
    assert_page_contains(second_page, expected_text)
    expect(second_page.get_by_text("can be held")).to_have_count(0)
    assert environment.get_available_quantity("COD") == expected_available


def test_keepalive_pauses_while_tab_is_hidden(environment, open_buyer_page):
    page, keepalive_requests = open_buyer_page("1", has_fake_clock=True), []
    page.on(
        "request",
        lambda request: keepalive_requests.append(request) if "keepalive" in request.url else None,
    )

    def set_visibility(state):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "visibilityState", {value, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            state,
        )

    with page.expect_response("**/keepalive"):
        page.clock.fast_forward(60_000)
    set_visibility("hidden")
    page.clock.run_for(300_000)
    with page.expect_response("**/keepalive"):
        set_visibility("visible")
    assert len(keepalive_requests) == 2
    assert wait_until(lambda: environment.fetch_value("SELECT extensions = 2 FROM stock_holds"))


def test_loading_pages_does_not_postpone_keepalive(environment, open_buyer_page):
    page = open_buyer_page("1", has_fake_clock=True)
    page.clock.fast_forward(40_000)
    page.goto("/cart")
    page.clock.fast_forward(25_000)
    assert wait_until(lambda: environment.fetch_value("SELECT extensions > 0 FROM stock_holds"))


def test_idle_tab_does_not_renew_lapsed_cart_until_it_is_used(environment, open_buyer_page):
    page = open_buyer_page("1", has_fake_clock=True)
    environment.advance_time(minutes=200)
    page.clock.fast_forward(61_000)
    assert_page_contains(page, "Your hold has lapsed")
    assert environment.get_available_quantity("COD") == 50
    page.get_by_role("heading", name="Catalogue").click()
    assert_page_contains(page, "is renewed")
    assert environment.get_available_quantity("COD") == 49


def test_cart_changes_keep_document_scroll_position_and_other_input(environment, open_page):
    environment.create_products(12)
    environment.create_buyer()
    page = open_page(environment.invite_user("bistro"), viewport={"width": 375, "height": 500})
    page.goto("/catalogue")
    page.evaluate("window.isSameDocument = true")
    other_card, card = (page.locator(".product").nth(index) for index in (7, 8))
    other_card.get_by_role("textbox").fill("4")
    card.evaluate("card => card.scrollIntoView({block: 'center'})")
    for quantity, expected_text in (("x", "Quantity"), ("2", "In your cart: 2"), ("3", "cart: 3")):
        card.get_by_role("textbox").fill(quantity)
        top = card.bounding_box()["y"]
        card.get_by_role("textbox").press("Enter")
        assert_page_contains(page, expected_text)
        assert card.bounding_box()["y"] == pytest.approx(top, abs=2)
        expect(card.get_by_role("textbox")).to_be_focused()
    expect(page.locator(".flash")).to_have_count(0)
    expect(other_card.get_by_role("textbox")).to_have_value("4")
    assert page.evaluate("window.isSameDocument")

    click_cart_button(page, "Add")
    page.goto("/cart")
    for index, quantity in enumerate(("5", "6")):
        page.locator(".quantity").nth(index).fill(quantity)
    page.keyboard.press("Enter")
    assert_page_contains(page, "The cart is updated.")
    assert sorted(environment.fetch_values("SELECT requested FROM stock_cart_lines")) == [5, 6]


def test_old_tab_orders_the_cart_that_it_shows(environment, open_buyer_page):
    page = open_buyer_page("2", has_fake_clock=True)
    page.goto("/cart")
    other_tab = page.context.new_page()
    other_tab.goto("/cart")
    click_button(other_tab, "Place order")
    environment.drain_queues()
    other_tab.goto("/catalogue")
    other_tab.get_by_label("Quantity of Cod").fill("7")
    click_cart_button(other_tab, "Add")
    other_tab.close()
    page.clock.fast_forward(5_000)
    expect(page.get_by_label("Quantity of Cod")).to_have_value("7")
    click_button(page, "Place order")
    environment.drain_queues()
    assert sorted(environment.fetch_values("SELECT quantity FROM stock_order_lines")) == [2, 7]


def test_change_after_session_has_ended_leads_to_sign_in(environment, open_buyer_page):
    page = open_buyer_page("2")
    environment.execute_sql("DELETE FROM sessions")
    click_button(page, "Update")
    assert "/sign-in" in page.url
    assert_page_contains(page, "session has ended")


def test_expiry_warning_appears_without_reload_and_extend_clears_it(environment, open_buyer_page):
    page = open_buyer_page("1")
    environment.advance_time(minutes=13, seconds=10)
    assert_page_contains(page, "about to expire")
    expect(page.locator("#cart-link")).to_contain_text(" 1:")
    click_cart_button(page, "Extend")
    expect(page.locator("#cart-link")).to_contain_text("14:5")
    expect(page.get_by_text("about to expire")).to_have_count(0)


@pytest.mark.parametrize("minutes", [17, 3000])
def test_lapsed_cart_is_renewed_when_its_page_is_opened(environment, open_buyer_page, minutes):
    page = open_buyer_page("1,5")
    environment.advance_time(minutes=minutes)
    page.goto("/cart")
    assert_page_contains(page, "is renewed with no changes")
    expect(page.get_by_text("Your hold has lapsed")).to_have_count(0)
    assert environment.get_available_quantity("COD") == 48.5


def test_checkout_shows_progress_and_repeated_submission_creates_one_order(
    environment, open_buyer_page
):
    page = open_buyer_page("2")
    page.goto("/cart")
    other_tab = page.context.new_page()
    other_tab.goto("/cart")
    with page.expect_navigation():
        page.get_by_role("button", name="Place order").dblclick()
    page.reload()
    click_button(other_tab, "Place order")
    assert other_tab.url == page.url
    other_tab.close()
    for step_count in range(1, 5):
        environment.run_next_task()
        expect(page.locator(".steps .done")).to_have_count(step_count)
    assert len(environment.staff.get("/orders")["items"]) == 1
    click_button(page, "Order this again")
    page.get_by_label("Order list").set_input_files(
        {"name": "list.csv", "mimeType": "text/csv", "buffer": b"SKU;Qty;Friday\ncod;1;3,5"}
    )
    click_button(page, "Upload")
    page.locator('[name="column.quantity"]').select_option("3")
    expect(page.get_by_role("button", name="Add to the cart")).to_be_disabled()
    click_button(page, "Update the preview")
    click_button(page, "Add to the cart")
    assert_page_contains(page, "35.00")


def test_cart_inputs_survive_update_and_failed_checkout(environment, open_buyer_page):
    page = open_buyer_page("2")
    page.goto("/cart")
    page.get_by_label("PO number").fill("PO-7")
    page.get_by_label("Quantity of Cod").fill("30")
    page.get_by_role("button", name="Place order").click()
    expect(page.get_by_role("alert")).to_contain_text("Press Update first")
    click_cart_button(page, "Update")
    environment.record_movement("COD", "write_off", 30)
    click_button(page, "Place order")
    environment.drain_queues()
    assert_page_contains(page, "Cod: 20 kg could be had, of the 30 kg ordered.")
    page.get_by_role("link", name="Back to the cart").click()
    expect(page.get_by_label("PO number")).to_have_value("PO-7")
    assert [order["po_number"] for order in environment.staff.get("/orders")["items"]] == ["PO-7"]


def test_guest_books_and_cancels_stay_in_mobile_viewport(environment, open_page):
    environment.create_unit(pay_on_arrival=True)
    page = open_page(viewport={"width": 375, "height": 700})
    page.goto("/stays")
    page.get_by_role("link", name="Lake").click()
    for link_prefix, stay_date in (("Arrive", get_date(3)), ("Leave", get_date(5))):
        page.get_by_role(
            "link", name=f"{link_prefix} on {stay_date:%a} {stay_date.day} {stay_date:%b}"
        ).click()
    expect(page.locator("#quote .totals").first).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Hold these nights")).to_be_in_viewport(ratio=1)
    click_button(page, "Hold these nights")
    page.get_by_label("Name").fill(CONTACT["name"])
    page.get_by_label("E-mail").fill(CONTACT["email"])
    page.get_by_label("Payment").select_option("on_arrival")
    click_button(page, "Place order")
    environment.drain_queues()
    assert_page_contains(page, "Confirmed")
    assert list(environment.get_nights()) == [3, 4]
    other_page = open_page()
    other_page.goto(page.url)
    other_page.get_by_role("link", name="Cancel").click()
    assert_page_contains(other_page, "Still charged0.00")
    click_button(other_page, "Yes, cancel it")
    assert environment.get_nights() == {}


def test_unsaved_delivery_date_blocks_checkout(environment, open_buyer_page):
    page = open_buyer_page("5")
    page.goto("/cart")
    page.get_by_label("Delivery date").select_option(str(get_date(3)))
    page.get_by_role("button", name="Place order").click()
    expect(page.get_by_text("Press Set the date first")).to_be_visible()
    click_button(page, "Set the date")
    click_button(page, "Place order")
    assert environment.fetch_values("SELECT delivery_date FROM orders") == [get_date(3)]
