"""Carries a rejected form to the next page, and puts the user's input back into it.

A form with a version carries a checksum of each value that it showed. Only the inputs that differ
from those are restored, so saving again does not undo another user's edit to the other inputs.

The input is stored like an idempotent response, encrypted. The session cookie holds only its id.
"""

import json
import re
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

from flask import g, request, session
from markupsafe import Markup
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.accounts.principals import Role
from app.core.db.connection import Connection
from app.core.db.idempotency_keys import IdempotencyKey
from app.core.messages import _
from app.core.translation import translate_message
from app.web.context import RequestContext
from app.web.pages.form_controls import Control, list_controls, replace_controls

_SESSION_KEY = "rejected_form_id"
# Anyone can be a visitor, so less is stored for one. A user's limit is that of the request.
_MAX_VISITOR_BYTES = 64 * 1024
_UNSTORED_NAMES = frozenset({"csrf", "nonce", "password", "current_password", "shown_values"})
_UNRESTORED_TYPES = frozenset({"hidden", "password", "file"})
# These hidden values describe the state that a form showed. The others say which form it is.
_STATE_NAME_PATTERN = re.compile(r"^(expected|shown)_|(version|_count)$")
_DETAILS_OR_MARKER_PATTERN = re.compile(r"</?details\b|<\w+ [^>]*\bdata-(?:rejected|restored)\b")
_CHECKSUMS_ADAPTER = TypeAdapter(dict[str, int])


class RejectedForm(BaseModel):
    path: str
    # The submitted values by input name, without those that the user left as they were shown.
    values: dict[str, list[str]]
    shown_checksums: dict[str, int]
    invalid_names: list[str]

    def is_from_form(self, action: str, form_key: str | None = None) -> bool:
        submitted_keys = self.values.get("form_key")
        if form_key and submitted_keys:
            return form_key in submitted_keys
        return unquote(action) == self.path


class PreparedForm(NamedTuple):
    # It tells apart the forms of a page that have the same action.
    key: str
    content: Markup
    # The checksums as JSON, if the form has a version and inputs.
    shown_values: str
    is_rejected: bool


def store_rejected_form(context: RequestContext, invalid_names: Sequence[str]) -> None:
    """Store the posted form, in which the inputs `invalid_names` have errors."""
    checksums: dict[str, int] = {}
    with suppress(ValidationError):
        checksums = _CHECKSUMS_ADAPTER.validate_json(request.form.get("shown_values", "{}"))
    # An unchecked checkbox is absent from the request.
    submitted = {name: request.form.getlist(name) for name in [*checksums, *request.form]}
    values = {
        name: texts
        for name, texts in submitted.items()
        if name not in _UNSTORED_NAMES and _compute_checksum(texts) != checksums.get(name)
    }
    form = RejectedForm(
        path=request.path, values=values, shown_checksums=checksums, invalid_names=[*invalid_names]
    )
    content = form.model_dump_json().encode()
    if context.principal.role != Role.VISITOR or len(content) <= _MAX_VISITOR_BYTES:
        session[_SESSION_KEY] = form_id = secrets.token_urlsafe(16)
        _build_key(form_id).store_response(context.connection, content)


def load_rejected_form(connection: Connection) -> None:
    """Move the session's rejected form, if it has one, to this request, so it is shown once."""
    form_id = session.pop(_SESSION_KEY, None)
    if form_id and (content := _build_key(form_id).pop_response(connection)):
        g.rejected_form = RejectedForm.model_validate_json(content)


def get_rejected_form_values(action: str) -> dict[str, str]:
    """Return the hidden and the edited values of a form for `action` that was just rejected."""
    form: RejectedForm | None = g.get("rejected_form")
    if not (form and form.is_from_form(action)):
        return {}
    return {name: texts[-1] for name, texts in form.values.items() if texts}


def count_rejected_inputs(action: str, name: str) -> int:
    """Count the inputs `name` of a rejected form for `action`, to which a script may add rows."""
    form: RejectedForm | None = g.get("rejected_form")
    return len(form.values.get(name, ())) if form and form.is_from_form(action) else 0


def prepare_form(
    action: str, hidden_values: Mapping[str, object], content: Markup, has_version: bool
) -> PreparedForm:
    """Identify a form, record the values in its `content`, and restore it if it was rejected."""
    key = _build_form_key(action, hidden_values)
    form: RejectedForm | None = g.get("rejected_form")
    if form and not form.is_from_form(action, key):
        form = None
    checksums = _compute_checksums(content) if has_version else {}
    if form:
        content = _restore_inputs(content, form, checksums)
        # The template may have printed an edited value itself. It must still count as edited.
        checksums = {
            name: checksum
            for name, checksum in checksums.items()
            if name not in form.values or checksum != _compute_checksum(form.values[name])
        }
    shown_values = json.dumps(checksums, separators=(",", ":")) if checksums else ""
    return PreparedForm(key, content, shown_values, is_rejected=form is not None)


def open_enclosing_details(page_html: str) -> str:
    """Open each <details> of `page_html` that contains the rejected form or a restored input."""
    if "rejected_form" not in g:
        return page_html
    enclosing_offsets: list[int] = []
    offsets_to_open: set[int] = set()
    for match in _DETAILS_OR_MARKER_PATTERN.finditer(page_html):
        if match[0] == "<details":
            enclosing_offsets.append(match.end())
        elif match[0] == "</details":
            enclosing_offsets.pop()
        else:
            offsets_to_open.update(enclosing_offsets)
    for offset in sorted(offsets_to_open, reverse=True):
        if not page_html.startswith(" open", offset):
            page_html = f"{page_html[:offset]} open{page_html[offset:]}"
    return page_html


def _restore_inputs(content: Markup, form: RejectedForm, checksums: Mapping[str, int]) -> Markup:
    """Restore the inputs of `form`, and mark those whose `checksums` have changed since."""
    count_by_name: Counter[str] = Counter()

    def render_control(control: Control) -> str | None:
        name = control.name
        index = count_by_name[name]
        count_by_name[name] += 1
        if control.input_type in _UNRESTORED_TYPES:
            return None
        texts = form.values.get(name)
        current_values = control.list_submitted_values()
        is_changed = name in checksums and form.shown_checksums.get(name) not in (
            None,
            checksums[name],
        )
        if control.is_checkable:
            if texts is not None or not form.shown_checksums:
                control.check_if_among(texts or [])
        elif texts and index < len(texts):
            control.set_value(texts[index])
        is_restored = control.list_submitted_values() != current_values
        if is_restored:
            control.attributes["data-restored"] = ""
        if name in form.invalid_names:
            control.attributes["aria-invalid"] = "true"
        if is_changed and texts is None:
            control.attributes["data-changed"] = ""
        if is_changed and is_restored and control.tag != "select" and not control.is_checkable:
            return control.render_html() + _render_conflict_note(current_values[0])
        return control.render_html()

    return replace_controls(content, render_control)


def _render_conflict_note(current_value: str) -> str:
    note = translate_message(_("Meanwhile changed to {value!r}.", value=current_value))
    return str(Markup('<small class="changed-value">{}</small>').format(note))


def _build_form_key(action: str, hidden_values: Mapping[str, object]) -> str:
    identity = [
        f"{name}={value}"
        for name, value in hidden_values.items()
        if not _STATE_NAME_PATTERN.search(name)
    ]
    checksum = _compute_checksum([action, *identity])
    count_by_checksum: Counter[int] = g.setdefault("form_count_by_checksum", Counter())
    count_by_checksum[checksum] += 1
    return f"{checksum:x}-{count_by_checksum[checksum]}"


def _compute_checksums(content: str) -> dict[str, int]:
    """Return a checksum of what is submitted under each name that the user can edit."""
    controls = list_controls(content)
    values_by_name: dict[str, list[str]] = {
        control.name: [] for control in controls if control.input_type not in _UNRESTORED_TYPES
    }
    for control in controls:
        if control.name in values_by_name:
            values_by_name[control.name] += control.list_submitted_values()
    return {name: _compute_checksum(values) for name, values in values_by_name.items()}


def _compute_checksum(texts: Sequence[str]) -> int:
    """Ignore carriage returns, which a browser adds to a textarea's line breaks."""
    return crc32("".join(f"{text}\0" for text in texts).replace("\r", "").encode())


def _build_key(form_id: str) -> IdempotencyKey:
    return IdempotencyKey(session.get("csrf_token", ""), form_id, request=None)
