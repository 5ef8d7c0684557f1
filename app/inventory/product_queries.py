"""Reading products with their stock, as one principal may see them.

These reads use the pool for transactions, because they page by index and preview stale rows.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from string.templatelib import Template

from pydantic import Field, model_validator

from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.catalog.prices import build_price_sql
from app.catalog.products import build_ttl_sql, normalize_sku
from app.core.db.connection import Connection
from app.core.db.search import build_search_condition
from app.core.db.sql import join_sql
from app.core.errors import require_found
from app.core.fields import Code, JsonObject
from app.core.money import ZERO
from app.core.pagination import Page, PageQuery, get_next_cursor
from app.inventory.availability import build_stock_view, fetch_viewer_terms
from app.inventory.formulas import FREE_QUANTITY_SQL
from app.inventory.locking import IS_STALE_SQL
from app.inventory.preview import read_stock_levels
from app.inventory.product_list_query import ProductQuery, split_skus
from app.inventory.product_schemas import (
    BackOfficeProductView,
    ShopCategoryView,
    ShopProductView,
    ShopStockView,
)
from app.inventory.product_sorting import (
    ProductSort,
    SortKey,
    build_after_condition,
    build_order_sql,
    decode_cursor,
    encode_cursor,
)
from app.inventory.rules import UNLIMITED_QUANTITY, build_requirement
from app.inventory.schemas import AvailabilityQuery

# The fewest rows that a list with the filter `available` reads at a time.
_MIN_FILTERED_BATCH_SIZE = 100

type _AnyProductView = BackOfficeProductView | ShopProductView


class _ProductRow(BackOfficeProductView):
    stock_id: int = Field(exclude=True)
    sku_key: str = Field(exclude=True)
    name_key: str = Field(exclude=True)
    has_vip_window: bool = Field(exclude=True)
    has_schedule: bool = Field(exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _nest_stock_columns(cls, columns: JsonObject) -> JsonObject:
        return columns | {"price": columns["customer_price"], "stock": columns}

    def get_sort_key(self, sort: ProductSort) -> SortKey:
        return SortKey(self.price if sort.is_by_price else self.name_key, self.sku_key)

    def to_shop_view(self, *, is_vip: bool) -> ShopProductView:
        quantity = max(ZERO, self.stock.available - (ZERO if is_vip else self.vip_minimum))
        available = quantity - quantity % self.step if self.tracks_stock else UNLIMITED_QUANTITY
        stock = ShopStockView.model_validate(dict(self.stock) | {"available": available})
        return ShopProductView.model_validate(dict(self) | {"stock": stock})


class _ProductReader:
    """Reads the products that `principal` may see, with the stock that `query` selects."""

    def __init__(
        self, connection: Connection, principal: Principal, query: AvailabilityQuery
    ) -> None:
        self._connection, self._principal = connection, principal
        self._terms = fetch_viewer_terms(connection, principal, query.warehouse)
        self._requirement = build_requirement(self._terms, query.delivery_date, self._terms.now)
        self._is_back_office = principal.role in BACK_OFFICE_ROLES
        customer_id = principal.customer_id
        self._is_vip = self._terms.vip
        self._price_sql = build_price_sql(t"{customer_id}")
        self._tables_sql = t"""
            products JOIN stock ON product_id = products.id
                AND warehouse_id = {self._terms.warehouse_id}
        """

    def build_view(self, row: _ProductRow) -> _AnyProductView:
        return row if self._is_back_office else row.to_shop_view(is_vip=self._is_vip)

    def build_availability_condition(self, *, is_available: bool) -> Template:
        """Build a condition for every product whose view may have that availability.

        Only its level can decide for a row that is stale or has a schedule,
        so the caller must check the views too.
        """
        if self._is_back_office:
            has_stock = t"{FREE_QUANTITY_SQL:q} > 0"
        else:
            reserved = t"0" if self._is_vip else t"vip_minimum"
            has_stock = t"{FREE_QUANTITY_SQL:q} - {reserved:q} >= step"
        return t"""(
            ({has_stock:q} OR NOT is_tracked) = {is_available} OR schedule_expires_at IS NOT NULL
            OR (held > 0 OR window_closes_at IS NOT NULL) AND {IS_STALE_SQL:q}
        )"""

    def iterate_rows(
        self,
        conditions: list[Template],
        batch_size: int,
        sort: ProductSort = ProductSort.SKU,
        after: SortKey | None = None,
    ) -> Iterator[_ProductRow]:
        """Yield the rows that match `conditions` and follow `after`, reading them in batches."""
        condition = join_sql(" AND ", [_build_visibility_condition(self._principal), *conditions])
        while True:
            price = t"products.price"
            selection = t"{condition:q} AND {build_after_condition(sort, price, after):q}"
            if sort.is_by_price and self._principal.customer_id:
                price = self._price_sql
                selection = self._build_price_page_condition(condition, batch_size, sort, after)
            select = t"""
                SELECT products.*, {self._price_sql:q} AS customer_price,
                       {build_ttl_sql():q} AS effective_ttl_seconds,
                       stock.id AS stock_id, code AS warehouse, on_hand, held, locked, allocated,
                       backordered, CASE WHEN is_tracked THEN greatest(0, {FREE_QUANTITY_SQL:q})
                           ELSE {UNLIMITED_QUANTITY:l} END AS available,
                       greatest(0, -({FREE_QUANTITY_SQL:q})) AS uncovered,
                       window_closes_at IS NOT NULL AS has_vip_window,
                       schedule_expires_at IS NOT NULL AS has_schedule
                FROM {self._tables_sql:q} JOIN warehouses ON warehouses.id = warehouse_id
                WHERE {selection:q}
                ORDER BY {build_order_sql(sort, price):q} LIMIT {batch_size}
            """
            rows = self._fetch_current_rows(select)
            yield from rows
            if len(rows) < batch_size:
                return
            after = rows[-1].get_sort_key(sort)

    def _fetch_current_rows(self, select: Template) -> list[_ProductRow]:
        """Return the rows of `select`, with their stock as of now and for the requested date."""
        rows = self._connection.fetch_all(_ProductRow, select)
        stock_ids = [row.stock_id for row in rows if row.stock.held or row.has_vip_window]
        dated_ids = [row.stock_id for row in rows if row.has_schedule]
        levels = read_stock_levels(self._connection, dated_ids, stale_candidate_ids=stock_ids)
        for row in rows:
            if level := levels.get(row.stock_id):
                row.stock = build_stock_view(level, self._requirement)
        return rows

    def _build_price_page_condition(
        self, condition: Template, limit: int, sort: ProductSort, after: SortKey | None
    ) -> Template:
        """Build a condition for the next `limit` products at list price, and at an own price.

        No index has both kinds of price, so sorting them together would read every product.
        """

        def select_ids(price: Template, price_condition: Template) -> Template:
            return t"""ARRAY(
                SELECT products.id FROM {self._tables_sql:q}
                WHERE {condition:q} AND {price_condition:q}
                AND {build_after_condition(sort, price, after):q}
                ORDER BY {build_order_sql(sort, price):q} LIMIT {limit}
            )"""

        has_own_price = t"""products.id = ANY(ARRAY(
            SELECT product_id FROM prices WHERE customer_id = {self._principal.customer_id}
        ))"""
        at_list_price = select_ids(t"products.price", t"{self._price_sql:q} = products.price")
        at_own_price = select_ids(self._price_sql, has_own_price)
        return t"products.id = ANY({at_list_price:q} || {at_own_price:q})"


def read_product(
    connection: Connection, principal: Principal, sku: str, query: AvailabilityQuery
) -> _AnyProductView:
    reader = _ProductReader(connection, principal, query)
    rows = reader.iterate_rows([t"sku_key = {normalize_sku(sku)}"], batch_size=1)
    return reader.build_view(require_found(next(rows, None), "product"))


def read_shop_products(
    connection: Connection, buyer: Principal, skus: Collection[str], query: AvailabilityQuery
) -> dict[str, ShopProductView]:
    """Return the products among `skus` that `buyer` may see, by SKU key."""
    reader = _ProductReader(connection, buyer, query)
    sku_keys = [normalize_sku(sku) for sku in skus if "\0" not in sku]
    rows = reader.iterate_rows([t"sku_key = ANY({sku_keys})"], batch_size=len(sku_keys) + 1)
    views = {row.sku_key: reader.build_view(row) for row in rows}
    return {key: view for key, view in views.items() if isinstance(view, ShopProductView)}


def list_products(
    connection: Connection, principal: Principal, query: ProductQuery
) -> Page[_AnyProductView]:
    reader = _ProductReader(connection, principal, query)
    conditions, batch_size = [], query.limit + 1
    if query.category:
        conditions.append(t"category = {query.category}")
    if query.q:
        conditions.append(build_search_condition(t"search_text", query.q))
    if query.skus:
        conditions.append(t"sku_key = ANY({list(map(normalize_sku, split_skus(query.skus)))})")
    if query.available is not None:
        conditions.append(reader.build_availability_condition(is_available=query.available))
        batch_size = max(batch_size, _MIN_FILTERED_BATCH_SIZE)
    after = decode_cursor(query.sort, query.after) if query.after else None
    matching_rows = (
        row
        for row in reader.iterate_rows(conditions, batch_size, query.sort, after)
        if query.available is None
        or query.available == (reader.build_view(row).stock.available > 0)
    )
    rows = list(islice(matching_rows, query.limit + 1))
    next_cursor = get_next_cursor(
        rows, query.limit, lambda row: encode_cursor(query.sort, row.get_sort_key(query.sort))
    )
    return Page(items=[reader.build_view(row) for row in rows[: query.limit]], next=next_cursor)


def list_shop_categories(
    connection: Connection, principal: Principal, query: PageQuery[Code]
) -> Page[ShopCategoryView]:
    """List the categories with a product that `principal` may see, by one index probe for each."""
    select = t"""
        WITH RECURSIVE found (name, position) AS (
            SELECT {query.after or ""}::text, 0
            UNION ALL
            SELECT (
                SELECT category FROM products
                WHERE category > found.name AND {_build_visibility_condition(principal):q}
                ORDER BY category LIMIT 1
            ), position + 1
            FROM found WHERE name IS NOT NULL AND position <= {query.limit}
        )
        SELECT name FROM found WHERE position > 0 AND name IS NOT NULL ORDER BY position
    """
    rows = connection.fetch_all(ShopCategoryView, select)
    next_cursor = get_next_cursor(rows, query.limit, lambda row: row.name)
    return Page(items=rows[: query.limit], next=next_cursor)


def _build_visibility_condition(principal: Principal) -> Template:
    if principal.role in BACK_OFFICE_ROLES:
        return t"true"
    return t"active" if principal.customer_id else t"active AND public"
