"""Which language a page gets, and the stored texts that it translates."""

import re

from tests.support.forms import PASSWORD, FormClient
from tests.web.pages.support import find_form_action, read_form_versions, read_page_text


def read_language(session):
    return re.search(r'<html lang="(\w+)"', session.get_page("/sign-in").text)[1]


def test_choice_precedes_customer_locale_and_browser(environment, buyer_session):
    buyer_session.headers["Accept-Language"] = "de, pl;q=0.8"
    assert read_language(buyer_session) == "pl"
    environment.create_buyer(locale="en_GB")
    assert read_language(buyer_session) == "en"
    buyer_session.submit_form("/language", language="pl")

    other_browser = FormClient(environment.url)
    assert read_language(other_browser) == "en"
    other_browser.submit_form("/sign-in", email="bistro@example.com", password=PASSWORD)
    assert read_language(other_browser) == "pl"


def test_order_keeps_its_page_language_and_api_stays_english(environment, buyer, buyer_session):
    buyer_session.headers["Accept-Language"] = "pl"
    buyer_session.submit_form("/cart/lines", sku="COD", quantity="1")
    action = find_form_action(buyer_session, "/cart", "/cart/[^/]+/checkout")
    versions = read_form_versions(buyer_session, "/cart", action)
    buyer_session.submit_form(action, method="invoice", **versions)
    failed = environment.complete_order(buyer.place_order(COD="30.5"))
    assert environment.fetch_values("SELECT language FROM orders ORDER BY number") == ["pl", None]
    assert failed["failure"]["message"] == "There is not enough stock for some lines."
    text = read_page_text(buyer_session, f"/orders/{failed['id']}")
    assert "Dla niektórych pozycji brakuje towaru. Cod: zamówiono 30,5 kg" in text


def test_stale_alert_forms_are_refused(environment, staff_session, buyer):
    for _ in range(3):
        environment.complete_order(buyer.place_order(COD=5))
    environment.record_movement("COD", "write_off", 11)
    group_action = find_form_action(staff_session, "/ops", r"/ops/alerts/\d+/resolve-group")
    group_form = read_form_versions(staff_session, "/ops", group_action) | {"reason": "Known"}
    action = find_form_action(staff_session, "/ops/alerts", r"/ops/alerts/\d+/resolve")
    form = read_form_versions(staff_session, "/ops/alerts", action) | {"reason": "Known"}
    environment.record_movement("COD", "write_off", 9)
    assert staff_session.submit_and_read_flash(group_action, **group_form).startswith("error")
    stale_form = form | {"shown_version": "2020-01-01"}
    assert staff_session.submit_and_read_flash(action, **stale_form).startswith("error")
    assert len(environment.get_alert_types()) == 3

    form |= read_form_versions(staff_session, "/ops/alerts", action)
    assert staff_session.submit_and_read_flash(action, **form).startswith("success")
    assert "already been resolved" in staff_session.submit_and_read_flash(action, **form)

    environment.record_movement("COD", "receipt", 20)
    staff_session.headers["Accept-Language"] = "pl"
    text = read_page_text(staff_session, "/ops/alerts?state=resolved")
    assert "W pozycji nie ma już braku. Automatycznie" in text
    assert "Known staff@example.com" in text
    assert "short_order" not in text
