"""Sending one message as a signed HTTP request."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from standardwebhooks.webhooks import Webhook

from app.core.http_client import HttpRequestError, HttpStatusError, post_body
from app.notifications.rules import AttemptResult, Message, Outcome, classify_http_status


async def send_webhook(url: str, secrets: Sequence[str], message: Message) -> AttemptResult:
    """POST `message` to `url`, signed with each of `secrets` by the Standard Webhooks scheme."""
    webhook_id = str(message.id)
    timestamp = datetime.now(UTC)
    body = json.dumps(message.content).encode()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(timestamp.timestamp())),
        "webhook-signature": " ".join(
            Webhook(secret).sign(webhook_id, timestamp, body) for secret in secrets
        ),
    }
    try:
        await post_body(url, body, headers)
    except HttpStatusError as error:
        outcome = classify_http_status(error.status, error.retry_after_seconds is not None)
        return AttemptResult(outcome, str(error), error.retry_after_seconds or 0)
    except HttpRequestError as error:
        return AttemptResult(Outcome.FAILED, str(error))
    return AttemptResult(Outcome.SENT)
