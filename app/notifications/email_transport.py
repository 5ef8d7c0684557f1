"""Sending one message over SMTP, on a pool of connections.

smtplib blocks, so each connection uses a thread while it is busy. There is only one mail server,
and its send window bounds the number of those threads.
"""

import asyncio
import smtplib
import socket
import ssl
from contextlib import suppress
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr, quote
from functools import cache
from urllib.parse import unquote

from pydantic import AnyUrl

from app.core.http_client import SOCKET_TIMEOUT_SECONDS, TOTAL_TIMEOUT_SECONDS
from app.core.settings import get_settings
from app.notifications.rules import AttemptResult, Message, Outcome, classify_smtp_refusal
from app.notifications.schemas import EmailContent

_KEEP_ALIVE_SECONDS = 10
# Only a relay on this machine may be used without TLS.
_PLAINTEXT_HOSTS = ("localhost", "127.0.0.1", "::1")


async def send_email(message: Message) -> AttemptResult:
    """Send `message` through the mail server at EARMARK_SMTP_URL."""
    smtp_url = get_settings().smtp_url
    if not smtp_url:
        return AttemptResult(Outcome.FAILED, "EARMARK_SMTP_URL is not set")
    pool = _get_pool(smtp_url)
    connection = pool.acquire_connection()
    try:
        async with asyncio.timeout(TOTAL_TIMEOUT_SECONDS):
            result = await asyncio.to_thread(connection.send_message, message)
    except TimeoutError:
        connection.interrupt_transfer()
        error = f"the mail server took over {TOTAL_TIMEOUT_SECONDS} seconds"
        return AttemptResult(Outcome.FAILED, error)
    pool.release_connection(connection)
    return result


class _SmtpConnection:
    """A connection that is opened when it is needed, and closed after a failure of the server."""

    def __init__(self, url: AnyUrl, tls_context: ssl.SSLContext) -> None:
        self._url, self._tls_context = url, tls_context
        self._client: smtplib.SMTP | None = None

    def send_message(self, message: Message) -> AttemptResult:
        content = EmailContent.model_validate(message.content)
        try:
            result = self._run_transaction(message, content)
        except smtplib.SMTPResponseException as error:
            result = AttemptResult(Outcome.FAILED, _format_reply(error.smtp_code, error.smtp_error))
        except (OSError, ValueError) as error:  # smtplib's other errors are OSErrors
            result = AttemptResult(Outcome.FAILED, str(error) or type(error).__name__)
        if result.outcome is Outcome.FAILED:
            self._close_socket()
        return result

    def interrupt_transfer(self) -> None:
        """Make the `send_message` of another thread fail now."""
        if (client := self._client) and (client_socket := client.sock):
            with suppress(OSError):
                client_socket.shutdown(socket.SHUT_RDWR)

    def end_session(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.quit()
        self._close_socket()

    def _run_transaction(self, message: Message, content: EmailContent) -> AttemptResult:
        """Send `message`. An exception is a failure of the server, the login or the sender."""
        sender_name, sender = parseaddr(get_settings().mail_from)
        needs_utf8 = not (sender + content.to).isascii()
        email = EmailMessage(policy.SMTPUTF8 if needs_utf8 else policy.SMTP.clone(cte_type="7bit"))
        sender_name = sender_name or _escape_header_text(content.sender_name or "")
        email["From"] = f'"{quote(sender_name)}" <{sender}>' if sender_name else sender
        try:
            data = _encode_email(email, message, content)
        except Exception as error:  # the header parser raises many types for a malformed address
            return AttemptResult(Outcome.REJECTED, f"the message is invalid: {error}")
        try:
            client = self._start_transaction(sender, needs_utf8)
        except _Utf8NotSupportedError:
            outcome = Outcome.REJECTED if sender.isascii() else Outcome.FAILED
            return AttemptResult(outcome, "the mail server accepts only ASCII addresses")
        text: bytes | str
        code, text = client.rcpt(content.to)
        if code in (250, 251):
            try:
                code, text = client.data(data)
            except smtplib.SMTPDataError as error:
                code, text = error.smtp_code, error.smtp_error
            if code == 250:
                return AttemptResult(Outcome.SENT)
        with suppress(OSError):  # the next message reconnects
            client.rset()
        reply = _format_reply(code, text)
        return AttemptResult(classify_smtp_refusal(code, reply, content.to), reply)

    def _start_transaction(self, sender: str, needs_utf8: bool) -> smtplib.SMTP:
        """Send MAIL FROM, on a new connection if the server has ended the one that was open."""
        if self._client:
            with suppress(OSError):
                return _send_mail_command(self._client, sender, needs_utf8)
            self._close_socket()
        return _send_mail_command(self._open_session(), sender, needs_utf8)

    def _open_session(self) -> smtplib.SMTP:
        """Connect, start TLS unless the server is on this machine, and only then log in."""
        url, host = self._url, str(self._url.host).strip("[]")
        is_implicit_tls = url.scheme == "smtps"
        client = self._client = (
            smtplib.SMTP_SSL(timeout=SOCKET_TIMEOUT_SECONDS, context=self._tls_context)
            if is_implicit_tls
            else smtplib.SMTP(timeout=SOCKET_TIMEOUT_SECONDS)
        )
        code, text = client.connect(host, url.port or client.default_port)
        if code != 220:
            raise smtplib.SMTPConnectError(code, text)
        client.ehlo_or_helo_if_needed()
        # A local relay may also offer AUTH only after STARTTLS.
        is_login_unavailable = bool(url.username) and not client.has_extn("auth")
        if not is_implicit_tls and (host not in _PLAINTEXT_HOSTS or is_login_unavailable):
            client.starttls(context=self._tls_context)
            client.ehlo_or_helo_if_needed()
        if url.username:
            client.login(unquote(url.username), unquote(url.password or ""))
        return client

    def _close_socket(self) -> None:
        if self._client:
            self._client.close()
            self._client = None


class _ConnectionPool:
    """The idle connections to one server. Only the event loop's thread uses it."""

    def __init__(self, url: AnyUrl) -> None:
        self._url, self._tls_context = url, ssl.create_default_context()
        self._idle_timers: dict[_SmtpConnection, asyncio.TimerHandle] = {}

    def acquire_connection(self) -> _SmtpConnection:
        if not self._idle_timers:
            return _SmtpConnection(self._url, self._tls_context)
        connection, idle_timer = self._idle_timers.popitem()
        idle_timer.cancel()
        return connection

    def release_connection(self, connection: _SmtpConnection) -> None:
        self._idle_timers[connection] = asyncio.get_running_loop().call_later(
            _KEEP_ALIVE_SECONDS, self._close_connection, connection
        )

    def _close_connection(self, connection: _SmtpConnection) -> None:
        del self._idle_timers[connection]
        asyncio.get_running_loop().run_in_executor(None, connection.end_session)


class _Utf8NotSupportedError(Exception):
    pass


@cache
def _get_pool(url: AnyUrl) -> _ConnectionPool:
    return _ConnectionPool(url)


def _send_mail_command(client: smtplib.SMTP, sender: str, needs_utf8: bool) -> smtplib.SMTP:
    if needs_utf8 and not client.has_extn("smtputf8"):
        raise _Utf8NotSupportedError
    code, text = client.mail(sender, ["SMTPUTF8", "BODY=8BITMIME"] if needs_utf8 else [])
    if code != 250:
        raise smtplib.SMTPSenderRefused(code, text, sender)
    return client


def _encode_email(email: EmailMessage, message: Message, content: EmailContent) -> bytes:
    """Add `message` and its `content` to `email`, which has a sender, and serialize it."""
    email["To"] = content.to
    email["Subject"] = _escape_header_text(content.subject)
    email["Date"] = format_datetime(message.created_at)
    email["Message-ID"] = f"<{message.id}@earmark>"
    email.set_content(content.body)
    if content.language:
        email["Content-Language"] = content.language
    return email.as_bytes()


def _escape_header_text(text: str) -> str:
    """Return `text` on one line, with nothing that would be decoded as an RFC 2047 word."""
    return " ".join(text.split()).replace("=?", "= ?")


def _format_reply(code: int, text: bytes | str) -> str:
    return f"SMTP {code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
