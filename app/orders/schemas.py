from datetime import date, datetime
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, Field

from app.carts.line_types import AnyLineRequest, AnyOrderLineView
from app.carts.schemas import DateRuleOverride
from app.core import limits
from app.core.addresses import Address
from app.core.fields import BoundedDate, Code, Email, Id, Money, Name, Note, RequestModel, Total
from app.core.languages import Language
from app.core.pagination import PageQuery
from app.inventory.schemas import StockOrderLineView
from app.orders.failure_schemas import OrderFailure
from app.orders.models import OrderStatus, PaymentMethod
from app.orders.rules import PaymentStatus
from app.stays.deposits import ScheduledPayment


class Contact(RequestModel):
    name: Name
    """The guest's name."""
    email: Email
    """The address that receives e-mail about the order."""
    phone: Code | None = None
    """The guest's telephone number."""


class PaymentRequest(RequestModel):
    method: PaymentMethod
    """How the order is paid."""


class CheckoutRequest(RequestModel):
    payment: PaymentRequest | None = Field(
        None, description="The default is `invoice` for a customer, and `hosted` for a guest."
    )
    expected_total: Total | None = Field(
        None, description="The order fails unless its gross total equals this."
    )
    contact: Contact | None = Field(None, description="Required if the cart has no customer.")
    delivery_address: Address | None = Field(None, description="The default is the customer's.")
    delivery_date: BoundedDate | None = Field(
        None, description="The default is the cart's, or else as soon as possible."
    )
    override_rules: DateRuleOverride = False
    external_id: Code | None = Field(
        None, description="Your own reference. It is unique among orders that have not failed."
    )
    po_number: Code | None = None
    note: Note | None = None
    """The buyer's note on the order."""
    language: Language | None = None
    """The language of Stripe's page, and of e-mails unless the customer's `locale` decides it."""


class OrderRequest(CheckoutRequest):
    customer: Code | None = Field(None, description="A buyer's key implies the customer.")
    lines: list[AnyLineRequest] = Field(min_length=1, max_length=limits.MAX_CART_LINES)
    """The stock lines and stays to order."""


class PaymentView(BaseModel):
    method: PaymentMethod
    """How the order is paid."""
    status: PaymentStatus
    """Whether the money has arrived."""
    paid: Money = Field(description="The amount received, minus refunds and lost disputes.")
    refunded: Money = Field(description="The refunds that have succeeded.")
    refund_pending: Money = Field(description="The refunds that Stripe has not completed yet.")
    disputed: Money = Field(description="The amount of the open disputes.")
    balance: Money = Field(description="Owed by the buyer, or if negative, to the buyer.")
    due_now: Money = Field(
        description="What the buyer owes, apart from the balances of stays that are due later."
    )
    schedule: list[ScheduledPayment] = Field(
        description="The unpaid balances of the stays that were booked with a deposit."
    )
    action_url: str | None = Field(description="Where the buyer pays, or approves the payment.")
    deadline: datetime | None
    """While the order is `awaiting_payment`, when the payment times out."""


class OrderView(BaseModel):
    id: UUID
    """The order's id."""
    number: int = Field(description="An ascending number for people. It may have gaps.")
    version: int = Field(description="It rises with every change to this view.")
    status: OrderStatus
    """The order's progress. `paid` means only that the payment step has passed."""
    cart_id: UUID
    customer: str | None
    """The customer's ref. `null` for a guest."""
    contact: Contact | None
    """The guest's contact details."""
    lines: list[AnyOrderLineView] = Field(description="Empty while the order is `queued`.")
    net: Money | None
    tax: Money | None
    total: Money | None = Field(description="The gross amount. A cancellation reduces it.")
    currency: str
    failure: OrderFailure | None
    """Why the order failed, if it did."""
    payment: PaymentView
    """What was paid, and what is owed."""
    delivery_address: Address | None
    """Where the goods are delivered."""
    delivery_date: date | None
    """The date of delivery. `null` is as soon as possible."""
    earliest_delivery_date: date | None
    """For goods with no `delivery_date`, the first valid date when they were ordered."""
    cut_off_at: datetime | None
    """Until when the buyer may cancel or amend the goods. With `null`, there is no time limit."""
    standing_order_id: UUID | None
    """The standing order that placed this order, if one did."""
    external_id: str | None = Field(description="The reference that the caller gave the order.")
    po_number: str | None
    note: str | None
    """The buyer's note on the order."""
    created_at: datetime
    updated_at: datetime
    confirmed_at: datetime | None
    """When the order was confirmed, if it was."""

    @property
    def has_open_goods(self) -> bool:
        return any(
            line.allocated or line.incoming or line.backordered
            for line in self.lines
            if isinstance(line, StockOrderLineView)
        )


class OrderQuery(PageQuery[UUID]):
    q: Name | None = Field(
        None, description="A number, an id, a reference, or a customer's or guest's name."
    )
    external_id: Code | None = Field(None, description="The exact reference, in any status.")
    status: OrderStatus | None = None
    """Selects the orders in one status."""
    number: Id | None = None
    """Selects the order with this number."""
    customer: Code | None = None
    po_number: Code | None = None
    delivery_date: date | None = None
    """Selects the orders for one delivery date."""
    since: AwareDatetime | None = Field(None, description="Placed at or after this time.")


class OrderStatusesRequest(RequestModel):
    ids: list[UUID] = Field(max_length=limits.MAX_PAGE_ITEMS)
    """The ids of the orders."""


class OrderStatusView(BaseModel):
    id: UUID
    """The order's id."""
    status: OrderStatus
    """The order's progress. `paid` means only that the payment step has passed."""
    failure: OrderFailure | None
    """Why the order failed, if it did."""


class OrderStatusList(BaseModel):
    items: list[OrderStatusView]
    """The orders that were found, in the order of `ids`."""
    unknown: list[UUID]
    """The ids of orders that do not exist, or that the caller may not read."""
