"""Writes to products and categories.

A change to a product can affect stock, so its use case is in app/inventory/products.py.
"""

from collections.abc import Sequence
from decimal import Decimal
from math import ceil, floor
from string.templatelib import Template
from typing import Literal, NamedTuple

from psycopg.types.json import Jsonb
from sqlalchemy import select

from app.catalog.models import CategoryRecord
from app.catalog.schemas import CategoryRequest, CategoryView, ProductRequest
from app.core.db.connection import Connection
from app.core.db.locks import lock_catalog
from app.core.db.reports import fetch_page
from app.core.db.sql import build_column_list, build_jsonb, render_sql
from app.core.db.versioned_rows import build_changed_names_sql, save_versioned_row
from app.core.errors import require_found
from app.core.fields import Code
from app.core.pagination import Page, PageQuery
from app.core.settings import get_settings
from app.core.versions import MISSING_VERSION, UNCONDITIONAL, Precondition
from app.events.edits import build_edit_aggregate_sql, record_edit, record_statement_edits
from app.events.log import record_selected_events
from app.events.types import EventType

TunedSetting = Literal["ttl_seconds", "vip_minimum"]

# The condition that the row of `products` has a pinned TTL that has not ended.
IS_TTL_PINNED_SQL = t"""(
    products.ttl_seconds IS NOT NULL AND (ttl_until IS NULL OR ttl_until > statement_timestamp())
)"""

_EDITABLE_NAMES = [
    name for name in ProductRequest.model_fields if name not in ("sku", "expected_version")
]
_EDITABLE_COLUMNS = build_column_list(_EDITABLE_NAMES)
# The fields in which `edited` differs from `stored`.
_CHANGED_NAMES_SQL = render_sql(
    build_changed_names_sql("stored", "edited", [*_EDITABLE_NAMES, "tuned_ttl_seconds"])
)
_UPDATE_EVENTS_SQL = build_edit_aggregate_sql(t"{EventType.PRODUCT_UPDATED:l}", t"'sku', sku")
_DEFAULTS = ProductRequest(sku="-", name="-", price=Decimal()).model_dump(mode="json")
_COLUMN_BY_SETTING: dict[TunedSetting, str] = {
    "ttl_seconds": "tuned_ttl_seconds",
    "vip_minimum": "vip_minimum",
}


class TunedValue(NamedTuple):
    product_id: int
    setting: TunedSetting
    value: Decimal


class _KeyedVersion(NamedTuple):
    sku_key: str
    version: int


def normalize_sku(sku: str) -> str:
    """Return the lookup key of `sku`. SKUs are case-insensitive."""
    return sku.casefold()


def calculate_guest_limit(
    guest_max_quantity: Decimal, min_quantity: Decimal, step: Decimal
) -> Decimal:
    """Return the most that a guest may order: whole steps, and at least the smallest valid order.

    Otherwise the default of 20 would take a product that is sold by 100 grams off sale.
    """
    return step * max(floor(guest_max_quantity / step), ceil(min_quantity / step), 1)


def is_sku_in_use(connection: Connection, sku: str) -> bool:
    statement = t"SELECT EXISTS (SELECT FROM products WHERE sku_key = {normalize_sku(sku)})"
    return connection.fetch_scalar(bool, statement)


def fetch_product_versions(connection: Connection, requests: Sequence[ProductRequest]) -> list[int]:
    """Return the version of the product of each of `requests`, or MISSING_VERSION."""
    sku_keys = [normalize_sku(request.sku) for request in requests]
    select = t"SELECT sku_key, version FROM products WHERE sku_key = ANY({sku_keys})"
    versions = dict(connection.fetch_all(_KeyedVersion, select))
    return [versions.get(sku_key, MISSING_VERSION) for sku_key in sku_keys]


def build_ttl_sql() -> Template:
    """Build the effective TTL of the row of `products`: pinned, tuned, category or default."""
    return t"""coalesce(
        CASE WHEN {IS_TTL_PINNED_SQL:q} THEN products.ttl_seconds END,
        tuned_ttl_seconds,
        (SELECT ttl_seconds FROM categories WHERE name = products.category),
        {get_settings().ttl_seconds}
    )"""


def insert_product_rows(connection: Connection, requests: Sequence[ProductRequest]) -> None:
    """Insert products, without waiting for a result. The caller must hold the catalog lock."""
    defaults = t"SELECT jsonb_populate_record(NULL::products, {build_jsonb(_DEFAULTS)})"
    connection.execute(t"""
        INSERT INTO products (sku, sku_key, {_EDITABLE_COLUMNS:q})
        SELECT sku, sku_key, {_EDITABLE_COLUMNS:q}
        FROM jsonb_populate_recordset(({defaults:q}), {_serialize_requests(requests)})
    """)
    skus = build_jsonb([request.sku for request in requests])
    events = t"""
        jsonb_array_elements({skus}) AS sku, LATERAL (VALUES (
            {EventType.PRODUCT_CREATED:l},
            jsonb_build_object('sku', sku, 'version', 1, 'changed', '[]'::jsonb)
        )) AS new (type, data)
    """
    record_selected_events(connection, events)


def update_product_rows(connection: Connection, requests: Sequence[ProductRequest]) -> None:
    """Update products, without waiting for a result. The caller must hold the catalog lock.

    An omitted field keeps its value, so a price list cannot reset a unit or a VIP minimum. A new
    category clears the tuned TTL.
    """
    statement = t"""
        WITH items AS (
            SELECT item, (SELECT id FROM products WHERE sku_key = item ->> 'sku_key') AS existing_id
            FROM jsonb_array_elements({_serialize_requests(requests)}) AS item
        ), edits AS MATERIALIZED (
            SELECT edited, {_CHANGED_NAMES_SQL:q} AS changed
            FROM items JOIN products AS stored ON id = existing_id,
            jsonb_populate_record(stored, CASE
                WHEN item ? 'category' AND item ->> 'category' IS DISTINCT FROM stored.category
                THEN item || '{{"tuned_ttl_seconds": null}}' ELSE item
            END) AS edited
        ), updated AS (
            UPDATE products SET version = version + 1, ({_EDITABLE_COLUMNS:q}, tuned_ttl_seconds)
                = (SELECT {_EDITABLE_COLUMNS:q}, tuned_ttl_seconds FROM (SELECT (edited).*) AS new)
            FROM edits WHERE id = (edited).id AND changed <> '{{}}'
            RETURNING sku, version, changed
        )
        SELECT {_UPDATE_EVENTS_SQL:q} FROM updated
    """
    record_statement_edits(connection, statement)


def set_tuned_values(connection: Connection, values: Sequence[TunedValue]) -> None:
    """Write `values` to their products. The caller must hold the catalog lock."""
    for setting, column in _COLUMN_BY_SETTING.items():
        if rows := [value._asdict() for value in values if value.setting == setting]:
            new_values = t"""
                SELECT * FROM jsonb_to_recordset({build_jsonb(rows)})
                    AS new (product_id bigint, value numeric)
            """
            _update_column(connection, column, new_values)


def fetch_tuned_value(
    connection: Connection, product_id: int, setting: TunedSetting
) -> Decimal | None:
    column = _COLUMN_BY_SETTING[setting]
    statement = t"SELECT {column:i}::numeric FROM products WHERE id = {product_id}"
    return connection.fetch_optional_scalar(Decimal, statement)


def save_category(
    connection: Connection,
    name: str,
    ttl_seconds: int | None,
    precondition: Precondition = UNCONDITIONAL,
) -> CategoryView:
    """Set the TTL of the category `name`. A changed TTL clears its products' tuned TTLs."""
    lock_catalog(connection)
    request = CategoryRequest(ttl_seconds=ttl_seconds)
    edit = save_versioned_row(connection, CategoryRecord, "name", name, request, precondition)
    record_edit(connection, "category", edit, name=name)
    if edit.is_created or edit.changed:
        new_values = t"""
            SELECT id AS product_id, NULL::bigint AS value FROM products WHERE category = {name}
        """
        _update_column(connection, "tuned_ttl_seconds", new_values)
    return CategoryView(name=name, ttl_seconds=ttl_seconds, version=edit.version)


def read_category(connection: Connection, name: str) -> CategoryView:
    """Return the category `name`, or raise a NotFoundError if it has never been saved."""
    statement = t"SELECT * FROM categories WHERE name = {name}"
    return require_found(connection.fetch_optional(CategoryView, statement), "category")


def list_categories(query: PageQuery[Code]) -> Page[CategoryView]:
    return fetch_page(CategoryView, select(CategoryRecord), CategoryRecord.name.asc(), query)


def _serialize_requests(requests: Sequence[ProductRequest]) -> Jsonb:
    """Return the fields that each of `requests` sets, and its `sku_key`."""
    return build_jsonb(
        [
            request.model_dump(mode="json", exclude_unset=True)
            | {"sku_key": normalize_sku(request.sku)}
            for request in requests
        ]
    )


def _update_column(connection: Connection, column: str, new_values: Template) -> None:
    """Set `column` from `new_values`, a SELECT of `product_id` and `value`, and record events."""
    statement = t"""
        WITH updated AS (
            UPDATE products SET {column:i} = value, version = version + 1
            FROM ({new_values:q}) AS new WHERE id = product_id AND {column:i} IS DISTINCT FROM value
            RETURNING sku, version, ARRAY[{column:l}] AS changed
        )
        SELECT {_UPDATE_EVENTS_SQL:q} FROM updated
    """
    record_statement_edits(connection, statement)
