"""SMTP replies, connection reuse, TLS and authentication."""

import ssl

import pytest
from aiosmtpd.smtp import AuthResult
from pydantic import AnyUrl

from app.notifications import email_transport
from app.notifications.outbox import enqueue_password_email
from harness.fake_receivers import FakeMailServer
from tests.support.certificates import create_certificate
from tests.support.notifications import dispatch_notifications

# A loopback address that Earmark treats as a remote host.
REMOTE_HOST = "127.0.0.2"
GOOD_ADDRESS = "chef@example.com"

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


def send_emails(environment, *addresses):
    for address in addresses:
        enqueue_password_email(environment.connection, address, "https://example.com/żółw")
    dispatch_notifications(environment)


def fetch_unsent_messages(environment):
    """Return (is_pending, attempts, last_error) of each message that is not sent, oldest first."""
    return environment.fetch_rows("""
        SELECT due_at IS NOT NULL, attempts, last_error FROM messages WHERE sent_at IS NULL
        ORDER BY id
    """)


@pytest.mark.parametrize("replies_name", ["recipient_replies", "data_replies"])
def test_550_is_final_for_its_message_and_delays_no_other(environment, smtp_server, replies_name):
    replies = {f"sender{n}@example.com": f"550 <sender{n}@example.com> unknown" for n in range(6)}
    setattr(smtp_server, replies_name, replies)
    send_emails(environment, *replies, GOOD_ADDRESS)
    send_emails(environment, GOOD_ADDRESS)
    assert len(smtp_server.inbox) == 2
    dispatch_notifications(environment, 7200)
    expected = [(False, 1, f"SMTP {reply}") for reply in replies.values()]
    assert fetch_unsent_messages(environment) == expected


def test_450_delays_only_its_message(environment, smtp_server):
    smtp_server.recipient_replies = {"full@example.com": "450 4.2.2 Mailbox full"}
    send_emails(environment, "full@example.com")
    send_emails(environment, GOOD_ADDRESS)
    assert [message["To"] for message in smtp_server.inbox] == [GOOD_ADDRESS]
    smtp_server.recipient_replies = {}
    dispatch_notifications(environment, 7)
    assert fetch_unsent_messages(environment) == []


@pytest.mark.parametrize("address", ["żółw@example.com", "a@example.com\nBcc: b@example.com"])
def test_unusable_address_is_final_for_its_message(environment, smtp_server, address):
    send_emails(environment, address, GOOD_ADDRESS)
    ((is_pending, attempts, _),) = fetch_unsent_messages(environment)
    assert (is_pending, attempts, len(smtp_server.inbox)) == (False, 1, 1)


def test_refused_sender_loses_no_message_and_its_alert_is_not_emailed(environment, smtp_server):
    smtp_server.sender_reply = "550 Not allowed"
    send_emails(environment, GOOD_ADDRESS)
    for _ in range(9):
        dispatch_notifications(environment, 7200)
    assert environment.get_alert_types() == ["outlet_failing"]
    smtp_server.sender_reply = None
    for _ in range(2):
        dispatch_notifications(environment, 7200)
    assert [message["To"] for message in smtp_server.inbox] == [GOOD_ADDRESS]
    assert environment.get_alert_types() == []


def test_connection_is_reused_and_replaced_when_server_closes_it(environment, smtp_server):
    for _ in range(2):
        send_emails(environment, GOOD_ADDRESS)
    smtp_server.close_connections()
    send_emails(environment, GOOD_ADDRESS)
    first_port, second_port, third_port = (arrival.client_port for arrival in smtp_server.arrivals)
    assert first_port == second_port != third_port
    assert "żółw" in smtp_server.inbox[0].get_content()


def test_slow_mail_server_times_out(environment, smtp_server, monkeypatch):
    monkeypatch.setattr(email_transport, "TOTAL_TIMEOUT_SECONDS", 0.3)
    smtp_server.delay_seconds = 600
    send_emails(environment, GOOD_ADDRESS)
    assert fetch_unsent_messages(environment) == [
        (True, 1, "the mail server took over 0.3 seconds")
    ]


@pytest.fixture
def send_with_login(environment, override_settings, tmp_path, monkeypatch):
    """Return a function that sends one message to a server that requires a login.

    It returns the server, and the (password, was_encrypted) of each login that the server saw.
    """

    def send_email(mode, password="p%40ss", certified_host=REMOTE_HOST, is_trusted=True):
        create_certificate(path := tmp_path / "server.pem", certified_host)
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(path))
        tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls_context.load_cert_chain(path)
        logins = set()

        def check_login(server, session, envelope, mechanism, credentials):
            is_encrypted = server.transport.get_extra_info("ssl_object") is not None
            logins.add((credentials.password, is_encrypted))
            return AuthResult(success=tuple(credentials) == (b"shop", b"p@ss"), handled=False)

        tls_options = {
            "starttls": {"tls_context": tls_context},
            "implicit": {"ssl_context": tls_context},
            "plaintext": {},
        }[mode]
        # The server would accept a login in clear text, so only the client can prevent one.
        options = {"authenticator": check_login, "auth_required": True, "auth_require_tls": False}
        with FakeMailServer(REMOTE_HOST, **options, **tls_options) as server:
            scheme = "smtps" if mode == "implicit" else "smtp"
            url = f"{scheme}://shop:{password}@{REMOTE_HOST}:{server.port}"
            override_settings(smtp_url=AnyUrl(url))
            send_emails(environment, GOOD_ADDRESS)
        return server, logins

    return send_email


@pytest.mark.parametrize("mode", ["starttls", "implicit"])
def test_login_and_message_are_sent_over_tls(send_with_login, mode):
    server, logins = send_with_login(mode)
    assert (len(server.inbox), logins) == (1, {(b"p@ss", True)})


@pytest.mark.parametrize(
    ("mode", "options", "expected_error"),
    [
        ("plaintext", {}, "STARTTLS extension not supported"),
        ("starttls", {"is_trusted": False}, "self-signed certificate"),
        ("implicit", {"is_trusted": False}, "self-signed certificate"),
        ("starttls", {"certified_host": "127.0.0.3"}, "address mismatch"),
        ("implicit", {"certified_host": "127.0.0.3"}, "address mismatch"),
    ],
)
def test_unverified_server_gets_no_credentials(
    environment, send_with_login, mode, options, expected_error
):
    server, logins = send_with_login(mode, **options)
    ((is_pending, _, error),) = fetch_unsent_messages(environment)
    assert (server.inbox, logins, is_pending) == ([], set(), True)
    assert expected_error in error


@pytest.mark.parametrize("mode", ["starttls", "implicit"])
def test_wrong_password_leaves_message_pending(environment, send_with_login, mode):
    send_with_login(mode, password="wrong")
    ((is_pending, _, error),) = fetch_unsent_messages(environment)
    assert (is_pending, error[:8]) == (True, "SMTP 535")
