"""Cross-origin requests to the API, from the origins in EARMARK_CORS_ORIGINS.

Credentials are never allowed, so a browser exposes no response to a request with cookies. The
server's gateway sends some errors without Flask, so this module calls flask-cors' functions
instead of installing its extension.
"""

import re
from functools import lru_cache
from http import HTTPStatus

from flask import Flask, Response, request
from flask_cors import core
from werkzeug.datastructures import Headers

from app.core.settings import get_settings
from app.web.endpoints import API_PREFIX

_REQUEST_HEADERS = (
    "Authorization",
    "Content-Type",
    "Idempotency-Key",
    "If-Match",
    "If-None-Match",
    "Prefer",
)
# `Date` lets a client correct its countdowns for a wrong local clock.
_EXPOSED_HEADERS = (
    "Content-Disposition",
    "Date",
    "ETag",
    "Idempotent-Replayed",
    "Location",
    "Retry-After",
)
# Chromium caches a preflight for at most this long.
_PREFLIGHT_MAX_AGE_SECONDS = 7200


def init_app(app: Flask) -> None:
    app.before_request(_respond_to_preflight)
    app.after_request(_add_cors_headers)


def build_cors_headers(method: str, path: str, request_headers: Headers) -> list[tuple[str, str]]:
    """Build the CORS headers of the response to a request. There are none outside the API."""
    if not _is_cors_enabled(path):
        return []
    options = _build_options(get_settings().cors_origins)
    headers = core.get_cors_headers(options, request_headers, method)
    # The Fetch standard requires `Vary` on every response, or a cache could reuse one that has no
    # CORS headers. flask-cors sends it only to an allowed origin.
    return [("Vary", "Origin"), *((name, str(value)) for name, value in headers.items())]


def _is_cors_enabled(path: str) -> bool:
    return bool(get_settings().cors_origins) and path.startswith(f"{API_PREFIX}/")


def _respond_to_preflight() -> Response | None:
    """Respond to a preflight for any API path, so that the client can read a later 404 too."""
    is_preflight = request.method == "OPTIONS" and core.ACL_REQUEST_METHOD in request.headers
    if is_preflight and _is_cors_enabled(request.path):
        return Response(status=HTTPStatus.NO_CONTENT)
    return None


def _add_cors_headers(response: Response) -> Response:
    response.headers.extend(build_cors_headers(request.method, request.path, request.headers))
    return response


@lru_cache(maxsize=1)
def _build_options(origins: tuple[str, ...]) -> core._ComputedCorsOptions:
    # flask-cors would take the brackets of an IPv6 address for a pattern, so origins are escaped.
    return core.serialize_options(
        {
            "origins": [re.compile(re.escape(origin)) for origin in origins],
            "methods": core.ALL_METHODS,
            "allow_headers": _REQUEST_HEADERS,
            "expose_headers": _EXPOSED_HEADERS,
            "max_age": _PREFLIGHT_MAX_AGE_SECONDS,
            "supports_credentials": False,
            "always_send": False,
            "vary_header": False,
        }
    )
