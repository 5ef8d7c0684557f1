"""A batch of a file's valid rows, and the corrections that depend on what is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from app.catalog.pack_schemas import PackableLine
from app.catalog.products import fetch_product_versions, normalize_sku
from app.catalog.schemas import ProductRequest
from app.core.db.connection import Connection
from app.core.errors import FieldError
from app.core.messages import _
from app.core.versions import MISSING_VERSION
from app.spreadsheets.findings import Findings, RowPosition, build_note
from app.spreadsheets.units import normalize_unit


@dataclass
class RowBatch[Row]:
    findings: Findings
    # Whether the file is an export of Shopify or WooCommerce.
    is_vendor_file: bool
    rows: dict[RowPosition, Row] = field(default_factory=dict)
    # The units that a row states, by the field whose cell has them.
    stated_units: dict[RowPosition, dict[str, str]] = field(default_factory=dict)
    # The rows that have an empty cell in a price column.
    positions_without_price: list[RowPosition] = field(default_factory=list)

    def reject_row(self, position: RowPosition, error: FieldError) -> None:
        self.rows.pop(position, None)
        self.findings.add_error(position, error)


class _ProductUnits(NamedTuple):
    sku_key: str
    unit: str
    pack_codes: list[str]


def apply_stated_units(connection: Connection, batch: RowBatch[Any]) -> None:
    """Reject each row that states another unit than its product's, unless that names a pack."""
    rows = {position: batch.rows[position] for position in batch.stated_units}
    if not rows:
        return
    products = _fetch_product_units(connection, rows.values())
    for position, row in rows.items():
        product = products.get(normalize_sku(row.sku))
        if isinstance(row, ProductRequest) and (not product or "unit" in row.model_fields_set):
            product = _ProductUnits("", row.unit, [])
        # The use case reports an unknown SKU.
        if product and (error := _apply_row_units(row, product, batch.stated_units[position])):
            batch.reject_row(position, error)


def resolve_product_rows(connection: Connection, batch: RowBatch[ProductRequest]) -> None:
    _skip_new_products_without_price(connection, batch)
    _reject_skus_without_leading_zeros(connection, batch)
    _keep_stored_unit_spellings(connection, batch)


def _fetch_product_units(connection: Connection, rows: Iterable[Any]) -> dict[str, _ProductUnits]:
    select = t"""
        SELECT sku_key, unit, ARRAY(SELECT jsonb_array_elements(packs) ->> 'code') AS pack_codes
        FROM products WHERE sku_key = ANY({[normalize_sku(row.sku) for row in rows]})
    """
    return {row.sku_key: row for row in connection.fetch_all(_ProductUnits, select)}


def _keep_stored_unit_spellings(connection: Connection, batch: RowBatch[ProductRequest]) -> None:
    """Replace a unit such as `KG` with the stored `kg`, so that it is not a change of unit."""
    if rows := [row for row in batch.rows.values() if row.unit != normalize_unit(row.unit)]:
        products = _fetch_product_units(connection, rows)
        for row in rows:
            product = products.get(normalize_sku(row.sku))
            if product and normalize_unit(product.unit) == normalize_unit(row.unit):
                row.unit = product.unit


def _skip_new_products_without_price(
    connection: Connection, batch: RowBatch[ProductRequest]
) -> None:
    if positions := [each for each in batch.positions_without_price if each in batch.rows]:
        versions = fetch_product_versions(connection, [batch.rows[each] for each in positions])
        for position, version in zip(positions, versions, strict=True):
            if version == MISSING_VERSION:
                message = _(
                    "the row was skipped, because the new product {sku} has no price",
                    sku=batch.rows.pop(position).sku,
                )
                note = build_note("price", message)
                batch.findings.skip_row(position, note)


def _reject_skus_without_leading_zeros(
    connection: Connection, batch: RowBatch[ProductRequest]
) -> None:
    numeric_skus = {
        position: row.sku
        for position, row in batch.rows.items()
        if row.sku.isdigit() and not row.sku.startswith("0")
    }
    padded_skus = _fetch_padded_skus(connection, list(numeric_skus.values()))
    for position, sku in numeric_skus.items():
        if padded_sku := padded_skus.get(sku):
            message = _(
                "{sku} is new, but {padded_sku} exists; a spreadsheet may have dropped its zeros",
                sku=sku,
                padded_sku=padded_sku,
            )
            batch.reject_row(position, FieldError(("sku",), "invalid_cell", message))


def _fetch_padded_skus(connection: Connection, skus: Sequence[str]) -> dict[str, str]:
    """Return the stored SKU with leading zeros, for each of `skus` that is not stored itself.

    The products that this transaction has saved are from the same file, which has kept its zeros.
    """
    if not skus:
        return {}
    select = t"""
        SELECT sku FROM products AS padded
        WHERE sku_key >= '0' AND sku_key < '1' AND ltrim(sku_key, '0') = ANY({skus})
          AND NOT EXISTS (SELECT FROM products WHERE sku_key = ltrim(padded.sku_key, '0'))
          AND xmin <> coalesce(pg_current_xact_id_if_assigned()::xid, '0')
    """
    return {sku.lstrip("0"): sku for sku in connection.fetch_scalars(str, select)}


def _apply_row_units(
    row: Any, product: _ProductUnits, stated_units: dict[str, str]
) -> FieldError | None:
    """Set the pack of `row` if `stated_units` name one. Return the error of an unknown unit."""
    if "quantity" in stated_units and not stated_units.keys() & {"expected_on_hand"}:
        stated_units.pop("unit", None)  # the cell is more specific than the column
    for field_name, stated_unit in stated_units.items():
        unit_key = normalize_unit(stated_unit)
        expected_unit = getattr(row, "pack", None) or product.unit
        if unit_key == normalize_unit(expected_unit):
            continue
        if isinstance(row, PackableLine) and not row.pack:
            packs = (code for code in product.pack_codes if normalize_unit(code) == unit_key)
            if pack_code := next(packs, None):
                row.pack = pack_code
                continue
        return FieldError(
            (field_name,),
            "wrong_unit",
            _(
                "{sku} is counted in {unit!r}, not in {stated_unit!r}",
                sku=row.sku,
                unit=expected_unit,
                stated_unit=stated_unit[:40],
            ),
        )
    return None
