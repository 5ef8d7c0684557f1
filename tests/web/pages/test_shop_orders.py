"""The buyer's cart and order pages."""

import pytest

from tests.web.pages.support import find_form_action, read_page_text, return_goods, ship_goods


def test_order_page_shows_shortfall_and_returns(environment, buyer, buyer_session):
    order = environment.complete_order(buyer.place_order(COD=10))
    environment.record_movement("COD", "write_off", 13)
    text = read_page_text(buyer_session, f"/orders/{order['id']}")
    assert f"Order {order['number']} " in text
    assert "7 set aside. 3 short" in text
    assert "10 set aside" not in text
    ship_goods(environment, order, COD=7)
    return_goods(environment, order, COD=2)
    assert "7 shipped. 2 returned." in read_page_text(buyer_session, f"/orders/{order['id']}")


def test_order_page_shows_pending_refund(environment, buyer, buyer_session):
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    buyer.cancel_order(order)
    text = read_page_text(buyer_session, f"/orders/{order['id']}")
    assert "A refund of 100.00 EUR is pending." in text
    assert "refunded" not in text


@pytest.mark.parametrize("requester", ["buyer", "staff"])
def test_payment_link_is_requested_and_shown(
    environment, buyer, buyer_session, staff_session, requester
):
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    path = f"/orders/{order['id']}"
    buyer.delete("/customers/bistro/card")
    ship_goods(environment, order, COD=11)
    payment = environment.staff.post(f"{path}/payments", {"amount": "10"})
    environment.drain_queues()
    environment.staff.post(f"/payments/{payment['id']}/void", {"reason": "Bounced"})

    session, prefix = (staff_session, "/ops") if requester == "staff" else (buyer_session, "")
    action = find_form_action(session, prefix + path, '[^"]+/payment-link')
    assert session.submit_and_read_flash(action).startswith("success")
    action_url = environment.complete_order(order)["payment"]["action_url"]
    assert "10.00 EUR of this order is unpaid. Pay by card" in read_page_text(buyer_session, path)
    assert action_url in session.get_page(prefix + path).text


@pytest.mark.parametrize(("street", "expected_address"), [("", "1 Quay"), ("9 Pier", "9 Pier")])
def test_checkout_address_overrides_customer_address(
    environment, buyer_session, staff_session, street, expected_address
):
    environment.create_buyer(address={"street": "1 Quay"})
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="1")
    action = find_form_action(buyer_session, "/cart", "/cart/[^/]+/checkout")
    response = buyer_session.submit_form(action, method="invoice", street=street, city="")
    path = response.url.removeprefix(environment.url)
    assert f"Delivery address: {expected_address}" in read_page_text(buyer_session, path)
    assert f"Deliver to {expected_address}" in read_page_text(staff_session, f"/ops{path}")


def test_cart_page_shows_repricing_and_warehouse_change(
    environment, buyer, buyer_session, staff_session
):
    def assert_notice_is_shown(notice_type, text):
        (cart,) = buyer.get("/carts")["items"]
        notices = buyer.get(f"/carts/{cart['id']}")["notices"]
        messages = {notice["type"]: notice["message"] for notice in notices}
        assert messages[notice_type].startswith("COD: ")
        assert text in read_page_text(buyer_session, "/cart")

    buyer_session.submit_form("/cart/lines", sku="COD", quantity="1")
    environment.create_product("COD", price=20)
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="5")
    assert_notice_is_shown("line.repriced", "Cod: now 20.00 EUR, was 10.00 EUR.")
    environment.staff.put("/warehouses/north", {"name": "North"})
    staff_session.open_form("/ops/customers/bistro", "/ops/customers")(warehouse="north")
    assert_notice_is_shown("cart.moved", "Cod: 5 kg less is held, because your warehouse")
