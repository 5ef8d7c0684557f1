"""The base class and the protocol of payloads."""

from dataclasses import dataclass, field
from typing import Protocol, dataclass_transform

from app.events.types import EventType

# The metadata of a field that the stored events of release 0.1.0 lack. OpenAPI makes it optional.
ADDED_AFTER_0_1_0 = {"is_optional": True}


class Event(Protocol):
    """A payload. Its `type` is a class attribute, or a field if several types share the class."""

    @property
    def type(self) -> EventType: ...


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Payload:
    """Makes each subclass a dataclass with keyword-only fields."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True)
