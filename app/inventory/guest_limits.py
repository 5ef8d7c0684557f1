"""The limit on the quantity of a product that the guests' carts of one IP address may hold."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from app.catalog.products import calculate_guest_limit
from app.core import limits
from app.core.db.connection import Connection
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import ZERO
from app.holds.expiry import IS_LAPSED_SQL
from app.holds.protocol import CartContext
from app.inventory.cart_lines import LockedCartLines, StockCartLine
from app.inventory.locking import LockedStockLevels


class GuestUsage(NamedTuple):
    stock_id: int
    guest_max_quantity: Decimal
    min_quantity: Decimal
    step: Decimal
    held_by_other_carts: Decimal

    @property
    def cart_limit(self) -> Decimal:
        return calculate_guest_limit(self.guest_max_quantity, self.min_quantity, self.step)

    @property
    def address_limit(self) -> Decimal:
        return self.cart_limit * limits.GUEST_CART_LIMITS_PER_ADDRESS

    @property
    def remaining_quantity(self) -> Decimal:
        return self.address_limit - self.held_by_other_carts


def fetch_guest_usage(
    connection: Connection, guest_address: str, stock_ids: Collection[int], cart_ids: list[UUID]
) -> dict[int, GuestUsage]:
    """Return what the carts of `guest_address` other than `cart_ids` hold, by stock id.

    A product with no `guest_max_quantity` has no entry.
    """
    statement = t"""
        SELECT stock.id AS stock_id, guest_max_quantity, min_quantity, step,
               coalesce(held_quantity, 0) AS held_by_other_carts
        FROM stock JOIN products ON products.id = product_id LEFT JOIN (
            SELECT stock_id, sum(quantity + waiting) AS held_quantity
            FROM stock_holds AS hold JOIN carts ON carts.id = hold.cart_id
            WHERE stock_id = ANY({list(stock_ids)}) AND guest_address = {guest_address}
              AND hold.cart_id <> ALL({cart_ids}) AND NOT {IS_LAPSED_SQL:q}
            GROUP BY stock_id
        ) AS holds ON stock_id = stock.id
        WHERE stock.id = ANY({list(stock_ids)}) AND guest_max_quantity IS NOT NULL
    """
    return {usage.stock_id: usage for usage in connection.fetch_all(GuestUsage, statement)}


class GuestAllowances:
    """Enforces the limit per IP address for `carts`. The locks on `levels` make it exact."""

    def __init__(
        self,
        connection: Connection,
        levels: LockedStockLevels,
        cart_lines: LockedCartLines,
        carts: Sequence[CartContext],
    ) -> None:
        self._connection, self._levels = connection, levels
        self._cart_lines, self._carts = cart_lines, carts
        self._usage_by_address: dict[str, dict[int, GuestUsage]] = {}

    def limit_quantity(self, cart: CartContext, line: StockCartLine, quantity: Decimal) -> Decimal:
        """Return the part of `quantity` that `line` may hold. It may keep what it already holds."""
        address = cart.guest_address
        if not address or not (usage := self._get_usage(address).get(line.stock_id)):
            return quantity
        held_quantity = self._cart_lines.get_held_quantity(line)
        remaining_quantity = usage.remaining_quantity - held_quantity
        # The holds of `carts` are tracked rows, whose stored values may be outdated.
        for other_cart in self._carts:
            if other_cart.guest_address == address and other_cart.id != cart.id:
                other_line = self._cart_lines.find_line(other_cart.id, line.stock_id)
                if other_line and (hold := self._cart_lines.find_hold(other_line)):
                    remaining_quantity -= hold.quantity + hold.waiting
        level = self._levels[line.stock_id]
        return min(
            quantity, held_quantity + level.round_down_to_step(max(ZERO, remaining_quantity))
        )

    def describe_limit(
        self, cart: CartContext, line: StockCartLine, quantity: Decimal
    ) -> JsonObject:
        """Return the `message` of a shortage, if the limit keeps `line` from holding `quantity`."""
        if not cart.guest_address or self.limit_quantity(cart, line, quantity) == quantity:
            return {}
        limit = self._get_usage(cart.guest_address)[line.stock_id].address_limit
        message = _("all carts from your network address together may hold {limit}", limit=limit)
        return {"message": message}

    def _get_usage(self, address: str) -> dict[int, GuestUsage]:
        if address not in self._usage_by_address:
            cart_ids = [cart.id for cart in self._carts]
            usage = fetch_guest_usage(self._connection, address, self._levels.keys(), cart_ids)
            self._usage_by_address[address] = usage
        return self._usage_by_address[address]
