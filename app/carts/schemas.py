from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.carts.line_types import AnyCartLineView, AnyLineRequest
from app.carts.models import CartStatus
from app.core import limits
from app.core.fields import BoundedDate, Code, Money, RequestModel
from app.core.messages import MessageText, build_api_message
from app.core.pagination import PageQuery
from app.stays.deposits import ScheduledPayment

DateRuleOverride = Annotated[
    bool,
    Field(
        description="For staff: allow a delivery date despite the cut-off, the weekdays, the "
        "closed dates and the booking horizon."
    ),
]


class NoticeType(StrEnum):
    HOLD_EXPIRING = "hold.expiring"
    HOLD_EXPIRED = "hold.expired"
    HOLD_AT_RISK = "hold.at_risk"
    LINE_WITHDRAWN = "line.withdrawn"
    LINE_LEFT_OUT = "line.left_out"
    LINE_LOWERED = "line.lowered"
    LINE_REPRICED = "line.repriced"
    LINE_DELAYED = "line.delayed"
    CART_MOVED = "cart.moved"
    CART_RESTORED = "cart.restored"


class CartRequest(RequestModel):
    customer: Code | None = Field(None, description="A buyer's key implies the customer.")
    lines: list[AnyLineRequest] = Field([], max_length=limits.MAX_CART_LINES)
    """The first lines to hold."""
    delivery_date: BoundedDate | None = Field(
        None, description="Stock is held for this date. The default is as soon as possible."
    )
    override_rules: DateRuleOverride = False


class CartChangeRequest(RequestModel):
    lines: list[AnyLineRequest] = Field([], max_length=limits.MAX_CART_LINES)
    """The lines to add, replace or remove. Other lines are unchanged."""
    delivery_date: BoundedDate | None = Field(
        None,
        description="If it is given and differs, every stock line is requested again for this "
        "date. `null` is as soon as possible.",
    )
    override_rules: DateRuleOverride = False

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.model_fields_set - {"override_rules"}:
            raise ValueError(build_api_message("a change needs lines or delivery_date"))
        return self


class CartQuery(PageQuery[UUID]):
    mine: bool = Field(
        False,
        description="Only the carts that this key or this user opened through the API. A buyer "
        "token counts as the key that issued it.",
    )
    customer: Code | None = None


class CartSummary(BaseModel):
    id: UUID
    """The cart's id."""
    customer: str | None
    """The customer's ref. `null` for a guest."""
    created_at: datetime


class Notice(BaseModel):
    type: NoticeType
    """What the notice is about."""
    message: MessageText
    """The text for the buyer."""
    lines: list[str] = Field(description="The labels of the lines that the notice concerns.")
    expires_at: datetime | None = None
    """For `hold.expiring`, when the first hold expires."""
    can_extend: bool | None = None
    """For `hold.expiring`, whether a keepalive would extend the holds."""
    # The parts of a `message` that says something different about each line.
    messages_by_label: dict[str, MessageText] = Field({}, exclude=True)


class CartView(BaseModel):
    id: UUID
    """The cart's id."""
    status: CartStatus
    """Only an `open` cart can be changed."""
    customer: str | None
    """The customer's ref. `null` for a guest."""
    order_id: UUID | None = Field(description="The cart's latest order.")
    delivery_date: date | None
    """The date for which stock is held. `null` is as soon as possible."""
    pending_changes: int
    """The number of accepted changes that `lines` does not show yet."""
    lines: list[AnyCartLineView]
    """The stock lines, and then the stays."""
    notices: list[Notice]
    """What the buyer should be told now."""
    net: Money
    tax: Money
    total: Money = Field(description="The gross amount of all requested quantities.")
    due_now: Money = Field(description="What checkout takes if the order is paid by card.")
    schedule: list[ScheduledPayment] = Field(
        description="The balances that are due later if the order is paid by card."
    )
    cap: datetime | None = Field(description="No hold of this cart expires later.")
    token: str | None = Field(None, description="A guest's credential for this cart and its order.")
