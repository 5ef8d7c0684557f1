"""Saving and reading warehouses."""

from string.templatelib import Template
from typing import NamedTuple

from sqlalchemy import select

from app.catalog.models import DEFAULT_WAREHOUSE_CODE, WarehouseRecord
from app.catalog.schemas import WarehouseRequest, WarehouseView
from app.core.db.connection import Connection
from app.core.db.identifiers import (
    IdentifierKind,
    is_identifier_in_use,
    reserve_identifiers,
)
from app.core.db.reports import fetch_list, fetch_page
from app.core.db.versioned_rows import save_versioned_row
from app.core.errors import InvalidRequestError, build_unknown_reference_error, require_found
from app.core.fields import Code
from app.core.pagination import Page, PageQuery
from app.core.versions import Precondition
from app.events.edits import record_edit


class WarehouseName(NamedTuple):
    code: str
    name: str


def upsert_warehouse_row(
    connection: Connection, code: str, request: WarehouseRequest, precondition: Precondition
) -> int:
    """Insert or update the warehouse `code` and return its id. An omitted field keeps its value.

    The caller must hold the catalog lock, and create the warehouse's stock rows.
    """
    reserve_identifiers(connection, IdentifierKind.WAREHOUSE, [code])
    edit = save_versioned_row(connection, WarehouseRecord, "code", code, request, precondition)
    record_edit(connection, "warehouse", edit, code=code)
    return get_warehouse_id(connection, code)


def read_warehouse(connection: Connection, code: str) -> WarehouseView:
    """Return the warehouse `code`, or raise a NotFoundError."""
    statement = t"SELECT * FROM warehouses WHERE code = {code}"
    return require_found(connection.fetch_optional(WarehouseView, statement), "warehouse")


def list_warehouses(query: PageQuery[Code]) -> Page[WarehouseView]:
    return fetch_page(WarehouseView, select(WarehouseRecord), WarehouseRecord.code.asc(), query)


def list_warehouse_names() -> list[WarehouseName]:
    """List every warehouse's code and name, in order of creation."""
    statement = select(WarehouseRecord.code, WarehouseRecord.name).order_by(WarehouseRecord.id)
    return fetch_list(WarehouseName, statement)


def is_warehouse_code_in_use(connection: Connection, code: str) -> bool:
    """Return whether a warehouse has `code`, ignoring case."""
    return is_identifier_in_use(connection, IdentifierKind.WAREHOUSE, code)


def get_warehouse_id(connection: Connection, code: str) -> int:
    """Return the id of the warehouse `code`, or raise an error on the field `warehouse`."""
    statement = t"SELECT id FROM warehouses WHERE code = {code}"
    if (warehouse_id := connection.fetch_optional_scalar(int, statement)) is None:
        raise InvalidRequestError(build_unknown_reference_error(("warehouse",), "warehouse", code))
    return warehouse_id


def build_buyer_tables_sql(customer_condition: Template) -> Template:
    """Build a FROM list of one row: the matching customer, if any, and the supplying warehouse."""
    return t"""
        (SELECT) AS one_row LEFT JOIN customers ON {customer_condition:q}
        JOIN warehouses ON warehouses.id = coalesce(
            customers.warehouse_id,
            (SELECT id FROM warehouses WHERE code = {DEFAULT_WAREHOUSE_CODE:l})
        )
    """
