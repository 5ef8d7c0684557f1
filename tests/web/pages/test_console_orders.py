"""The console's order page: its timeline, payments, shipments and returns."""

import re

import pytest

from app.events.types import EventType
from app.orders.rules import PaymentStatus
from app.web.console.timeline import TITLE_BY_EVENT_TYPE
from app.web.pages.order_labels import describe_payment_status
from tests.web.pages.support import find_form_action, read_page_text, ship_goods, submit_order_form


@pytest.fixture
def order(environment, buyer):
    return environment.complete_order(buyer.place_order(COD=10))


@pytest.fixture
def order_path(order):
    return f"/ops/orders/{order['id']}"


def test_timeline_reports_payment_only_for_charged_order(
    environment, staff_session, buyer, order, order_path
):
    text = read_page_text(staff_session, order_path)
    assert f"Order {order['number']} " in text
    assert "Accepted on account" in text
    assert "Order paid" not in text
    card_order = environment.complete_order(buyer.place_order(COD=1, method="card"))
    assert "Order paid" in read_page_text(staff_session, f"/ops/orders/{card_order['id']}")


@pytest.mark.parametrize(
    ("quantity", "expected_text", "unexpected_text"),
    [
        ("10", "the goods were shipped", "less was shipped"),
        ("11", "more was shipped", "less was shipped"),
        ("9", "less was shipped", "more was shipped"),
        ("0", "nothing shipped", "Goods shipped"),
    ],
)
def test_timeline_describes_shipped_quantity(
    staff_session, order, order_path, quantity, expected_text, unexpected_text
):
    fields = {"picked:COD": quantity, "close:COD": "on"}
    assert submit_order_form(staff_session, order, "ship", **fields).startswith("success")
    text = read_page_text(staff_session, order_path)
    assert expected_text in text
    assert unexpected_text not in text


def test_empty_shipment_and_empty_return_are_rejected(environment, staff_session, order):
    flash = submit_order_form(staff_session, order, "ship", **{"picked:COD": ""})
    assert "quantity above 0" in flash
    assert environment.get_events("order.shipped") == []
    ship_goods(environment, order, COD=10)
    flash = submit_order_form(staff_session, order, "returns", reason="Bad")
    assert "Enter a quantity above 0" in flash


def test_return_and_shipment_can_be_voided(environment, staff_session, order, order_path):
    ship_goods(environment, order, COD=10)
    fields = {"sku": "COD", "returned:COD": "2,5", "disposition:COD": "discard", "reason": "Warm"}
    submit_order_form(staff_session, order, "returns", **fields)
    assert "Cod: 2.5 kg, discarded Warm" in read_page_text(staff_session, order_path)
    assert environment.staff.refresh_resource(order)["total"] == "75.00"

    for collection in ("returns", "shipments"):
        action = find_form_action(staff_session, order_path, f"/ops/{collection}/[^/]+/void")
        assert staff_session.submit_and_read_flash(action, reason="Typo").startswith("success")
    order = environment.staff.refresh_resource(order)
    assert (order["status"], order["total"]) == ("confirmed", "100.00")
    assert read_page_text(staff_session, order_path).count("Voided ") == 2


def test_recorded_payment_is_listed_and_can_be_voided(
    environment, staff_session, order, order_path
):
    submit_order_form(staff_session, order, "payments", amount="40,5", reference="TR-7")
    assert environment.staff.refresh_resource(order)["payment"]["balance"] == "59.50"
    assert "TR-7" in read_page_text(staff_session, "/ops/payments?customer=bistro&kind=&status=")
    assert "TR-7" not in read_page_text(staff_session, "/ops/payments?kind=refund")

    action = find_form_action(staff_session, order_path, "/ops/payments/[^/]+/void")
    staff_session.submit_form(action, reason="Wrong order")
    assert "TR-7 Voided" in read_page_text(staff_session, order_path)
    assert environment.staff.refresh_resource(order)["payment"]["balance"] == "100.00"


def test_settlement_from_stale_page_is_rejected(environment, staff_session, order, order_path):
    assert 'name="expected_balance" value="100"' in staff_session.get_page(order_path).text
    submit_order_form(staff_session, order, "payments", amount="40")
    flash = staff_session.submit_and_read_flash(f"{order_path}/settle", expected_balance="100")
    assert flash.startswith("error: The balance is 60.00")
    assert environment.staff.refresh_resource(order)["payment"]["paid"] == "40.00"


def test_overpayment_is_refunded_in_parts(environment, staff_session, order, order_path):
    staff_session.submit_form(f"{order_path}/settle", expected_balance="100")
    environment.staff.cancel_order(order)
    submit_order_form(staff_session, order, "refunds", amount="30")
    assert "Owed to the buyer 70.00 EUR" in read_page_text(staff_session, order_path)
    staff_session.submit_form(f"{order_path}/settle", expected_balance="-70")
    assert environment.staff.refresh_resource(order)["payment"]["refunded"] == "100.00"


def test_pending_refund_is_not_shown_as_refunded(environment, staff_session, buyer):
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    buyer.cancel_order(order)
    text = read_page_text(staff_session, f"/ops/orders/{order['id']}")
    assert "Refund pending 100.00 EUR" in text
    assert "Refunded" not in text
    environment.drain_queues()
    assert "Refunded 100.00 EUR" in read_page_text(staff_session, f"/ops/orders/{order['id']}")


def test_overview_groups_alerts_and_resolves_group(environment, staff_session, buyer):
    orders = [environment.complete_order(buyer.place_order(COD=5)) for _ in range(3)]
    environment.record_movement("COD", "write_off", 20)
    text = read_page_text(staff_session, "/ops")
    assert text.count("short of COD") == 1
    assert "3 alerts with this cause" in text
    text = read_page_text(staff_session, "/ops/alerts?type=short_order")
    assert all(f"order {order['number']} " in text for order in orders)

    action = find_form_action(staff_session, "/ops", r"/ops/alerts/\d+/resolve-group")
    assert (
        "Alerts resolved: 3" in staff_session.open_form("/ops", action)(reason="Buyers know").text
    )
    assert environment.get_alert_types() == []


def test_failed_refund_and_dispute_are_shown(environment, staff_session, buyer, stripe):
    stripe.initial_refund_status = "pending"
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    buyer.cancel_order(order)
    environment.drain_queues()
    stripe.fail_refund(*stripe.list_objects("refund"))
    stripe.open_dispute(*stripe.charges)
    stripe.deliver_all_events()
    environment.drain_queues()
    text = read_page_text(staff_session, f"/ops/orders/{order['id']}")
    for expected_text in ("Owed to the buyer 100.00", "Refund failed", "Disputed 100.00"):
        assert expected_text in text
    assert "Refunded" not in text


def test_orders_are_found_by_number_and_by_name(environment, staff_session, order):
    other_buyer = environment.create_buyer("cafe", name="Żółta Łódka")
    other_order = environment.complete_order(other_buyer.place_order(COD=1))
    for search_text, expected_order in [(order["number"], order), ("lodka", other_order)]:
        page = staff_session.get_page("/ops/orders", params={"q": search_text}).text
        assert re.findall(r'href="/ops/orders/([^"]+)', page) == [expected_order["id"]]
    assert "Żółta Łódka" in page
    assert "No order matches." in read_page_text(staff_session, "/ops/orders?q=nobody")


def test_cancelled_order_has_nothing_to_pay(environment, staff_session, order, order_path):
    environment.staff.cancel_order(order)
    for path in ("/ops/orders", order_path):
        text = read_page_text(staff_session, path)
        assert "Nothing to pay" in text
        assert "void" not in text.lower()


def test_every_order_event_and_payment_status_has_a_label():
    order_types = {name for name in EventType if name.startswith(("order.", "refund."))}
    assert order_types - TITLE_BY_EVENT_TYPE.keys() == {EventType.ORDER_UPDATED}
    assert len(set(map(describe_payment_status, PaymentStatus))) == len(PaymentStatus)


def test_timeline_is_worded_in_polish(environment, staff_session, order, order_path):
    ship_goods(environment, order, COD="9.5")
    staff_session.headers["Accept-Language"] = "pl"
    timeline = read_page_text(staff_session, order_path).partition("Historia")[2]
    for expected_text in ("Złożono zamówienie", "Wysłano towar", "Cod: 9,5 kg", "Razem: 100,00"):
        assert expected_text in timeline
    assert "shipped" not in timeline
