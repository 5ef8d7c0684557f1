"""Purchase orders in the console, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import assert_page_contains, click_button
from tests.support.builders import build_lines, get_date
from tests.support.purchasing import create_purchase_order, get_purchase_order_path

GTIN = "05901234123457"


def test_staff_create_and_receive_purchase_order(environment, open_page):
    environment.create_product("COD", tracks_lots=True, gtin=GTIN)
    environment.create_product("OIL")
    environment.staff.put("/suppliers/fishery", {"name": "Fishery"})
    page = open_page(environment.invite_user())
    page.goto("/ops/purchase-orders/new?supplier=fishery")
    page.get_by_label("Expected on").fill(str(get_date(1)))
    page.get_by_role("button", name="Add a line").click()
    for index, sku, quantity in ((4, "COD", "100"), (5, "OIK", "6")):
        page.get_by_label("SKU").nth(index).fill(sku)
        page.get_by_label("Quantity").nth(index).fill(quantity)
    click_button(page, "Place the order")
    assert_page_contains(page, "SKU “OIK”")
    page.get_by_label("SKU").nth(5).fill("OIL")
    click_button(page, "Place the order")

    for lot, weight in (("A1", "007000"), ("A2", "002500")):
        page.get_by_label("Barcode").fill(
            f"(01){GTIN}(17){get_date(9):%y%m%d}(3102){weight}(10){lot}"
        )
        page.get_by_label("Barcode").press("Enter")
    expect(page.get_by_label("Arrived of Cod").nth(1)).to_have_value("25")
    page.get_by_label("Arrived of Cod").first.press("Enter")
    expect(page.get_by_label("Lot of Cod").first).to_be_focused()
    page.get_by_label("Arrived of Oil").fill("six")
    click_button(page, "Receive")
    expect(page.get_by_label("Lot of Cod").nth(1)).to_have_value("A2")
    page.get_by_label("Arrived of Oil").fill("")
    page.get_by_role("button", name="Fill in what is outstanding").click()
    click_button(page, "Receive")
    assert_page_contains(page, "5 kg outstanding")
    expect(page.get_by_label("Arrived of Cod")).to_have_value("")
    assert [environment.get_stock(sku)["on_hand"] for sku in ("COD", "OIL")] == [95, 6]


def test_stale_edit_keeps_input_and_colleagues_changes(environment, open_page):
    for sku in ("COD", "EEL", "OIL"):
        environment.create_product(sku)
    order = create_purchase_order(environment, 3, {"COD": 1, "EEL": 2, "OIL": 3})
    path = get_purchase_order_path(order)
    page = open_page(environment.invite_user())
    page.goto(f"/ops{path}/edit")
    page.get_by_label("Quantity of Oil").fill("30")
    environment.staff.patch(path, {"lines": build_lines(COD=0, EEL=20)})
    click_button(page, "Save")
    assert_page_contains(page, "Someone changed this")
    click_button(page, "Save")
    lines = environment.staff.get(path)["lines"]
    assert {line["sku"]: line["quantity"] for line in lines} == {"EEL": "20", "OIL": "30"}
