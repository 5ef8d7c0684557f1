"""Storage of responses by idempotency key."""

import base64
import hashlib
import json
from typing import NamedTuple

from cryptography.fernet import Fernet

from app.core.db.connection import Connection
from app.core.db.reports import delete_in_batches
from app.core.errors import ApiError, ErrorCode
from app.core.messages import _, build_api_message
from app.core.models import IdempotencyKeyRecord

MAX_KEY_LENGTH = 255


class _StoredResponse(NamedTuple):
    request_digest: bytes
    encrypted_response: bytes


class IdempotencyKey:
    """A `key` that is scoped to `credential`, and valid only for `request`, a JSON value.

    A response may contain a new API key, so it is encrypted with a key that is derived from
    `credential` and `key`. Only a client that repeats the request can read it.
    """

    def __init__(self, credential: str, key: str, request: object) -> None:
        if len(key) > MAX_KEY_LENGTH:
            detail = build_api_message(
                "An Idempotency-Key has at most {maximum} characters.", maximum=MAX_KEY_LENGTH
            )
            raise ApiError(ErrorCode.IDEMPOTENCY_KEY_TOO_LONG, detail)
        key_material = hashlib.sha512(json.dumps([credential, key]).encode()).digest()
        self._digest = key_material[:32]
        self._cipher = Fernet(base64.urlsafe_b64encode(key_material[32:]))
        canonical_request = json.dumps(request, sort_keys=True, default=str)
        self._request_digest = hashlib.sha256(canonical_request.encode()).digest()

    def store_response(self, connection: Connection, response: bytes) -> bool:
        """Store `response` and return True, or return False if the key already has one."""
        inserted_count = connection.execute(t"""
            INSERT INTO idempotency_keys (digest, request_digest, encrypted_response)
            VALUES ({self._digest}, {self._request_digest}, {self._cipher.encrypt(response)})
            ON CONFLICT DO NOTHING
        """)
        return inserted_count == 1

    def fetch_response(self, connection: Connection) -> bytes | None:
        """Return the stored response, if any. Raise an ApiError if it is another request's."""
        stored = connection.fetch_optional(
            _StoredResponse,
            t"""
            SELECT request_digest, encrypted_response FROM idempotency_keys
            WHERE digest = {self._digest}
            """,
        )
        if stored is None:
            return None
        if stored.request_digest != self._request_digest:
            detail = _("This Idempotency-Key was used for a different request.")
            raise ApiError(ErrorCode.IDEMPOTENCY_KEY_REUSED, detail)
        return self._cipher.decrypt(stored.encrypted_response)

    def pop_response(self, connection: Connection) -> bytes | None:
        """Delete and return the stored response, if any. Only one concurrent caller gets it."""
        statement = t"""
            DELETE FROM idempotency_keys WHERE digest = {self._digest} RETURNING encrypted_response
        """
        encrypted_response = connection.fetch_optional_scalar(bytes, statement)
        return self._cipher.decrypt(encrypted_response) if encrypted_response else None


def delete_expired_idempotency_keys() -> None:
    delete_in_batches(IdempotencyKeyRecord, t"created_at < now() - interval '25 hours'")
