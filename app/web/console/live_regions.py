"""The version of a region that site.js refreshes. It replaces the region only if that changes."""

import re

from app.web.pages.form_versions import compute_version

# These inputs differ in every response.
_TOKEN_INPUT_PATTERN = re.compile(r'name="(?:csrf|nonce)" value="[^"]*"')


def calculate_region_version(html: str) -> str:
    return compute_version(_TOKEN_INPUT_PATTERN.sub("", html))
