"""The lots that an order's buyer has, and the lots that a return or a void puts goods into.

Goods that left before their product tracked lots belong to its opening lot.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, FieldError, InvalidRequestError, Location
from app.core.messages import _, join_messages
from app.core.money import ZERO
from app.inventory.lot_queries import LOCAL_DATE_SQL, normalize_lot_code
from app.inventory.lot_tracking import fetch_opening_lot_ids
from app.inventory.models import LotStatus
from app.inventory.rules import StockLevel
from app.inventory.schedule import take_in_order
from app.inventory.stock_lots import LockedLots, StockLot
from app.orders.documents import DocumentLineRow
from app.orders.fulfillment_schemas import ReturnLine
from app.orders.lot_selection import check_lot_steps
from app.orders.stock_lines import LockedLine

# Quantities by lot id. The key None is for goods without a lot.
type LotParts = dict[int | None, Decimal]


class _Balance(NamedTuple):
    stock_id: int
    lot_id: int | None
    quantity: Decimal


class _Lot(NamedTuple):
    id: int
    code: str
    is_sellable: bool


class _TrackedLine(NamedTuple):
    stock_id: int
    id: UUID


class ReturnableLot(NamedTuple):
    code: str
    quantity: Decimal


class DeliveredLots:
    """The quantities of `order_id` that are shipped and not returned, by stock row and lot.

    The rows `tracked_stock_ids` track lots now. Voided shipments and returns do not count.
    """

    def __init__(
        self, connection: Connection, order_id: UUID, tracked_stock_ids: Collection[int]
    ) -> None:
        self._opening_lot_ids = (
            fetch_opening_lot_ids(connection, tracked_stock_ids) if tracked_stock_ids else {}
        )
        self._balances: dict[int, LotParts] = defaultdict(dict)
        lot_ids = set(self._opening_lot_ids.values())
        for stock_id, lot_id, quantity in _fetch_balances(connection, order_id):
            # More was returned into a lot than left it only if the goods left without a lot.
            key = lot_id if lot_id and quantity >= 0 else self._opening_lot_ids.get(stock_id)
            balances = self._balances[stock_id]
            balances[key] = balances.get(key, ZERO) + quantity
            if lot_id:
                lot_ids.add(lot_id)
        self._lots = {lot.id: lot for lot in _fetch_lots(connection, order_id, lot_ids)}

    @property
    def lot_ids(self) -> Collection[int]:
        return self._lots.keys()

    def get_lot_code(self, lot_id: int) -> str:
        return self._lots[lot_id].code

    def list_returnable_lots(self, stock_id: int) -> list[ReturnableLot]:
        return [
            ReturnableLot(self.get_lot_code(lot_id), quantity)
            for lot_id, quantity in self._balances[stock_id].items()
            if lot_id and quantity > 0
        ]

    def split_row(self, row: DocumentLineRow) -> LotParts:
        """Return the lots of the stored line `row`."""
        parts: LotParts = {part["lot_id"]: Decimal(part["quantity"]) for part in row.lots}
        if quantity_without_lot := row.quantity - sum(parts.values()):
            lot_id = self._opening_lot_ids.get(row.stock_id)
            parts[lot_id] = parts.get(lot_id, ZERO) + quantity_without_lot
        return parts

    def deduct_parts(self, stock_id: int, parts: LotParts) -> bool:
        """Deduct `parts` from what the buyer has, and return whether the buyer had them all."""
        balances = self._balances[stock_id]
        for lot_id, quantity in parts.items():
            balances[lot_id] = balances.get(lot_id, ZERO) - quantity
        return all(balances[lot_id] >= 0 for lot_id in parts)

    def select_returned_lots(self, index: int, item: ReturnLine, level: StockLevel) -> LotParts:
        """Return the lots of `item`, the request's line `index`, and deduct them."""
        location = ("lines", index, "lots")
        balances = self._balances[level.id]
        if item.lots:
            check_lot_steps(location, level, item.lots, balances.values())
            parts: LotParts = {}
            for lot_index, lot in enumerate(item.lots):
                lot_id = self._find_lot_id((*location, lot_index, "code"), lot.code, level)
                if lot.quantity > balances[lot_id]:
                    detail = _(
                        "At most {quantity} of lot {code} of {sku} has been shipped "
                        "and not yet returned.",
                        quantity=balances[lot_id],
                        code=lot.code,
                        sku=level.sku,
                    )
                    raise ConflictError(ErrorCode.OVER_RETURN, detail)
                parts[lot_id] = lot.quantity
            self.deduct_parts(level.id, parts)
            return parts
        returnable_lots = self.list_returnable_lots(level.id)
        is_ambiguous = len(returnable_lots) > 1 and item.quantity < sum(balances.values())
        if level.tracks_lots and is_ambiguous:
            choices = join_messages(
                ", ",
                (
                    _("{lot} ({quantity})", lot=code, quantity=left)
                    for code, left in returnable_lots
                ),
            )
            message = _(
                "state which lots of {sku} are returned; the order has {choices}",
                sku=level.sku,
                choices=choices,
            )
            raise InvalidRequestError(FieldError(location, "lots_required", message))
        lot_ids = sorted(balances, key=lambda lot_id: not self._is_sellable(lot_id))
        return take_in_order(balances, lot_ids, item.quantity)

    def check_restock(self, parts: LotParts, level: StockLevel) -> None:
        """Raise a ConflictError if restocking `parts` would make an unsellable lot sellable."""
        for lot_id in () if level.tracks_lots else parts:
            if lot_id and not self._is_sellable(lot_id):
                detail = _(
                    "Lot {lot} of {sku} is expired, quarantined or recalled. It can go back on "
                    "hand only if the product tracks lots again.",
                    lot=self.get_lot_code(lot_id),
                    sku=level.sku,
                )
                raise ConflictError(ErrorCode.LOT_NOT_USABLE, detail)

    def _is_sellable(self, lot_id: int | None) -> bool:
        return lot_id is None or self._lots[lot_id].is_sellable

    def _find_lot_id(self, location: Location, code: str, level: StockLevel) -> int:
        for lot_id in self._balances[level.id]:
            if lot_id and normalize_lot_code(self.get_lot_code(lot_id)) == normalize_lot_code(code):
                return lot_id
        message = _("lot {lot!r} of {sku} was not shipped on this order", lot=code, sku=level.sku)
        raise InvalidRequestError(FieldError(location, "lot_not_shipped", message))


def load_delivered_lots(
    connection: Connection, order_id: UUID, lines: Collection[LockedLine]
) -> tuple[DeliveredLots, LockedLots]:
    """Return what the buyer has of the locked `lines`, and the stock of those lots."""
    levels = [level for _, level in lines if level.tracks_lots]
    delivered_lots = DeliveredLots(connection, order_id, [level.id for level in levels])
    return delivered_lots, LockedLots(connection, levels, delivered_lots.lot_ids)


def list_returnable_lots(connection: Connection, order_id: UUID) -> dict[UUID, list[ReturnableLot]]:
    """Return the returnable lots of each line of `order_id` that tracks lots, by line id."""
    select = t"""
        SELECT stock_id, line.id FROM stock_order_lines AS line JOIN stock ON stock.id = stock_id
        JOIN products ON products.id = product_id
        WHERE order_id = {order_id} AND tracks_lots AND shipped > returned
    """
    if not (line_ids := dict(connection.fetch_all(_TrackedLine, select))):
        return {}
    lots = DeliveredLots(connection, order_id, line_ids)
    return {line_id: lots.list_returnable_lots(stock_id) for stock_id, line_id in line_ids.items()}


def resolve_stock_lots(
    lots: LockedLots, level: StockLevel, parts: Mapping[int | None, Decimal]
) -> list[tuple[StockLot | None, Decimal]]:
    """Return the lot for the ledger entry of each of `parts`: none unless `level` tracks lots."""
    return [
        (lots.get_lot(level, lot_id) if lot_id and level.tracks_lots else None, quantity)
        for lot_id, quantity in parts.items()
    ]


def _fetch_balances(connection: Connection, order_id: UUID) -> list[_Balance]:
    return connection.fetch_all(
        _Balance,
        t"""
        WITH lines AS (
            SELECT stock_id, quantity, lots, 1 AS sign
            FROM shipments JOIN shipment_lines ON document_id = id
            WHERE order_id = {order_id} AND voided_at IS NULL
            UNION ALL
            SELECT stock_id, quantity, lots, -1 FROM returns JOIN return_lines ON document_id = id
            WHERE order_id = {order_id} AND voided_at IS NULL
        ), parts AS (
            SELECT stock_id, lot_id, sign * part.quantity AS quantity
            FROM lines, jsonb_to_recordset(lots) AS part (lot_id bigint, quantity numeric)
        )
        SELECT stock_id, lot_id, sum(quantity) AS quantity FROM (
            SELECT * FROM parts
            UNION ALL SELECT stock_id, NULL, sign * quantity FROM lines
            UNION ALL SELECT stock_id, NULL, -quantity FROM parts
        ) AS entries
        GROUP BY 1, 2 HAVING lot_id IS NOT NULL OR sum(quantity) <> 0 ORDER BY 1, 2 NULLS FIRST
        """,
    )


def _fetch_lots(connection: Connection, order_id: UUID, lot_ids: Collection[int]) -> list[_Lot]:
    """Return `lot_ids`, as of the date in the warehouse of `order_id`."""
    if not lot_ids:
        return []
    select = t"""
        SELECT lots.id, lots.code,
               lots.status = {LotStatus.RELEASED:l}
               AND (expires_on < {LOCAL_DATE_SQL:q}) IS NOT TRUE AS is_sellable
        FROM lots, orders JOIN carts ON carts.id = cart_id
        JOIN warehouses ON warehouses.id = warehouse_id
        WHERE lots.id = ANY({list(lot_ids)}) AND orders.id = {order_id}
    """
    return connection.fetch_all(_Lot, select)
