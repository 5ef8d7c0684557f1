"""Saving and reading suppliers."""

from typing import NamedTuple

from sqlalchemy import select

from app.core.db.connection import Connection
from app.core.db.identifiers import (
    IdentifierKind,
    is_identifier_in_use,
    reserve_identifiers,
)
from app.core.db.reports import build_search_filter, fetch_list, fetch_page
from app.core.db.search import fold_text
from app.core.db.versioned_rows import save_versioned_row
from app.core.errors import (
    ConflictError,
    ErrorCode,
    InvalidRequestError,
    build_unknown_reference_error,
    require_found,
)
from app.core.messages import _
from app.core.pagination import Page
from app.core.versions import UNCONDITIONAL, Precondition
from app.events.edits import record_edit
from app.purchasing.models import SupplierRecord
from app.purchasing.supplier_schemas import SupplierQuery, SupplierRequest, SupplierView


class SupplierName(NamedTuple):
    ref: str
    name: str


def save_supplier(
    connection: Connection,
    ref: str,
    request: SupplierRequest,
    precondition: Precondition = UNCONDITIONAL,
) -> SupplierView:
    """Create or update the supplier `ref`. An omitted field keeps its value."""
    reserve_identifiers(connection, IdentifierKind.SUPPLIER, [ref])
    edit = save_versioned_row(connection, SupplierRecord, "ref", ref, request, precondition)
    record_edit(connection, "supplier", edit, ref=ref)
    return read_supplier(connection, ref)


def read_supplier(connection: Connection, ref: str) -> SupplierView:
    """Return the supplier `ref`, or raise a NotFoundError."""
    statement = t"SELECT * FROM suppliers WHERE ref = {ref}"
    return require_found(connection.fetch_optional(SupplierView, statement), "supplier")


def list_suppliers(query: SupplierQuery) -> Page[SupplierView]:
    statement = (
        select(SupplierRecord)
        .where(build_search_filter(query.q, SupplierRecord.name, SupplierRecord.ref))
        .filter_by(**query.model_dump(include={"active"}, exclude_none=True))
    )
    return fetch_page(SupplierView, statement, SupplierRecord.ref.asc(), query)


def list_active_supplier_names() -> list[SupplierName]:
    statement = select(SupplierRecord.ref, SupplierRecord.name).where(SupplierRecord.active)
    return fetch_list(SupplierName, statement.order_by(fold_text(SupplierRecord.name.expression)))


def is_supplier_ref_in_use(connection: Connection, ref: str) -> bool:
    """Return whether a supplier has `ref`, ignoring case."""
    return is_identifier_in_use(connection, IdentifierKind.SUPPLIER, ref)


def get_supplier_id(connection: Connection, ref: str) -> int:
    """Return the id of the supplier `ref`, or raise an error on the field `supplier`."""
    statement = t"SELECT id FROM suppliers WHERE ref = {ref}"
    if (supplier_id := connection.fetch_optional_scalar(int, statement)) is None:
        raise InvalidRequestError(build_unknown_reference_error(("supplier",), "supplier", ref))
    return supplier_id


def require_active_supplier(connection: Connection, supplier_id: int) -> None:
    statement = t"SELECT name FROM suppliers WHERE id = {supplier_id} AND NOT active"
    if name := connection.fetch_optional_scalar(str, statement):
        detail = _("The supplier {name} is inactive, so nothing can be ordered from it.", name=name)
        raise ConflictError(ErrorCode.SUPPLIER_INACTIVE, detail)
