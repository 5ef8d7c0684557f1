"""Rewriting the refs and warehouse codes of imported rows to their stored spelling."""

from typing import Any

from app.catalog.warehouses import WarehouseName
from app.core.db.connection import Connection
from app.core.db.identifiers import IdentifierKind, match_identifiers
from app.core.errors import FieldError
from app.core.messages import _
from app.spreadsheets.row_batches import RowBatch


def resolve_price_rows(connection: Connection, batch: RowBatch[Any]) -> None:
    _resolve_column(connection, batch, "customer", IdentifierKind.CUSTOMER)


def resolve_supplier_rows(connection: Connection, batch: RowBatch[Any]) -> None:
    _resolve_column(connection, batch, "supplier", IdentifierKind.SUPPLIER)


def resolve_customer_rows(connection: Connection, batch: RowBatch[Any]) -> None:
    _resolve_column(connection, batch, "ref", IdentifierKind.CUSTOMER)
    _resolve_column(connection, batch, "warehouse", IdentifierKind.WAREHOUSE)
    warehouses = _fetch_warehouses(connection)
    _reject_unknown_warehouses(batch, warehouses)


def resolve_count_rows(connection: Connection, batch: RowBatch[Any]) -> None:
    """Match each `warehouse` with a code or, failing that, with the name of one warehouse."""
    _resolve_column(connection, batch, "warehouse", IdentifierKind.WAREHOUSE)
    warehouses = _fetch_warehouses(connection)
    locations = {row.warehouse for row in batch.rows.values()}
    code_by_location = {}
    for location in locations - {warehouse.code for warehouse in warehouses}:
        codes = [code for code, name in warehouses if name.casefold() == location.casefold()]
        if len(codes) == 1:
            code_by_location[location] = codes[0]
        elif batch.is_vendor_file and len(locations) == len(warehouses) == 1:
            code_by_location[location] = code = warehouses[0].code
            message = _(
                "the location {location!r} is read as the only warehouse, {code!r}",
                location=location,
                code=code,
            )
            batch.findings.add_file_note(message)
    for row in batch.rows.values():
        if row.warehouse in code_by_location:
            row.warehouse = code_by_location[row.warehouse]
    _reject_unknown_warehouses(batch, warehouses)


def _resolve_column(
    connection: Connection, batch: RowBatch[Any], field_name: str, kind: IdentifierKind
) -> None:
    values = {position: getattr(row, field_name) for position, row in batch.rows.items()}
    matches = match_identifiers(connection, kind, filter(None, values.values()))
    for position, value in values.items():
        if match := matches.get(value):
            if error := match.find_ambiguity((field_name,)):
                batch.reject_row(position, error)
            elif match.spelling != value:
                setattr(batch.rows[position], field_name, match.spelling)


def _fetch_warehouses(connection: Connection) -> list[WarehouseName]:
    return connection.fetch_all(WarehouseName, t"SELECT code, name FROM warehouses ORDER BY id")


def _reject_unknown_warehouses(batch: RowBatch[Any], warehouses: list[WarehouseName]) -> None:
    codes = [warehouse.code for warehouse in warehouses]
    for position, row in list(batch.rows.items()):
        if row.warehouse and row.warehouse not in codes:
            error = FieldError(
                ("warehouse",),
                "unknown_reference",
                _(
                    "unknown warehouse {value!r}; the codes are {codes}",
                    value=row.warehouse,
                    codes=", ".join(codes),
                ),
            )
            batch.reject_row(position, error)
