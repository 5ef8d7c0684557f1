"""The requests and results of cancelling an order, and of changing one of its stays."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from app.core.fields import BoundedDate, Code, Money, Name, RequestModel, Total
from app.core.messages import _
from app.orders.models import OrderStatus
from app.orders.schemas import OrderView
from app.stays.schemas import DateRange


class CancellationQuery(RequestModel):
    waive_fees: bool = Field(False, description="For staff: charge no cancellation fee.")


class CancelRequest(CancellationQuery):
    reason: Name | None = None
    """Why this is done. It is recorded."""
    expected_total: Total | None = Field(
        None, description="Nothing changes unless the remaining charge is this preview's `total`."
    )


class StayEndQuery(RequestModel):
    no_show: bool = Field(False, description="The guest never arrived.")
    check_out: BoundedDate | None = Field(
        None, description="The date on which the guest left. The default is today."
    )
    waive_fees: bool = Field(False, description="Charge nothing for the unused nights.")

    @model_validator(mode="after")
    def _validate_no_show(self) -> Self:
        if self.no_show and self.check_out:
            raise ValueError(
                _(
                    "a no-show has no check-out date, but {check_out} is given",
                    check_out=self.check_out,
                )
            )
        return self


class StayEndRequest(StayEndQuery, CancelRequest):
    pass


class CancellationPreview(BaseModel):
    """The state of the order after a cancellation, a no-show or an early departure."""

    status: OrderStatus
    """The status that the order would have."""
    total: Money = Field(description="The remaining charge: fees, and what is not cancelled.")
    fee: Money = Field(description="The gross amount that is kept for the nights being freed.")
    refund: Money
    """The amount that would be refunded."""
    balance_due: Money = Field(description="The part of `total` that is unpaid.")


class StayMoveQuery(DateRange):
    unit: Code | None = Field(None, description="The default is the current unit.")
    guests: int | None = Field(None, ge=1, le=1000)
    override_rules: bool = Field(
        False, description="Ignore rules such as the minimum stay. The nights must still be free."
    )


class StayMoveRequest(StayMoveQuery):
    expected_total: Total | None = Field(
        None, description="The move is refused unless the order's new total equals this."
    )


class StayMoveResult(BaseModel):
    difference: Money = Field(description="Gross. It is due if positive, and refunded if negative.")
    order: OrderView
    """The order after the move."""
