"""Binding the lines of a shipment to lots: by FEFO, or as the picker chose."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, FieldError, InvalidRequestError, Location
from app.core.messages import _, join_with_word
from app.core.money import ZERO
from app.inventory.lot_queries import normalize_lot_code
from app.inventory.models import LotStatus
from app.inventory.order_lines import StockOrderLine
from app.inventory.rules import StockLevel
from app.inventory.schedule import add_quantity
from app.inventory.shortfalls import find_short_claims
from app.inventory.stock_lots import LockedLots, StockLot
from app.orders.fulfillment_schemas import LotQuantity, ShipmentLine
from app.orders.lot_selection import (
    QuantitiesByLot,
    calculate_shortfall,
    check_lot_steps,
    propose_lots,
)


class LotPicker:
    """Selects lots for the lines of one shipment, whose stock rows `levels` are locked."""

    def __init__(self, connection: Connection, levels: Sequence[StockLevel]) -> None:
        self._connection = connection
        self._lots = LockedLots(connection, levels)
        tracked_levels = {level.id: level for level in levels if level.tracks_lots}
        self._short_claims = find_short_claims(connection, tracked_levels.values())

    def select_lots(
        self, index: int, pick: ShipmentLine, line: StockOrderLine, level: StockLevel
    ) -> list[tuple[StockLot, Decimal]]:
        """Return the lots for `pick`, the request's line `index`. `line` must not have it yet."""
        location = ("lines", index, "lots")
        if not level.tracks_lots:
            if pick.lots:
                message = _("{sku} does not track lots", sku=line.sku)
                error = FieldError(location, "lots_not_tracked", message)
                raise InvalidRequestError(error)
            return []
        required_on = level.get_required_on(line.requirement)
        stock_lots = self._lots.list_lots(level)
        [selection] = propose_lots(stock_lots, [(required_on, pick.quantity)])
        if pick.lots:
            check_lot_steps(location, level, pick.lots, (lot.on_hand for lot in stock_lots))
            override = {
                self._find_usable_lot(
                    (*location, lot_index), item, level, required_on
                ).lot_id: item.quantity
                for lot_index, item in enumerate(pick.lots)
            }
            self._check_override(pick, line, level, override, selection)
            selection = override
        elif (usable_quantity := sum(selection.values(), ZERO)) < pick.quantity:
            detail = _(
                "Only {quantity} of {sku} is in released lots that last until {required_on}.",
                quantity=usable_quantity,
                sku=line.sku,
                required_on=required_on,
            )
            raise ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail)
        return [(self._lots.get_lot(level, key), quantity) for key, quantity in selection.items()]

    def _find_usable_lot(
        self, location: Location, item: LotQuantity, level: StockLevel, required_on: date
    ) -> StockLot:
        code_key = normalize_lot_code(item.code)
        lots = self._lots.list_lots(level)
        lot = next((lot for lot in lots if normalize_lot_code(lot.code) == code_key), None)
        if not lot and not self._has_lot_code(level, code_key):
            message = _("{sku} has no lot {lot!r}", sku=level.sku, lot=item.code)
            raise InvalidRequestError(FieldError((*location, "code"), "unknown_lot", message))
        name = _("Lot {lot} of {sku}", lot=lot.code if lot else item.code, sku=level.sku)
        if lot and lot.status != LotStatus.RELEASED:
            detail = (
                _("{name} is recalled.", name=name)
                if lot.status == LotStatus.RECALLED
                else _("{name} is quarantined.", name=name)
            )
            raise ConflictError(ErrorCode.LOT_NOT_USABLE, detail)
        if lot and not lot.is_usable_on(required_on):
            detail = _(
                "{name} lasts until {expires_on}, and this order requires {required_on}.",
                name=name,
                expires_on=lot.expires_on,
                required_on=required_on,
            )
            raise ConflictError(ErrorCode.LOT_NOT_USABLE, detail)
        if not lot or item.quantity > lot.on_hand:
            on_hand = lot.on_hand if lot else ZERO
            detail = _(
                "{name} has only {on_hand} on hand in this warehouse.", name=name, on_hand=on_hand
            )
            raise ConflictError(ErrorCode.INSUFFICIENT_STOCK, detail)
        return lot

    def _has_lot_code(self, level: StockLevel, code_key: str) -> bool:
        statement = t"""SELECT EXISTS (
            SELECT FROM lots JOIN stock USING (product_id)
            WHERE stock.id = {level.id} AND code_key = {code_key}
        )"""
        return self._connection.fetch_scalar(bool, statement)

    def _check_override(
        self,
        pick: ShipmentLine,
        line: StockOrderLine,
        level: StockLevel,
        override: QuantitiesByLot,
        fefo_selection: QuantitiesByLot,
    ) -> None:
        """Raise a ConflictError if `override` serves the remaining promises worse than FEFO does.

        The total alone is not enough: it stays the same if a covered order loses a lot, and a
        short order or a cart gains another.
        """
        lots = [lot for lot in self._lots.list_lots(level) if lot.status == LotStatus.RELEASED]
        required_on = level.get_required_on(line.requirement)
        released_quantity = line.allocated if pick.close else min(pick.quantity, line.allocated)
        all_promises = add_quantity(level.promised_pool.promises, required_on, -released_quantity)
        covered_promises = add_quantity(
            level.sold_pool.promises,
            required_on,
            -min(line.allocated, released_quantity + line.short),
        )
        for claim in self._short_claims:
            if claim.stock_id == level.id and claim.order_id != line.order_id:
                covered_promises = add_quantity(covered_promises, claim.required_on, -claim.short)
        if any(
            calculate_shortfall(lots, override, promises)
            > calculate_shortfall(lots, fefo_selection, promises)
            for promises in (covered_promises, all_promises)
        ):
            parts = (
                _(
                    "{quantity} from lot {lot}",
                    quantity=quantity,
                    lot=self._lots.get_lot(level, lot_id).code,
                )
                for lot_id, quantity in fefo_selection.items()
            )
            detail = _(
                "The chosen lots of {sku} are needed for later dates. Take {proposal}.",
                sku=line.sku,
                proposal=join_with_word(_("and"), parts),
            )
            raise ConflictError(ErrorCode.LOT_PROMISED, detail)
