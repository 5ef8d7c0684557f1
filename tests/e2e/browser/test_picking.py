"""Picking with a barcode scanner, and printing the delivery note."""

from playwright.sync_api import expect

from tests.support.builders import get_date
from tests.support.lots import create_lots
from tests.support.picking import confirm_order, get_lots_on_hand

GTIN = "05901234123457"


def scan_barcode(page, text):
    page.get_by_label("Barcode").fill(text)
    page.keyboard.press("Enter")


def test_scanned_lots_are_shipped_printed_and_returned(environment, open_page):
    create_lots(
        environment, product_fields={"gtin": GTIN}, OLD=(5, 0), A=(10, 5), **{"B:1": (10, 9)}
    )
    buyer = environment.create_buyer(address={"street": "2 Market Street", "city": "Hull"})
    order = confirm_order(environment, buyer, 10)
    page = open_page(environment.invite_user())
    page.goto("/ops/settings")
    page.get_by_text("(main)").click()
    page.get_by_label("Seller name").first.fill("Harbour Foods Ltd")
    page.get_by_label("Street").first.fill("1 Dock Road")
    page.locator("details[open]").get_by_role("button", name="Save").click()

    page.goto(f"/ops/pick-list?delivery_date={get_date(1)}")
    page.get_by_text("10 kg from lot A").click()
    first_lot, second_lot = page.get_by_label("lot A"), page.get_by_label("lot B:1")
    expect(first_lot).to_have_value("10")
    scan_barcode(page, f"(01){GTIN}(10)OLD(3103)001000")
    expect(page.get_by_text("Lot OLD of Cod cannot be used here.")).to_be_visible()
    scan_barcode(page, "12345")
    expect(page.get_by_text("not a GS1 barcode")).to_be_visible()
    expect(first_lot).to_have_value("10")
    page.keyboard.type(f"]C101{GTIN}10B:1")
    page.keyboard.press("Control+]")
    page.keyboard.type("3103004100\n")
    scan_barcode(page, f"(01){GTIN}(10)b:1(3103)000200")
    expect(second_lot).to_have_value("4.3")
    expect(first_lot).to_have_value("")
    scan_barcode(page, f"(01){GTIN}(10)A(3103)005400")
    expect(first_lot).to_have_value("5.4")
    assert environment.staff.refresh_resource(order)["lines"][0]["shipped"] == "0"
    page.get_by_label("Close line").check()
    page.get_by_role("button", name="Ship", exact=True).click()

    page.get_by_role("link", name="Delivery note").click()
    page.emulate_media(media="print")
    expect(page.get_by_role("button", name="Print")).to_be_hidden()
    for text in ("Harbour Foods Ltd", "1 Dock Road", "Bistro", "2 Market Street, Hull"):
        expect(page.get_by_text(text)).to_be_visible()
    expected_row = f"B:1 {get_date(9):%-d %b %Y} 4.3 kg"
    expect(page.get_by_role("row", name=expected_row)).to_be_visible()

    page.emulate_media(media="screen")
    page.get_by_role("link", name="Back to the order").click()
    page.get_by_text("Take goods back").click()
    page.get_by_label("Returned of Cod, lot B:1").fill("4.3")
    page.get_by_label("Reason for the return").fill("Too much")
    page.get_by_role("button", name="Record the return").click()
    expect(page.get_by_text("The return is recorded.")).to_be_visible()
    assert get_lots_on_hand(environment)["B:1"] == 10


def test_enter_never_ships_and_printed_order_has_its_lines(environment, open_page):
    environment.create_product("COD", 20)
    environment.create_product("EEL", 20)
    order = environment.complete_order(environment.create_buyer().place_order(COD=10, EEL=4))
    page = open_page(environment.invite_user())
    page.goto(f"/ops/orders/{order['id']}")
    page.get_by_label("Picked of Cod").fill("9")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Picked of Eel")).to_be_focused()
    page.keyboard.type("3\n\n")
    page.get_by_label("Delivery note number").press("Enter")

    page.emulate_media(media="print")
    expect(page.get_by_role("row", name="Cod COD 10 kg")).to_be_visible()
    expect(page.get_by_label("Picked of Cod")).to_be_hidden()
    page.emulate_media(media="screen")
    assert environment.get_events("order.shipped") == []
    page.get_by_role("button", name="Ship", exact=True).click()
    expect(page.get_by_text("The shipment is recorded.")).to_be_visible()
    lines = environment.staff.refresh_resource(order)["lines"]
    assert [line["shipped"] for line in lines] == ["9", "3"]
