"""Issuing, authenticating, revoking and listing API keys."""

import hashlib
import secrets

from sqlalchemy import select

from app.accounts.models import ApiKeyRecord, CustomerRecord
from app.accounts.principals import Principal, Role
from app.accounts.schemas import ApiKeyView, NewApiKey
from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.errors import require_found
from app.core.fields import Id
from app.core.pagination import Page, PageQuery
from app.events.log import record_event
from app.events.payloads.administration import KeyIssued, KeyRevoked


def issue_api_key(
    connection: Connection, role: Role, name: str, customer_id: int | None = None
) -> NewApiKey:
    key = f"ek_{secrets.token_urlsafe(32)}"
    key_id = connection.fetch_scalar(
        int,
        t"""
        INSERT INTO api_keys (digest, name, role, customer_id)
        VALUES ({hash_token(key)}, {name}, {role}, {customer_id}) RETURNING id
        """,
    )
    record_event(connection, KeyIssued(key_id=key_id, name=name, role=role))
    return NewApiKey(id=key_id, key=key)


def authenticate_api_key(connection: Connection, key: str) -> Principal | None:
    """Return the principal of `key`, or None if the key is unknown or revoked."""
    return connection.fetch_optional(
        Principal,
        t"""
        SELECT role, name, id AS key_id, customer_id FROM api_keys
        WHERE digest = {hash_token(key)} AND revoked_at IS NULL
        """,
    )


def revoke_api_key(connection: Connection, principal: Principal, key_id: int) -> ApiKeyView:
    """Revoke the key `key_id`, if `principal` manages keys of its role."""
    api_key = connection.fetch_optional(
        ApiKeyView,
        t"""
        UPDATE api_keys SET revoked_at = coalesce(revoked_at, clock_timestamp())
        WHERE id = {key_id} AND role = ANY({_get_managed_roles(principal)})
        RETURNING *, (SELECT ref FROM customers WHERE id = customer_id) AS customer
        """,
    )
    api_key = require_found(api_key, "key")
    record_event(connection, KeyRevoked(key_id=key_id))
    return api_key


def list_api_keys(principal: Principal, query: PageQuery[Id]) -> Page[ApiKeyView]:
    statement = (
        select(ApiKeyRecord, CustomerRecord.ref.label("customer"))
        .outerjoin(CustomerRecord)
        .where(ApiKeyRecord.role.in_(_get_managed_roles(principal)))
    )
    return fetch_page(ApiKeyView, statement, ApiKeyRecord.id.asc(), query)


def hash_token(token: str) -> bytes:
    """Hash `token` with SHA-256. A token has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).digest()


def _get_managed_roles(principal: Principal) -> list[Role]:
    return list(Role) if principal.role == Role.STAFF else [Role.BUYER]
