"""Rate limits that all processes share."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

import redis
import structlog
from flask import request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from app.accounts.principals import Principal
from app.core.broker import BrokerUnavailableError, is_redis_broker, open_broker_connection
from app.core.db.engines import DATABASE_UNAVAILABLE_ERRORS
from app.core.errors import ApiError, ErrorCode
from app.core.messages import _, build_api_message
from app.core.settings import get_settings
from app.operations.rate_limit_counters import increment_counter

logger = structlog.get_logger()

# The limit for one account. One client address has three times as many.
MAX_ATTEMPTS_PER_MINUTE = 10
# The limit for one key and one customer.
MAX_TOKENS_ISSUED_PER_MINUTE = 60

_local_limiter = FixedWindowRateLimiter(MemoryStorage())


def get_client_address() -> str:
    """Return the client's IP address. For IPv6, return its /64, which one subscriber owns."""
    try:
        address = ip_address(str(request.remote_addr))
    except ValueError:
        return str(request.remote_addr)
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return str(address)


def consume_rate_limit(max_per_minute: int, *key_parts: str) -> bool:
    """Count one request for `key_parts`, and return whether it is within `max_per_minute`.

    It is counted in Redis if that is the broker and is available, and otherwise in PostgreSQL.
    """
    limit = RateLimitItemPerMinute(max_per_minute)
    if is_redis_broker():
        with suppress(BrokerUnavailableError), open_broker_connection() as broker_connection:
            limiter = _get_redis_limiter(broker_connection.default_channel.pool)
            return limiter.hit(limit, *key_parts)
    try:
        return increment_counter(limit.key_for(*key_parts)) <= max_per_minute
    except DATABASE_UNAVAILABLE_ERRORS as error:
        logger.warning("rate_limit.counted_per_process", error=str(error))
        return _local_limiter.hit(limit, *key_parts)


def enforce_anonymous_rate_limit() -> None:
    """Count one request for the client's address, and raise an ApiError if it is over the limit."""
    max_per_minute = get_settings().keyless_per_minute
    if not consume_rate_limit(max_per_minute, get_client_address()):
        detail = _(
            "Without a key, the limit is {max_per_minute} requests a minute.",
            max_per_minute=max_per_minute,
        )
        raise ApiError(ErrorCode.RATE_LIMITED, detail)


def enforce_sign_in_rate_limit(email: str) -> None:
    """Count one attempt for the client's address and for `email`, and raise if either is over.

    The two limits slow down both a single client and guessing from many addresses.
    """
    if not (
        consume_rate_limit(3 * MAX_ATTEMPTS_PER_MINUTE, "sign-in from", get_client_address())
        and consume_rate_limit(MAX_ATTEMPTS_PER_MINUTE, "sign-in as", email.lower())
    ):
        raise ApiError(ErrorCode.RATE_LIMITED, _("Too many tries. Wait a minute."))


def enforce_token_rate_limit(token_owner: str) -> None:
    """Count one request for `token_owner`, and raise an ApiError if it is over the limit."""
    max_per_minute = get_settings().token_per_minute
    if not consume_rate_limit(max_per_minute, "token of", token_owner):
        detail = build_api_message(
            "With a token, the limit is {max_per_minute} requests a minute.",
            max_per_minute=max_per_minute,
        )
        raise ApiError(ErrorCode.RATE_LIMITED, detail)


def enforce_token_issue_rate_limit(principal: Principal, customer_id: int) -> None:
    """Count one token that `principal` issues for `customer_id`, and raise if it is over."""
    key_parts = ("tokens issued", str(principal.key_id), str(customer_id))
    if not consume_rate_limit(MAX_TOKENS_ISSUED_PER_MINUTE, *key_parts):
        detail = build_api_message(
            "A key may issue {maximum} tokens a minute for a customer.",
            maximum=MAX_TOKENS_ISSUED_PER_MINUTE,
        )
        raise ApiError(ErrorCode.RATE_LIMITED, detail)


@lru_cache(maxsize=1)
def _get_redis_limiter(pool: redis.ConnectionPool) -> FixedWindowRateLimiter:
    return FixedWindowRateLimiter(RedisStorage("redis://", connection_pool=pool))
