"""Authentication of API requests by their bearer token."""

from flask import request

from app.accounts.access_tokens import ACCESS_TOKEN_PREFIX, authenticate_access_token
from app.accounts.api_keys import authenticate_api_key
from app.accounts.guests import (
    GUEST_TOKEN_PREFIX,
    authenticate_guest_token,
    build_visitor_principal,
)
from app.accounts.principals import Principal
from app.core.db.connection import Connection
from app.web.rate_limits import get_client_address


def authenticate_bearer_token(connection: Connection) -> Principal | None:
    """Return the principal of the request's API key or token, or None if it is invalid.

    A request without an Authorization header is a visitor's.
    """
    if "Authorization" not in request.headers:
        return build_visitor_principal(get_client_address())
    token = get_bearer_token()
    if token.startswith(GUEST_TOKEN_PREFIX):
        return authenticate_guest_token(token, get_client_address())
    if token.startswith(ACCESS_TOKEN_PREFIX):
        return authenticate_access_token(connection, token)
    return authenticate_api_key(connection, token)


def get_bearer_token() -> str:
    """Return the request's bearer token, or an empty string if it has none."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
