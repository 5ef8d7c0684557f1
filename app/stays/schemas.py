from datetime import date
from typing import Annotated, ClassVar, Literal, Self, override
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from app.catalog.image_schemas import PhotoFields
from app.core import limits
from app.core.errors import FieldError
from app.core.fields import BoundedDate, Code, Money, Name, RequestModel
from app.core.messages import Message, MessageText, _, build_sentence
from app.core.pagination import Page, PageQuery
from app.holds.schemas import (
    CartLineView,
    HoldState,
    LineChange,
    LineRequest,
    LineTypeName,
    OrderLineView,
    PricedLine,
    describe_price_change,
)
from app.stays.models import BookingKind, NightKind, StayState
from app.stays.rules import StayTerms

RuleOverride = Annotated[
    bool,
    Field(
        description=_(
            "For staff: ignore the minimum and maximum stay, the check-in weekdays, "
            "the maximum of guests, and that the unit is inactive."
        )
    ),
]


class DateRange(RequestModel):
    check_in: BoundedDate
    check_out: BoundedDate

    @property
    def night_count(self) -> int:
        return (self.check_out - self.check_in).days

    @model_validator(mode="after")
    def _validate_night_count(self) -> Self:
        if self.night_count < 1:
            raise ValueError(
                _("check_out must be after check_in ({check_in})", check_in=self.check_in)
            )
        if self.night_count > limits.MAX_STAY_NIGHTS:
            raise ValueError(
                _(
                    "check_out must be at most {max_nights} nights after check_in ({check_in})",
                    max_nights=limits.MAX_STAY_NIGHTS,
                    check_in=self.check_in,
                )
            )
        return self


class StayLineRequest(LineRequest, DateRange):
    kind: Literal[LineTypeName.STAY] = LineTypeName.STAY
    unit: Code
    """The rental unit's code."""
    guests: int = Field(ge=0, le=1000, description="0 removes the line.")
    override_rules: RuleOverride = False


class StayLineChange(LineChange):
    kind: Literal[LineTypeName.STAY] = LineTypeName.STAY
    unit_id: int
    check_in: date
    check_out: date
    guests: int
    terms: StayTerms
    override_rules: bool = False


class Reason(BaseModel):
    """Why a stay cannot be held or booked."""

    code: str
    """Identifies the reason."""
    message: MessageText
    """The reason, for the guest."""

    @classmethod
    def from_error(cls, error: FieldError) -> Self:
        return cls(code=error.code, message=error.message)

    @property
    def sentence(self) -> Message:
        return build_sentence(self.message)


class _StayView(PricedLine):
    unit: str
    """The rental unit's code."""
    name: str
    """The rental unit's name."""
    check_in: date
    check_out: date
    guests: int
    terms: StayTerms
    """The stay's price and conditions."""

    @override
    def to_request(self) -> StayLineRequest:
        return StayLineRequest.model_validate(self, from_attributes=True)


class StayCartLineView(_StayView, CartLineView):
    is_extendable: ClassVar[bool] = False
    at_risk_message: ClassVar[str] = _(
        "These nights have just been booked elsewhere or taken off sale. Please choose other dates."
    )

    kind: Literal[LineTypeName.STAY] = LineTypeName.STAY
    override_rules: bool
    """Whether staff chose to ignore the unit's rules."""
    reason: Reason | None = Field(description="Why an `unavailable` line has no hold.")
    # The terms stored with the line. Without a hold, `terms` has the unit's current ones.
    stored_terms: StayTerms = Field(exclude=True)

    @override
    def is_increased_by(self, change: LineChange) -> bool:
        return self.state != HoldState.HELD

    @override
    def describe_change_since(self, lapsed_line: CartLineView) -> str | None:
        assert isinstance(lapsed_line, StayCartLineView)
        if self.state != HoldState.HELD:
            return self.reason.message if self.reason else _("no longer free")
        price = self.terms.price
        previous_price = lapsed_line.stored_terms.price
        if price != previous_price:
            return describe_price_change(price, previous_price)
        return None


class StayOrderLineView(_StayView, OrderLineView):
    kind: Literal[LineTypeName.STAY] = LineTypeName.STAY
    state: StayState
    """The stay's progress."""


class QuoteQuery(DateRange):
    guests: int = Field(1, ge=1, le=1000)


class SearchQuery(PageQuery[Code], QuoteQuery):
    pass


class OfferView(PhotoFields, _StayView):
    description: str
    """The description that guests see."""
    max_guests: int
    """The maximum number of guests."""
    total: Money
    """The gross price of the stay."""
    is_free: bool
    """Whether the stay can be booked now."""


class StayDates(BaseModel):
    check_in: date
    check_out: date


class _Explanation(BaseModel):
    reasons: list[Reason]
    """Why the stay cannot be booked."""
    alternatives: list[StayDates] = Field(
        description="The nearest earlier and later dates that can be booked, the nearer first."
    )


class QuoteView(_Explanation, OfferView):
    """An offer. It has reasons and alternatives only if it is not free."""


class UnavailableUnitView(_Explanation):
    unit: str
    """The rental unit's code."""
    name: str
    """The rental unit's name."""


class OfferPage(Page[OfferView]):
    unavailable: list[UnavailableUnitView] = Field(
        description="Units that cannot be booked for these dates, if there are few offers."
    )


class NightsQuery(RequestModel):
    first_night: BoundedDate = Field(alias="from")
    """The first night that is included."""
    end: BoundedDate = Field(alias="to", description="The first night that is excluded.")

    @model_validator(mode="after")
    def _validate_night_count(self) -> Self:
        if not 1 <= (self.end - self.first_night).days <= limits.MAX_RANGE_NIGHTS:
            raise ValueError(
                _(
                    "`to` must be 1 to {max_nights:,} nights after `from` ({first_night})",
                    max_nights=limits.MAX_RANGE_NIGHTS,
                    first_night=self.first_night,
                )
            )
        return self


class NightView(BaseModel):
    night: date
    """The date on which the night begins."""
    kind: NightKind
    """What occupies the night."""
    # Only the console uses it.
    booking_id: UUID = Field(exclude=True)


class NightList(BaseModel):
    items: list[NightView]
    """The nights that are not free."""


class BlockRequest(NightsQuery):
    reason: Name | None = None
    """Why the nights are blocked."""


class BookingView(BaseModel):
    id: UUID
    """The booking's id."""
    kind: BookingKind
    """What occupies the nights."""
    check_in: date
    check_out: date
    is_hold: bool
    """Whether the stay is only held, and not confirmed."""
    is_echo: bool = Field(
        description="The closure may only repeat nights that were exported to its channel."
    )
    is_reservation: bool = Field(description="The channel labels the closure as a reservation.")
    order_id: UUID | None
    """The order's id, for an ordered stay."""
    guest: str | None
    """The name of the guest or customer, for a stay."""
    reason: str | None = Field(description="A block's reason, or the name of a closure's channel.")


class BookingList(BaseModel):
    items: list[BookingView]
    """The unit's bookings in the range."""
