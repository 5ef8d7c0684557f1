"""Translating `BROKER_URL` into Celery's settings."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, urlsplit

# The scheme that kombu knows for each supported one.
_SCHEMES = {
    "redis": "redis",
    "rediss": "rediss",
    "valkey": "redis",
    "valkeys": "rediss",
    "redis+socket": "redis+socket",
    "sentinel": "sentinel",
    "amqp": "amqp",
    "pyamqp": "amqp",
    "amqps": "amqps",
}
_TLS_FILE_PARAMETERS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_PARAMETERS = (*_TLS_FILE_PARAMETERS, "ssl_cert_reqs", "ssl_check_hostname")
_PARAMETERS_BY_SCHEME = {
    "rediss": _TLS_PARAMETERS,
    "amqps": _TLS_PARAMETERS,
    "redis+socket": ("virtual_host",),
    "sentinel": ("master_name", "sentinel_password"),
}
_VERIFY_MODES = {"required": ssl.CERT_REQUIRED, "none": ssl.CERT_NONE}
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class BrokerConfig:
    """The values of Celery's `broker_url`, `broker_use_ssl` and `broker_transport_options`."""

    url: str
    tls_options: dict[str, object] | None = None
    transport_options: dict[str, object] = field(default_factory=dict)


def parse_broker_url(url: str, timeout_seconds: float | None = None) -> BrokerConfig:
    """Parse `url`, which may list several servers separated by semicolons.

    `timeout_seconds` applies to connecting and to each read and write. A ValueError names the
    invalid part of `url`, and never contains its password.
    """
    servers = [_parse_server_url(server_url) for server_url in url.split(";")]
    if len({(server.scheme, server.path) for server in servers}) > 1:
        raise ValueError("every server in the list must have the same scheme and path")
    scheme = servers[0].scheme
    parameters = {name: value for server in servers for name, value in parse_qsl(server.query)}
    allowed_names = _PARAMETERS_BY_SCHEME.get(scheme, ())
    if unknown_names := parameters.keys() - allowed_names:
        raise ValueError(
            f"{scheme}:// has no parameter {min(unknown_names)!r} "
            f"(supported: {', '.join(allowed_names) or 'none'})"
        )
    kombu_url = ";".join(f"{scheme}://{server.netloc}{server.path}" for server in servers)
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), timeout_seconds)
    transport_options: dict[str, object] = {**timeouts}
    if scheme == "redis+socket":
        database = parameters.get("virtual_host", "0")
        kombu_url += f"?virtual_host={_validate_database_number(database)}"
    elif scheme == "sentinel":
        if "master_name" not in parameters:
            raise ValueError("sentinel:// requires the parameter master_name")
        transport_options["master_name"] = parameters["master_name"]
        password = parameters.get("sentinel_password")
        transport_options["sentinel_kwargs"] = {"password": password, **timeouts}
    tls_options = _build_tls_options(parameters) if scheme in ("rediss", "amqps") else None
    return BrokerConfig(kombu_url, tls_options, transport_options)


def _parse_server_url(url: str) -> SplitResult:
    """Validate the URL of one server, and return its parts with kombu's scheme."""
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises ValueError
    except ValueError:
        message = "the host or port is invalid; percent-encode special characters in a password"
        raise ValueError(message) from None
    if "://" not in url or parts.scheme not in _SCHEMES:
        raise ValueError(f"the URL must start with one of {'://, '.join(_SCHEMES)}://")
    scheme = _SCHEMES[parts.scheme]
    if scheme == "redis+socket":
        if parts.hostname or not parts.path:
            raise ValueError("redis+socket:// requires an absolute path: redis+socket:///path")
    elif not scheme.startswith("amqp"):
        _validate_database_number(parts.path.removeprefix("/") or "0")
    return parts._replace(scheme=scheme)


def _validate_database_number(text: str) -> str:
    if not text.isdecimal():
        raise ValueError("the database must be a number, such as 0")
    return text


def _build_tls_options(parameters: dict[str, str]) -> dict[str, object]:
    """Return redis-py's TLS options. By default, the certificate and the host name are verified."""
    verify_mode = _VERIFY_MODES.get(
        parameters.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    )
    if verify_mode is None:
        raise ValueError("ssl_cert_reqs must be 'required' or 'none'")
    check_hostname = _BOOLEANS.get(parameters.get("ssl_check_hostname", "true").lower())
    if check_hostname is None:
        raise ValueError("ssl_check_hostname must be 'true' or 'false'")
    paths = {name: parameters[name] for name in _TLS_FILE_PARAMETERS if name in parameters}
    for name, path in paths.items():
        if not Path(path).is_file():
            raise ValueError(f"{name} names {path}, which is not a file")
    return {
        "ssl_cert_reqs": verify_mode,
        "ssl_check_hostname": check_hostname and verify_mode != ssl.CERT_NONE,
        **paths,
    }
