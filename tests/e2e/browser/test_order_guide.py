"""The order guide and a standing order, in Chromium at the width of a phone."""

from datetime import timedelta

from playwright.sync_api import expect

from tests.support.browser import assert_page_contains, click_button
from tests.support.standing_orders import DUE, set_cut_off


def test_chef_repeats_30_lines_with_one_tap_and_makes_them_a_standing_order(environment, open_page):
    tomorrow = set_cut_off(environment, DUE)
    skus = environment.create_products(30)
    environment.create_product("COD", 20, packs=[{"code": "case", "quantity": 5}])
    buyer = environment.create_buyer()
    environment.complete_order(buyer.place_order(**dict.fromkeys(skus, 2)))
    page = open_page(environment.invite_user("bistro"), viewport={"width": 360, "height": 700})
    assert_page_contains(page, "Lines: 30 · 60.00 EUR net")
    expect(page.get_by_role("button", name="Order", exact=True)).to_be_in_viewport()

    page.get_by_label("Quantity of P0000").fill("99")
    page.get_by_label("Add a product").fill("cod")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_label("Quantity of Cod").fill("2")
    page.get_by_label("Pack of Cod").select_option(label="case (5 kg)")
    day = tomorrow + timedelta(1)
    with page.expect_navigation():
        page.get_by_label("Delivery date").select_option(str(day))
    click_button(page, "Order")
    assert_page_contains(page, "P0000: 99 piece is more than is available")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Quantity of P0000").fill("2")
    click_button(page, "Order")
    environment.drain_queues()
    order, _ = buyer.get("/orders")["items"]
    assert (order["total"], order["delivery_date"]) == ("160.00", str(day))

    page.get_by_role("link", name="Make it a standing order").click()
    click_button(page, "Save")
    expect(page.locator("#upcoming li").first).to_contain_text("Skipped")
    click_button(page, "Do not skip")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Quantity of P0001").fill("")
    click_button(page, "Save")
    click_button(page, "Pause")
    assert_page_contains(page, "2 × case")  # noqa: RUF001
    (summary,) = buyer.get("/standing-orders")["items"]
    assert (summary["status"], summary["line_count"]) == ("paused", 30)

    page.goto("/")
    click_button(page, "Make this a standing order")
    expect(page.get_by_label("Quantity of Cod")).to_have_value("2")
