"""The overview's refresh and the barcode field, in Chromium."""

import pytest
from playwright.sync_api import expect

from app.web.console.overview import REFRESH_SECONDS
from tests.support.browser import click_button


def test_overview_refreshes_and_keeps_scroll_position_input_and_open_tables(environment, open_page):
    environment.create_product("COD", 30)
    buyer = environment.create_buyer()
    environment.complete_order(buyer.place_order(COD=20))
    environment.record_movement("COD", "write_off", 15)
    page = open_page(environment.invite_user(), viewport={"width": 1000, "height": 500})
    page.clock.install()
    page.goto("/ops")
    reason = page.locator("#open-alerts [name=reason]").first
    reason.fill("Supplier phoned")
    page.locator("#receivables summary").click()
    table = page.locator("#receivables table")
    expect(table).to_contain_text("200.00")
    assert page.evaluate("scrollY") > 0

    environment.create_product("EEL", 10)
    environment.complete_order(buyer.place_order(EEL=10))
    environment.record_movement("EEL", "write_off", 1)
    top = table.bounding_box()["y"]
    page.clock.fast_forward(REFRESH_SECONDS * 1000)
    expect(table).to_contain_text("300.00")
    expect(table).to_be_visible()
    expect(reason).to_have_value("Supplier phoned")
    assert table.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_scanned_weights_are_added_and_received_in_polish(environment, open_page):
    environment.create_product("COD", gtin="5901234123457")
    page = open_page(environment.invite_user())
    page.context.set_extra_http_headers({"Accept-Language": "pl"})
    page.goto("/ops/receiving")
    for _ in range(3):
        page.get_by_label("Kod kreskowy").fill("(01)05901234123457(3103)001125")
        page.keyboard.press("Enter")
    expect(page.locator(".barcode .success")).to_have_text("Cod: 1,125 kg, razem 3,375 kg.")
    click_button(page, "Przyjmij")
    assert environment.get_available_quantity("COD") == 3.375
