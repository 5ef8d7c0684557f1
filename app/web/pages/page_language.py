"""Selecting the language of a page."""

from flask import Flask, g, request, session

from app.accounts.principals import Principal
from app.core.languages import Language, current_language, find_language
from app.web.errors import is_page_path


def init_app(app: Flask) -> None:
    app.before_request(_select_initial_language)
    app.teardown_request(_reset_language)


def select_user_language(principal: Principal) -> None:
    """Use the stored language of `principal`, or its customer's, for the rest of the request."""
    current_language.set(_find_page_language(principal.language, principal.customer_locale))


def _find_page_language(user_language: str | None, customer_locale: str | None) -> Language:
    locales = [user_language, session.get("language"), customer_locale]
    return find_language([*locales, *request.accept_languages.values()]) or Language.ENGLISH


def _select_initial_language() -> None:
    """Select a language without the database, for an error that precedes authentication."""
    if is_page_path(request.path):
        g.language_token = current_language.set(_find_page_language(None, None))


def _reset_language(error: BaseException | None) -> None:
    if token := g.pop("language_token", None):
        current_language.reset(token)
