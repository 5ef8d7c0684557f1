"""The stock figures that one caller sees: for their warehouse, their shelf life and one date."""

from dataclasses import dataclass
from datetime import datetime
from string.templatelib import Template

from app.accounts.principals import BACK_OFFICE_ROLES, Principal
from app.catalog.warehouses import build_buyer_tables_sql
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError, build_unknown_reference_error
from app.core.messages import _
from app.core.money import ZERO
from app.holds.protocol import BUYER_TERMS_SQL, BuyerTerms
from app.inventory.product_schemas import StockView
from app.inventory.rules import StockLevel
from app.inventory.schedule import Requirement


@dataclass(slots=True, kw_only=True)
class ViewerTerms(BuyerTerms):
    warehouse: str
    now: datetime


def fetch_viewer_terms(
    connection: Connection, principal: Principal, warehouse_code: str | None
) -> ViewerTerms:
    """Return the terms of `principal`. Only staff and integrations may choose `warehouse_code`."""
    if warehouse_code and principal.role in BACK_OFFICE_ROLES:
        terms = fetch_warehouse_terms(connection, warehouse_code)
    else:
        tables = build_buyer_tables_sql(t"customers.id = {principal.customer_id}")
        terms = _fetch_terms(connection, tables)
    if not terms:
        error = build_unknown_reference_error(("warehouse",), "warehouse", warehouse_code)
        raise InvalidRequestError(error)
    if warehouse_code not in (None, terms.warehouse):
        message = _(
            "only the stock of warehouse {code!r} is available to you", code=terms.warehouse
        )
        error = FieldError(("warehouse",), "other_warehouse", message)
        raise InvalidRequestError(error)
    return terms


def fetch_warehouse_terms(connection: Connection, code: str) -> ViewerTerms | None:
    """Return the terms of the warehouse `code`, without those of any customer."""
    return _fetch_terms(connection, t"warehouses LEFT JOIN customers ON false WHERE code = {code}")


def fetch_customer_terms(connection: Connection, condition: Template) -> ViewerTerms | None:
    """Return the terms of the customer that matches `condition`."""
    tables = t"customers JOIN warehouses ON warehouses.id = warehouse_id WHERE {condition:q}"
    return _fetch_terms(connection, tables)


def _fetch_terms(connection: Connection, tables: Template) -> ViewerTerms | None:
    select = t"""
        SELECT warehouses.id AS warehouse_id, code AS warehouse, now(), {BUYER_TERMS_SQL:q}
        FROM {tables:q}
    """
    return connection.fetch_optional(ViewerTerms, select)


def build_stock_view(level: StockLevel, requirement: Requirement) -> StockView:
    return StockView(
        warehouse=level.warehouse,
        on_hand=level.on_hand,
        held=level.held,
        locked=level.locked,
        allocated=level.allocated,
        backordered=level.backordered,
        unsellable=level.unsellable_quantity,
        incoming=sum(level.schedule.incoming.values(), ZERO) if level.schedule else ZERO,
        available=max(ZERO, level.get_free_quantity(requirement)),
        uncovered=level.overcommitted_quantity,
        incoming_available=level.get_incoming_quantity(requirement),
    )
