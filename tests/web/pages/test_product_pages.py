"""The console's list of products, and a product's page."""

import io
import re
from decimal import Decimal

import pytest
from PIL import Image

from app.catalog.products import TunedValue, set_tuned_values
from app.web.console.products import ROW_COUNT
from tests.support.lots import create_lots
from tests.web.pages.support import read_form_versions, read_page_text

PAGE_PATH = "/ops/products/COD"
SETTINGS_PATH = f"{PAGE_PATH}/settings"


@pytest.fixture
def settings_form(environment, staff_session):
    """Create COD with a VIP minimum of 5, and return the inputs of its settings form."""
    environment.create_product("COD", 20, vip_minimum=5)
    return read_form_versions(staff_session, PAGE_PATH, SETTINGS_PATH) | {"vip_minimum": "5"}


def tune_vip_minimum(environment, value):
    tuned_value = TunedValue(
        environment.fetch_value("SELECT id FROM products"), "vip_minimum", value
    )
    with environment.connection.open_transaction():
        set_tuned_values(environment.connection, [tuned_value])


def upload_photo(session, hidden_inputs):
    picture = io.BytesIO()
    Image.new("RGB", (40, 40)).save(picture, "PNG")
    files = {"file": ("cod.png", picture.getvalue())}
    return session.submit_and_read_flash(f"{PAGE_PATH}/photo", files, **hidden_inputs)


def test_stale_settings_form_cannot_undo_another_edit(environment, staff_session, settings_form):
    environment.staff.put("/products", {"items": [{"sku": "COD", "price": 12}]})
    flash = staff_session.submit_and_read_flash(SETTINGS_PATH, **settings_form, price="10")
    assert flash.startswith("error")
    flash = staff_session.submit_and_read_flash("/ops/products", sku="cod", name="Cod", price="10")
    assert "exists already" in flash
    assert environment.staff.get("/products/COD")["price"] == "12.00"


def test_tuning_and_photo_neither_refuse_settings_form_nor_are_undone(
    environment, staff_session, settings_form
):
    photo_form = read_form_versions(staff_session, PAGE_PATH, f"{PAGE_PATH}/photo")
    tune_vip_minimum(environment, Decimal(7))
    assert upload_photo(staff_session, photo_form) == "success: The picture is saved."
    assert upload_photo(staff_session, photo_form).startswith("error")
    assert 'class="thumbnail"' in staff_session.get_page("/ops/products").text
    for edit in ({"vip_minimum": "6"}, {"vip_minimum_pinned": "true"}):
        flash = staff_session.submit_and_read_flash(SETTINGS_PATH, **settings_form | edit)
        assert flash.startswith("error")
    flash = staff_session.submit_and_read_flash(SETTINGS_PATH, **settings_form, price="11")
    assert flash == "success: The product is saved."
    product = environment.staff.get("/products/COD")
    assert (product["price"], product["vip_minimum"]) == ("11.00", "7")
    assert product["photo_url"]


def test_cleared_vip_minimum_is_zero(environment, staff_session, settings_form):
    flash = staff_session.submit_and_read_flash(SETTINGS_PATH, **settings_form)
    assert flash == "success: Nothing was changed."
    staff_session.submit_form(SETTINGS_PATH, **settings_form | {"vip_minimum": ""})
    assert environment.staff.get("/products/COD")["vip_minimum"] == "0"


def test_holds_and_orders_are_paged_with_the_totals_of_all_pages(environment, staff_session):
    environment.create_product("COD", 100)
    environment.staff.put("/warehouses/north", {"name": "Up north"})
    environment.record_movement("COD", "receipt", 9, warehouse="north")
    environment.create_buyer("far", warehouse="north").create_cart(COD=9)
    buyer = environment.create_buyer()
    for _ in range(ROW_COUNT + 1):
        buyer.place_order(COD=2)
    environment.drain_queues()
    for holder in [buyer, environment.create_buyer("cafe")] * 11:
        holder.create_cart(COD=1)
    text = read_page_text(staff_session, PAGE_PATH)
    assert re.search("Total of 22 holds 22 If .* Rows 1 to 20 of 22. Next page", text)
    assert "Total of 21 orders 42 0 0 Rows 1 to 20 of 21. Next page" in text
    text = read_page_text(staff_session, f"{PAGE_PATH}?holds_offset=20&orders_offset=20")
    assert re.search("Total of 22 holds 22 If .* Rows 21 to 22 of 22. Previous page", text)
    assert "Total of 21 orders 42 0 0 Rows 21 to 21 of 21. Previous page" in text
    query = "warehouse=north&holds_offset=20&orders_offset=20"
    assert "Total of 1 hold 9 If" in read_page_text(staff_session, f"{PAGE_PATH}?{query}")


def test_oversold_product_shows_the_uncovered_quantity(environment, staff_session):
    environment.create_product("COD", 30)
    environment.complete_order(environment.create_buyer().place_order(COD=30))
    environment.record_movement("COD", "write_off", 15)
    text = read_page_text(staff_session, PAGE_PATH).replace("\N{MINUS SIGN}", "-")
    assert (
        "On hand 15 - In carts 0 - Being paid for 0 - Sold, not shipped 30 "
        "+ Promised, not covered 15 = Available 0"
    ) in text
    assert "30 15 short" in text
    assert "0 15 not covered" in read_page_text(staff_session, "/ops/products")


def test_ledger_leads_to_its_older_entries(environment, staff_session):
    create_lots(environment, **{f"L{index}": (1, 5) for index in range(ROW_COUNT + 1)})
    page = staff_session.get_page(PAGE_PATH).text
    assert ">lot L0<" not in page
    query = re.search(r'href="(\?ledger_after=\d+)#', page)[1]
    assert ">lot L0<" in staff_session.get_page(PAGE_PATH + query).text
    assert "Total of all lots 21 kg" in read_page_text(staff_session, PAGE_PATH)


def test_product_list_names_its_warehouse_and_keeps_it_in_links(environment, staff_session):
    environment.create_product("COD", 5)
    environment.staff.put("/warehouses/north", {"name": "Up north"})
    environment.record_movement("COD", "receipt", 7, warehouse="north")
    assert re.search("Stock in Main.* 5 kg", read_page_text(staff_session, "/ops/products"))
    path = "/ops/products?warehouse=north"
    assert re.search("Stock in Up north.* 7 kg", read_page_text(staff_session, path))
    page = staff_session.get_page(path).text
    assert f'href="{PAGE_PATH}?warehouse=north"' in page
    assert 'name="warehouse" value="north"' in page


def test_only_a_transfer_uses_the_destination(environment, staff_session):
    environment.create_product("COD", 5)
    environment.staff.put("/warehouses/north", {"name": "Up north"})
    fields = {"sku": "COD", "quantity": 2, "to_warehouse": "north", "expected_on_hand": 7}
    for kind, expected_quantity in (("receipt", 7), ("count", 2), ("transfer", 0)):
        staff_session.submit_form("/ops/movements", kind=kind, **fields)
        assert environment.get_available_quantity("COD") == expected_quantity
