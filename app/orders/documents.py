"""Storage of shipments and returns. Each is a row with lines, and is voided rather than deleted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Literal, NamedTuple, TypedDict
from uuid import UUID, uuid7

from app.core.db.connection import Connection
from app.core.db.sql import build_column_list, build_jsonb
from app.core.errors import ConflictError, ErrorCode, require_found
from app.core.messages import _
from app.core.money import format_decimal
from app.orders.fulfillment_schemas import Disposition, ReturnView, ShipmentView
from app.orders.sales_entries import rebuild_sales_entries


class StoredLot(TypedDict):
    lot_id: int
    quantity: str


@dataclass
class DocumentLineRow:
    stock_id: int
    quantity: Decimal
    # The part of `quantity` that has no lot is not listed.
    lots: list[StoredLot]


@dataclass
class ShipmentLineRow(DocumentLineRow):
    close: bool
    fulfilled_quantity: Decimal


@dataclass
class ReturnLineRow(DocumentLineRow):
    disposition: Disposition


class DocumentType[LineT, ViewT](NamedTuple):
    name: Literal["return", "shipment"]
    table: str
    line_table: str
    # The column of `table` that holds the user's text about the document.
    text_column: str
    line_type: type[LineT]
    view_type: type[ViewT]


SHIPMENT = DocumentType(
    "shipment", "shipments", "shipment_lines", "reference", ShipmentLineRow, ShipmentView
)
RETURN = DocumentType("return", "returns", "return_lines", "reason", ReturnLineRow, ReturnView)


def build_stored_lots(quantities_by_lot: Mapping[int | None, Decimal]) -> list[StoredLot]:
    return [
        {"lot_id": lot_id, "quantity": format_decimal(quantity)}
        for lot_id, quantity in quantities_by_lot.items()
        if lot_id
    ]


def insert_document[LineT, ViewT](
    connection: Connection,
    document_type: DocumentType[LineT, ViewT],
    order_id: UUID,
    lines: Sequence[LineT],
    *,
    actor: str,
    text: str | None,
) -> UUID:
    document_id, line_table = uuid7(), document_type.line_table
    columns = build_column_list(_get_line_columns(document_type))
    connection.execute(t"""
        WITH document AS (
            INSERT INTO {document_type.table:i}
                (id, order_id, made_by, {document_type.text_column:i})
            VALUES ({document_id}, {order_id}, {actor}, {text})
        )
        INSERT INTO {line_table:i} (document_id, line_number, {columns:q})
        SELECT {document_id}, ordinality, {columns:q}
        FROM jsonb_populate_recordset(NULL::{line_table:i}, {build_jsonb(lines)}) WITH ORDINALITY
    """)
    rebuild_sales_entries(connection, order_id)
    return document_id


def append_to_last_shipment(
    connection: Connection, order_id: UUID, lines: Sequence[ShipmentLineRow]
) -> None:
    """Add `lines` to the newest shipment of `order_id` that is not voided and has goods."""
    columns = build_column_list(_get_line_columns(SHIPMENT))
    connection.execute(t"""
        WITH target AS (
            SELECT shipments.id AS target_id, max(line_number) AS last_number
            FROM shipments JOIN shipment_lines AS line ON document_id = shipments.id
            JOIN stock ON stock.id = stock_id
            WHERE order_id = {order_id} AND voided_at IS NULL GROUP BY shipments.id
            ORDER BY bool_or(is_tracked AND quantity > 0) DESC, created_at DESC LIMIT 1
        )
        INSERT INTO shipment_lines (document_id, line_number, {columns:q})
        SELECT target_id, last_number + ordinality, {columns:q} FROM target,
        jsonb_populate_recordset(NULL::shipment_lines, {build_jsonb(lines)}) WITH ORDINALITY
    """)
    rebuild_sales_entries(connection, order_id)


def get_document_order_id[LineT, ViewT](
    connection: Connection, document_type: DocumentType[LineT, ViewT], document_id: UUID
) -> UUID:
    statement = t"SELECT order_id FROM {document_type.table:i} WHERE id = {document_id}"
    return require_found(connection.fetch_optional_scalar(UUID, statement), document_type.name)


def mark_document_voided[LineT, ViewT](
    connection: Connection,
    document_type: DocumentType[LineT, ViewT],
    document_id: UUID,
    *,
    actor: str,
    reason: str,
) -> list[LineT]:
    """Mark a document of a locked order as voided, and return its lines."""
    update = t"""
        UPDATE {document_type.table:i}
        SET voided_at = clock_timestamp(), voided_by = {actor}, void_reason = {reason}
        WHERE id = {document_id} AND voided_at IS NULL RETURNING order_id
    """
    if not (order_id := connection.fetch_optional_scalar(UUID, update)):
        detail = (
            _("This shipment has already been voided.")
            if document_type.name == "shipment"
            else _("This return has already been voided.")
        )
        raise ConflictError(ErrorCode.ALREADY_VOIDED, detail)
    rebuild_sales_entries(connection, order_id)
    statement = t"""
        SELECT {build_column_list(_get_line_columns(document_type)):q}
        FROM {document_type.line_table:i} WHERE document_id = {document_id} ORDER BY line_number
    """
    return connection.fetch_all(document_type.line_type, statement)


def list_documents[LineT, ViewT](
    connection: Connection, document_type: DocumentType[LineT, ViewT], order_id: UUID
) -> list[ViewT]:
    """Return the documents of `order_id`, oldest first. The caller checks access to the order."""
    statement = t"""
        SELECT document.*, (
            SELECT coalesce(jsonb_agg(
                to_jsonb(line) || jsonb_build_object(
                    'line_id', order_line.id, 'sku', sku, 'quantity', line.quantity::text,
                    'lots', ARRAY(
                        SELECT part || (
                            SELECT jsonb_build_object('code', code, 'expires_on', expires_on)
                            FROM lots WHERE id = (part ->> 'lot_id')::bigint
                        )
                        FROM jsonb_array_elements(line.lots) AS part
                    )
                )
                ORDER BY line_number
            ), '[]')
            FROM {document_type.line_table:i} AS line JOIN stock_order_lines AS order_line
            ON (order_line.order_id, order_line.stock_id) = (document.order_id, line.stock_id)
            WHERE document_id = document.id
        ) AS lines
        FROM {document_type.table:i} AS document WHERE order_id = {order_id} ORDER BY created_at, id
    """
    return connection.fetch_all(document_type.view_type, statement)


def _get_line_columns[LineT, ViewT](document_type: DocumentType[LineT, ViewT]) -> list[str]:
    return [field.name for field in fields(document_type.line_type)]  # type: ignore[arg-type]
