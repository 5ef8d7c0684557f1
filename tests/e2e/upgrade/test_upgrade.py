"""Data from Earmark 0.1.0 works after an upgrade, from a data directory and from a backup.

generate_fixtures.py describes the data. If a test here fails, fix the code or its migration:
installations have this data, so regenerating the fixtures fixes nothing.
"""

import json
from collections import Counter
from copy import deepcopy
from decimal import Decimal

import pytest
from standardwebhooks import Webhook
from werkzeug import Response

from harness.polling import wait_until
from tests.support.builders import build_calendar, get_date
from tests.support.client import get_order_outcome
from tests.support.event_payloads import build_event_validator
from tests.support.forms import FormClient

FINAL_STATUSES = ("confirmed", "fulfilled", "failed", "cancelled")
# The total and the payment status that each in-flight order must end with.
EXPECTED_PAYMENTS = {
    "queued": ("62.48", "due"),
    "queued_stay": ("230.00", "paid"),
    "validated": ("26.78", "due"),
    "locked": ("251.00", "paid"),
    "awaiting_payment_card": ("52.50", "paid"),
    "awaiting_payment_hosted": ("230.00", "paid"),
    "paid_card": ("10.50", "paid"),
    "paid_invoice": ("17.85", "due"),
}


def drop_added_fields(actual, expected):
    """Return `actual` without the object keys, at any depth, that `expected` does not have."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            key: drop_added_fields(value, expected[key])
            for key, value in actual.items()
            if key in expected
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(drop_added_fields, actual, expected, strict=True))
    return actual


def wait_for_final_status(client, order_id):
    """Return the order `order_id` once it has left the checkout pipeline."""
    wait_until(lambda: client.get(f"/orders/{order_id}")["status"] in FINAL_STATUSES)
    return client.get(f"/orders/{order_id}")


@pytest.fixture(scope="module")
def completed_orders(upgrade):
    """Pay on the hosted page that the old version opened. Return the in-flight orders by name."""
    upgrade.stripe.pay_open_sessions()
    upgrade.stripe.deliver_all_events()
    return {
        name: wait_for_final_status(upgrade.staff, order_id)
        for name, order_id in upgrade.manifest["in_flight_order_ids"].items()
    }


def test_stored_resources_keep_every_field_value(upgrade):
    expected = deepcopy(upgrade.manifest["responses"])
    # Release 0.1.0 showed a refund that it had not sent yet as refunded.
    order_id = upgrade.manifest["settled_order_ids"]["cancelled_refund_pending"]
    payment = expected[f"/orders/{order_id}"]["payment"]
    payment.update(status="refund_pending", refunded="0.00", refund_pending=payment["refunded"])
    assert drop_added_fields(upgrade.initial_responses, expected) == expected


def test_in_flight_orders_are_confirmed(completed_orders):
    assert {
        name: (get_order_outcome(order), order["total"], order["payment"]["status"])
        for name, order in completed_orders.items()
    } == {name: ("confirmed", *payment) for name, payment in EXPECTED_PAYMENTS.items()}


def test_workers_leave_settled_orders_unchanged(upgrade, completed_orders):
    order_ids = dict(upgrade.manifest["settled_order_ids"])
    del order_ids["confirmed_backorder"]  # Another test ships it.
    path = f"/orders/{order_ids['cancelled_refund_pending']}"
    wait_until(lambda: upgrade.staff.get(path)["payment"]["status"] == "refunded")
    for order_id in order_ids.values():
        expected = upgrade.manifest["responses"][f"/orders/{order_id}"]
        assert drop_added_fields(upgrade.staff.get(f"/orders/{order_id}"), expected) == expected


def test_each_order_is_charged_and_refunded_exactly_once(upgrade, completed_orders):
    stripe, manifest = upgrade.stripe, upgrade.manifest
    wait_until(lambda: len(stripe.refund_amounts) >= 3)  # The old version had not sent the third.
    settled_orders = [
        manifest["responses"][f"/orders/{order_id}"]
        for order_id in manifest["settled_order_ids"].values()
    ]
    expected_charges, expected_refunds = [], []
    for order in (*settled_orders, *completed_orders.values()):
        paid, refunded = (Decimal(order["payment"][name]) * 100 for name in ("paid", "refunded"))
        if paid or refunded:
            expected_charges.append((order["id"], paid + refunded))
        if refunded:
            expected_refunds.append(refunded)
    charges = [(charge["metadata"]["earmark_order"], charge["amount"]) for charge in stripe.charges]
    assert sorted(charges) == sorted(expected_charges)
    assert sorted(stripe.refund_amounts) == sorted(expected_refunds)


def test_queued_cart_changes_are_applied_in_order(upgrade):
    path = f"/carts/{upgrade.manifest['changed_cart_id']}"
    wait_until(lambda: upgrade.buyer.get(path)["pending_changes"] == 0)
    stock_line, stay_line = upgrade.buyer.get(path)["lines"]
    assert (stock_line["sku"], stock_line["held"], stock_line["state"]) == ("COD", "2.5", "held")
    nights = [night["night"] for night in stay_line["terms"]["nights"]]
    assert (len(nights), nights[0], stay_line["state"]) == (3, stay_line["check_in"], "held")


def test_open_cart_keeps_its_holds_and_checks_out(upgrade):
    cart = upgrade.manifest["responses"][f"/carts/{upgrade.manifest['open_cart_id']}"]
    assert upgrade.staff.get("/products/OIL")["stock"]["available"] == "0"
    dates = {name: cart["lines"][1][name] for name in ("check_in", "check_out")}
    assert not upgrade.staff.get("/units/lake/quote", params=dates)["is_free"]
    assert [line["state"] for line in upgrade.buyer.send_keepalive(cart)["lines"]] == ["held"] * 2

    order = upgrade.buyer.check_out_cart(cart, expected_total=cart["total"])
    assert get_order_outcome(wait_for_final_status(upgrade.buyer, order["id"])) == "confirmed"


def test_stored_idempotency_key_replays_the_original_response(upgrade):
    stored = upgrade.manifest["idempotent_request"]
    order_count = len(upgrade.buyer.get("/orders")["items"])
    response = upgrade.buyer.send_request(
        "POST", "/orders", stored["body"], idempotency_key=stored["key"]
    )
    assert (response.status_code, response.text) == (stored["status"], stored["response_text"])
    assert response.headers["Idempotent-Replayed"] == "true"
    assert response.headers["Location"] == stored["location"]
    assert len(upgrade.buyer.get("/orders")["items"]) == order_count


def test_guest_token_and_buyer_key_keep_their_access(upgrade):
    order_ids = upgrade.manifest["in_flight_order_ids"]
    guest_path, buyer_path = (
        f"/orders/{order_ids[name]}" for name in ("awaiting_payment_hosted", "queued")
    )
    upgrade.guest.get(guest_path, expected_status=200)
    upgrade.guest.get(buyer_path, expected_status=404)
    upgrade.buyer.get(buyer_path, expected_status=200)
    upgrade.buyer.get(guest_path, expected_status=404)
    with FormClient(upgrade.instance.url) as browser:
        assert browser.get_page(f"/bookings/{upgrade.manifest['guest_token']}").status_code == 200


def test_user_signs_in_with_the_stored_password(upgrade):
    with FormClient(upgrade.instance.url) as browser:
        response = browser.submit_form("/sign-in", **upgrade.manifest["user"])
    assert (response.status_code, response.url) == (200, f"{upgrade.instance.url}/ops")


def fetch_events(upgrade, completed_orders):
    """Return the whole event feed, once it has the confirmation of each of `completed_orders`."""
    order_ids = {order["id"] for order in completed_orders.values()}

    def fetch_if_complete():
        events = upgrade.staff.get("/events?limit=1000")["items"]
        confirmations = [event for event in events if event["type"] == "order.confirmed"]
        return order_ids <= {event["data"]["order_id"] for event in confirmations} and events

    return wait_until(fetch_if_complete)


def test_event_feed_continues_from_a_stored_cursor(upgrade, completed_orders):
    new_events = fetch_events(upgrade, completed_orders)[upgrade.manifest["event_count"] :]
    query = {"after": upgrade.manifest["event_cursor"], "limit": len(new_events)}
    assert new_events
    restore_count = sum(event["type"] == "installation.restored" for event in new_events)
    assert restore_count == upgrade.is_restored
    assert upgrade.staff.get("/events", params=query)["items"] == new_events


def test_stored_events_match_the_openapi_document(upgrade, completed_orders):
    with FormClient(upgrade.instance.url) as browser:
        validator = build_event_validator(browser.get_page("/openapi.json").json())
    events = fetch_events(upgrade, completed_orders)
    assert [event for event in events if not validator.is_valid(event)] == []


def test_webhook_receives_each_remaining_event_once_with_the_stored_secret(
    upgrade, completed_orders
):
    webhook = upgrade.manifest["webhook"]
    events = fetch_events(upgrade, completed_orders)
    expected_ids = {event["id"] for event in events if event["type"].startswith("order.")}
    expected_ids -= set(webhook["delivered_event_ids"])

    def count_deliveries():
        deliveries = Counter()
        for body, headers in list(upgrade.http_server.received_requests):
            if body:  # A calendar request has none.
                Webhook(webhook["secret"]).verify(body, headers)
                deliveries[json.loads(body)["id"]] += 1
        return deliveries

    wait_until(lambda: expected_ids <= count_deliveries().keys())
    assert set(count_deliveries().values()) == {1}
    assert count_deliveries().keys().isdisjoint(webhook["delivered_event_ids"])


def test_channel_imports_and_exports_calendars(upgrade):
    (feed,) = upgrade.manifest["responses"]["/units/barn/feeds"]["items"]
    with FormClient(upgrade.instance.url) as browser:
        assert browser.get(feed["export_url"]).text.startswith("BEGIN:VCALENDAR")

    def count_closed_nights():
        query = {"from": str(get_date(0)), "to": str(get_date(300))}
        return len(upgrade.staff.get("/units/barn/nights", params=query)["items"])

    assert count_closed_nights() == 3
    upgrade.http_server.response = Response(build_calendar((200, 202)))
    upgrade.staff.post("/units/barn/feeds/portal/sync")
    wait_until(lambda: count_closed_nights() == 2)


def test_stored_orders_are_numbered_and_list_their_shipments_and_payments(upgrade):
    order_ids = upgrade.manifest["settled_order_ids"]
    orders = upgrade.staff.get("/orders?limit=100")["items"]
    numbers = [order["number"] for order in sorted(orders, key=lambda order: order["created_at"])]
    stored_count = len(order_ids) + len(upgrade.manifest["in_flight_order_ids"])
    assert numbers[:stored_count] == list(range(1, stored_count + 1))

    path = f"/orders/{order_ids['fulfilled']}"
    shipments = upgrade.staff.get(f"{path}/shipments")["items"]
    shipped = Counter()
    for line in [*shipment["lines"] for shipment in shipments]:
        shipped[line["sku"]] += Decimal(line["quantity"])
    order_lines = upgrade.staff.get(path)["lines"]
    assert shipped == {line["sku"]: Decimal(line["shipped"]) for line in order_lines}

    entries = upgrade.staff.get("/payments", params={"order_id": order_ids["cancelled"]})["items"]
    assert [(entry["kind"], entry["status"]) for entry in entries] == [
        ("refund", "succeeded"),
        ("payment", "succeeded"),
    ]


def test_stored_backorder_is_filled_and_shipped(upgrade):
    path = f"/orders/{upgrade.manifest['settled_order_ids']['confirmed_backorder']}"
    receipt = {"sku": "SAFFRON", "kind": "receipt", "quantity": 3}
    upgrade.staff.post("/stock/movements", {"items": [receipt]})
    lines = [{"sku": "SAFFRON", "quantity": 5}, {"sku": "SALT", "quantity": 3}]
    assert upgrade.staff.post(f"{path}/shipments", {"lines": lines})["status"] == "fulfilled"
