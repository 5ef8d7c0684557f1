"""The console's pages and forms for lots."""

import pytest

from tests.support.builders import build_lines, get_date
from tests.support.lots import create_lots, get_lot_path, get_lot_quantities, get_lots


@pytest.fixture
def console(environment, staff_session):
    """Stock 10 kg of COD in lot A, and return `staff_session`."""
    create_lots(environment, A=(10, 5))
    return staff_session


def test_recall_form_reports_its_effects_and_a_stale_form_cannot_undo_it(environment, console):
    order = environment.complete_order(environment.create_buyer(name="<b>").place_order(COD=6))
    environment.staff.post(f"/orders/{order['id']}/shipments", {"lines": build_lines(COD=4)})
    path = f"/ops{get_lot_path(environment, 'A')}"
    flash = console.submit_and_read_flash(
        f"{path}/status",
        shown_version=1,
        status="recalled",
        reason="Listeria.",
        notify_customers="true",
    )
    assert flash == (
        "success: The lot is recalled. Orders that are now short: 1. E-mails created: 0. "
        "Customers with no e-mail address: 1."
    )
    page = console.get_page(path).text
    for text in ("&lt;b&gt;", "Contact them yourself", "Orders that are short", "Listeria."):
        assert text in page
    assert "<b>" in console.get_page(f"{path}/recipients").text
    flash = console.submit_and_read_flash(
        f"{path}/status", shown_version=1, status="released", reason="x"
    )
    assert flash.startswith("error")
    assert ">A</a>" in console.get_page("/ops/lots?status=recalled&q=cod&expires_to=").text
    console.submit_form(f"{path}/expiry", shown_version=2, expires_on="", reason="Frozen.")
    lot = get_lots(environment)["A"]
    assert (lot["status"], lot["expires_on"]) == ("recalled", None)


def test_count_form_expects_the_quantity_that_it_showed_for_the_lot(environment, console):
    assert 'name="on_hand:A" value="10"' in console.get_page("/ops/products/COD").text
    fields = {"sku": "COD", "kind": "count", "quantity": 8, "lot": "a", "on_hand:A": 10}
    assert console.submit_and_read_flash("/ops/movements", **fields) == "success: Recorded."
    assert "has 8 on hand, not the 10" in console.submit_and_read_flash("/ops/movements", **fields)


def test_receiving_form_records_all_rows_or_none(environment, console):
    environment.create_product("SALT")
    fields = {"sku:0": "salt", "quantity:0": "2,5", "sku:3": "COD", "quantity:3": "4"}
    for values, expected_flash in [
        ({}, "error: Enter at least one product."),
        ({"lot:1": "B"}, "error: SKU: the value is missing in row 2"),
        (fields, "error: Lot: COD tracks lots, so a lot is required"),
        (fields | {"lot:3": "B", "expires_on:3": get_date(3)}, "success: Receipts recorded: 2."),
    ]:
        assert console.submit_and_read_flash("/ops/receiving", **values) == expected_flash
    assert get_lot_quantities(environment) == {"A": 10, "B": 4}
    assert environment.get_available_quantity("SALT") == 2.5
