"""Customer-specific prices."""

from collections.abc import Sequence
from decimal import Decimal
from string.templatelib import Template
from typing import NamedTuple, TypedDict

from sqlalchemy import select

from app.catalog.models import CustomerPriceRecord, ProductRecord
from app.catalog.products import normalize_sku
from app.catalog.schemas import PriceRequest, PriceView
from app.core.db.connection import Connection
from app.core.db.locks import lock_catalog
from app.core.db.reports import fetch_page
from app.core.db.sql import build_jsonb
from app.core.errors import (
    build_unknown_reference_error,
    find_duplicate_keys,
    raise_if_errors,
    require_found,
)
from app.core.fields import Id
from app.core.pagination import Page, PageQuery
from app.core.versions import MISSING_VERSION, UNCONDITIONAL, Precondition, check_item_versions
from app.events.edits import build_edit_aggregate_sql, record_statement_edits
from app.events.types import EventType

# The stored row for `new`. OFFSET keeps it a lookup by key, whatever the table's statistics say.
_SELECT_STORED_PRICE = t"""
    SELECT price, version FROM prices
    WHERE customer_id = new.customer_id AND product_id = new.product_id OFFSET 0
"""


class _KeyedId(NamedTuple):
    key: str
    id: int


class _PriceRow(TypedDict):
    customer_id: int
    product_id: int
    price: Decimal | None


def build_price_sql(customer_id: Template) -> Template:
    """Build the price of the row of `products` for the SQL `customer_id`, or its list price."""
    return t"""coalesce(
        (SELECT price FROM prices WHERE customer_id = {customer_id:q} AND product_id = products.id),
        products.price
    )"""


def save_prices(
    connection: Connection,
    requests: Sequence[PriceRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> list[int]:
    """Set or remove prices, and return their versions."""
    lock_catalog(connection)
    return _fetch_versions(connection, upsert_prices(connection, requests, precondition))


def resolve_prices(
    connection: Connection,
    requests: Sequence[PriceRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> list[_PriceRow]:
    """Return the row of each of `requests`, or raise an error for a bad key or a stale version."""
    keys = [(request.customer, normalize_sku(request.sku)) for request in requests]
    refs, sku_keys = (list(set(column)) for column in zip(*keys, strict=True))
    customers = t"SELECT ref AS key, id FROM customers WHERE ref = ANY({refs})"
    products = t"SELECT sku_key AS key, id FROM products WHERE sku_key = ANY({sku_keys})"
    customer_ids = dict(connection.fetch_all(_KeyedId, customers))
    product_ids = dict(connection.fetch_all(_KeyedId, products))

    errors = list(find_duplicate_keys(keys, "sku"))
    for index, (ref, sku_key) in enumerate(keys):
        if ref not in customer_ids:
            location = ("items", index, "customer")
            errors.append(build_unknown_reference_error(location, "customer", ref))
        if sku_key not in product_ids:
            location = ("items", index, "sku")
            errors.append(build_unknown_reference_error(location, "SKU", requests[index].sku))
    raise_if_errors(errors)

    rows = [
        _PriceRow(customer_id=customer_ids[ref], product_id=product_ids[key], price=request.price)
        for (ref, key), request in zip(keys, requests, strict=True)
    ]
    if precondition.is_set or any(request.expected_version is not None for request in requests):
        check_item_versions(requests, _fetch_versions(connection, rows), precondition)
    return rows


def upsert_prices(
    connection: Connection,
    requests: Sequence[PriceRequest],
    precondition: Precondition = UNCONDITIONAL,
) -> list[_PriceRow]:
    """Set each price, or remove it if it is None. The caller must hold the catalog lock."""
    rows = resolve_prices(connection, requests, precondition)
    event_type = t"""CASE
        WHEN is_created THEN {EventType.PRICE_CREATED:l}
        WHEN price IS NULL THEN {EventType.PRICE_REMOVED:l} ELSE {EventType.PRICE_UPDATED:l}
    END"""
    key_arguments = t"""
        'customer', (SELECT ref FROM customers WHERE id = customer_id),
        'sku', (SELECT sku FROM products WHERE id = product_id)
    """
    statement = t"""
        WITH edits AS MATERIALIZED (
            SELECT customer_id, product_id, new.price, stored.price IS NULL AS is_created,
                   coalesce(stored.version, 0) + 1 AS version,
                   CASE WHEN stored.price IS NULL THEN '{{}}' ELSE ARRAY['price'] END AS changed
            FROM jsonb_populate_recordset(NULL::prices, {build_jsonb(rows)}) AS new
            LEFT JOIN LATERAL ({_SELECT_STORED_PRICE:q}) AS stored ON true
            WHERE new.price IS DISTINCT FROM stored.price
        ), saved AS (
            INSERT INTO prices (customer_id, product_id, price, version)
            SELECT customer_id, product_id, price, version FROM edits
            ON CONFLICT (customer_id, product_id)
                DO UPDATE SET price = excluded.price, version = excluded.version
        )
        SELECT {build_edit_aggregate_sql(event_type, key_arguments):q} FROM edits
    """
    record_statement_edits(connection, statement)
    return rows


def read_price(connection: Connection, customer_id: int, sku: str) -> PriceView:
    """Return the customer's own price of `sku`, or raise a NotFoundError."""
    statement = t"""
        SELECT sku, name, products.price AS list_price, prices.price, prices.version
        FROM products JOIN prices ON product_id = id
        WHERE sku_key = {normalize_sku(sku)} AND customer_id = {customer_id}
          AND prices.price IS NOT NULL
    """
    return require_found(connection.fetch_optional(PriceView, statement), "price")


def list_prices(customer_id: int, query: PageQuery[Id]) -> Page[PriceView]:
    statement = (
        select(
            ProductRecord.sku,
            ProductRecord.name,
            ProductRecord.price.label("list_price"),
            CustomerPriceRecord.price,
            CustomerPriceRecord.version,
        )
        .join(CustomerPriceRecord)
        .where(CustomerPriceRecord.customer_id == customer_id)
        .where(CustomerPriceRecord.price.is_not(None))
    )
    return fetch_page(PriceView, statement, CustomerPriceRecord.product_id.asc(), query)


def _fetch_versions(connection: Connection, rows: Sequence[_PriceRow]) -> list[int]:
    """Return the version of each of `rows`, or MISSING_VERSION if it has no price."""
    statement = t"""
        SELECT CASE WHEN stored.price IS NULL THEN {MISSING_VERSION:l} ELSE stored.version END
        FROM jsonb_populate_recordset(NULL::prices, {build_jsonb(rows)}) WITH ORDINALITY AS new
        LEFT JOIN LATERAL ({_SELECT_STORED_PRICE:q}) AS stored ON true ORDER BY ordinality
    """
    return connection.fetch_scalars(int, statement)
