"""The filters and rows of the reports. A filter selects an export, and a query a page of it."""

from datetime import date
from enum import StrEnum, auto
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from app.core.fields import BoundedDate, Code, Money, Number, RequestModel
from app.core.pagination import Page
from app.reports.ranking import RankQuery


class WarehouseFilter(RequestModel):
    warehouse: Code | None = None
    """A warehouse's code. By default, the report covers every warehouse."""


class DeliveryState(StrEnum):
    """The members are in the order of the report's rows."""

    LATE = auto()
    OPEN = auto()
    PARTLY_PICKED = auto()
    UNDATED = auto()
    PICKED = auto()


class DeliveryFilter(WarehouseFilter):
    delivery_date: BoundedDate | None = None
    """By default, each warehouse's local date. Only that date includes late and undated orders."""
    state: DeliveryState | None = None
    """List only the orders in this state. It does not change `counts`."""


class DeliveryQuery(DeliveryFilter, RankQuery):
    pass


class _OrderKey(BaseModel):
    order_id: UUID
    order_number: int
    customer: str | None
    """The customer's ref, or null for a guest."""
    customer_name: str | None
    """The name of the customer or the guest."""
    warehouse: str
    delivery_date: date | None
    """The order's delivery date, if it has one."""


class DeliveryRow(_OrderKey):
    state: DeliveryState
    """An order is `picked` when it has shipped goods and has none left to ship."""
    line_count: int
    """The number of stock lines that are open or have been shipped."""
    open_line_count: int
    """The number of lines that have goods left to ship."""
    shortage_line_count: int
    """The number of lines that are short or backordered."""
    goods_total: Money
    """What the order bills for goods, with tax."""


class DeliveryCounts(BaseModel):
    late: int = 0
    """Orders that have goods left to ship after their delivery date."""
    open: int = 0
    """Orders for the date of which nothing has been shipped."""
    partly_picked: int = 0
    """Orders for the date that have shipped some of their goods."""
    undated: int = 0
    """Orders without a delivery date that have goods left to ship."""
    picked: int = 0
    """Orders with no goods left to ship."""


class DeliveryReport(Page[DeliveryRow]):
    dates: dict[str, date]
    """The date of the report in each warehouse, by code."""
    counts: DeliveryCounts
    """The number of orders in each state, on all pages."""


class ShortageFilter(WarehouseFilter):
    sku: Code | None = None
    customer: Code | None = None


class ShortageQuery(ShortageFilter, RankQuery):
    pass


class ShortageRow(_OrderKey):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the quantities."""
    short: Number
    """The quantity that is allocated, but not on hand."""
    backordered: Number
    """The quantity on backorder, apart from `delayed`."""
    delayed: Number
    """The quantity on backorder, if a late, short or cancelled purchase order affected the line."""
    net: Money
    """The value of these three quantities, before tax."""


class ShortageTotals(BaseModel):
    order_count: int
    """The number of orders with a shortage."""
    line_count: int
    """The number of order lines with a shortage."""
    short_line_count: int
    """The number of lines that are short."""
    backordered_line_count: int
    """The number of lines on backorder, apart from the delayed ones."""
    delayed_line_count: int
    """The number of lines that a purchase order has delayed."""
    short_net: Money
    """The value of the short quantities, before tax."""
    net: Money
    """The value of the short, backordered and delayed quantities, before tax."""


class ShortageReport(Page[ShortageRow]):
    totals: ShortageTotals
    """The totals of all pages."""


class _ProductKey(BaseModel):
    sku: str
    name: str
    """The product's name."""
    unit: str
    """The unit of the quantities."""
    short: Number
    """The sum of the lines' `short`."""
    backordered: Number
    """The sum of the lines' `backordered`."""
    delayed: Number
    """The sum of the lines' `delayed`."""


class _CustomerKey(BaseModel):
    customer: str | None
    """The customer's ref. It is null in the one row for all guests."""
    customer_name: str | None
    """The customer's name."""


class ProductShortageRow(ShortageTotals, _ProductKey):
    pass


class CustomerShortageRow(ShortageTotals, _CustomerKey):
    pass


class SalesFilter(WarehouseFilter):
    start_date: BoundedDate | None = None
    """The first day of the period. By default, the period has 14 days."""
    end_date: BoundedDate | None = None
    """The last day of the period. By default, it is today."""


class SalesQuery(SalesFilter, RankQuery):
    pass


class SalesTotals(BaseModel):
    shipped: Money
    """The value of the shipped goods, before tax."""
    returned: Money
    """The value of the returned goods, before tax."""
    stays: Money
    """The value of the stays that ended, and of the fees for cancelled ones, before tax."""
    net: Money
    """The sales before tax: `shipped` minus `returned` plus `stays`."""
    tax: Money


class _DayKey(BaseModel):
    day: date
    """The local date of the warehouse, or of the rental unit."""


class DailySalesRow(SalesTotals, _DayKey):
    pass


class DailySalesReport(BaseModel):
    start_date: date
    """The first day of the period."""
    end_date: date
    """The last day of the period."""
    items: list[DailySalesRow]
    """One item for each day of the period."""
    totals: SalesTotals
    """The sums of the items."""


class ProductSalesRow(BaseModel):
    kind: Literal["product", "stay"]
    """Whether the row is for a product, or for the stays in a rental unit."""
    code: str
    """The product's SKU, or the rental unit's code."""
    name: str
    """The current name of the product or the rental unit."""
    unit: str
    """The unit of `quantity`. For stays it is `night`."""
    quantity: Number
    """The quantity shipped minus the quantity returned, or the number of nights."""
    net: Money
    """The sales before tax, after returns."""


class ReceivableFilter(RequestModel):
    customer: Code | None = Field(None, description="The customer's ref.")


class ReceivableQuery(ReceivableFilter, RankQuery):
    pass


class DueAmount(BaseModel):
    due_on: date
    """The shipment's UTC date plus the order's payment terms."""
    amount: Money
    """The unpaid amount that is due on that date."""
    is_overdue: bool
    """Whether that date has passed."""


class ReceivableRow(BaseModel):
    customer: str
    customer_name: str
    """The customer's name."""
    balance: Money
    """The unpaid balances of confirmed orders: `delivered`, `stays_and_fees` and `promised`."""
    delivered: Money
    """The part for goods that have been shipped."""
    overdue: Money
    """The part of `delivered` whose due date has passed."""
    stays_and_fees: Money
    """The part for stays and cancellation fees."""
    promised: Money
    """The part for goods that have not been shipped."""


class Receivable(ReceivableRow):
    due_amounts: list[DueAmount] | None = None
    """`delivered`, by due date. It is null unless the request has `customer`."""


class ReceivableTotals(BaseModel):
    customer_count: int
    """The number of customers with an unpaid balance."""
    balance: Money
    """The sum of their `balance`."""
    overdue: Money
    """The sum of their `overdue`."""


class ReceivableReport(Page[Receivable]):
    totals: ReceivableTotals
    """The totals of all pages."""
