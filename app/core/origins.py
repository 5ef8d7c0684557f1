"""Parsing of web origins."""

import re

from yarl import URL

_HOST_PATTERN = re.compile(r"[a-z0-9_.-]+|[0-9a-f:]+")


def normalize_origin(text: str) -> str:
    """Return `text` as a browser sends it in `Origin`, or raise a ValueError.

    That is in lower case, with the host in Punycode, and without a default port or a slash.
    """
    error = ValueError(
        f"{text!r} is not an origin such as https://shop.example.com: it needs http:// or "
        "https:// and a host, and takes no path or wildcard"
    )
    try:
        url = URL(text)
    except ValueError:
        raise error from None
    if (
        url.scheme not in ("http", "https")
        or not _HOST_PATTERN.fullmatch(url.raw_host or "")
        or url.raw_path_qs != "/"
        or url.fragment
        or "@" in text
    ):
        raise error
    return str(url.origin())
