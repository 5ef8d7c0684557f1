"""Registration of page and form handlers, with authentication, CSRF checks and transactions.

A page handler returns HTML. A form handler returns a `FormResult`, which becomes a redirect, so a
reload repeats nothing. A form that is submitted twice takes effect once.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from urllib.parse import quote, urlsplit

from flask import Blueprint, flash, g, redirect, request, session
from flask_wtf.csrf import validate_csrf
from werkzeug import Response
from wtforms.validators import ValidationError

from app.accounts.guests import build_visitor_principal
from app.accounts.principals import Principal, Role
from app.accounts.users import SESSION_TTL, authenticate_session
from app.catalog.seller import read_seller
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.engines import LOCK_TIMEOUT_SECONDS
from app.core.db.idempotency_keys import IdempotencyKey
from app.core.db.installation import get_signing_secret
from app.core.errors import ApiError, ErrorCode
from app.core.messages import _, join_messages
from app.core.translation import translate_message
from app.web.context import RequestContext, open_request_context
from app.web.idempotency import run_write
from app.web.identifiers import resolve_path_arguments
from app.web.lock_retries import retry_while_locked
from app.web.pages.form_errors import format_form_error, get_input_name
from app.web.pages.page_language import select_user_language
from app.web.pages.rejected_forms import (
    load_rejected_form,
    open_enclosing_details,
    store_rejected_form,
)
from app.web.pages.secret_messages import (
    SECRET_MESSAGE_SESSION_KEY,
    SecretMessage,
    load_secret_message,
    store_secret_message,
)
from app.web.rate_limits import get_client_address
from app.web.responses import SerializedResponse, get_error_status

PICKER_HOME_PATH = "/ops/picking"
# A message is sent in the session cookie, which may have 4 KB.
_MAX_MESSAGE_LENGTH = 2_000


@dataclass
class FormResult:
    """The outcome of a successful form. Its fields are stored under the form's idempotency key."""

    # It is sent in the session cookie. For a secret, use `build_secret_result`.
    message: str = ""
    # The redirect target. If it is empty, the target is the page that contains the form.
    url: str = ""
    # Session values to set, or to delete if None. They are applied only if the handler commits.
    remember: dict[str, str | None] = field(default_factory=dict)
    # The message says why nothing was done, and `url` is where the user can act instead.
    is_error: bool = False


# A handler takes a RequestContext, and the URL rule's variables as keyword arguments.
type PageHandler = Callable[..., str | Response]
type FormHandler = Callable[..., FormResult]
# It takes a RequestContext, the form's ApiError, and the URL rule's variables.
type RejectionRenderer = Callable[..., str]
type _Runner = Callable[[RequestContext, dict[str, object]], str | Response]


class PageBlueprint(Blueprint):
    """A blueprint of pages and forms that only principals in `roles` may use.

    A form that was filled in by a user whose session has since ended leads to the sign-in page,
    unless `allows_ended_session` is set. Otherwise it would be run for a visitor.
    """

    def __init__(
        self,
        name: str,
        import_name: str,
        roles: Collection[Role],
        url_prefix: str = "",
        *,
        allows_ended_session: bool = False,
    ) -> None:
        super().__init__(
            f"{name}_pages", import_name, template_folder="templates", url_prefix=url_prefix
        )
        self._roles = roles
        self._allows_ended_session = allows_ended_session

    def register_page[Handler: PageHandler](self, rule: str) -> Callable[[Handler], Handler]:
        """Return a decorator that registers a handler for GET requests to `rule`."""

        def decorator(handler: Handler) -> Handler:
            self._add_route("GET", rule, handler.__name__, partial(_run_page_handler, handler))
            return handler

        return decorator

    def register_posted_page[Handler: PageHandler](self, rule: str) -> Callable[[Handler], Handler]:
        """Like `register_page`, for a page that is also sent more input than fits in a URL.

        Its handler must change nothing, because a POST to it has no CSRF check.
        """

        def decorator(handler: Handler) -> Handler:
            runner = partial(_run_page_handler, handler)
            self._add_route("POST", rule, f"{handler.__name__}_posted", runner, can_retry=True)
            return self.register_page(rule)(handler)

        return decorator

    def register_form[Handler: FormHandler](
        self,
        rule: str,
        *,
        is_atomic: bool = True,
        accepts_file: bool = False,
        render_rejection: RejectionRenderer | None = None,
    ) -> Callable[[Handler], Handler]:
        """Return a decorator that registers a handler for POST requests to `rule`.

        Unset `is_atomic` for a handler that opens its own transactions. Such a handler, or one
        that `accepts_file`, may be sent a large body. With `render_rejection`, an error is answered
        with that page instead of a redirect, and `rule` must have a page too.
        """

        def decorator(handler: Handler) -> Handler:
            runner = partial(
                _run_form_handler,
                handler,
                is_atomic=is_atomic,
                accepts_file=accepts_file or not is_atomic,
                render_rejection=render_rejection,
            )
            self._add_route("POST", rule, handler.__name__, runner, can_retry=is_atomic)
            return handler

        return decorator

    def _add_route(
        self, method: str, rule: str, endpoint: str, run_handler: _Runner, can_retry: bool = False
    ) -> None:
        def attempt_request(path_arguments: dict[str, object]) -> str | Response:
            with open_request_context(_authenticate_user, self._roles) as context:
                if _is_form_of_ended_session() and not self._allows_ended_session:
                    return _redirect_to_sign_in()
                g.seller = read_seller(context.connection)
                g.page_context = context
                try:
                    return run_handler(context, resolve_path_arguments(context, path_arguments))
                finally:
                    del g.page_context

        def handle_request(**path_arguments: object) -> str | Response:
            timeout_seconds = LOCK_TIMEOUT_SECONDS if can_retry else 0
            try:
                return retry_while_locked(partial(attempt_request, path_arguments), timeout_seconds)
            except ApiError as error:
                if error.code == ErrorCode.FORBIDDEN and _is_picker_at_other_home_page():
                    return redirect(PICKER_HOME_PATH, HTTPStatus.SEE_OTHER)
                if error.code != ErrorCode.UNAUTHORIZED:
                    raise
                return _redirect_to_sign_in()

        self.add_url_rule(rule, endpoint, handle_request, methods=[method])


def build_secret_result(context: RequestContext, description: str, secret: str) -> FormResult:
    """Build a result that shows `secret` once, on the next page, and never in the cookie."""
    message = SecretMessage(description=translate_message(description), secret=secret)
    message_id = store_secret_message(context.connection, message)
    return FormResult(remember={SECRET_MESSAGE_SESSION_KEY: message_id})


def build_local_url(url: str, default_path: str = "/") -> str:
    """Return only the path and query of `url`, so that a redirect cannot leave this site."""
    try:
        parts = urlsplit(url.replace("\\", "/"))
    except ValueError:
        return default_path
    path = f"/{parts.path.lstrip('/')}" if parts.path else default_path
    return f"{path}?{parts.query}" if parts.query else path


def _authenticate_user(connection: Connection) -> Principal:
    """Return the signed-in user's principal, or a visitor's if there is no valid session."""
    principal = authenticate_session(connection, session["user"]) if "user" in session else None
    g.has_session_ended = "user" in session and principal is None
    g.principal = principal = principal or build_visitor_principal(get_client_address())
    select_user_language(principal)
    return principal


def _is_form_of_ended_session() -> bool:
    if request.method != "POST" or g.principal.role != Role.VISITOR:
        return False
    return bool(g.has_session_ended) or "is_signed_in" in request.form


def _is_picker_at_other_home_page() -> bool:
    return request.path in ("/", "/ops") and g.principal.role == Role.PICKER


def _redirect_to_sign_in() -> Response:
    if request.method == "POST":
        return redirect(
            f"/sign-in?next={quote(_get_referrer_url())}&unsaved=1", HTTPStatus.SEE_OTHER
        )
    return redirect(f"/sign-in?next={quote(request.full_path.rstrip('?'))}", HTTPStatus.SEE_OTHER)


def _run_page_handler(
    handler: PageHandler, context: RequestContext, path_arguments: dict[str, object]
) -> str | Response:
    if "X-Live" in request.headers:  # a background refresh must not consume what is shown once
        return handler(context, **path_arguments)
    load_rejected_form(context.connection)
    load_secret_message(context)
    page = handler(context, **path_arguments)
    if not isinstance(page, str):
        return page
    if g.has_session_ended:
        del session["user"]  # the page has said so
    return open_enclosing_details(page)


def _run_form_handler(
    handler: FormHandler,
    context: RequestContext,
    path_arguments: dict[str, object],
    *,
    is_atomic: bool,
    accepts_file: bool,
    render_rejection: RejectionRenderer | None,
) -> Response:
    """Check the CSRF token, run `handler` as a write, and redirect with its result or error."""
    if accepts_file and context.principal.role != Role.VISITOR:
        request.max_content_length = limits.MAX_IMPORT_BYTES
    _validate_csrf_token()

    errors: list[ApiError] = []

    def serialize_error(error: ApiError) -> SerializedResponse:
        errors.append(error)
        return _serialize_form_error(error)

    def call_handler() -> SerializedResponse:
        result = handler(context, **path_arguments)
        result.message = translate_message(result.message)
        return SerializedResponse(HTTPStatus.SEE_OTHER, {}, json.dumps(asdict(result)))

    try:
        response = run_write(
            context.connection,
            call_handler,
            _build_idempotency_key() if is_atomic else None,
            is_atomic=is_atomic,
            serialize_error=serialize_error,
        )
    except ApiError as error:
        response = serialize_error(error)
    body = json.loads(response.body)
    if response.status == HTTPStatus.SEE_OTHER:
        return _redirect_with_result(FormResult(**body))
    if render_rejection:
        # Only the message remains of an error that was stored for an earlier submission.
        stored_detail = join_messages("", [body["detail"]])
        rejection = errors[-1] if errors else ApiError(ErrorCode.INVALID_REQUEST, stored_detail)
        html = render_rejection(context, rejection, **path_arguments)
        return Response(html, response.status, mimetype="text/html")
    _replace_flash(body["detail"], "error")
    store_rejected_form(context, body.get("invalid_names", []))
    return redirect(_get_referrer_url(), HTTPStatus.SEE_OTHER)


def _validate_csrf_token() -> None:
    max_age_seconds = int(SESSION_TTL.total_seconds())
    try:
        validate_csrf(request.form.get("csrf"), get_signing_secret(), max_age_seconds)
    except ValidationError:
        detail = _("This form has expired, so nothing was saved. Go back and fill it in again.")
        raise ApiError(ErrorCode.STALE_FORM, detail) from None


def _build_idempotency_key() -> IdempotencyKey:
    """Build a key from the path and all fields. The `nonce` field makes it unique to one form."""
    submission = json.dumps([request.path, list(request.form.items(multi=True))])
    digest = sha256(submission.encode()).hexdigest()
    return IdempotencyKey(session["csrf_token"], digest, request=None)


def _serialize_form_error(error: ApiError) -> SerializedResponse:
    invalid_names = list(map(get_input_name, error.field_errors))
    body = json.dumps({"detail": format_form_error(error), "invalid_names": invalid_names})
    return SerializedResponse(get_error_status(error), {}, body)


def _redirect_with_result(result: FormResult) -> Response:
    for name, value in result.remember.items():
        session.permanent = True
        if value:
            session[name] = value
        else:
            session.pop(name, None)
    if result.message:
        _replace_flash(result.message, "error" if result.is_error else "success")
    return redirect(result.url or _get_referrer_url(), HTTPStatus.SEE_OTHER)


def _replace_flash(message: str, category: str) -> None:
    """Flash `message`. An earlier one that no page has shown is out of date, and is dropped."""
    session.pop("_flashes", None)
    flash(
        message if len(message) <= _MAX_MESSAGE_LENGTH else f"{message[:_MAX_MESSAGE_LENGTH]}…",
        category,
    )


def _get_referrer_url() -> str:
    return build_local_url(request.referrer or "")
