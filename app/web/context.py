"""Authentication, rate limiting and authorization, which the API and the pages share."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus

from flask import request

from app.accounts.access_tokens import ACCESS_TOKEN_PREFIX
from app.accounts.principals import Principal, Role
from app.core.db.connection import Connection, open_connection
from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message
from app.web.authentication import get_bearer_token
from app.web.rate_limits import enforce_anonymous_rate_limit, enforce_token_rate_limit

# A request that is attempted again after a lock timeout counts once against the rate limit.
_IS_COUNTED_KEY = "earmark.is_counted"

# Returns the current request's principal, or None if its credential is invalid.
type Authenticator = Callable[[Connection], Principal | None]


@dataclass(slots=True)
class RequestContext:
    """A handler's connection and principal, and the status and headers of its response."""

    connection: Connection
    principal: Principal
    status: int = HTTPStatus.OK
    # The value of `Prefer: wait`. It is 0 if the work is to be queued.
    wait_seconds: int = 0
    headers: dict[str, str] = field(default_factory=dict)


@contextmanager
def open_request_context(
    authenticate: Authenticator, roles: Collection[Role]
) -> Iterator[RequestContext]:
    """Check out a connection, call `authenticate`, and require the principal to be in `roles`.

    Guests, visitors, access tokens and invalid credentials are rate-limited. Raise an ApiError with
    UNAUTHORIZED if a valid credential is required, or with FORBIDDEN if its role is not allowed.
    """
    with open_connection() as connection:
        principal = authenticate(connection)
        if _IS_COUNTED_KEY not in request.environ:
            request.environ[_IS_COUNTED_KEY] = True
            if principal is None or principal.role in (Role.GUEST, Role.VISITOR):
                enforce_anonymous_rate_limit()
            elif principal.token_owner:
                enforce_token_rate_limit(principal.token_owner)
        yield RequestContext(connection, _require_role(principal, roles))


def _require_role(principal: Principal | None, roles: Collection[Role]) -> Principal:
    if principal is not None and principal.role in roles:
        return principal
    if principal is None and get_bearer_token().startswith(ACCESS_TOKEN_PREFIX):
        detail = build_api_message("The token has expired or has been revoked.")
        raise ApiError(ErrorCode.UNAUTHORIZED, detail)
    if principal is None or principal.role == Role.VISITOR:
        detail = build_api_message("Send a valid key: Authorization: Bearer KEY.")
        raise ApiError(ErrorCode.UNAUTHORIZED, detail)
    detail = build_api_message("The {role} role may not do this.", role=principal.role)
    raise ApiError(ErrorCode.FORBIDDEN, detail)
