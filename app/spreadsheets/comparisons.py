"""Pairing the valid rows of each kind of import with the values that are stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from string.templatelib import Template
from typing import Any, NamedTuple
from uuid import UUID

from psycopg.rows import dict_row
from pydantic import BaseModel

from app.accounts.principals import Principal
from app.carts.line_types import validate_lines
from app.carts.locking import get_cart
from app.carts.reductions import get_changed_quantities, read_requested_quantities
from app.catalog.pack_schemas import PackRequest
from app.catalog.packs import convert_packs
from app.catalog.products import normalize_sku
from app.catalog.schemas import PriceRequest, ProductRequest
from app.core.db.connection import Connection
from app.core.db.sql import build_column_list
from app.core.money import ZERO
from app.inventory.schemas import StockLineRequest
from app.purchasing.product_settings import resolve_purchasing_settings
from app.purchasing.schemas import PurchaseOrderLineRequest
from app.purchasing.supplier_schemas import PurchasingSettingsRequest
from app.spreadsheets.import_targets import fetch_on_hand_quantities, get_count_key
from app.spreadsheets.schemas import CountRow, CustomerRow, ImportKind

_UNCOMPARED_FIELDS = frozenset({"sku", "ref", "expected_version"})


class RowComparison(NamedTuple):
    # The values that identify the row to a person, such as a customer's ref and a SKU.
    keys: tuple[str, ...]
    # None if the row creates something.
    old_values: Mapping[str, object] | None
    # Only the fields that the row sets. None if the row removes something.
    new_values: Mapping[str, object] | None


type RowComparer[Row] = Callable[[Connection, list[Row]], Iterable[RowComparison]]


def get_row_comparer(kind: ImportKind) -> RowComparer[Any]:
    match kind:
        case "products":
            return _compare_products
        case "prices":
            return _compare_prices
        case "customers":
            return _compare_customers
        case "counts":
            return _compare_counts


def compare_cart_lines(
    principal: Principal, cart_id: UUID, connection: Connection, rows: list[StockLineRequest]
) -> Iterator[RowComparison]:
    cart = get_cart(connection, principal, cart_id)
    old_quantities = read_requested_quantities(connection, cart)
    for sku, quantity in get_changed_quantities(validate_lines(connection, cart, rows)).items():
        yield _compare_line(sku, old_quantities.get(sku), quantity)


def compare_purchase_order_lines(
    purchase_order_id: UUID, connection: Connection, rows: list[PurchaseOrderLineRequest]
) -> Iterator[RowComparison]:
    select = t"""
        SELECT sku_key AS key, quantity FROM purchase_order_lines
        JOIN stock ON stock.id = stock_id JOIN products ON products.id = product_id
        WHERE purchase_order_id = {purchase_order_id}
    """
    stored = _fetch_values_by_key(connection, select)
    for row in convert_packs(connection, rows):
        old_quantity = stored.get(normalize_sku(row.sku), {}).get("quantity")
        yield _compare_line(row.sku, old_quantity, row.quantity)


def compare_purchasing_settings(
    connection: Connection, rows: list[PurchasingSettingsRequest]
) -> Iterator[RowComparison]:
    for row, (old, new) in zip(rows, resolve_purchasing_settings(connection, rows), strict=True):
        names = _get_set_values(row)
        old_values, new_values = (
            {name: getattr(each, name) for name in names} for each in (old, new)
        )
        yield RowComparison((old.sku,), old_values, new_values)


def _compare_line(sku: str, old_quantity: Decimal | None, quantity: Decimal) -> RowComparison:
    """Compare a line of a cart or a purchase order, in which a quantity of 0 means no line."""
    old_values = {"quantity": old_quantity} if old_quantity else None
    return RowComparison((sku,), old_values, {"quantity": quantity} if quantity else None)


def _compare_products(
    connection: Connection, rows: list[ProductRequest]
) -> Iterator[RowComparison]:
    sku_keys = [normalize_sku(row.sku) for row in rows]
    columns = build_column_list(sorted({"sku", *_list_set_fields(rows)}))
    select = t"SELECT sku_key AS key, {columns:q} FROM products WHERE sku_key = ANY({sku_keys})"
    stored = _fetch_values_by_key(connection, select)
    for sku_key, row in zip(sku_keys, rows, strict=True):
        old_values, new_values = stored.get(sku_key), _get_set_values(row)
        if old_values and "packs" in new_values:
            old_values["packs"] = [PackRequest.model_validate(each) for each in old_values["packs"]]
        yield RowComparison((row.sku,), old_values, new_values)


def _compare_prices(connection: Connection, rows: list[PriceRequest]) -> Iterator[RowComparison]:
    refs, sku_keys = [row.customer for row in rows], [normalize_sku(row.sku) for row in rows]
    select = t"""
        SELECT ordinality AS key, (
            SELECT price FROM prices
            WHERE customer_id = (SELECT id FROM customers WHERE ref = new.ref)
              AND product_id = (SELECT id FROM products WHERE sku_key = new.sku_key)
        ) FROM unnest({refs}::text[], {sku_keys}::text[]) WITH ORDINALITY AS new (ref, sku_key)
    """
    stored = _fetch_values_by_key(connection, select)
    for ordinality, row in enumerate(rows, 1):
        old_values = None if stored[ordinality]["price"] is None else stored[ordinality]
        new_values = None if row.price is None else {"price": row.price}
        yield RowComparison((row.customer, row.sku), old_values, new_values)


def _compare_customers(connection: Connection, rows: list[CustomerRow]) -> Iterator[RowComparison]:
    select = t"""
        SELECT ref AS key, customers.*, warehouses.code AS warehouse
        FROM customers JOIN warehouses ON warehouses.id = warehouse_id
        WHERE ref = ANY({[row.ref for row in rows]})
    """
    stored = _fetch_values_by_key(connection, select)
    for row in rows:
        if old_values := stored.get(row.ref):
            old_values |= old_values["address"] or {}
        yield RowComparison((row.ref,), old_values, _get_set_values(row))


def _compare_counts(connection: Connection, rows: list[CountRow]) -> Iterator[RowComparison]:
    on_hand_by_key = fetch_on_hand_quantities(connection, [row.sku for row in rows])
    for row in rows:
        keys = (row.sku, row.warehouse, row.lot) if row.lot else (row.sku, row.warehouse)
        old_values = {"on_hand": on_hand_by_key.get(get_count_key(row), ZERO)}
        yield RowComparison(keys, old_values, {"on_hand": row.quantity})


def _list_set_fields(rows: Sequence[BaseModel]) -> set[str]:
    return {*row.model_fields_set for row in rows} - _UNCOMPARED_FIELDS


def _get_set_values(row: BaseModel) -> dict[str, object]:
    return {name: getattr(row, name) for name in row.model_fields_set - _UNCOMPARED_FIELDS}


def _fetch_values_by_key(connection: Connection, select: Template) -> dict[object, dict[str, Any]]:
    """Return the rows of `select`, whose columns depend on the file, by their column `key`."""
    cursor = connection.driver.cursor(row_factory=dict_row)
    return {row["key"]: row for row in cursor.execute(select).fetchall()}
