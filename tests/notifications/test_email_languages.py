"""The language and the sender of e-mails."""

import re
from pathlib import Path

import pytest

from app import notifications
from app.accounts.principals import Principal, Role
from app.core.languages import Language
from app.notifications.email_rendering import EmailRenderer, Recipient
from app.orders.queries import read_orders
from tests.support.builders import CONTACT, build_stay
from tests.support.forms import FormClient
from tests.support.notifications import dispatch_notifications

TEMPLATE_DIRECTORY = Path(notifications.__file__).parent / "templates"
INCLUDED_TEMPLATE_NAMES = {"backorder", "payment_summary"}
# The fields of all the events that are e-mailed.
EVENT_DATA = {
    **dict.fromkeys(("amount", "backordered", "difference", "fee", "incoming"), "2.5"),
    **dict.fromkeys(("quantity", "short"), "2.5"),
    **dict.fromkeys(("check_out", "delivery_date", "due_on"), "2027-07-12"),
    "alert": "short_order",
    "code": "cart_empty",
    "group_size": 2,
    "is_overdue": True,
    "lines": [],
    "message": "The cart has no lines.",
    "previous_delivery_date": None,
    "sku": "COD",
}


def list_words(email):
    return set(re.findall(r"[^\W\d_]{3,}", f"{email['subject']} {email['body']}"))


def read_subjects(environment, smtp_server):
    dispatch_notifications(environment)
    return sorted(message["Subject"] for message in smtp_server.inbox)


def test_customer_locale_precedes_order_language_and_default(
    environment, smtp_server, override_settings
):
    environment.create_product("COD", 999, name="Dorsz", price="100")
    override_settings(mail_language=Language.POLISH)
    cases = [("pl_PL", "en", "pl"), ("en_GB", "pl", "en"), ("de", "en", "en"), (None, None, "pl")]
    for index, (locale, language, _expected) in enumerate(cases):
        buyer = environment.create_buyer(f"c{index}", email=f"{index}@example.com", locale=locale)
        buyer.book_lines({"sku": "COD", "quantity": "123.5"}, language=language)
    dispatch_notifications(environment)
    messages = sorted(smtp_server.inbox, key=lambda message: message["To"])
    assert [message["Content-Language"] for message in messages] == [case[2] for case in cases]
    assert "123,5 kg  Dorsz" in messages[0].get_content()
    assert "Razem: 12 350,00 €" in messages[0].get_content()
    assert "Total: 12,350.00 EUR" in messages[1].get_content()


def test_api_guest_gets_requested_language_on_stripe_and_in_email(environment, smtp_server, stripe):
    environment.create_unit()
    cart = environment.anonymous.hold_lines(build_stay(1, 2))
    guest = environment.anonymous.create_guest_client(cart)
    guest.check_out_cart(cart, contact=CONTACT, language="de", expected_status=422)
    order = guest.check_out_cart(cart, contact=CONTACT, language="pl")
    environment.drain_queues()
    assert [session["locale"] for session in stripe.list_objects("checkout.session")] == ["pl"]
    stripe.pay_open_sessions()
    stripe.deliver_all_events()
    expected = f"Zamówienie {order['number']} zostało potwierdzone"
    assert read_subjects(environment, smtp_server) == [expected]


def test_stored_choice_decides_password_and_alert_emails(
    environment, smtp_server, override_settings
):
    override_settings(alert_email="Staff@example.com")
    FormClient(environment.url, environment.invite_user()).submit_form("/language", language="pl")
    FormClient(environment.url).submit_form("/password", email="staff@example.com")
    environment.create_product("COD", 5)
    environment.complete_order(environment.create_buyer().place_order(COD=5))
    environment.record_movement("COD", "write_off", 1)
    expected = ["Earmark, alert: Brak w zamówieniu", "Earmark: ustaw hasło"]
    assert read_subjects(environment, smtp_server) == expected


@pytest.mark.parametrize(
    "name", ['Ryby "Żółw", <x@example.com>', "=?utf-8?q?a=0D=0ABcc:_x@example.com?="]
)
def test_seller_name_is_text_in_headers(environment, smtp_server, name):
    environment.staff.put("/seller", {"name": name})
    environment.invite_user()
    FormClient(environment.url).submit_form("/password", email="staff@example.com")
    dispatch_notifications(environment)
    (message,) = smtp_server.inbox
    (sender,) = message["From"].addresses
    expected = name.replace("=?", "= ?")
    assert (sender.display_name, sender.addr_spec) == (expected, "earmark@localhost")
    assert (message["Subject"], message["Bcc"]) == (f"Set your {expected} password", None)
    assert message.get_content().splitlines()[-1] == name


def test_no_template_leaves_an_english_word_in_polish(environment):
    environment.create_product("COD", 1, name="Dorsz")
    environment.create_unit(name="Chata")
    line = {"sku": "COD", "quantity": 2, "on_shortage": "backorder"}
    placed = environment.complete_order(
        environment.create_buyer().book_lines(line, build_stay(1, 3))
    )
    (order,) = read_orders(environment.connection, Principal(Role.STAFF, "test"), [placed["id"]])
    stay_id = next(str(line.id) for line in order.lines if line.kind == "stay")
    lot = {"code": "1", "name": "Dorsz", "sku": "COD", "unit": "kg", "expires_on": None}
    variables = {
        **dict.fromkeys(("console_url", "order_url", "password_url", "standing_order_url"), "/"),
        **dict.fromkeys(("alert", "message", "run")),
        "lot": lot,
        "order": order,
        "order_numbers": [1, 2],
        "quantity": "2.5",
    }
    renderer = EmailRenderer(environment.connection)
    for name in {path.stem for path in TEMPLATE_DIRECTORY.iterdir()} - INCLUDED_TEMPLATE_NAMES:
        reason = "the order was amended" if name == "refund.started" else None
        variables["event_data"] = EVENT_DATA | {"stay_id": stay_id, "reason": reason}
        english, polish = (
            list_words(renderer.render_email(name, Recipient("a@b.c", [language]), **variables))
            for language in Language
        )
        assert english & polish <= {"alert", "Chata", "COD", "Dorsz", "Earmark"}, name
