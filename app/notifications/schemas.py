from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from app.core.fields import JsonObject, RequestModel, build_update_field
from app.core.http_client import PublicUrl
from app.core.languages import Language
from app.core.pagination import PageQuery
from app.core.versions import VersionedView
from app.events.schemas import EventTypePattern, EventView

MessageState = Literal["pending", "sent", "unsent"]


DEFAULT_SECRET_OVERLAP_SECONDS = 86400
MAX_SECRET_OVERLAP_SECONDS = 7 * 86400

_EventTypePatterns = Annotated[list[EventTypePattern], Field(min_length=1, max_length=50)]
_URL_DESCRIPTION = "The address to which events are posted."
_TYPES_DESCRIPTION = "The event types to send. `*` is a wildcard, as in `order.*`."
_PAUSED_DESCRIPTION = "While it is set, events are kept, and are sent once it is cleared."


class WebhookRequest(RequestModel):
    url: PublicUrl = Field(description=_URL_DESCRIPTION)
    types: _EventTypePatterns = Field(
        ["order.*", "refund.*", "alert.*"], description=_TYPES_DESCRIPTION
    )


class WebhookUpdateRequest(RequestModel):
    url: PublicUrl = build_update_field(_URL_DESCRIPTION)
    types: _EventTypePatterns = build_update_field(_TYPES_DESCRIPTION)
    is_paused: bool = build_update_field(_PAUSED_DESCRIPTION)


class SecretRotationRequest(RequestModel):
    overlap_seconds: int = Field(
        DEFAULT_SECRET_OVERLAP_SECONDS,
        ge=0,
        le=MAX_SECRET_OVERLAP_SECONDS,
        strict=True,
        description="For this long, messages are signed with the old secret too. 0 ends it now.",
    )


class WebhookView(VersionedView):
    id: int = Field(description="The webhook's id.")
    url: str = Field(description=_URL_DESCRIPTION)
    types: list[str] = Field(description=_TYPES_DESCRIPTION)
    is_paused: bool = Field(description=_PAUSED_DESCRIPTION)
    previous_secret_expires_at: datetime | None = Field(
        description="Until this time, messages are also signed with the replaced secret."
    )
    failures: int = Field(description="The number of failed attempts since the last delivery.")
    disabled_at: datetime | None = Field(
        description="When the receiver responded 410 Gone, or null if the webhook is enabled."
    )


class NewWebhook(WebhookView):
    secret: str = Field(description="The key that verifies signatures. It is shown only once.")


class MessageQuery(PageQuery[UUID]):
    state: MessageState | None = None
    """Selects the messages in one state."""


class MessageView(BaseModel):
    id: UUID
    """The message's id, which a webhook receives as `webhook-id`."""
    state: MessageState
    """Whether the message was delivered, or will be attempted again."""
    content: JsonObject
    """The event for a webhook, or the recipient and text of an e-mail."""
    attempts: int
    """The number of attempts so far."""
    last_error: str | None
    """Why the last attempt failed, if it did."""
    created_at: datetime
    due_at: datetime | None
    """When the next attempt is due, if there is one."""
    sent_at: datetime | None
    """When the message was delivered."""


class EmailContent(BaseModel):
    """The `content` of a message to the mail server."""

    to: str
    subject: str
    body: str
    # The messages of earlier releases lack these two.
    sender_name: str | None = None
    language: Language | None = None


class ReplayRequest(RequestModel):
    id: UUID | None = Field(
        None, description="One `webhook-id`. If omitted, every undelivered message is replayed."
    )


class ReplayResult(BaseModel):
    replayed: int
    """The number of messages that will be sent again."""


class BuyerEventView(EventView):
    """An event as a buyer sees it. Its `data` has only the fields that are not for staff."""


class OrderHistory(BaseModel):
    events: Sequence[EventView | BuyerEventView]
    """The order's events, oldest first."""
    mail: list[MessageView]
    """The e-mail messages about the order."""
