"""The console, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import assert_page_contains, click_button
from tests.support.builders import CONTACT, build_dates


def test_staff_release_hold_and_ship_order(environment, open_page):
    environment.create_product("COD", 50)
    buyer = environment.create_buyer()
    buyer.create_cart(COD=30)
    order = environment.complete_order(buyer.place_order(COD=10))
    page = open_page(environment.invite_user())
    page.goto("/ops/products/COD")
    assert_page_contains(page, "Available10")
    page.get_by_placeholder("Reason").fill("They phoned")
    click_button(page, "Release")
    assert_page_contains(page, "Available40")
    page.goto(f"/ops/orders/{order['id']}")
    page.get_by_label("Picked of Cod").fill("97")
    page.get_by_label("Close line").check()
    click_button(page, "Ship")
    assert_page_contains(page, "At most 10 of COD")
    expect(page.get_by_label("Picked of Cod")).to_have_value("97")
    page.get_by_label("Picked of Cod").fill("9,7")
    click_button(page, "Ship")
    assert_page_contains(page, "Fulfilled")
    assert environment.staff.refresh_resource(order)["total"] == "97.00"


def test_staff_set_cancellation_terms_book_stay_and_preview_move(
    environment, open_page, override_settings
):
    override_settings(stripe_key=None)
    environment.create_unit()
    environment.create_unit("pine", name="Pine cabin", max_guests=1)
    page = open_page(environment.invite_user())
    page.goto("/ops/units/lake")
    assert_page_contains(page, "Guests cannot book this yet")
    page.locator("[name=days_before]").fill("3")
    page.get_by_label("Refund").fill("50%")
    click_button(page, "Add the step")
    assert environment.staff.get("/units/lake")["cancellation"] == [
        {"days_before": 3, "refund": "0.5"}
    ]
    page.get_by_text("Take a booking by phone").click()
    for name, text in (build_dates(5, 7) | CONTACT | {"guests": "2"}).items():
        page.locator(f"form[action$=bookings] [name={name}]").fill(text)
    click_button(page, "Book, to pay")
    environment.drain_queues()
    assert_page_contains(page, "Unless you waive the fees, 100.00")
    page.get_by_text("Change the dates").click()
    page.locator("select[name=unit]").select_option(label="Pine cabin")
    click_button(page, "See the difference")
    assert_page_contains(page, "the maximum number of guests at Pine cabin is 1")
    page.get_by_role("link", name="Leave it as it is").click()
    assert_page_contains(page, "Confirmed")


def test_transfer_form_selects_warehouse_by_name(environment, open_page):
    environment.create_product("COD", 5)
    environment.staff.put("/warehouses/north", {"name": "Up north"})
    page = open_page(environment.invite_user())
    page.goto("/ops/products/COD")
    page.get_by_label("Kind").select_option("transfer")
    page.get_by_label("Quantity", exact=False).first.fill("2")
    page.get_by_label("Transfer to").select_option(label="Up north")
    click_button(page, "Record")
    assert environment.get_available_quantity("COD") == 3


def test_rejected_form_preserves_input(environment, open_page):
    page = open_page(environment.invite_user())
    page.goto("/ops/products")
    for label, text in (("SKU", "HAM"), ("Name", "Ham"), ("Price", "cheap")):
        page.locator(".fields").get_by_label(label).fill(text)
    click_button(page, "Save")
    expect(page.locator(".flash")).to_contain_text("Price")
    page.get_by_label("Price").fill("4,50")
    click_button(page, "Save")
    assert environment.staff.get("/products/HAM")["price"] == "4.50"


def test_staff_record_return_and_payment_then_settle(environment, open_page):
    environment.create_product("COD", 10)
    order = environment.complete_order(environment.create_buyer().place_order(COD=10))
    page = open_page(environment.invite_user())
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"/ops/orders/{order['id']}")
    click_button(page, "Ship")
    page.get_by_text("Take goods back").click()
    page.get_by_label("Returned of Cod").fill("2")
    page.get_by_label("Reason for the return").fill("Not needed")
    click_button(page, "Record the return")
    page.get_by_text("Record a payment received").click()
    page.get_by_label("Amount").fill("30")
    click_button(page, "Record the payment")
    click_button(page, "Record as settled")
    assert_page_contains(page, "The order is settled.")
    payment = environment.staff.refresh_resource(order)["payment"]
    assert (payment["paid"], payment["balance"]) == ("80.00", "0.00")


def test_staff_search_orders_by_name(environment, open_page):
    environment.create_product("COD", 5)
    for ref in ("bistro", "inn"):
        environment.create_buyer(ref).place_order(COD=1)
    page = open_page(environment.invite_user())
    page.goto("/ops/orders")
    for text, expected_row_count in [("", 2), ("INN", 1)]:
        page.get_by_role("searchbox").fill(text)
        click_button(page, "Search")
        assert page.locator("tbody tr").count() == expected_row_count
