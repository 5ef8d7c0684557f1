"""The console's purchasing pages, without a browser."""

import pytest

from tests.support.builders import get_date
from tests.support.purchasing import (
    create_purchase_order,
    get_purchase_order_path,
    place_dated_order,
)
from tests.web.pages.support import read_page_text


@pytest.fixture
def order_path(environment):
    environment.create_product("COD")
    return "/ops" + get_purchase_order_path(create_purchase_order(environment, 3, {"COD": 100}))


def test_repeated_or_stale_receipt_form_adds_no_stock(environment, staff_session, order_path):
    fields = {"shown_version": 1, "sku": "COD", "quantity:COD": "30"}
    submit = staff_session.submit_and_read_flash
    for _ in range(2):
        assert submit(f"{order_path}/receipts", nonce="first", **fields).startswith("success")
    assert "Someone changed this" in submit(f"{order_path}/receipts", **fields)
    assert environment.get_stock("COD")["on_hand"] == 30


def test_stale_supplier_and_settings_forms_save_nothing(environment, staff_session, order_path):
    submit = staff_session.submit_and_read_flash
    environment.staff.put("/suppliers/fishery", {"active": False})
    fields = {"ref": "fishery", "name": "Fishery", "active": "true", "shown_version": 1}
    assert "Someone changed this" in submit("/ops/suppliers", **fields)
    assert not environment.staff.get("/suppliers/fishery")["active"]
    fields = {"sku": "COD", "shown_version": 0}
    assert submit("/ops/purchasing-settings", case_quantity=5, **fields).startswith("success")
    assert "Someone changed this" in submit("/ops/purchasing-settings", case_quantity=6, **fields)
    submit("/ops/suppliers/fishery/products", sku="COD")
    settings = environment.staff.get("/purchasing-settings/COD")
    assert (settings["supplier"], settings["case_quantity"]) == ("fishery", "5")


def test_cancellation_names_affected_orders(environment, staff_session, order_path):
    order = place_dated_order(environment, environment.create_buyer(), 4, COD=60)
    flash = staff_session.submit_and_read_flash(f"{order_path}/cancel", shown_version=1)
    assert flash.endswith(f"Orders that now have a backorder: {order['number']}.")
    assert "cannot be edited" in read_page_text(staff_session, f"{order_path}/edit")


def test_supplier_form_and_printed_order(environment, staff_session, order_path):
    submit = staff_session.submit_and_read_flash
    assert "exists already" in submit("/ops/suppliers", ref="FISHERY", name="Other", is_new=1)
    submit(
        "/ops/suppliers",
        ref="fishery",
        name="Fish & <Co>",
        city="Gdynia",
        lead_days="2",
        shown_version=1,
    )
    assert environment.staff.get("/suppliers/fishery")["lead_days"] == 2
    text = read_page_text(staff_session, f"{order_path}/print")
    assert "Fish & <Co> Gdynia" in text
    assert "Cod COD 100 kg" in text


def test_suggestion_becomes_draft_and_is_placed(environment, staff_session, order_path):
    submit = staff_session.submit_and_read_flash
    submit(
        "/ops/purchasing-settings",
        sku="COD",
        supplier="fishery",
        safety_stock="125",
        shown_version=0,
    )
    assert "25 kg" in read_page_text(staff_session, "/ops/reorder-suggestions")
    draft_url = staff_session.submit_form("/ops/reorder-suggestions/draft", supplier="fishery").url
    assert "nothing to order" in submit("/ops/reorder-suggestions/draft", supplier="fishery")
    assert "Draft 25 kg" in read_page_text(staff_session, "/ops/products/COD")
    submit(f"{draft_url.removeprefix(environment.url)}/place", shown_version=1)
    assert "Open 25 kg" in read_page_text(staff_session, "/ops/products/COD")


@pytest.mark.parametrize(
    ("sku", "quantity", "expected_message"),
    [("COD", "", "Enter a quantity for SKU COD"), ("", "5", "Enter a SKU for the quantity 5")],
)
def test_incomplete_line_is_refused(staff_session, order_path, sku, quantity, expected_message):
    fields = {
        "supplier": "fishery",
        "expected_on": get_date(1),
        "sku:new": sku,
        "quantity:new": quantity,
    }
    assert expected_message in staff_session.submit_and_read_flash("/ops/purchase-orders", **fields)
