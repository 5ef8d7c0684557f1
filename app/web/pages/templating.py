"""Configures the pages' session cookie, security headers and template environment."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import override
from urllib.parse import urlencode
from uuid import uuid4

from babel import Locale
from flask import Flask, Request, Response, g, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_wtf.csrf import generate_csrf
from itsdangerous import URLSafeTimedSerializer

from app.accounts.users import SESSION_TTL
from app.catalog.image_schemas import build_image_path
from app.core import limits
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.db.installation import get_signing_secret
from app.core.local_formats import format_local_date, format_local_number
from app.core.settings import get_settings
from app.core.translation import install_translation
from app.orders.payment_summary import summarize_payment
from app.web.errors import is_page_path
from app.web.pages import filters, order_labels, stored_texts
from app.web.pages.form_versions import compute_version
from app.web.pages.forms import build_form_fields, format_form_value, format_input_value
from app.web.pages.rejected_forms import (
    count_rejected_inputs,
    prepare_form,
)
from app.web.pages.tables import render_table_rows

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self' https://checkout.stripe.com; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # a booking's URL contains its guest token
    "Cache-Control": "no-store",
}


class PageSessionInterface(SecureCookieSessionInterface):
    """Signs the session cookie with the installation's secret.

    Only pages have a session: the secret is in the database, which a health probe must not need.
    """

    @override
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        try:
            return super().open_session(app, request) if is_page_path(request.path) else None
        except DATABASE_UNAVAILABLE_ERRORS as error:
            # Raising it here would leave no session, and the error page needs an empty one.
            g.session_error = error
            return None

    @override
    def get_signing_serializer(self, app: Flask) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(
            get_signing_secret(),
            salt="session",
            serializer=self.serializer,
            signer_kwargs={"digest_method": sha256},
        )


def init_app(app: Flask) -> None:
    _configure_sessions(app)
    _configure_templates(app)
    stored_texts.init_app(app)
    app.after_request(_add_security_headers)


def _configure_sessions(app: Flask) -> None:
    settings = get_settings()
    app.session_interface = PageSessionInterface()
    app.before_request(_raise_session_error)
    app.config.update(
        # Cookies are not scoped by port, so two instances on one host need different names.
        SESSION_COOKIE_NAME=f"earmark_{settings.port}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=settings.base_url.startswith("https:"),
        # Otherwise the response to a concurrent poll could restore an older cookie.
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION_TTL,
    )


def _raise_session_error() -> None:
    if error := g.pop("session_error", None):
        raise error


def _configure_templates(app: Flask) -> None:
    install_translation(app.jinja_env)
    app.jinja_env.trim_blocks = True
    app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        describe_payment_status=order_labels.describe_payment_status,
        describe_refund_failure=order_labels.describe_refund_failure,
        format_date=format_local_date,
        format_form_value=format_form_value,
        format_input_value=format_input_value,
        format_label=filters.format_label,
        format_money=filters.format_money,
        format_number=format_local_number,
        format_packed_quantity=filters.format_packed_quantity,
        format_timestamp=filters.format_timestamp,
        summarize_payment=summarize_payment,
    )
    app.jinja_env.globals.update(
        build_form_fields=build_form_fields,
        build_image_path=build_image_path,
        build_query_string=_build_query_string,
        count_rejected_inputs=count_rejected_inputs,
        compute_version=compute_version,
        generate_csrf_token=lambda: generate_csrf(get_signing_secret()),
        generate_nonce=lambda: uuid4().hex,
        get_current_time=lambda: datetime.now(UTC),
        get_language_name=lambda language: Locale(language).language_name,
        get_settings=get_settings,
        max_image_megabytes=limits.MAX_IMAGE_BYTES // 2**20,
        prepare_form=prepare_form,
        render_table_rows=render_table_rows,
    )


def _add_security_headers(response: Response) -> Response:
    if is_page_path(request.path):
        response.headers.update(SECURITY_HEADERS)
    return response


def _build_query_string(**overrides: object) -> str:
    """Return the request's query string with `overrides` applied. Empty values are omitted."""
    parameters = request.args.to_dict() | overrides
    return "?" + urlencode({name: value for name, value in parameters.items() if value})
