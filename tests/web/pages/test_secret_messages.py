"""New API keys, webhook secrets and password links, which the console shows once."""

import re

import pytest
from flask import current_app
from structlog.testing import CapturingLogger

from app.operations.migrations import get_metadata
from tests.support.forms import FormClient

KEY_FIELDS = {"name": "erp", "role": "integration"}
SECRET_PATTERN = re.compile(r"(?:\bek_|\bwhsec_|/password/)([\w.+/=-]{20,})")


def read_session_cookie(session):
    """Return the contents of the cookie, which is signed and compressed, but not encrypted."""
    serializer = current_app.session_interface.get_signing_serializer(current_app)
    return str(serializer.loads(session.cookies[current_app.config["SESSION_COOKIE_NAME"]]))


def find_tables_with_text(environment, text):
    query = (
        "SELECT count(*) FROM {} AS row "
        "WHERE strpos(row::text, %(text)s) > 0 OR strpos(row::text, %(hex)s) > 0"
    )
    return [
        name
        for name in get_metadata().tables
        if environment.fetch_value(query.format(name), text=text, hex=text.encode().hex())
    ]


@pytest.mark.parametrize(
    ("path", "fields", "expected_tables"),
    [
        ("/ops/keys", KEY_FIELDS, []),
        ("/ops/customers/bistro/keys", {}, []),
        ("/ops/users", {"email": "a@example.com", "role": "staff"}, []),
        # Every delivery is signed with the secret, so the webhook's own row has it.
        ("/ops/webhooks", {"url": "https://erp.example/hook"}, ["delivery_targets"]),
    ],
)
def test_secret_is_shown_once_and_is_not_in_cookie_or_url(
    environment, staff_session, path, fields, expected_tables
):
    environment.create_buyer()
    response = staff_session.submit_form(path, allow_redirects=False, **fields)
    exposed_text = f"{read_session_cookie(staff_session)} {response.headers} {response.text}"
    pending_rows = str(environment.fetch_rows("SELECT * FROM idempotency_keys"))
    page = staff_session.get_page("/ops/keys")
    (secret,) = SECRET_PATTERN.findall(page.text)
    assert secret not in exposed_text
    assert secret not in pending_rows
    assert page.headers["Cache-Control"] == "no-store"
    assert find_tables_with_text(environment, secret) == expected_tables
    assert secret not in staff_session.get_page("/ops/keys").text


def test_double_submit_issues_and_shows_one_key(environment, staff_session):
    staff_session.submit_form("/ops/keys", allow_redirects=False, nonce="1", **KEY_FIELDS)
    assert SECRET_PATTERN.search(
        staff_session.submit_form("/ops/keys", nonce="1", **KEY_FIELDS).text
    )
    replayed_page = staff_session.submit_form("/ops/keys", nonce="1", **KEY_FIELDS).text
    assert not SECRET_PATTERN.search(replayed_page)
    assert "has already been shown" in replayed_page
    assert environment.fetch_value("SELECT count(*) FROM api_keys WHERE name = 'erp'") == 1


def test_background_refresh_does_not_consume_secret(environment, staff_session):
    staff_session.submit_form("/ops/keys", allow_redirects=False, **KEY_FIELDS)
    staff_session.get(f"{environment.url}/ops", headers={"X-Live": "1"})
    assert SECRET_PATTERN.search(staff_session.get_page("/ops/keys").text)


def test_secret_is_not_shown_after_session_ends(environment, staff_session):
    staff_session.submit_form("/ops/keys", allow_redirects=False, **KEY_FIELDS)
    environment.advance_time(days=15)
    assert not SECRET_PATTERN.search(staff_session.get_page("/sign-in").text)


def test_rejected_password_form_does_not_store_link_in_cookie(environment):
    path = environment.invite_user().removeprefix(environment.url)
    session = FormClient(environment.url)
    session.submit_form(path, allow_redirects=False, password="short")
    assert "/password/" not in read_session_cookie(session)


def test_internal_error_does_not_log_password_link(environment, monkeypatch):
    logger = CapturingLogger()
    monkeypatch.setattr("app.web.errors.logger", logger)
    monkeypatch.setattr("app.accounts.users.authenticate_password_link", None)
    path = environment.invite_user().removeprefix(environment.url)
    assert FormClient(environment.url).get_page(path).status_code == 500
    assert [call.kwargs["path"] for call in logger.calls] == ["/password/<token>"]
