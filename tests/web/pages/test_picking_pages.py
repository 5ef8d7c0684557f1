"""The picking page, and a picker's receipts and counts."""

from functools import partial

import pytest

from tests.support.builders import build_lines, get_date
from tests.support.concurrency import run_concurrently
from tests.support.forms import FormClient
from tests.support.lots import create_lots, get_lot_quantities
from tests.support.purchasing import create_purchase_order, place_dated_order
from tests.web.pages.support import read_hidden_values, read_page_text


@pytest.fixture
def picker_session(environment):
    return FormClient(environment.url, environment.invite_user(role="picker"))


def open_picking_form(session, order, **fields):
    """Load the picking page of `order`, and return a function that submits it with `fields`."""
    path = f"/ops/picking/{order['id']}"
    return partial(session.open_form(path, path), **fields)


def list_shipped_quantities(environment, order):
    shipments = environment.staff.get(f"/orders/{order['id']}/shipments")["items"]
    return [line["quantity"] for shipment in shipments for line in shipment["lines"]]


def test_queue_lists_due_orders_and_leads_to_the_next(environment, buyer, picker_session):
    first, second = (environment.complete_order(buyer.place_order(COD=2)) for _ in range(2))
    later = place_dated_order(environment, buyer, 2, COD=1)
    page = picker_session.get_page("/").text
    assert [order["id"] in page for order in (first, second, later)] == [True, True, False]
    assert later["id"] in picker_session.get_page(f"/ops/picking?delivery_date={get_date(2)}").text

    for order, expected_suffix in [(second, first["id"]), (first, "/ops/picking")]:
        response = open_picking_form(picker_session, order, **{"picked:COD": "2"})()
        assert response.url.endswith("/delivery-note")
        next_page = picker_session.get_page(f"/ops/picking/{order['id']}/next")
        assert next_page.url.rstrip("?").endswith(expected_suffix)
    assert "Nothing to pick." in next_page.text


def test_queue_tells_undated_orders_from_those_due_today(environment, buyer, picker_session):
    environment.complete_order(buyer.place_order(COD=2))
    text = read_page_text(picker_session, "/ops/picking")
    assert "1 line No date" in text
    assert "today" not in text
    place_dated_order(environment, buyer, 0, COD=1)
    assert "1 line Due today" in read_page_text(picker_session, "/ops/picking")


def test_pick_list_has_units_notes_and_totals_of_all_pages(environment, buyer, picker_session):
    environment.create_product("EEL", 5)
    environment.complete_order(buyer.book_lines(*build_lines(COD=2), note="Use the side door"))
    environment.complete_order(buyer.place_order(COD=3, EEL=1))
    place_dated_order(environment, buyer, 2, COD=7)
    text = read_page_text(picker_session, "/ops/pick-list?limit=1")
    assert "Cod COD 5 kg 2 kg on this page" in text
    assert "Eel EEL 1 kg 1 order on another page" in text
    assert "Use the side door" in text
    environment.record_movement("COD", "write_off", 20)
    assert "3 kg short" in read_page_text(picker_session, "/ops/pick-list")


def test_two_pickers_and_repeated_forms_ship_once(
    environment, buyer, picker_session, staff_session
):
    order = environment.complete_order(buyer.place_order(COD=10))
    submissions = [
        open_picking_form(session, order, **{"picked:COD": "4"})
        for session in (picker_session, staff_session)
    ]
    responses = run_concurrently(*submissions)
    (refusal,) = (response.text for response in responses if "Nothing was shipped" in response.text)
    assert "You entered: Cod: 4 kg." in refusal
    assert 'value="6"' in refusal
    assert 'value="4"' not in refusal.partition('name="picked:COD"')[2]
    for submit_form in submissions:
        submit_form()
    assert list_shipped_quantities(environment, order) == ["4"]


def test_large_rejected_form_keeps_its_input(environment, picker_session):
    skus = environment.create_products(100)
    buyer = environment.create_buyer()
    order = environment.complete_order(buyer.place_order(**dict.fromkeys(skus, 9)))
    fields = {f"picked:{sku}": "7" for sku in skus} | {f"picked:{skus[-1]}": "seven"}
    response = open_picking_form(picker_session, order, **fields)()
    assert response.text.count('value="7"') == 99
    assert 'value="seven"' in response.text
    assert list_shipped_quantities(environment, order) == []


def test_picker_counts_a_lot_and_receives_a_delivery(environment, picker_session):
    create_lots(environment, "COD", A=(5, 9))
    assert "Lot A : 5 kg" in read_page_text(picker_session, "/ops/counts?q=cod")
    count = read_hidden_values(picker_session, "/ops/counts?sku=COD") | {"lot": "A"}
    submit_count = partial(picker_session.submit_and_read_flash, "/ops/counts", **count)
    assert submit_count(quantity="4", kind="write_off") == "success: Recorded."
    assert "not the 5 expected" in submit_count(quantity="3")

    path = f"/ops/receiving/{create_purchase_order(environment, 1, {'COD': 10})['id']}"
    assert path in picker_session.get_page("/ops/receiving").text
    receipt = read_hidden_values(picker_session, path) | {"quantity:COD": "6", "lot:COD": "B"}
    submit_receipt = partial(picker_session.submit_and_read_flash, path, **receipt)
    assert "may not close" in submit_receipt(**{"close:COD": "on"})
    assert submit_receipt() == "success: The receipt is recorded."
    assert get_lot_quantities(environment) == {"A": 4, "B": 6}
