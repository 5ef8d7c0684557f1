"""Settings. Each is read from the environment variable EARMARK_<NAME>, or from its alias."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from babel.numbers import is_currency
from filelock import FileLock, Timeout
from platformdirs import user_data_path
from pydantic import (
    AnyUrl,
    Field,
    NonNegativeInt,
    PositiveInt,
    UrlConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.core.broker_url import parse_broker_url
from app.core.languages import Language
from app.core.origins import normalize_origin

Port = Annotated[int, Field(ge=1, le=65535)]


class SetupError(Exception):
    """A problem with the machine or the settings. The message is one line for the operator."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EARMARK_", env_ignore_empty=True)

    database_url: str | None = Field(default=None, alias="DATABASE_URL")
    broker_url: str | None = Field(default=None, alias="BROKER_URL")
    redis_url: str | None = Field(default=None, alias="REDIS_URL")
    # A request may hold one connection while it checks out a second.
    database_pool_size: Annotated[int, Field(ge=2)] = 18
    broker_pool_size: PositiveInt = 4
    data_dir: Path = user_data_path("earmark")
    programs_dir: Path | None = None

    host: str = "127.0.0.1"
    port: Port = 8000
    public_url: str | None = None
    flower_url: str | None = None
    flower_port: Port = 5555
    flower_password: str | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    trusted_proxies: NonNegativeInt = 0
    web_processes: PositiveInt = 2
    web_threads: PositiveInt = 4
    worker_processes: PositiveInt = 1

    currency: str = "EUR"
    ttl_seconds: PositiveInt = 15 * 60
    grace_seconds: NonNegativeInt = 60
    hold_cap_seconds: PositiveInt = 2 * 3600
    stay_hold_seconds: PositiveInt = 35 * 60
    warning_seconds: PositiveInt = 120
    sweep_seconds: PositiveInt = 60
    lock_seconds: PositiveInt = 5 * 60
    tuning: bool = True
    expiry_warning_days: Annotated[int, Field(ge=0, le=3650)] = 7
    standing_order_lead_minutes: Annotated[int, Field(ge=5, le=1440)] = 60
    keyless_per_minute: PositiveInt = 300
    token_per_minute: PositiveInt = 1_200
    guest_max_unpaid_stays: PositiveInt = 3
    guest_max_unpaid_nights: PositiveInt = 60
    max_backlog: PositiveInt = 2_000
    allow_private_urls: bool = False

    stripe_key: str | None = None
    stripe_webhook_secret: str | None = None
    stripe_url: str = "https://api.stripe.com"
    stripe_timeout_seconds: PositiveInt = 15

    smtp_url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtps"])] | None = None
    mail_from: str = "earmark@localhost"
    mail_language: Language = Language.ENGLISH
    alert_email: str | None = None

    @field_validator("currency")
    @classmethod
    def _validate_currency(cls, code: str) -> str:
        if not is_currency(code.upper()):
            raise ValueError(f"{code!r} is not an ISO 4217 currency code")
        return code.upper()

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _parse_origins(cls, value: str | Sequence[str]) -> list[str]:
        texts = value.replace(",", " ").split() if isinstance(value, str) else value
        return [normalize_origin(text) for text in texts]

    @field_validator("data_dir", "programs_dir")
    @classmethod
    def _resolve_path(cls, path: Path | None) -> Path | None:
        return path.expanduser().resolve() if path else None

    @model_validator(mode="after")
    def _resolve_broker_url(self) -> Self:
        """Fall back to `REDIS_URL`, and raise a SetupError if the broker's URL is invalid.

        Without `DATABASE_URL`, `REDIS_URL` probably belongs to another application, and is ignored.
        """
        variable_name = "BROKER_URL"
        if self.database_url and self.redis_url and not self.broker_url:
            variable_name, self.broker_url = "REDIS_URL", self.redis_url
        try:
            if self.broker_url:
                parse_broker_url(self.broker_url)
        except ValueError as error:
            raise SetupError(f"{variable_name}: {error}") from None
        return self

    @property
    def base_url(self) -> str:
        """The prefix of links in e-mails and on Stripe's pages."""
        return (self.public_url or self.local_url).rstrip("/")

    @property
    def local_url(self) -> str:
        return self._build_url(self.port)

    @property
    def flower_base_url(self) -> str:
        return (self.flower_url or self._build_url(self.flower_port)).rstrip("/")

    @property
    def instance_file(self) -> Path:
        """The file in which a running `earmark up` stores its settings for other commands."""
        return self.data_dir / "instance.json"

    def _build_url(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@cache
def get_settings() -> Settings:
    """Load the settings from the environment.

    If `DATABASE_URL` is unset and an instance is running in `data_dir`, that instance's settings
    supply every value that the environment does not.
    """
    try:
        settings = Settings()
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
        raise SetupError(f"EARMARK_{str(error['loc'][0]).upper()}: {error['msg']}") from None
    if settings.database_url or not _is_instance_running(settings):
        return settings
    instance_values = json.loads(settings.instance_file.read_text())
    return Settings(**instance_values | settings.model_dump(by_alias=True, exclude_unset=True))


def require_url(url: str | None, variable_name: str) -> str:
    """Return `url`, or raise a SetupError that names `variable_name` if it is unset."""
    if not url:
        raise SetupError(
            f"{variable_name} is not set and no instance is running in {get_settings().data_dir}. "
            "Set it, or start `earmark up`."
        )
    return url


def _is_instance_running(settings: Settings) -> bool:
    """Check the data directory's file lock, because a killed instance leaves `instance_file`."""
    if not settings.instance_file.exists():
        return False
    try:
        with FileLock(settings.data_dir / "lock", timeout=0):
            return False
    except Timeout:
        return True
