"""Base models of the requests, queued changes and views of both line types."""

from abc import abstractmethod
from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import ClassVar
from uuid import UUID

from pydantic import BaseModel, Field

from app.core.fields import Money, RequestModel
from app.core.messages import Message, MessageText, _
from app.core.money import Amount


class LineTypeName(StrEnum):
    """The line types, in lock order."""

    STOCK = auto()
    STAY = auto()


class HoldState(StrEnum):
    HELD = auto()
    PARTIAL = auto()
    UNAVAILABLE = auto()
    WAITING = auto()
    LAPSED = auto()


class LineRequest(RequestModel):
    """A line as the caller sent it."""

    kind: LineTypeName
    """The line's type. If it is omitted, the other fields determine it."""


class LineChange(BaseModel):
    """A validated and priced line request. Its fields are stored in `cart_changes`."""

    kind: LineTypeName
    label: str
    removes: bool


class PricedLine(BaseModel):
    # Identifies the line in messages. It is unique within a cart or an order.
    label: str = Field(exclude=True)
    net: Money
    tax: Money

    @property
    def amount(self) -> Amount:
        return Amount(self.net, self.tax)

    @abstractmethod
    def to_request(self) -> LineRequest:
        """Build the request that would order this line again."""


class CartLineView(PricedLine):
    kind: LineTypeName
    """The line's type."""
    state: HoldState
    """How much of the line is held."""
    expires_at: datetime | None
    """When the hold expires, if there is one."""
    is_on_sale: bool = Field(exclude=True)
    is_expiring: bool = Field(exclude=True)
    # The hold has not lapsed, but the stock or nights behind it are no longer all available.
    is_at_risk: bool = Field(exclude=True)
    # How the price differs from the one at which the line was held, if it does.
    price_change: MessageText | None = Field(None, exclude=True)
    # What the line lost when its cart moved to another warehouse, if anything.
    relocation_loss: MessageText | None = Field(None, exclude=True)
    # What the line lost because a purchase order was late, short or cancelled, if anything.
    delivery_loss: MessageText | None = Field(None, exclude=True)
    # The reason that staff gave, if the line is lapsed because they released its hold.
    release_reason: str | None = Field(None, exclude=True)

    at_risk_message: ClassVar[str]
    is_extendable: ClassVar[bool]

    @property
    def is_renewable(self) -> bool:
        """Whether the line may be held again without the buyer's request."""
        return self.state == HoldState.LAPSED and self.is_on_sale and not self.release_reason

    @abstractmethod
    def is_increased_by(self, change: LineChange) -> bool:
        """Return whether `change` to this line would make the cart hold more."""

    @abstractmethod
    def describe_change_since(self, lapsed_line: CartLineView) -> str | None:
        """Describe how this restored line differs from `lapsed_line`, or return None."""


class OrderLineView(PricedLine):
    kind: LineTypeName
    """The line's type."""
    id: UUID
    """The line's id."""
    # The number and the time of the changes that were made without the order's lock.
    version: int = Field(0, exclude=True)
    updated_at: datetime | None = Field(None, exclude=True)


def describe_price_change(price: Decimal, previous_price: Decimal) -> Message:
    return _(
        "now {price:money}, was {previous_price:money}", price=price, previous_price=previous_price
    )
