from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import BaseModel, Field, PlainSerializer

from app.core.fields import RequestModel, build_omittable_field
from app.core.http_client import PublicUrl
from app.core.messages import _
from app.core.versions import VersionedView


def _format_utc_timestamp(timestamp: datetime) -> str:
    return f"{timestamp.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


UtcTimestamp = Annotated[datetime, PlainSerializer(_format_utc_timestamp, return_type=str)]


class ChannelCalendarRequest(RequestModel):
    url: PublicUrl | None = build_omittable_field(
        description=_("The URL of the channel's calendar. With `null`, nothing is imported.")
    )
    repeats_exports: bool | None = Field(
        default=None,
        description="Whether the channel lists the nights that it imports in its own calendar. "
        "With `null`, that is learned. If it is omitted, the setting is kept.",
    )
    release_nights: bool = Field(
        default=False,
        description="Confirms that removing the URL puts the channel's nights on sale.",
    )


class BookingWindowView(BaseModel):
    first_night: date
    """The first night that is included."""
    end: date = Field(description="The first night that is excluded.")


class ChannelCalendarView(VersionedView):
    name: str
    """The channel's name."""
    url: str | None
    """The URL of the calendar that is imported, if any."""
    export_url: str = Field(description="A secret URL. Give it only to the channel.")
    is_syncing: bool
    """Whether an import is pending or running."""
    last_attempt_at: UtcTimestamp | None
    """When an import was last attempted."""
    last_success_at: UtcTimestamp | None
    """When an import last succeeded."""
    last_error: str | None
    """Why the last import failed, if it did."""
    labels_reservations: bool = Field(description="Whether it tells reservations from closures.")
    repeats_exports: bool | None = Field(description="The setting. With `null`, it is learned.")
    learned_repeats_exports: bool | None = Field(description="`null` while that is not known.")
    windows: list[BookingWindowView] = Field(
        description="The channel's booking window and notice period, which close nothing here."
    )


class ChannelCalendarList(BaseModel):
    items: list[ChannelCalendarView]
    """The unit's channels."""
