"""Running a write so that a repeated request gets the first request's response.

The response is stored in the transaction that does the write. A duplicate request runs the write
again, fails to store its own response, and rolls back. So there is no "in progress" state that a
crash could leave behind.
"""

import json
from collections.abc import Callable
from http import HTTPStatus

from app.core.db.connection import Connection
from app.core.db.idempotency_keys import IdempotencyKey
from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS
from app.core.errors import ApiError
from app.web.responses import SerializedResponse, get_http_status, serialize_api_error

type Write = Callable[[], SerializedResponse]
type ErrorSerializer = Callable[[ApiError], SerializedResponse]

# The same request may succeed later, so errors with these statuses are not stored.
_RETRYABLE_STATUSES = frozenset(
    {
        HTTPStatus.CONFLICT,
        HTTPStatus.PRECONDITION_FAILED,
        HTTPStatus.TOO_MANY_REQUESTS,
        HTTPStatus.SERVICE_UNAVAILABLE,
    }
)


class _DuplicateRequestError(Exception):
    """Rolls back a write whose idempotency key already has a response."""


def run_write(
    connection: Connection,
    write: Write,
    key: IdempotencyKey | None,
    *,
    is_atomic: bool = True,
    serialize_error: ErrorSerializer = serialize_api_error,
) -> SerializedResponse:
    """Call `write`, in a transaction if `is_atomic`, and return its response or that of `key`.

    If the write is atomic and has a `key`, its ApiError is returned as `serialize_error` renders
    it, so that it can be stored too. Any other ApiError is raised, as is IDEMPOTENCY_KEY_REUSED.
    An atomic write waits only briefly for a lock, so call it through `retry_while_locked`.
    """
    if not is_atomic:
        return _run_unless_replayed(connection, write, key) if key else write()
    if key:
        return _run_once(connection, write, key, serialize_error)
    with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
        return write()


def _run_once(
    connection: Connection,
    write: Write,
    key: IdempotencyKey,
    serialize_error: ErrorSerializer,
) -> SerializedResponse:
    """Call `write` in a transaction that commits only if it stores the first response of `key`."""
    try:
        with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
            response = write()
            if not _store_response(connection, key, response):
                raise _DuplicateRequestError
            return response
    except _DuplicateRequestError:
        stored_response = _fetch_stored_response(connection, key)
        assert stored_response, "the key existed a moment ago, and keys are kept for a day"
        return stored_response
    except ApiError as error:
        response = serialize_error(error)
        is_final = get_http_status(error.code) not in _RETRYABLE_STATUSES
        if is_final and _store_response(connection, key, response):
            return response
        return _fetch_stored_response(connection, key) or response


def _run_unless_replayed(
    connection: Connection, write: Write, key: IdempotencyKey
) -> SerializedResponse:
    """Return the stored response of `key`, or call `write` and store its response.

    `write` commits by itself, so it must be safe for two concurrent duplicates to both run it.
    """
    if stored_response := _fetch_stored_response(connection, key):
        return stored_response
    response = write()
    _store_response(connection, key, response)
    return response


def _store_response(
    connection: Connection, key: IdempotencyKey, response: SerializedResponse
) -> bool:
    return key.store_response(connection, json.dumps(response).encode())


def _fetch_stored_response(
    connection: Connection, key: IdempotencyKey
) -> SerializedResponse | None:
    stored_json = key.fetch_response(connection)
    if stored_json is None:
        return None
    status, headers, body = json.loads(stored_json)
    return SerializedResponse(status, headers | {"Idempotent-Replayed": "true"}, body)
