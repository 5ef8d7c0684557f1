"""What one product could be promised for each of the coming days."""

from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from app.accounts.principals import Principal
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import require_found
from app.core.fields import Code, Number
from app.core.money import ZERO
from app.inventory.availability import build_stock_view, fetch_viewer_terms
from app.inventory.holds import build_stock_id_query
from app.inventory.preview import read_stock_levels
from app.inventory.product_schemas import StockView
from app.inventory.rules import StockLevel, build_requirement
from app.inventory.schedule import Requirement
from app.inventory.schemas import WarehouseQuery

_MAX_PROJECTED_DAYS = 90


class ProjectionQuery(WarehouseQuery):
    days: int = Field(
        14, ge=1, le=_MAX_PROJECTED_DAYS, description="The number of days, starting with today."
    )
    min_shelf_life_days: int = Field(
        0,
        ge=0,
        le=limits.MAX_SHELF_LIFE_DAYS,
        description="Count only stock that is usable for this many days after delivery.",
    )


class SkuProjectionQuery(ProjectionQuery):
    sku: Code


class ProjectedDay(BaseModel):
    delivery_date: date
    """A day in the warehouse's time zone."""
    available: Number
    """The stock on hand that could be promised for that day, including the VIP minimum."""
    incoming_available: Number
    """What purchase orders could supply by that day, besides `available`."""


class ProjectionView(BaseModel):
    sku: str
    warehouse: str
    items: list[ProjectedDay]
    """One item for each day. They describe the same goods, so they cannot be added up."""


class StockOutlook(NamedTuple):
    """One reading of a stock row. With these terms, its counters add up to `stock.available`."""

    stock_id: int
    # It is for the earliest delivery date.
    stock: StockView
    # The free stock that expires before the earliest delivery date.
    expiring_quantity: Decimal
    # What sellable purchase orders have yet to deliver, whether it is promised or not.
    expected_quantity: Decimal
    projection: ProjectionView


def read_stock_outlook(
    connection: Connection, principal: Principal, sku: str, query: ProjectionQuery
) -> StockOutlook:
    """Return the stock of `sku` now and on each day of `query`, if nothing more is ordered."""
    terms = fetch_viewer_terms(connection, principal, query.warehouse)
    select = t"{build_stock_id_query(sku):q} AND warehouse_id = {terms.warehouse_id}"
    stock_id = require_found(connection.fetch_optional_scalar(int, select), "product")
    level = read_stock_levels(connection, [stock_id])[stock_id]
    today = terms.now.astimezone(ZoneInfo(terms.timezone)).date()
    items = [
        _project_day(level, today + timedelta(offset), query.min_shelf_life_days)
        for offset in range(query.days)
    ]
    stock = build_stock_view(level, build_requirement(terms, None, terms.now))
    return StockOutlook(
        stock_id=stock_id,
        stock=stock,
        expiring_quantity=level.available - stock.available,
        expected_quantity=sum(level.schedule.expected.values(), ZERO) if level.schedule else ZERO,
        projection=ProjectionView(sku=level.sku, warehouse=level.warehouse, items=items),
    )


def _project_day(level: StockLevel, day: date, shelf_life_days: int) -> ProjectedDay:
    requirement = Requirement(day, is_scheduled=True, shelf_life_days=shelf_life_days)
    stock = build_stock_view(level, requirement)
    return ProjectedDay(
        delivery_date=day, available=stock.available, incoming_available=stock.incoming_available
    )
