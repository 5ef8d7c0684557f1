"""Submitting the forms of a unit's page with the versions that it shows."""

import html
import re

UNIT_PATH = "/ops/units/lake"


def read_form_values(session, action, path=UNIT_PATH):
    """Return the hidden inputs that precede the fields of the first form for `action` at `path`."""
    form = re.search(f'action="{action}"(.*?)<(?:label|button)', session.get_page(path).text, re.S)
    inputs = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form[1])
    return {name: html.unescape(value) for name, value in inputs if name != "nonce"}


def submit_unit_form(session, action, **fields):
    """Submit the form for `action` from a current page, and return its flash."""
    return session.submit_and_read_flash(action, **read_form_values(session, action) | fields)
