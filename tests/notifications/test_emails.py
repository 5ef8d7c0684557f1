"""Email notifications."""

import pytest
from pydantic import AnyUrl

from app.cli.local.ports import find_free_port
from harness.fake_stripe import VALID_CARD
from tests.support.builders import CONTACT, build_lines, build_stay
from tests.support.notifications import dispatch_notifications


def test_buyer_is_emailed_on_confirmation_shortage_backorder_and_refund(environment, smtp_server):
    environment.create_product("COD", 1, name="Dorsz bałtycki")
    buyer = environment.create_buyer(email="chef@example.com", card=VALID_CARD)
    environment.complete_order(buyer.place_order(COD=9))
    order = environment.complete_order(buyer.place_order("backorder", COD=2, method="card"))
    environment.record_movement("COD", "receipt", 1)
    environment.record_movement("COD", "write_off", 1)
    buyer.cancel_order(order)
    dispatch_notifications(environment)
    expected = [
        ("chef", "1 kg could be had, of the 9 kg"),
        ("chef", "2 kg  Dorsz bałtycki"),
        ("chef", "1 kg more is set aside"),
        ("chef", "1 kg short"),
        ("ops", "1 short"),
        ("chef", "going back to the card"),
        ("chef", "remains charged"),
    ]
    messages = sorted(smtp_server.inbox, key=lambda message: message["Message-ID"])
    for message, (recipient, expected_text) in zip(messages, expected, strict=True):
        assert message["To"] == f"{recipient}@example.com"
        assert expected_text in message.get_content()


def test_guest_link_email_is_retried_after_smtp_outage(environment, smtp_server, override_settings):
    environment.create_unit(pay_on_arrival=True)
    cart = environment.anonymous.hold_lines(build_stay(1, 2))
    environment.anonymous.create_guest_client(cart).check_out_cart(
        cart, "on_arrival", contact=CONTACT
    )
    override_settings(smtp_url=AnyUrl(f"smtp://127.0.0.1:{find_free_port()}"))
    dispatch_notifications(environment)
    override_settings(smtp_url=AnyUrl(f"smtp://127.0.0.1:{smtp_server.port}"))
    dispatch_notifications(environment, 7)
    (message,) = smtp_server.inbox
    assert f"/bookings/{cart['token']}" in message.get_content()


def test_stay_move_email_names_new_unit_and_price_difference(environment, smtp_server):
    environment.create_unit()
    environment.create_unit("h2", name="The hut", nightly_rate=60)
    buyer = environment.create_buyer(email="chef@example.com")
    order = environment.complete_order(buyer.book_lines(build_stay(1, 3)))
    path = f"/orders/{order['id']}/stays/{order['lines'][0]['id']}/move"
    environment.staff.post(path, build_stay(1, 3) | {"unit": "h2"})
    dispatch_notifications(environment)
    (body,) = (
        message.get_content() for message in smtp_server.inbox if "changed" in message["Subject"]
    )
    assert "The hut, " in body
    assert "-80.00 EUR" in body


def test_email_is_kept_in_order_history_without_smtp_server(environment):
    environment.create_product("COD", 1)
    order = environment.create_buyer(email="chef@example.com").place_order(COD=1)
    dispatch_notifications(environment)
    (message,) = environment.staff.get(f"/orders/{order['id']}/history")["mail"]
    assert (message["state"], message["attempts"]) == ("unsent", 0)
    assert (
        "Total: 10.00 EUR\nPaid: 0.00 EUR\nDue on account: 10.00 EUR" in message["content"]["body"]
    )


def test_alert_group_sends_one_email_and_restock_notifies_buyers(environment, smtp_server):
    environment.create_product("COD", 4)
    buyer = environment.create_buyer(email="chef@example.com")
    first, second = (environment.complete_order(buyer.place_order(COD=2)) for _ in range(2))
    environment.record_movement("COD", "write_off", 4)
    environment.record_movement("COD", "receipt", 3)
    dispatch_notifications(environment)
    (alert,) = (message for message in smtp_server.inbox if message["To"] == "ops@example.com")
    assert "one of 2 open alerts" in alert.get_content()
    assert {message["Subject"] for message in smtp_server.inbox} >= {
        f"Order {first['number']} is no longer short of Cod",
        f"Order {second['number']} is less short of Cod",
    }


@pytest.mark.parametrize(
    ("has_card", "subject_prefix"), [(True, "A payment of"), (False, "Please pay")]
)
def test_buyer_is_emailed_about_top_up(environment, smtp_server, has_card, subject_prefix):
    environment.create_product("COD", 11, weight_tolerance="0.1")
    buyer = environment.create_buyer(email="chef@example.com", card=VALID_CARD)
    order = environment.complete_order(buyer.place_order(COD=10, method="card"))
    if not has_card:
        buyer.delete("/customers/bistro/card")
    environment.staff.post(f"/orders/{order['id']}/shipments", {"lines": build_lines(COD=11)})
    dispatch_notifications(environment)
    subjects = [message["Subject"] for message in smtp_server.inbox]
    assert f"{subject_prefix} 10.00 EUR for order {order['number']}" in subjects
