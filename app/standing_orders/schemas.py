from datetime import date, datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from app.catalog.pack_schemas import PackView
from app.core import limits
from app.core.fields import (
    BoundedDate,
    Code,
    Name,
    Note,
    Number,
    Quantity,
    RequestModel,
    build_update_field,
)
from app.core.messages import MessageText, _, attach_unit
from app.core.pagination import PageQuery
from app.core.stored_messages import parse_message
from app.core.versions import VersionedItem, VersionedView
from app.core.weekdays import Weekday, WeekdayList
from app.inventory.schemas import StockLineRequest
from app.orders.models import OrderStatus, PaymentMethod
from app.standing_orders.models import RunStatus, StandingOrderStatus

type StandingShortagePolicy = Literal["trim", "backorder"]

_WEEKDAYS_DESCRIPTION = "The days of delivery."
_SKIP_DATES_DESCRIPTION = "The delivery dates for which nothing is ordered."


class StandingLineRequest(RequestModel):
    sku: Code
    quantity: Annotated[Quantity, Field(gt=0)]
    """The quantity for each delivery date."""
    pack: Code | None = None
    """The code of one of the product's packs. `quantity` then counts packs."""
    on_shortage: StandingShortagePolicy = "trim"
    """Whether a quantity that is not available is left out, or backordered."""

    def to_stock_request(self) -> StockLineRequest:
        return StockLineRequest(
            sku=self.sku, quantity=self.quantity, pack=self.pack, on_shortage=self.on_shortage
        )


class StoredLine(StandingLineRequest):
    # The size of `pack` when the line was saved. It is shown if the product no longer has the pack.
    saved_pack: PackView | None


class StandingPayment(RequestModel):
    method: Literal[PaymentMethod.INVOICE, PaymentMethod.CARD]
    """How each order is paid."""


_Weekdays = Annotated[WeekdayList, Field(min_length=1)]
_Lines = Annotated[
    list[StandingLineRequest], Field(min_length=1, max_length=limits.MAX_STANDING_ORDER_LINES)
]
_SkipDates = Annotated[list[BoundedDate], Field(max_length=limits.MAX_SKIP_DATES)]


class _StandingOrderLabels(RequestModel):
    name: Name | None = Field(None, description="It tells your standing orders apart.")
    po_number: Code | None = None
    note: Note | None = None
    """The buyer's note on each order."""


class StandingOrderRequest(_StandingOrderLabels):
    customer: Code | None = Field(None, description="A buyer's key implies the customer.")
    weekdays: _Weekdays = Field(description=_WEEKDAYS_DESCRIPTION)
    lines: _Lines
    """The goods to order for each delivery date."""
    skip_dates: _SkipDates = Field([], description=_SKIP_DATES_DESCRIPTION)
    payment: StandingPayment = StandingPayment(method=PaymentMethod.INVOICE)
    """The default is `invoice`."""


class StandingOrderUpdate(VersionedItem, _StandingOrderLabels):
    weekdays: _Weekdays = build_update_field(_WEEKDAYS_DESCRIPTION)
    lines: _Lines = build_update_field("They replace all lines.")
    skip_dates: _SkipDates = build_update_field("They replace all skipped dates.")
    payment: StandingPayment = build_update_field("How each order is paid.")


class SkipRequest(RequestModel):
    delivery_date: BoundedDate
    """The date for which nothing is to be ordered."""


class StandingOrderQuery(PageQuery[UUID]):
    customer: Code | None = None
    status: Literal[StandingOrderStatus.ACTIVE, StandingOrderStatus.PAUSED] | None = None
    """Selects the standing orders in one status."""


class StandingLineView(BaseModel):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The product's unit, such as `kg`."""
    quantity: Number
    """The quantity for each delivery date, in `unit`."""
    pack: PackView | None
    """The pack in which the line is ordered. If it is resized, the number of packs stays."""
    on_shortage: StandingShortagePolicy
    """Whether a quantity that is not available is left out, or backordered."""
    error: MessageText | None
    """Why the line would be left out of an order now, if it would."""


class LineOutcome(BaseModel):
    """What an order has of one line of its standing order."""

    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of `requested`, `ordered` and `backordered`."""
    requested: Number
    """The standing order's quantity."""
    ordered: Number
    """The order's quantity when it was confirmed."""
    backordered: Number
    """The part of `ordered` that was backordered."""
    error: str | None
    """Why the line was invalid. It is `null` for a shortage."""

    def describe_change(self) -> str:
        """Return a sentence for the buyer."""
        name, requested = self.name, attach_unit(self.requested, self.unit)
        if self.error or not self.ordered:
            reason = parse_message(self.error) if self.error else _("it is not available")
            return _(
                "{name}: {requested} left out, because {reason}.",
                name=name,
                requested=requested,
                reason=reason,
            )
        if self.backordered:
            return _(
                "{name}: {quantity} of {requested} on backorder.",
                name=name,
                quantity=self.backordered,
                requested=requested,
            )
        return _(
            "{name}: only {quantity} of {requested} available.",
            name=name,
            quantity=self.ordered,
            requested=requested,
        )


class RunView(BaseModel):
    delivery_date: date
    """The date that the run is for."""
    status: RunStatus
    """What happened, or for an upcoming date, what would happen."""
    run_at: datetime
    """When the run was made, or for an upcoming date, when it is due."""
    message: str | None = None
    """Why there is no order, or why it failed."""
    order_id: UUID | None = None
    order_number: int | None = None
    order_status: OrderStatus | None = None
    """The order's current status."""
    changes: list[LineOutcome] = []
    """The lines that were left out, reduced or backordered."""


class StandingOrderSummary(VersionedView):
    id: UUID
    """The standing order's id."""
    customer: str
    name: str | None
    """The name that the buyer gave it."""
    status: StandingOrderStatus
    """Only an `active` standing order places orders."""
    weekdays: list[Weekday] = Field(description=_WEEKDAYS_DESCRIPTION)
    line_count: int
    """The number of lines."""
    next_delivery_date: date | None
    """The first `scheduled` date in `upcoming`."""
    last_run_status: RunStatus | None
    """The status of the latest run."""
    created_at: datetime


class StandingOrderView(StandingOrderSummary):
    lines: list[StandingLineView]
    """The goods to order for each delivery date."""
    skip_dates: list[date] = Field(description=_SKIP_DATES_DESCRIPTION)
    payment: StandingPayment
    """How each order is paid."""
    po_number: str | None
    note: str | None
    """The buyer's note on each order."""
    upcoming: list[RunView]
    """The next dates that have no run yet. It is empty unless the standing order is `active`."""
    runs: list[RunView]
    """The 10 latest runs, newest first. `GET /standing-orders/{id}/runs` lists all."""
