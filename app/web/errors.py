"""Converts every exception to a problem document, or to an error page for a browser."""

import errno
from http import HTTPStatus
from urllib.parse import quote

import structlog
from flask import Flask, current_app, redirect, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS, is_lock_timeout
from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message
from app.web.pages.error_pages import render_error_page
from app.web.responses import ProblemDocument, build_problem_document, serialize_problem_document

logger = structlog.get_logger()

_NON_PAGE_PATH_PREFIXES = (
    "/api/",
    "/healthz",
    "/readyz",
    "/metrics",
    "/static/",
    "/images/",
    "/docs",
)


def init_app(app: Flask) -> None:
    app.register_error_handler(Exception, _handle_exception)


def is_page_path(path: str) -> bool:
    """Return whether `path` may be an HTML page, as opposed to the API, a probe or an asset."""
    return not path.startswith(_NON_PAGE_PATH_PREFIXES)


def _handle_exception(error: Exception) -> Response:
    if isinstance(error, NotFound) and (url := _find_url_without_trailing_slash()):
        return redirect(url, HTTPStatus.PERMANENT_REDIRECT)
    if isinstance(error, HTTPException) and not isinstance(error, RequestEntityTooLarge):
        problem = _build_http_problem_document(error)
    else:
        problem = build_problem_document(_convert_to_api_error(error))
    if "text/html" in request.headers.get("Accept", "") and is_page_path(request.path):
        html = render_error_page(error, problem.status)
        return Response(html, problem.status, mimetype="text/html")
    response = serialize_problem_document(problem).to_flask_response()
    if isinstance(error, MethodNotAllowed) and error.valid_methods:
        response.allow.update(error.valid_methods)
    return response


def _find_url_without_trailing_slash() -> str | None:
    """Return the URL of the page that the request names with a trailing slash, if there is one."""
    path = f"/{request.path.strip('/')}"
    adapter = current_app.url_map.bind("")
    if not (request.path.endswith("/") and is_page_path(path) and adapter.test(path, "GET")):
        return None
    return f"{quote(path)}?{quote(request.query_string, safe='%&=+')}".removesuffix("?")


def _build_http_problem_document(error: HTTPException) -> ProblemDocument:
    """Build the document for an error of HTTP itself. Its code is the name of its status."""
    status = HTTPStatus(error.code or HTTPStatus.INTERNAL_SERVER_ERROR)
    return ProblemDocument(
        title=status.phrase,
        status=status,
        code=error.name.lower().replace(" ", "_"),
        detail=error.description or error.name,
    )


def _convert_to_api_error(error: Exception) -> ApiError:
    """Return the ApiError to report for `error`, and log `error` if it is unexpected."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RequestEntityTooLarge):
        max_megabytes = (request.max_content_length or 0) // 2**20
        detail = build_api_message(
            "The request body may have at most {max_megabytes} MB.", max_megabytes=max_megabytes
        )
        return ApiError(ErrorCode.REQUEST_TOO_LARGE, detail)
    if is_lock_timeout(error):
        detail = build_api_message(
            "The request timed out waiting for a lock. Nothing was changed; try again."
        )
        return ApiError(ErrorCode.BUSY, detail)
    if isinstance(error, DATABASE_UNAVAILABLE_ERRORS):
        logger.warning("database.unavailable", error=str(error))
        detail = build_api_message(
            "The database is unavailable. Try again, with the same Idempotency-Key if you sent one."
        )
        return ApiError(ErrorCode.DATABASE_UNAVAILABLE, detail)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        logger.warning("disk.full", error=str(error))
        return ApiError(
            ErrorCode.OVERLOADED, build_api_message("The server's disk is full. Try again later.")
        )
    logger.error("request.failed", method=request.method, path=_get_redacted_path(), exc_info=error)
    return ApiError(
        ErrorCode.INTERNAL_ERROR,
        build_api_message("An internal error occurred. It has been logged."),
    )


def _get_redacted_path() -> str:
    """Return the request's path, with a placeholder for a secret such as a password link's."""
    token = (request.view_args or {}).get("token")
    return request.path.replace(token, "<token>") if token else request.path
