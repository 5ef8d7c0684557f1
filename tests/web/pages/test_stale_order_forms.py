"""The forms of an order that were loaded before a colleague changed it."""

import pytest

from tests.support.forms import read_flash
from tests.support.fulfillment import list_documents
from tests.web.pages.support import find_form_action, read_page_text, ship_goods


@pytest.fixture
def order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10))


@pytest.fixture
def order_path(order):
    return f"/ops/orders/{order['id']}"


def test_each_document_is_recorded_and_voided_once(environment, staff_session, order, order_path):
    def submit_from_two_pages(action, **edits):
        forms = [staff_session.open_form(order_path, action) for _ in range(2)]
        flashes = [read_flash(submit_form(**edits)) for submit_form in forms]
        assert [flash.partition(":")[0] for flash in flashes] == ["success", "error"], flashes

    submit_from_two_pages(f"{order_path}/ship", **{"picked:COD": "4"})
    submit_from_two_pages(f"{order_path}/returns", reason="Warm", **{"returned:COD": "1"})
    submit_from_two_pages(f"{order_path}/payments", amount="40")
    environment.staff.cancel_order(order)
    submit_from_two_pages(f"{order_path}/refunds", amount="3")
    order = environment.staff.refresh_resource(order)
    assert (order["lines"][0]["shipped"], order["lines"][0]["returned"]) == ("4", "1")
    assert (order["payment"]["paid"], order["payment"]["refunded"]) == ("37.00", "3.00")
    for collection in ("payments", "returns", "shipments"):
        action = find_form_action(staff_session, order_path, f"/ops/{collection}/[^/]+/void")
        submit_from_two_pages(action, reason="Typo")


def test_unrelated_change_does_not_refuse_a_form(environment, staff_session, order, order_path):
    submit_shipment = staff_session.open_form(order_path, f"{order_path}/ship")
    environment.staff.post(f"/orders/{order['id']}/payments", {"amount": "5"})
    submit_payment = staff_session.open_form(order_path, f"{order_path}/payments")
    assert read_flash(submit_shipment()).startswith("success")
    assert read_flash(submit_payment(amount="5")).startswith("success")


def test_shipment_of_an_amended_order_keeps_its_input(
    environment, staff_session, order, order_path
):
    submit_shipment = staff_session.open_form(order_path, f"{order_path}/ship")
    amendment = {"lines": [{"sku": "COD", "quantity": 12}]}
    environment.staff.post(f"/orders/{order['id']}/amendments", amendment)
    response = submit_shipment(**{"picked:COD": "9.7"})
    assert "the order has changed" in read_flash(response)
    assert 'value="9.7"' in response.text
    assert "Cod: 12 kg, previously 10 kg" in response.text
    assert list_documents(environment, order, "shipments") == []


def test_cancelling_a_shipped_order_says_why_nothing_happens(
    environment, staff_session, order, order_path
):
    path = f"{order_path}/cancel"
    submit_cancellation = staff_session.open_form(path, path)
    ship_goods(environment, order, COD=4)
    response = submit_cancellation()
    assert read_flash(response).startswith("error: Nothing was cancelled")
    assert "Part of this order has been shipped" in response.text

    submit_cancellation = staff_session.open_form(path, path)
    ship_goods(environment, order, COD=6)
    response = submit_cancellation()
    assert read_flash(response).startswith("error: The order is already fulfilled")
    assert response.text.count("already fulfilled") == 1
    text = read_page_text(staff_session, path)
    assert "nothing is left to cancel" in text
    assert "Cancel it" not in text


def test_second_payment_link_is_refused(environment, staff_session, buyer):
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    ship_goods(environment, order, COD=11)
    path = f"/ops/orders/{order['id']}/payment-link"
    assert "already in progress" in staff_session.submit_and_read_flash(path)
