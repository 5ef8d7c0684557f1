"""Refusing a form that was filled in on a page that is out of date.

The template passes the `version` that it shows to `render_post_form`. The handler checks it under
the lock that guards the resource.
"""

from hashlib import sha256

from flask import request

from app.core.versions import UNCONDITIONAL, Precondition
from app.web.pages.forms import is_create_form


def compute_version(value: object) -> str:
    """Hash the `repr` of `value`, as the version of something that stores none."""
    return sha256(repr(value).encode()).hexdigest()[:12]


def get_form_precondition() -> Precondition:
    """Return the condition that the resource has the version that the posted form showed."""
    return Precondition([request.form.get("shown_version", "")])


def get_upsert_precondition() -> Precondition:
    """Like `get_form_precondition`, for a handler that also takes the form that adds a resource."""
    return UNCONDITIONAL if is_create_form() else get_form_precondition()


def check_form_version(current_version: int | str) -> None:
    """Raise PRECONDITION_FAILED unless the posted form showed `current_version`."""
    get_form_precondition().check_version(current_version)
