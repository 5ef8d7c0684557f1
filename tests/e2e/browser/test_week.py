"""A wholesaler's week in Chromium, as a manager, a chef and a picker see it."""

import re
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.browser import assert_page_contains, click_button

PHONE_VIEWPORT = {"width": 380, "height": 740}
# The net price of one kilogram, and the tax rate.
PRICING_BY_SKU = {
    "SALMON": ("22.45", "0.05"),
    "CREAM": ("3.35", "0.08"),
    "BUTTER": ("7.45", "0.08"),
    "YOGURT": ("2.99", "0.23"),
}


def calculate_total(**quantities):
    """Return the gross total of `quantities`. Each line's net and tax are rounded half up."""
    total = Decimal(0)
    for sku, quantity in quantities.items():
        price, tax_rate = map(Decimal, PRICING_BY_SKU[sku])
        net = (price * Decimal(quantity)).quantize(Decimal("0.01"), ROUND_HALF_UP)
        total += net + (net * tax_rate).quantize(Decimal("0.01"), ROUND_HALF_UP)
    return total


def create_catalog(environment):
    salmon_fields = {
        "tracks_lots": True,
        "weight_tolerance": "0.1",
        "packs": [{"code": "case", "quantity": 5}],
    }
    for sku, (price, tax_rate) in PRICING_BY_SKU.items():
        fields = salmon_fields if sku == "SALMON" else {"on_hand": 8}
        environment.create_product(sku, price=price, tax_rate=tax_rate, step=1, **fields)
    environment.staff.put("/suppliers/fishery", {"name": "Fishery"})
    environment.create_buyer(email="chef@example.com", address={"street": "2 Market Street"})


def set_delivery_calendar(manager):
    """Deliver only on tomorrow's weekday, with a cut-off in 30 minutes. Return the local date.

    The time zone is one in which it is about noon, so the local date cannot change.
    """
    timezone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    now = datetime.now(ZoneInfo(timezone))
    manager.goto("/ops/delivery-dates")
    manager.get_by_label(f"{now + timedelta(days=1):%A}").check()
    manager.get_by_label("Cut-off time").fill(f"{now + timedelta(minutes=30):%H:%M}")
    manager.get_by_label("Time zone").fill(timezone)
    click_button(manager, "Save")
    return now.date()


def receive_truck(manager, picker, today):
    manager.goto("/ops/purchase-orders/new?supplier=fishery")
    manager.get_by_label("Expected on").fill(str(today))
    manager.get_by_label("SKU").first.fill("SALMON")
    manager.get_by_label("Quantity").first.fill("36")
    click_button(manager, "Place the order")

    picker.goto("/ops/receiving")
    picker.get_by_role("link", name="Fishery").click()
    picker.get_by_role("button", name="Another lot").click()
    for index, (lot, quantity, day_count) in enumerate([("A1", "6", 4), ("B2", "30", 9)]):
        picker.get_by_label("Arrived of Salmon").nth(index).fill(quantity)
        picker.get_by_label("Lot of Salmon").nth(index).fill(lot)
        expires_on = today + timedelta(day_count)
        picker.get_by_label("Expiry date of Salmon").nth(index).fill(str(expires_on))
    click_button(picker, "Receive")


def create_standing_order(chef, delivery_date):
    chef.goto("/standing-orders/new")
    chef.get_by_label(f"{delivery_date:%A}").check()
    for name, quantity in (("Salmon", "2"), ("Cream", "6")):
        chef.get_by_label("Add a product").fill(name)
        click_button(chef, "Find")
        chef.get_by_label(f"Quantity of {name}").fill(quantity)
    chef.get_by_label("Pack of Salmon").select_option(label="case (5 kg)")
    click_button(chef, "Save")


def amend_order(page, added_name, **quantities_by_name):
    """Set `quantities_by_name` from an order's page. `added_name` is not in the order yet."""
    page.get_by_role("link", name="Change this order").click()
    page.get_by_label("Name or SKU").fill(added_name)
    click_button(page, "Search")
    for name, quantity in quantities_by_name.items():
        page.get_by_label(f"Quantity of {name}").fill(quantity)
    click_button(page, "Review the change")
    click_button(page, "Confirm the change")


def pick_order(picker, delivery_date):
    picker.goto("/ops/picking")
    picker.get_by_role("link", name=f"{delivery_date:%a %-d %b}").click()
    picker.get_by_role("link", name="Bistro").click()
    expect(picker.get_by_label("Picked of Salmon, lot A1")).to_have_value("6")
    picker.get_by_label("Picked of Salmon, lot B2").fill("3.715")
    click_button(picker, "Ship")


def record_return_and_payment(manager):
    manager.get_by_text("Take goods back").click()
    manager.get_by_label("Returned of Salmon, lot B2").fill("1.2")
    manager.get_by_label("Disposition of Salmon").select_option("restock")
    manager.get_by_label("Reason for the return").fill("Too much")
    click_button(manager, "Record the return")
    manager.get_by_text("Record a payment received").click()
    manager.get_by_label("Amount").fill("100")
    manager.get_by_label("Reference").fill("Transfer 1")
    click_button(manager, "Record the payment")


def recall_lot(manager, code):
    manager.goto("/ops/lots")
    manager.get_by_role("link", name=code).click()
    manager.get_by_text("Recall the lot").click()
    manager.locator("details[open]").get_by_label("Reason").fill("Listeria")
    manager.get_by_label("E-mail everyone who received it").check()
    click_button(manager, "Recall")


def test_week_from_truck_to_recall(environment, open_page):
    create_catalog(environment)
    manager = open_page(environment.invite_user())
    chef = open_page(environment.invite_user("bistro"), viewport=PHONE_VIEWPORT)
    picker = open_page(environment.invite_user(role="picker"), viewport=PHONE_VIEWPORT)
    today = set_delivery_calendar(manager)
    tomorrow = today + timedelta(1)
    receive_truck(manager, picker, today)

    create_standing_order(chef, tomorrow)
    environment.run_job("run_standing_orders")
    environment.drain_queues()
    (order,) = environment.staff.get("/orders")["items"]
    assert (order["status"], order["delivery_date"]) == ("confirmed", str(tomorrow))
    chef.reload()
    chef.get_by_role("link", name=f"Order {order['number']}").click()
    assert_page_contains(chef, f"{calculate_total(SALMON=10, CREAM=6)} EUR")

    amend_order(chef, "Butter", Butter="3")
    assert_page_contains(chef, f"{calculate_total(SALMON=10, CREAM=6, BUTTER=3)} EUR")

    environment.advance_time(minutes=31)
    environment.record_movement("CREAM", "write_off", 8, reason="The refrigerator failed")
    chef.reload()
    assert_page_contains(chef, "could be changed or cancelled until")
    expect(chef.get_by_role("link", name="Change this order")).to_have_count(0)
    manager.goto(f"/ops/orders/{order['id']}")
    assert_page_contains(manager, "6 kg short")
    amend_order(manager, "Yogurt", Cream="0", Yogurt="5")
    assert_page_contains(manager, f"{calculate_total(SALMON=10, BUTTER=3, YOGURT=5)} EUR")

    pick_order(picker, tomorrow)
    for row in ("Salmon .*A1 .*6 kg", r"Salmon .*B2 .*3\.715 kg", "Butter .*3 kg", "Yogurt .*5 kg"):
        expect(picker.get_by_role("row", name=re.compile(row))).to_have_count(1)
    expect(picker.locator("main")).not_to_contain_text("EUR")
    manager.reload()
    assert_page_contains(manager, "Fulfilled")
    assert_page_contains(manager, f"{calculate_total(SALMON='9.715', BUTTER=3, YOGURT=5)} EUR")

    record_return_and_payment(manager)
    expected_total = calculate_total(SALMON="8.515", BUTTER=3, YOGURT=5)
    expected_balance = expected_total - 100
    chef.reload()
    for page in (manager, chef):
        assert_page_contains(page, f"{expected_total} EUR")
        assert_page_contains(page, f"{expected_balance} EUR")
    manager.goto("/ops/receivables")
    expect(manager.get_by_role("row", name="Bistro")).to_contain_text(f"{expected_balance} EUR")

    recall_lot(manager, "B2")
    recipient_row = manager.get_by_role("row", name="chef@example.com")
    expect(recipient_row).to_contain_text(re.compile(r"3\.715 kg\s*1\.2"))
    expected_salmon = 30 - Decimal("3.715") + Decimal("1.2")
    stock = environment.get_stock("SALMON")
    assert (stock["on_hand"], stock["available"]) == (expected_salmon, 0)
    on_hand = [environment.get_stock(sku)["on_hand"] for sku in ("CREAM", "BUTTER", "YOGURT")]
    assert on_hand == [0, 5, 3]
    assert Decimal(environment.staff.get("/customers/bistro")["exposure"]) == expected_balance
