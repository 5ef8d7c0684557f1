"""The supported languages, and the one in which the current page or e-mail is written."""

from collections.abc import Iterable
from contextvars import ContextVar
from enum import StrEnum

from babel import negotiate_locale


class Language(StrEnum):
    ENGLISH = "en"
    POLISH = "pl"


# Use `with current_language.set(language):` to change it for a block. `current_language.get(None)`
# is None outside a page or an e-mail.
current_language = ContextVar("current_language", default=Language.ENGLISH)


def find_language(locale_names: Iterable[str | None]) -> Language | None:
    """Return the language of the first of `locale_names`, such as `pl_PL`, that is supported."""
    names = [name.replace("-", "_") for name in locale_names if name]
    match = negotiate_locale(names, list(Language), aliases={})
    return Language(match.lower()) if match else None
