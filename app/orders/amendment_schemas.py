"""The request and the preview of an amendment."""

from typing import Self

from pydantic import Field, model_validator

from app.carts.schemas import DateRuleOverride
from app.core import limits
from app.core.fields import BoundedDate, Name, RequestModel, Total
from app.core.messages import _
from app.inventory.schemas import StockLineRequest


class AmendmentRequest(RequestModel):
    lines: list[StockLineRequest] = Field(
        [],
        max_length=limits.MAX_CART_LINES,
        description="The new quantity of each named product. 0 removes its line. Other lines are "
        "unchanged. A shortage refuses it all, unless `on_shortage` is `backorder` or `trim`.",
    )
    delivery_date: BoundedDate | None = Field(
        None, description="The new date, if it is given. `null` is as soon as possible."
    )
    override_rules: DateRuleOverride = False
    expected_version: int | None = Field(
        None, ge=1, strict=True, description="Nothing changes unless the order has this `version`."
    )
    expected_total: Total | None = Field(
        None, description="Nothing changes unless the order's new gross total equals this."
    )
    reason: Name | None = Field(None, description="It is recorded, and sent to the buyer.")

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.lines and "delivery_date" not in self.model_fields_set:
            raise ValueError(_("an amendment needs lines or delivery_date"))
        return self
