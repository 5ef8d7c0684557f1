"""Products with their physical quantity, for receiving and counting. No price is read."""

from string.templatelib import Template

from pydantic import BaseModel, Field

from app.catalog.models import DEFAULT_WAREHOUSE_CODE
from app.catalog.products import normalize_sku
from app.catalog.warehouses import get_warehouse_id
from app.core.db.connection import Connection
from app.core.db.search import build_search_condition
from app.core.db.sql import join_sql
from app.core.fields import Code, Number
from app.core.pagination import Page, PageQuery, get_next_cursor


class StockItemQuery(PageQuery[Code]):
    sku: Code | None = None
    q: Code | None = Field(
        None, description="Words of the name, SKU or category. Letter case and accents are ignored."
    )
    warehouse: Code = DEFAULT_WAREHOUSE_CODE


class StockItemView(BaseModel):
    """A product in one warehouse. It has no price, so pickers may read it."""

    sku: str
    name: str
    """The product's name."""
    gtin: str | None
    """The number in the product's barcode, padded to 14 digits."""
    unit: str
    """The unit of the product's quantities, such as `kg`."""
    tracks_lots: bool
    """Whether a receipt or a count of the product needs a lot."""
    warehouse: str
    on_hand: Number
    """The physical quantity. A count sends it as `expected_on_hand`."""


def list_stock_items(connection: Connection, query: StockItemQuery) -> Page[StockItemView]:
    """List the products that track stock and match `query`, by SKU, even if they are inactive."""
    conditions: list[Template] = [t"tracks_stock", t"sku_key > {normalize_sku(query.after or '')}"]
    if query.sku:
        conditions.append(t"sku_key = {normalize_sku(query.sku)}")
    if query.q:
        conditions.append(build_search_condition(t"search_text", query.q))
    select = t"""
        SELECT sku, name, gtin, unit, tracks_lots, {query.warehouse}::text AS warehouse, on_hand
        FROM products JOIN stock ON product_id = products.id
            AND warehouse_id = {get_warehouse_id(connection, query.warehouse)}
        WHERE {join_sql(" AND ", conditions):q} ORDER BY sku_key LIMIT {query.limit + 1}
    """
    items = connection.fetch_all(StockItemView, select)
    next_cursor = get_next_cursor(items, query.limit, lambda item: item.sku)
    return Page(items=items[: query.limit], next=next_cursor)
