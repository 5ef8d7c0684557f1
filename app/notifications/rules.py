"""The outcomes of an attempt to send a message, and the delays and limits that follow from them."""

import random
import re
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple
from uuid import UUID

from app.core.fields import JsonObject

# A message's retry delay doubles from 5 seconds up to an hour, so its attempts span three days.
INITIAL_RETRY_DELAY_SECONDS = 5
MAX_RETRY_DELAY_SECONDS = 3600
MAX_ATTEMPTS = 80
MAX_TARGET_BACKOFF_SECONDS = 60
# Each delay is lengthened by a random share up to this, so that retries do not arrive together.
MAX_JITTER = 0.2
# A target that responds more slowly may be queueing requests, and more of them would time out.
SLOW_RESPONSE_SECONDS = 3

_INCREMENT_AFTER_FAILURE = 0.02
_OVERLOAD_STATUSES = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.GATEWAY_TIMEOUT,
)
# The server is closing the connection (RFC 5321), or requires authentication (RFC 4954).
_SMTP_SERVER_FAULT_CODES = (421, 530, 534, 535, 538)
# Many servers report a refused sender or login only in their reply to RCPT or DATA.
# X.1.7 and X.1.8 are the status codes of a bad sender address (RFC 3463).
_SMTP_SERVER_FAULT_PATTERN = re.compile(
    r"\b[45]\.1\.[78]\b|sender|send ?as\b|from address|not verified|authenticat"
    r"|client host|relay(ing)? (access )?(denied|not permitted)|(unable|not permitted) to relay",
    re.IGNORECASE,
)


class Message(NamedTuple):
    id: UUID
    content: JsonObject
    created_at: datetime
    attempts: int


class Outcome(Enum):
    """Of two failures, the one that is declared later decides what happens to the target."""

    SENT = auto()
    # The target works, but refuses this message permanently.
    REJECTED = auto()
    # The target works, but refuses this message for now.
    DEFERRED = auto()
    # The target failed. It is paused, unless a concurrent attempt ends later and shows it working.
    FAILED = auto()
    # The target is overloaded, and is paused whatever the other attempts show.
    THROTTLED = auto()
    # The target is to be disabled.
    GONE = auto()


class AttemptResult(NamedTuple):
    outcome: Outcome
    error: str | None = None
    retry_after_seconds: float = 0


@dataclass
class SendWindow:
    """The number of concurrent attempts that a target may have, which follows its responses.

    Each quick response adds one, so the size doubles with every round trip, as in TCP's slow start.
    After a failure it grows slowly, because the target may limit its connections.
    """

    size: float
    max_size: int
    increment: float = 1
    # The result that stops new attempts.
    failure: AttemptResult | None = None
    has_target_responded: bool = False

    def record_result(self, result: AttemptResult, duration_seconds: float, is_full: bool) -> None:
        """Adjust the window. It grows only if it `is_full`, since only then was its size tested."""
        is_failure = result.outcome in (Outcome.FAILED, Outcome.THROTTLED, Outcome.GONE)
        if is_failure:
            self.increment = _INCREMENT_AFTER_FAILURE
            self.failure = max(
                result,
                self.failure or result,
                key=lambda failure: (failure.outcome.value, failure.retry_after_seconds),
            )
        else:
            self.has_target_responded = True
            if self.failure and self.failure.outcome is Outcome.FAILED:
                self.failure = None
        if is_failure or duration_seconds > SLOW_RESPONSE_SECONDS:
            self.size = max(self.size - 1, 1)
        elif is_full:
            self.size = min(self.size + self.increment, self.max_size)


def classify_http_status(status: int, has_retry_after: bool) -> Outcome:
    """Return the outcome of a `status` that is not 2xx, as Standard Webhooks defines it."""
    if status == HTTPStatus.GONE:
        return Outcome.GONE
    return Outcome.THROTTLED if status in _OVERLOAD_STATUSES or has_retry_after else Outcome.FAILED


def classify_smtp_refusal(code: int, text: str, recipient: str) -> Outcome:
    """Return the outcome of a negative reply to RCPT or DATA. Its `text` may quote `recipient`."""
    reason = text.lower().replace(recipient.lower(), "")
    if code in _SMTP_SERVER_FAULT_CODES or _SMTP_SERVER_FAULT_PATTERN.search(reason):
        return Outcome.FAILED
    return {4: Outcome.DEFERRED, 5: Outcome.REJECTED}.get(code // 100, Outcome.FAILED)


def calculate_retry_delay(message: Message, result: AttemptResult) -> float | None:
    """Return the seconds until the next attempt of `message`, or None if there is to be none."""
    if result.outcome is Outcome.GONE:
        return 0  # it is sent as soon as the webhook is enabled
    if result.outcome in (Outcome.SENT, Outcome.REJECTED) or message.attempts + 1 >= MAX_ATTEMPTS:
        return None
    return _calculate_delay(INITIAL_RETRY_DELAY_SECONDS * 2**message.attempts, result)


def calculate_target_pause(failure_count: int, failure: AttemptResult) -> float:
    """Return the seconds for which a target is sent nothing after `failure`."""
    return _calculate_delay(min(2**failure_count, MAX_TARGET_BACKOFF_SECONDS), failure)


def _calculate_delay(backoff_seconds: float, result: AttemptResult) -> float:
    delay_seconds = min(max(backoff_seconds, result.retry_after_seconds), MAX_RETRY_DELAY_SECONDS)
    return delay_seconds * random.uniform(1, 1 + MAX_JITTER)
