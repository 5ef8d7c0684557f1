"""CSRF protection, idempotency and number parsing in forms."""

import pytest

from tests.support.forms import FormClient


def test_form_rejects_csrf_token_of_another_session(environment, staff_session):
    other_token = FormClient(environment.url).csrf_token
    response = staff_session.submit_form("/ops/keys", csrf=other_token, role="staff", name="x")
    assert response.status_code == 400
    assert "default-src 'none'" in staff_session.get_page("/ops").headers["Content-Security-Policy"]


def test_duplicate_form_submission_takes_effect_once(environment, staff_session):
    environment.create_product("COD")
    for _ in range(2):
        staff_session.submit_form(
            "/ops/movements", nonce="same", sku="COD", kind="receipt", quantity="2,5"
        )
    assert environment.get_available_quantity("COD") == 2.5


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en-GB,en;q=0.9", "1,5", "1.5"),
        ("en-GB,en;q=0.9", "1.250", "1.25"),
        ("en-GB,en;q=0.9", "1,250.5", "1250.5"),
        ("en-GB,en;q=0.9", "1,250", "could be 1250 or 1.25"),
        ("pl-PL,pl;q=0.9", "1,250", "1.25"),
        ("de", "1.125", "1.125"),
        ("de", "1.000", "could be 1 or 1000"),
        ("*", "1,000", "could be 1000 or 1"),
        ("../nonsense", "1,000", "could be 1000 or 1"),
        ("en", "two", "is not a number"),
    ],
)
def test_number_input_is_parsed_by_locale_or_rejected_as_ambiguous(
    environment, staff_session, language, text, expected
):
    environment.create_product("COD")
    staff_session.headers["Accept-Language"] = language
    flash = staff_session.submit_and_read_flash(
        "/ops/movements", sku="COD", kind="receipt", quantity=text
    )
    if expected[0].isdigit():
        assert environment.staff.get("/products/COD")["stock"]["on_hand"] == expected
    else:
        assert expected in flash
