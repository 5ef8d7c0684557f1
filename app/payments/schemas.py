from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field

from app.core import limits
from app.core.fields import BoundedDate, Code, Id, Money, Name, RequestModel, Total
from app.core.messages import _
from app.core.money import round_to_minor_unit
from app.core.pagination import PageQuery
from app.core.settings import get_settings
from app.core.versions import VersionedView
from app.payments.models import EntryKind

EntryStatus = Literal["pending", "succeeded", "failed", "cancelled", "voided"]

_MAX_BALANCE = limits.MAX_PRICE * limits.MAX_QUANTITY


def _validate_minor_unit(amount: Decimal) -> Decimal:
    if round_to_minor_unit(amount) != amount:
        raise ValueError(
            _(
                "{amount} has more decimal places than {currency}",
                amount=amount,
                currency=get_settings().currency,
            )
        )
    return amount


def _validate_not_future(day: date) -> date:
    """Reject a `day` that has not begun in any time zone."""
    if day > datetime.now(UTC).date() + timedelta(days=1):
        raise ValueError(_("{day} is in the future", day=day))
    return day


class ManualRefundRequest(RequestModel):
    amount: Annotated[Total, Field(gt=0), AfterValidator(_validate_minor_unit)]
    """The amount of money that was transferred."""
    reference: Name | None = Field(None, description=_("Such as the bank transfer's number."))


class ManualPaymentRequest(ManualRefundRequest):
    received_on: Annotated[BoundedDate, AfterValidator(_validate_not_future)] | None = Field(
        None, description=_("The default is today.")
    )


class SettlementRequest(RequestModel):
    expected_balance: (
        Annotated[Money, Field(ge=-_MAX_BALANCE, le=_MAX_BALANCE, decimal_places=4)] | None
    ) = Field(None, description="The current balance. It is required if that is negative.")


class PaymentQuery(PageQuery[Id]):
    order_id: UUID | None = None
    customer: Code | None = None
    kind: EntryKind | None = None
    """Selects one kind of entry."""
    status: EntryStatus | None = None
    """Selects the entries in one status."""


class PaymentEntry(BaseModel):
    id: str
    """The entry's id."""
    order_id: UUID
    order_number: int
    customer: str | None
    kind: EntryKind
    """The kind of entry."""
    method: Literal["card", "hosted", "manual"]
    """How the money was transferred."""
    status: EntryStatus = Field(description="Only a `succeeded` payment or refund moved money.")
    amount: Money
    """The amount of money."""
    currency: str
    reference: str | None = Field(description="The user's reference, or the id at Stripe.")
    reason: str | None
    """The reason that was recorded for the entry."""
    received_on: date | None
    """The date on which a manual payment was received."""
    made_by: str
    created_at: datetime
    voided_id: UUID | None = Field(description="For a void, the entry that it cancels.")


class CardRequest(RequestModel):
    stripe_customer: str = Field(pattern=r"^cus_\w{1,200}$")
    """The id of the customer at Stripe."""
    payment_method: str = Field(pattern=r"^(pm|card)_\w{1,200}$")
    """The id of a payment method that is attached to that customer."""


class CardView(VersionedView):
    has_card: bool
    """Whether the customer has a saved card."""


class CardSetup(BaseModel):
    url: str = Field(description="Redirect the customer to this URL.")
