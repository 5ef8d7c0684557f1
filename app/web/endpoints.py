"""Registers typed functions as API endpoints: authenticated, validated, atomic and documented.

    @router.add_endpoint("PUT /things/<code:name>", STAFF_ROLES)
    def put_thing(context: RequestContext, name: str, body: ThingRequest) -> ThingView: ...

Parameters named `body` and `query` are parsed as their annotated models. A handler without one
rejects that input. A parameter named `precondition` receives `If-Match`, which is otherwise checked
against the path's cart or order, or refused. The docstring becomes the OpenAPI summary and
description.

By default, every method but GET runs in one transaction on `context.connection`, which commits
before the response is sent.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from typing import get_type_hints

from flask import Blueprint, Response, request
from psycopg.errors import LockNotAvailable
from pydantic import BaseModel

from app.accounts.principals import Principal, Role
from app.core import limits
from app.core.db.engines import LOCK_TIMEOUT_SECONDS
from app.core.db.idempotency_keys import IdempotencyKey
from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message
from app.core.versions import Precondition
from app.web import preconditions
from app.web.authentication import authenticate_bearer_token, get_bearer_token
from app.web.context import RequestContext, open_request_context
from app.web.idempotency import run_write
from app.web.identifiers import resolve_model_identifiers, resolve_path_arguments
from app.web.lock_retries import retry_while_locked
from app.web.parsing import (
    parse_json_body,
    parse_query_string,
    read_uploaded_file,
    reject_additional_form_parts,
    reject_body,
    reject_query_parameters,
    reject_repeated_parameters,
)
from app.web.rate_limits import get_client_address
from app.web.responses import SerializedResponse

API_PREFIX = "/api/v1"

_MIN_ANONYMOUS_KEY_LENGTH = 16
# RFC 7240: a preference's name is case-insensitive, its value may be quoted, and the first counts.
_PREFER_WAIT_PATTERN = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)

type Handler = Callable[..., BaseModel | Response]
type HandlerArguments = dict[str, object]


@dataclass(frozen=True, kw_only=True, slots=True)
class Endpoint:
    """A handler, with how it may be called and how it responds."""

    handler: Handler
    operation_id: str
    method: str
    rule: str
    roles: Collection[Role]
    query_model: type[BaseModel] | None
    body_model: type[BaseModel] | None
    # None for a download: a GET whose handler returns a file in a Response.
    response_model: type[BaseModel] | None
    status: HTTPStatus
    requires_idempotency_key: bool
    # The work is queued, with status 202, unless the client sends `Prefer: wait`.
    supports_wait: bool
    # A GET responds 304 if `If-None-Match` has its ETag.
    supports_etag: bool
    takes_precondition: bool
    # False for a handler that opens its own transactions, to call Stripe or to work in stages.
    is_atomic: bool
    # The body is a file instead of JSON. The handler reads it with `read_uploaded_file`.
    accepts_file: bool
    # The response is never cached or stored, so Idempotency-Key is ignored. Its record would keep
    # the token and a fast hash of the password, and a replay would evade the sign-in limits.
    issues_token: bool
    # The names of the headers that the handler may add to `context.headers`.
    response_headers: Collection[str]

    @property
    def has_etag(self) -> bool:
        model = self.response_model
        return model is not None and issubclass(model, preconditions.TAGGED_MODELS)

    @property
    def writes_cart_or_order(self) -> bool:
        is_guarded = any(f":{name}>" in self.rule for name in preconditions.GUARDED_PARAMETERS)
        return is_guarded and self.method != "GET" and self.is_atomic

    @property
    def supports_if_match(self) -> bool:
        if self.method == "GET":
            return self.has_etag
        return self.takes_precondition or self.writes_cart_or_order


class ApiRouter(Blueprint):
    """The endpoints of one OpenAPI tag."""

    def __init__(self, tag: str) -> None:
        super().__init__(f"{tag.lower()}_api", __name__, url_prefix=API_PREFIX)
        self.tag = tag
        self.endpoints: list[Endpoint] = []

    def add_endpoint[H: Handler](
        self,
        route: str,
        roles: Collection[Role],
        *,
        operation_id: str | None = None,
        status: HTTPStatus = HTTPStatus.OK,
        requires_idempotency_key: bool = False,
        supports_wait: bool = False,
        supports_etag: bool = False,
        is_atomic: bool = True,
        accepts_file: bool = False,
        issues_token: bool = False,
        response_headers: Collection[str] = (),
    ) -> Callable[[H], H]:
        """Return a decorator that registers a handler for `route`, a method and a URL rule.

        `operation_id` defaults to the handler's name. It is public, because generated clients use
        it, so pass the old name when renaming a handler. Endpoint describes the other options.
        """
        method, rule = route.split(maxsplit=1)

        def register_handler(handler: H) -> H:
            hints = get_type_hints(handler)
            endpoint = Endpoint(
                handler=handler,
                operation_id=operation_id or handler.__name__,
                method=method,
                rule=rule,
                roles=roles,
                query_model=hints.get("query"),
                body_model=hints.get("body"),
                response_model=None if hints["return"] is Response else hints["return"],
                status=status,
                requires_idempotency_key=requires_idempotency_key,
                supports_wait=supports_wait,
                supports_etag=supports_etag,
                takes_precondition="precondition" in hints,
                is_atomic=is_atomic,
                accepts_file=accepts_file,
                issues_token=issues_token,
                response_headers=response_headers,
            )
            self.endpoints.append(endpoint)
            view_function = partial(_handle_request, endpoint)
            self.add_url_rule(rule, endpoint.operation_id, view_function, methods=[method])
            return handler

        return register_handler


def _handle_request(endpoint: Endpoint, /, **arguments: object) -> Response:
    """Respond to a request. If `Prefer: wait` times out on a lock, queue the work instead.

    `arguments` come from the path.
    """
    attempt_request = partial(_attempt_request, endpoint, arguments)
    if not endpoint.is_atomic:
        return attempt_request(0)
    if endpoint.supports_wait and (wait_seconds := _parse_preferred_wait()):
        with suppress(LockNotAvailable):
            return retry_while_locked(partial(attempt_request, wait_seconds), wait_seconds)
    return retry_while_locked(partial(attempt_request, 0), LOCK_TIMEOUT_SECONDS)


def _attempt_request(
    endpoint: Endpoint, path_arguments: HandlerArguments, wait_seconds: int
) -> Response:
    """Authorize and parse the request, then call the handler."""
    with open_request_context(authenticate_bearer_token, endpoint.roles) as context:
        context.wait_seconds = wait_seconds
        arguments = resolve_path_arguments(context, path_arguments) | _parse_query_and_body(
            endpoint
        )
        for argument in arguments.values():
            if isinstance(argument, BaseModel):
                resolve_model_identifiers(context, argument)
        precondition = preconditions.parse_precondition()
        # `*` requires only that the resource exists, and a GET of a missing one is a 404.
        is_satisfied = precondition.is_wildcard and endpoint.method == "GET"
        if precondition.is_set and not (endpoint.supports_if_match or is_satisfied):
            raise preconditions.build_unsupported_error()
        if endpoint.response_model is None:
            download = endpoint.handler(context, **arguments)
            assert isinstance(download, Response)
            return download
        call_handler = partial(_call_handler, endpoint, context, arguments, precondition)
        if endpoint.method == "GET":
            serialized_response = call_handler()
        else:
            key = _build_idempotency_key(endpoint, context.principal)
            serialized_response = run_write(
                context.connection, call_handler, key, is_atomic=endpoint.is_atomic
            )

    response = serialized_response.to_flask_response()
    if endpoint.issues_token:
        response.cache_control.no_store = True
    etag, _ = response.get_etag()
    if endpoint.supports_etag and etag and request.if_none_match.contains_weak(etag):
        response.status_code = HTTPStatus.NOT_MODIFIED
    return response


def _parse_query_and_body(endpoint: Endpoint) -> HandlerArguments:
    """Return the arguments `query` and `body`, and reject any input that `endpoint` cannot use."""
    arguments: HandlerArguments = {}
    reject_repeated_parameters()
    if not endpoint.query_model:
        reject_query_parameters()
    if endpoint.accepts_file:
        reject_additional_form_parts()
    elif not endpoint.body_model:
        reject_body()
    if endpoint.query_model:
        arguments["query"] = parse_query_string(endpoint.query_model)
    if endpoint.body_model:
        arguments["body"] = parse_json_body(endpoint.body_model)
    return arguments


def _call_handler(
    endpoint: Endpoint,
    context: RequestContext,
    arguments: HandlerArguments,
    precondition: Precondition,
) -> SerializedResponse:
    is_queued = endpoint.supports_wait and not context.wait_seconds
    context.status = HTTPStatus.ACCEPTED if is_queued else endpoint.status
    if endpoint.takes_precondition:
        arguments = arguments | {"precondition": precondition}
    elif precondition.is_set and endpoint.writes_cart_or_order:
        preconditions.check_cart_or_order(context, precondition, arguments)
    result = endpoint.handler(context, **arguments)
    assert isinstance(result, BaseModel)
    if endpoint.method == "GET":
        preconditions.check_view(precondition, result)
    body = result.model_dump_json()
    if etag := preconditions.build_etag(result, body):
        context.headers.setdefault("ETag", etag)
    return SerializedResponse(context.status, context.headers, body)


def _build_idempotency_key(endpoint: Endpoint, principal: Principal) -> IdempotencyKey | None:
    """Return the Idempotency-Key of a POST, scoped to its credential or else its address.

    An access token's scope is its owner, so that a retry with a new token cannot order twice.
    """
    key = request.headers.get("Idempotency-Key")
    if not key or endpoint.method != "POST" or endpoint.issues_token:
        if endpoint.requires_idempotency_key:
            detail = build_api_message(
                "Send an Idempotency-Key header, so that a retry cannot order twice."
            )
            raise ApiError(ErrorCode.IDEMPOTENCY_KEY_REQUIRED, detail)
        return None
    token = principal.token_owner or get_bearer_token()
    if not token and len(key) < _MIN_ANONYMOUS_KEY_LENGTH:  # visitors may share an address
        detail = build_api_message(
            "Without an API key, an Idempotency-Key needs at least {minimum} "
            "characters. Use a UUID.",
            minimum=_MIN_ANONYMOUS_KEY_LENGTH,
        )
        raise ApiError(ErrorCode.IDEMPOTENCY_KEY_TOO_SHORT, detail)
    if endpoint.accepts_file:
        body = sha256(read_uploaded_file()).hexdigest()
    else:
        body = request.get_json(force=True)
    return IdempotencyKey(token or get_client_address(), key, [request.full_path, body])


def _parse_preferred_wait() -> int:
    """Return the seconds of `Prefer: wait`, at most MAX_WAIT_SECONDS, or 0 if it is absent."""
    match = _PREFER_WAIT_PATTERN.search(request.headers.get("Prefer", ""))
    return min(int(match[1]), limits.MAX_WAIT_SECONDS) if match else 0
