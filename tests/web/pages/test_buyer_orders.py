"""A buyer finding, cancelling and reducing orders, from pages that may be out of date."""

import pytest

from tests.support.builders import build_lines
from tests.web.pages.support import read_hidden_values, read_page_text, ship_goods


@pytest.fixture
def order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10))


def test_cancelling_order_that_has_since_shipped_says_why_not(environment, buyer_session, order):
    path = f"/orders/{order['id']}/cancel"
    inputs = read_hidden_values(buyer_session, path)
    ship_goods(environment, order, COD=10)
    flash = buyer_session.submit_and_read_flash(path, **inputs)
    assert flash.startswith("error: This order has been shipped")
    text = read_page_text(buyer_session, path)
    assert "has been shipped" in text
    assert "Yes, cancel it" not in text


def test_cancelling_after_partial_shipment_is_confirmed_again(environment, buyer_session, order):
    path = f"/orders/{order['id']}/cancel"
    inputs = read_hidden_values(buyer_session, path)
    ship_goods(environment, order, COD=4)
    assert buyer_session.submit_and_read_flash(path, **inputs).startswith("error")
    assert "are still charged: Cod: 4 kg" in read_page_text(buyer_session, path)
    flash = buyer_session.submit_and_read_flash(path, **read_hidden_values(buyer_session, path))
    assert flash == "success: What was not delivered is cancelled."


def test_cancelled_order_shows_no_payment_status(buyer_session, order):
    path = f"/orders/{order['id']}"
    assert "The order is cancelled." in buyer_session.submit_and_read_flash(f"{path}/cancel")
    assert "already cancelled" in buyer_session.submit_and_read_flash(f"{path}/cancel")
    assert "void" not in read_page_text(buyer_session, path).lower()


def test_backorder_form_is_refused_if_unchanged_or_stale(environment, buyer, buyer_session):
    lines = [line | {"on_shortage": "backorder"} for line in build_lines(COD=30)]
    order = environment.complete_order(buyer.post("/orders", {"lines": lines}))
    path = f"/orders/{order['id']}"

    def submit_quantity(quantity, inputs):
        fields = {"sku": "COD", "quantity": quantity, "shown_version": inputs["shown_version"]}
        return buyer_session.submit_and_read_flash(f"{path}/backorders", **fields)

    inputs = read_hidden_values(buyer_session, path)
    assert "less than 10" in submit_quantity(10, inputs)
    environment.record_movement("COD", "receipt", 3)
    environment.drain_queues()
    assert "Someone changed this" in submit_quantity(2, inputs)
    assert submit_quantity(2, read_hidden_values(buyer_session, path)).startswith("success")
    assert buyer.refresh_resource(order)["lines"][0]["backordered"] == "2"


def test_buyer_finds_only_own_orders_by_number(environment, buyer, buyer_session, order):
    later_order = buyer.place_order(COD=1)
    foreign_order = environment.create_buyer("cafe").place_order(COD=1)
    text = buyer_session.get_page("/orders", params={"q": f"#{order['number']}"}).text
    assert order["id"] in text
    assert later_order["id"] not in text
    path = f"/orders?q={foreign_order['number']}"
    assert "No order matches." in read_page_text(buyer_session, path)
