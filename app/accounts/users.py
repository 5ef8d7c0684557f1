"""Users, their passwords, password links and sessions."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import select
from werkzeug.security import check_password_hash, generate_password_hash

from app.accounts.access_tokens import revoke_user_tokens
from app.accounts.api_keys import hash_token
from app.accounts.models import CustomerRecord, SessionRecord, UserRecord
from app.accounts.principals import Principal, Role
from app.accounts.schemas import UserView
from app.core.db.connection import Connection
from app.core.db.installation import get_signing_secret
from app.core.db.reports import delete_in_batches, fetch_page
from app.core.errors import (
    ApiError,
    ErrorCode,
    NotFoundError,
    require_found,
)
from app.core.fields import Email
from app.core.languages import Language
from app.core.messages import _
from app.core.pagination import Page, PageQuery
from app.core.settings import get_settings
from app.events.log import record_event
from app.events.payloads.administration import UserRemoved

PASSWORD_LINK_TTL = timedelta(days=3)
SESSION_TTL = timedelta(days=14)

_USER_COLUMNS = t"id, email, role, customer_id, password_hash"


class User(NamedTuple):
    id: int
    email: str
    role: Role
    customer_id: int | None
    password_hash: str | None


def remove_user(connection: Connection, user_id: int) -> None:
    if not connection.execute(t"DELETE FROM users WHERE id = {user_id}"):
        raise NotFoundError("user")
    record_event(connection, UserRemoved(user_id=user_id))


def find_user(connection: Connection, email: str) -> User | None:
    statement = t"SELECT {_USER_COLUMNS:q} FROM users WHERE email = lower({email})"
    return connection.fetch_optional(User, statement)


def get_user_id(connection: Connection, email: str) -> int:
    return require_found(find_user(connection, email), "user").id


def get_user(connection: Connection, user_id: int) -> User:
    statement = t"SELECT {_USER_COLUMNS:q} FROM users WHERE id = {user_id}"
    return require_found(connection.fetch_optional(User, statement), "user")


def read_user(connection: Connection, user_id: int) -> UserView:
    statement = t"""
        SELECT users.id, users.email, role, ref AS customer,
               password_hash IS NOT NULL AS has_password
        FROM users LEFT JOIN customers ON customers.id = customer_id WHERE users.id = {user_id}
    """
    return require_found(connection.fetch_optional(UserView, statement), "user")


def list_users(query: PageQuery[Email]) -> Page[UserView]:
    statement = select(
        UserRecord.id,
        UserRecord.email,
        UserRecord.role,
        CustomerRecord.ref.label("customer"),
        UserRecord.password_hash.is_not(None).label("has_password"),
    ).outerjoin(CustomerRecord)
    return fetch_page(UserView, statement, UserRecord.email.asc(), query)


def build_password_link(user: User) -> str:
    """Build a link that sets the password of `user`.

    The link contains a fingerprint of the current password hash, so it works only once.
    """
    token = _build_link_serializer().dumps([user.id, _get_password_fingerprint(user)])
    return f"{get_settings().base_url}/password/{token}"


def authenticate_password_link(connection: Connection, token: str) -> User:
    """Return the user of a password link's `token`, or raise an ApiError if it is not valid."""
    max_age_seconds = int(PASSWORD_LINK_TTL.total_seconds())
    try:
        user_id, fingerprint = _build_link_serializer().loads(token, max_age=max_age_seconds)
    except BadData:
        user_id, fingerprint = None, None
    statement = t"SELECT {_USER_COLUMNS:q} FROM users WHERE id = {user_id}"
    user = connection.fetch_optional(User, statement)
    if not user or _get_password_fingerprint(user) != fingerprint:
        raise ApiError(ErrorCode.LINK_EXPIRED, _("This link has expired or has already been used."))
    return user


def set_password(connection: Connection, user_id: int, password: str) -> None:
    """Set the user's password, and end all their sessions."""
    password_hash = generate_password_hash(password)
    connection.execute(t"UPDATE users SET password_hash = {password_hash} WHERE id = {user_id}")
    delete_user_sessions(connection, user_id)


def set_user_language(connection: Connection, email: str, language: Language) -> None:
    connection.execute(t"UPDATE users SET language = {language} WHERE email = {email}")


def authenticate_password(connection: Connection, email: str, password: str) -> User:
    """Return the user with `email` and `password`, or raise an ApiError.

    An unknown `email` is checked against a dummy hash, so that timing does not reveal it.
    """
    user = find_user(connection, email)
    password_hash = (user.password_hash if user else None) or _get_dummy_password_hash()
    if not (check_password_hash(password_hash, password) and user):
        raise _build_wrong_password_error()
    return user


@contextmanager
def open_sign_in_transaction(connection: Connection, email: str, password: str) -> Iterator[User]:
    """Check `password`, then yield its user in a transaction in which the user cannot change.

    Otherwise a session that is created during a change of password or role would survive it.
    """
    verified = authenticate_password(connection, email, password)
    select = t"""
        SELECT {_USER_COLUMNS:q} FROM users
        WHERE id = {verified.id} AND password_hash = {verified.password_hash} FOR SHARE
    """
    with connection.open_transaction():
        if not (user := connection.fetch_optional(User, select)):
            raise _build_wrong_password_error()
        yield user


def create_session(connection: Connection, user_id: int) -> str:
    """Create a session for `user_id`, and return its token."""
    token = secrets.token_urlsafe(32)
    connection.execute(t"""
        INSERT INTO sessions (digest, user_id, expires_at)
        VALUES ({hash_token(token)}, {user_id}, now() + {SESSION_TTL})
    """)
    return token


def delete_session(connection: Connection, token: str) -> None:
    connection.execute(t"DELETE FROM sessions WHERE digest = {hash_token(token)}")


def delete_user_sessions(connection: Connection, user_id: int) -> None:
    connection.execute(t"DELETE FROM sessions WHERE user_id = {user_id}")
    revoke_user_tokens(connection, user_id)


def delete_expired_sessions() -> None:
    delete_in_batches(SessionRecord, t"expires_at < now()", order_by="expires_at")


def authenticate_session(connection: Connection, token: str) -> Principal | None:
    """Return the principal of the session `token`, or None if it is unknown or has expired."""
    return connection.fetch_optional(
        Principal,
        t"""
        SELECT role, users.email AS name, customer_id, language, locale AS customer_locale
        FROM sessions JOIN users ON users.id = user_id
        LEFT JOIN customers ON customers.id = customer_id
        WHERE digest = {hash_token(token)} AND expires_at > now()
        """,
    )


def _build_wrong_password_error() -> ApiError:
    return ApiError(ErrorCode.WRONG_PASSWORD, _("That e-mail address and password do not match."))


def _get_password_fingerprint(user: User) -> str:
    return hash_token(user.password_hash or "").hex()[:16]


def _build_link_serializer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(get_signing_secret(), salt="password")


@cache
def _get_dummy_password_hash() -> str:
    return generate_password_hash(secrets.token_hex())
