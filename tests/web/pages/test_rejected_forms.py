"""What a rejected form says, and which input it keeps."""

import html
import re

import pytest

from tests.support.forms import FormClient, read_flash
from tests.support.html_pages import HtmlPage

CUSTOMER_PATH = "/ops/customers/bistro"


def find_rejected_form(response):
    (form,) = [form for form in HtmlPage(response.text).forms if "data-rejected" in form.attributes]
    return form


def test_stale_form_keeps_only_edited_inputs(environment, staff_session, buyer):
    submit = staff_session.open_form(CUSTOMER_PATH, "/ops/customers")
    environment.staff.put("/customers/bistro", {"active": False, "phone": "111", "tax_id": "PL1"})
    response = submit(phone="222", vip=["false", "true"])
    assert "Someone changed this while your page was open" in read_flash(response)
    assert "Meanwhile changed to “111”." in response.text
    assert environment.staff.get("/customers/bistro")["phone"] == "111"

    # The edits must outlast a second rejection.
    response = staff_session.post_form(CUSTOMER_PATH, find_rejected_form(response), email="chef")
    response = staff_session.post_form(CUSTOMER_PATH, find_rejected_form(response), email="")
    assert read_flash(response) == "success: The customer is saved."
    customer = environment.staff.get("/customers/bistro")
    expected = {"active": False, "tax_id": "PL1", "phone": "222", "vip": True}
    assert {name: customer[name] for name in expected} == expected


def test_form_of_any_size_reappears_in_its_own_open_section(environment, staff_session):
    environment.staff.put("/warehouses/north", {"name": "North"})
    street = "".join(f'<"{number}' for number in range(2_000))
    submit = staff_session.open_form("/ops/settings", "/ops/warehouses", code="north")
    response = submit(street=street)
    form = find_rejected_form(response)
    assert (form.values["code"], form.values["street"]) == ("north", street)
    assert not form.is_in_closed_details
    assert [item["name"] for item in form.inputs if "aria-invalid" in item] == ["street"]
    other_form = HtmlPage(response.text).find_form("/ops/warehouses", code="main")
    assert (other_form.values["street"], other_form.is_in_closed_details) == ("", True)
    assert "data-rejected" not in staff_session.get_page("/ops/settings").text


def test_input_without_model_is_restored_in_its_row(environment, staff_session):
    for name in ("Fish", "Meat"):
        environment.staff.put(f"/categories/{name}", {"ttl_seconds": 60})
    response = staff_session.open_form("/ops/settings", "/ops/categories", name="Meat")(
        ttl_seconds="long"
    )
    forms = [form for form in HtmlPage(response.text).forms if form.action == "/ops/categories"]
    assert [form.values["ttl_seconds"] for form in forms] == ["60", "long", ""]


def test_password_is_not_restored_or_quoted(environment):
    link = environment.invite_user().removeprefix(environment.url)
    response = FormClient(environment.url).open_form(link, link)(password="hunter2")
    assert read_flash(response) == "error: Password: Enter at least 10 characters."
    assert "hunter2" not in response.text


def test_blank_input_resets_to_default_or_is_rejected(environment, staff_session, buyer):
    staff_session.open_form(CUSTOMER_PATH, "/ops/customers")(payment_terms_days="")
    assert environment.staff.get("/customers/bistro")["payment_terms_days"] == 0
    response = staff_session.open_form(CUSTOMER_PATH, "/ops/customers")(name=" ")
    assert read_flash(response) == "error: Name: Enter a value."


@pytest.mark.parametrize(
    ("language", "fields", "expected"),
    [
        ("en", {"tax_rate": "23"}, "Tax rate: “23” is not accepted. For 23%, enter 23% or 0.23."),
        (
            "pl",
            {"tax_rate": "23"},
            "„23” jest nieprawidłowa. Jeśli chodzi o 23%, wpisz 23% lub 0,23",
        ),
        ("en", {"price": "-1"}, "“-1” is not accepted. Enter at least 0."),
        ("pl", {"price": "1,23456"}, "Wpisz najwyżej 4 miejsca po przecinku."),
        ("en", {"sku": ""}, "SKU: Enter a value."),
    ],
)
def test_validation_error_names_label_and_value(staff_session, language, fields, expected):
    staff_session.headers["Accept-Language"] = language
    product = {"is_new": "true", "sku": "COD", "name": "Cod", "price": "1"} | fields
    assert expected in staff_session.submit_and_read_flash("/ops/products", **product)


def test_number_is_read_in_language_of_its_page(environment, staff_session, buyer):
    environment.staff.put("/customers/bistro", {"credit_limit": "2.5"})
    staff_session.submit_form("/language", language="pl")
    submit = staff_session.open_form(CUSTOMER_PATH, "/ops/customers", credit_limit="2,5")
    staff_session.submit_form("/language", language="en")
    submit(credit_limit="1,250")
    assert environment.staff.get("/customers/bistro")["credit_limit"] == "1.25"


def test_ended_session_is_reported_with_way_back(environment, staff_session, buyer_session):
    submit = staff_session.open_form(CUSTOMER_PATH, "/ops/customers")
    page = HtmlPage(buyer_session.get_page("/catalogue").text)
    cart_form = next(form for form in page.forms if form.values.get("sku") == "COD")
    environment.execute_sql("DELETE FROM sessions")

    response = submit(phone="222")
    assert "Your session has ended, so nothing was saved." in response.text
    assert HtmlPage(response.text).find_form("/sign-in").values["next"] == CUSTOMER_PATH
    assert "Your session has ended." in buyer_session.get_page("/catalogue").text
    assert "Your session has ended." not in buyer_session.get_page("/catalogue").text
    assert "nothing was saved" in buyer_session.post_form("/catalogue", cart_form).text


@pytest.mark.parametrize(
    ("path", "expected"), [("/ops/", "/ops"), ("/ops/customers/?q=a%26b", "/ops/customers?q=a%26b")]
)
def test_trailing_slash_redirects(staff_session, path, expected):
    assert staff_session.get_page(path, allow_redirects=False).headers["Location"] == expected


def test_error_pages_are_translated_and_show_no_status(environment, buyer_session):
    buyer_session.headers["Accept-Language"] = "pl"
    for path, status, title in [
        ("/nothing/", 404, "Nie znaleziono strony"),
        ("/sign-out", 405, "Nie znaleziono strony"),
        ("/ops", 403, "Brak dostępu"),
    ]:
        response = buyer_session.get_page(path)
        text = html.unescape(" ".join(HtmlPage(response.text).texts))
        assert (response.status_code, title in text) == (status, True)
        assert not re.search(r"\d{3}|\b(the|not|role)\b", text, re.IGNORECASE)
