"""Signing in, sessions and passwords."""

import re

from tests.support.forms import PASSWORD, FormClient


def test_invitation_link_is_single_use_and_ends_other_sessions(environment, staff_session):
    invitation_url = environment.invite_user()
    assert "/ops" in FormClient(environment.url, invitation_url).get_page("/ops").url
    assert "/sign-in" in staff_session.get_page("/ops").url
    assert staff_session.get(invitation_url).status_code == 410
    assert PASSWORD not in str(environment.fetch_rows("SELECT * FROM users"))


def test_sign_in_ignores_external_redirect_and_sign_out_ends_session(environment, staff_session):
    session, credentials = (
        FormClient(environment.url),
        {"email": "Staff@Example.com", "password": PASSWORD},
    )
    response = session.submit_form(
        "/sign-in", allow_redirects=False, next="//other.example/ops", **credentials
    )
    assert response.headers["Location"] == "/ops"
    assert re.search("HttpOnly.*SameSite=Lax", response.headers["Set-Cookie"])
    old_cookies = session.cookies.copy()
    session.submit_form("/sign-out")
    session.cookies = old_cookies
    assert "/sign-in" in session.get_page("/ops").url


def test_sign_in_attempts_are_rate_limited(environment, monkeypatch):
    monkeypatch.setattr("app.web.rate_limits.MAX_ATTEMPTS_PER_MINUTE", 1)
    session = FormClient(environment.url)
    flashes = [
        session.submit_and_read_flash("/sign-in", email="who@example.com", password="guess")
        for _ in range(3)
    ]
    assert "error: Too many tries. Wait a minute." in flashes


def test_password_reset_emails_link_without_revealing_accounts(
    environment, staff_session, override_settings
):
    override_settings(smtp_url="smtp://127.0.0.1:1")
    flashes = [
        FormClient(environment.url).submit_and_read_flash(
            "/password", email=f"{username}@example.com"
        )
        for username in ("staff", "no")
    ]
    (body,) = environment.fetch_values("SELECT content ->> 'body' FROM messages")
    assert flashes[0] == flashes[1]
    (link,) = (word for word in body.split() if "/password/" in word)
    assert "/ops" in FormClient(environment.url, link).get_page("/ops").url


def test_password_change_requires_current_password(environment):
    environment.create_buyer()
    buyer_session, new_password = (
        FormClient(environment.url, environment.invite_user("bistro")),
        {"password": "another one"},
    )
    assert buyer_session.submit_and_read_flash(
        "/account/password", current_password="wrong", **new_password
    ).startswith("error")
    assert buyer_session.submit_and_read_flash(
        "/account/password", current_password=PASSWORD, **new_password
    ).startswith("success")
