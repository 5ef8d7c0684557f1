"""Short-lived bearer tokens for browsers: a user's API sessions, and a customer's buyer tokens."""

import secrets
from datetime import datetime, timedelta

from app.accounts.api_keys import hash_token
from app.accounts.models import AccessTokenRecord
from app.accounts.principals import Principal
from app.accounts.token_schemas import NewAccessToken
from app.core.db.connection import Connection
from app.core.db.reports import delete_in_batches
from app.core.errors import build_inactive_customer_error

ACCESS_TOKEN_PREFIX = "et_"
# It is shorter than a cookie's session, because scripts can read the token.
API_SESSION_TTL = timedelta(hours=12)


def issue_access_token(
    connection: Connection,
    ttl: timedelta,
    *,
    customer_id: int | None,
    user_id: int | None = None,
    key_id: int | None = None,
) -> NewAccessToken:
    """Issue a token to the user `user_id`, or a buyer token on the authority of the key `key_id`.

    Raise a ConflictError if the account of `customer_id` is closed.
    """
    select = t"SELECT ref FROM customers WHERE id = {customer_id} AND NOT active"
    if closed_ref := connection.fetch_optional_scalar(str, select):
        raise build_inactive_customer_error(closed_ref)
    token = ACCESS_TOKEN_PREFIX + secrets.token_urlsafe(32)
    insert = t"""
        INSERT INTO access_tokens (digest, user_id, key_id, customer_id, expires_at)
        VALUES ({hash_token(token)}, {user_id}, {key_id}, {customer_id}, now() + {ttl})
        RETURNING expires_at
    """
    return NewAccessToken(token=token, expires_at=connection.fetch_scalar(datetime, insert))


def authenticate_access_token(connection: Connection, token: str) -> Principal | None:
    """Return the principal of `token`, or None if it is unknown, expired or revoked.

    The key and the account are checked on every request. That also covers a token that was issued
    while its key was being revoked or its account closed.
    """
    return connection.fetch_optional(
        Principal,
        t"""
        SELECT coalesce(users.role, 'buyer') AS role, coalesce(users.email, ref) AS name,
               key_id, user_id, token.customer_id, expires_at AS token_expires_at
        FROM access_tokens AS token
        LEFT JOIN users ON users.id = user_id
        LEFT JOIN api_keys ON api_keys.id = key_id
        LEFT JOIN customers ON customers.id = token.customer_id
        WHERE token.digest = {hash_token(token)} AND expires_at > now()
        AND revoked_at IS NULL AND customers.active IS NOT FALSE
        """,
    )


def revoke_access_token(connection: Connection, token: str) -> int:
    return connection.execute(t"DELETE FROM access_tokens WHERE digest = {hash_token(token)}")


def revoke_user_tokens(connection: Connection, user_id: int) -> None:
    connection.execute(t"DELETE FROM access_tokens WHERE user_id = {user_id}")


def revoke_customer_tokens(connection: Connection, refs: list[str]) -> int:
    """Revoke the buyer tokens and the API sessions of the customers `refs`; return their count."""
    return connection.execute(t"""
        DELETE FROM access_tokens WHERE expires_at > now()
        AND customer_id = ANY(ARRAY(SELECT id FROM customers WHERE ref = ANY({refs})))
    """)


def delete_expired_access_tokens() -> None:
    delete_in_batches(AccessTokenRecord, t"expires_at < now()", order_by="expires_at")
