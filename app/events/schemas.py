import fnmatch
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, computed_field

from app.core.fields import Id, JsonObject, Name, PageLimit, RequestModel
from app.core.messages import _
from app.core.pagination import PageQuery
from app.events.alert_messages import format_alert_message
from app.events.types import AlertType, EventType


def _validate_type_pattern(pattern: str) -> str:
    """Reject a `pattern` that matches no event type, since a typo would silently match nothing."""
    if fnmatch.filter(EventType, pattern):
        return pattern
    same_prefix_types = fnmatch.filter(EventType, f"{pattern.partition('.')[0]}.*")
    prefixes = dict.fromkeys(f"{event_type.partition('.')[0]}.*" for event_type in EventType)
    choices = ", ".join(same_prefix_types or prefixes)
    raise ValueError(
        _(
            "no event type matches {pattern!r}; the choices are {choices}",
            pattern=pattern,
            choices=choices,
        )
    )


EventTypePattern = Annotated[
    str,
    Field(pattern=r"^[a-z_.*]+$", max_length=50, examples=["order.*"]),
    AfterValidator(_validate_type_pattern),
]


def _validate_type_patterns(patterns: str) -> str:
    for pattern in patterns.split(","):
        _validate_type_pattern(pattern)
    return patterns


class CursorQuery(RequestModel):
    after: str = Field(
        "",
        pattern=r"^(now|[0-9]{1,18}-[0-9]{1,18})?$",
        description="The `next` value of the previous page, or `now` to skip all that is past.",
    )
    limit: PageLimit = 100


class FeedQuery(CursorQuery):
    type: Annotated[str, AfterValidator(_validate_type_patterns)] = Field(
        "*",
        pattern=r"^[a-z_.*]{1,50}(,[a-z_.*]{1,50}){0,49}$",
        description="Event types, separated by commas. `*` is a wildcard.",
        examples=["order.*,stock.moved"],
    )


class EventView(BaseModel):
    id: int
    """The event's unique id. Ids do not always ascend, and need 64 bits."""
    type: str
    """What happened. It determines the fields of `data`."""
    at: datetime
    """When it happened."""
    data: JsonObject
    """The event's payload."""


class EventPage(BaseModel):
    items: list[EventView]
    """The events, in the order of the feed."""
    next: str
    """Pass it as `after`, now or later, to continue."""


class AlertQuery(PageQuery[Id]):
    state: Literal["open", "resolved"] = "open"
    """Selects the open or the resolved alerts."""
    type: AlertType | None = None
    """Selects one type of alert."""
    cause: Name | None = Field(None, description="With `type`, this selects one group.")


class AlertView(BaseModel):
    id: int
    """The alert's id."""
    type: AlertType
    """The kind of problem."""
    subject: str
    """What the alert is about, such as an order's id."""
    cause: str = Field(description="The open alerts with the same type and cause are a group.")
    parameters: JsonObject = Field(description="The current values that `message` reports.")
    raised_at: datetime
    """When the alert was raised."""
    updated_at: datetime
    resolved_at: datetime | None
    """When the alert was resolved. `null` while it is open."""
    resolved_by: str | None
    """The name of the user, key or process that resolved the alert."""
    resolution: str | None
    """How the alert was resolved."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def message(self) -> str:
        """The problem, in a sentence for staff."""
        return format_alert_message(self.type, self.parameters)


class AlertGroupView(AlertView):
    """The newest open alert of a group."""

    group_size: int
    """The number of open alerts in the group."""


class AlertGroupResolution(BaseModel):
    resolved: int
    """The number of alerts that were resolved."""
