"""Validating requested movements, and finding their stock rows without a lock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple, Protocol

from app.catalog.packs import convert_packs
from app.catalog.products import normalize_sku
from app.core.db.connection import Connection
from app.core.errors import (
    ConflictError,
    ErrorCode,
    FieldError,
    Location,
    build_unknown_reference_error,
    raise_if_errors,
)
from app.core.messages import _
from app.inventory.formulas import FREE_QUANTITY_SQL
from app.inventory.rules import calculate_handling_step, check_quantity_step
from app.inventory.schemas import MovementKind
from app.inventory.stock_tracking import build_untracked_error


class Movement(Protocol):
    """A `MovementRequest` or an imported count. A count without `expected_on_hand` overwrites."""

    @property
    def sku(self) -> str: ...
    @property
    def kind(self) -> MovementKind: ...
    @property
    def quantity(self) -> Decimal: ...
    @property
    def expected_on_hand(self) -> Decimal | None: ...
    @property
    def warehouse(self) -> str: ...
    @property
    def to_warehouse(self) -> str | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def lot(self) -> str | None: ...
    @property
    def expires_on(self) -> date | None:
        """None if it is not given, and NO_EXPIRY if the lot is stated never to expire."""


class StockRow(NamedTuple):
    """A stock row as it was read without a lock."""

    id: int
    product_id: int
    sku_key: str
    warehouse: str
    timezone: str
    sku: str
    step: Decimal
    weight_tolerance: Decimal
    is_tracked: bool
    tracks_lots: bool
    has_schedule: bool
    on_hand: Decimal
    available: Decimal


class ResolvedMovement(NamedTuple):
    location: Location
    request: Movement
    # The request's stock row, followed by a transfer's destination.
    rows: list[StockRow]
    # The rows to lock. A movement that can add a lot needs every row of its product.
    lock_ids: list[int]


# Stock rows by SKU key, then by warehouse code.
type _StockBySku = dict[str, dict[str, StockRow]]


def resolve_movements(
    connection: Connection, requests: Sequence[Movement], list_name: str = "items"
) -> list[ResolvedMovement]:
    """Validate `requests`, and find their stock rows. An error is located in `list_name`."""
    requests = convert_packs(connection, requests, list_name)
    stock_by_sku = _fetch_stock_rows(connection, requests)
    raise_if_errors(_find_errors(stock_by_sku, requests, list_name))
    movements = []
    for index, request in enumerate(requests):
        row_by_code = stock_by_sku[normalize_sku(request.sku)]
        rows = [row_by_code[code] for code in (request.warehouse, request.to_warehouse) if code]
        can_add_lot = request.lot and request.kind in ("receipt", "count")
        lock_ids = [row.id for row in (row_by_code.values() if can_add_lot else rows)]
        movements.append(ResolvedMovement((list_name, index), request, rows, lock_ids))
    return movements


def calculate_change(request: Movement, on_hand: Decimal) -> Decimal:
    """Return by how much `request` changes its stock row or lot, which has `on_hand`."""
    if request.kind == "count":
        return request.quantity - on_hand
    return request.quantity if request.kind == "receipt" else -request.quantity


def find_conflict(
    movement: ResolvedMovement, on_hand: Decimal, available: Decimal
) -> FieldError | None:
    """Return the error, if any, that prevents `movement`, given the quantities of its row or lot.

    A write-off or a count records a loss that has happened, so it may reduce reserved stock. A
    transfer may move only `available` stock.
    """
    request = movement.request
    if request.expected_on_hand not in (None, on_hand):
        code = ErrorCode.STALE_COUNT
        message = _("{name} has {on_hand} on hand, not the {expected_on_hand} expected.")
    elif request.kind == "write_off" and request.quantity > on_hand:
        code = ErrorCode.INSUFFICIENT_STOCK
        message = _("{name} has {on_hand} on hand; {quantity} cannot be written off.")
    elif request.kind == "transfer" and request.quantity > available:
        code = ErrorCode.INSUFFICIENT_STOCK
        message = _("{name} has {on_hand} on hand, of which {available} is available to transfer.")
    else:
        return None
    sku = movement.rows[0].sku
    message = message.with_parameters(
        name=_("Lot {lot} of {sku}", lot=request.lot, sku=sku) if request.lot else sku,
        on_hand=on_hand,
        available=available,
        quantity=request.quantity,
        expected_on_hand=request.expected_on_hand,
    )
    return FieldError(movement.location, code, message)


def raise_if_conflicts(conflicts: Sequence[FieldError]) -> None:
    """Raise a ConflictError with those of `conflicts` that have the code of the first."""
    if conflicts:
        errors = [conflict for conflict in conflicts if conflict.code == conflicts[0].code]
        raise ConflictError(ErrorCode(errors[0].code), errors[0].message, field_errors=errors)


def _fetch_stock_rows(connection: Connection, requests: Sequence[Movement]) -> _StockBySku:
    select = t"""
        SELECT stock.id, product_id, sku_key, code AS warehouse, timezone, sku, step, tracks_lots,
               weight_tolerance, is_tracked, schedule_expires_at IS NOT NULL AS has_schedule,
               on_hand, greatest(0, {FREE_QUANTITY_SQL:q}) AS available
        FROM products
        JOIN stock ON product_id = products.id JOIN warehouses ON warehouses.id = warehouse_id
        WHERE sku_key = ANY({list({normalize_sku(request.sku) for request in requests})})
    """
    stock_by_sku: _StockBySku = defaultdict(dict)
    for row in connection.fetch_all(StockRow, select):
        stock_by_sku[row.sku_key][row.warehouse] = row
    return stock_by_sku


def _find_errors(
    stock_by_sku: _StockBySku, requests: Sequence[Movement], list_name: str
) -> Iterator[FieldError]:
    for index, request in enumerate(requests):
        if not (rows := stock_by_sku.get(normalize_sku(request.sku))):
            yield build_unknown_reference_error((list_name, index, "sku"), "SKU", request.sku)
            continue
        codes = {"warehouse": request.warehouse, "to_warehouse": request.to_warehouse}
        for name, code in codes.items():
            if code and code not in rows:
                yield build_unknown_reference_error((list_name, index, name), "warehouse", code)
        row = rows.get(request.warehouse) or next(iter(rows.values()))
        step = calculate_handling_step(row.step, row.weight_tolerance)
        location = (list_name, index, "quantity")
        if not row.is_tracked:
            yield build_untracked_error((list_name, index, "sku"), row.sku)
        # A changed step or tolerance can leave a fraction on hand, which must still be removable.
        elif (request.kind == "receipt" or request.quantity % step != row.on_hand % step) and (
            error := check_quantity_step(location, row.sku, step, request.quantity)
        ):
            yield error
