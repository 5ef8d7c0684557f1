"""Why a cart's lines are short now. A line's stored `shortage` is as of its last request."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from app.core.db.connection import Connection
from app.core.money import ZERO
from app.holds.protocol import CartContext
from app.holds.schemas import CartLineView
from app.inventory.guest_limits import GuestUsage, fetch_guest_usage
from app.inventory.preview import read_stock_levels
from app.inventory.rules import StockLevel, build_requirement
from app.inventory.schedule import Requirement
from app.inventory.schemas import Shortage, StockCartLineView
from app.inventory.shortages import describe_shortage


class CurrentShortage(NamedTuple):
    # How much more a new request would hold.
    obtainable: Decimal
    min_quantity: Decimal
    # The other fields explain the rest. They are empty if there is no rest.
    held_by_others: Decimal = ZERO
    kept_for_vip: Decimal = ZERO
    expiring: Decimal = ZERO
    next_expected_on: date | None = None
    # The limit for the guest's IP address, if it is the cause.
    address_limit: Decimal | None = None
    # The other causes do not account for the rest.
    is_sold_out: bool = False


def read_current_shortages(
    connection: Connection, cart: CartContext, lines: Sequence[CartLineView], now: datetime
) -> dict[str, CurrentShortage]:
    """Return the shortage of each short stock line among `lines`, by SKU. No row is locked."""
    short_lines = [
        line
        for line in lines
        if isinstance(line, StockCartLineView) and line.shortage and line.held < line.requested
    ]
    if not (stock_ids := [line.stock_id for line in short_lines]):
        return {}
    levels, guest_usage = read_stock_levels(connection, stock_ids), {}
    if cart.guest_address:
        guest_usage = fetch_guest_usage(connection, cart.guest_address, stock_ids, [cart.id])
    requirement = build_requirement(cart, cart.delivery_date, now)
    return {
        line.sku: _calculate_shortage(
            line, levels[line.stock_id], requirement, guest_usage.get(line.stock_id), vip=cart.vip
        )
        for line in short_lines
    }


def _calculate_shortage(
    line: StockCartLineView,
    level: StockLevel,
    requirement: Requirement,
    usage: GuestUsage | None,
    *,
    vip: bool,
) -> CurrentShortage:
    missing = line.requested - line.held
    grant = level.calculate_grant(missing, requirement, vip=vip, all_or_nothing=False)
    obtainable = grant.immediate + grant.waiting
    if usage and usage.remaining_quantity < line.requested:
        allowed = level.round_down_to_step(max(ZERO, usage.remaining_quantity - line.held))
        return CurrentShortage(
            min(obtainable, allowed), level.min_quantity, address_limit=usage.address_limit
        )
    if obtainable == missing:
        return CurrentShortage(obtainable, level.min_quantity)
    own_held = line.held - line.incoming
    causes = Shortage(**describe_shortage(level, requirement, own_held, missing, vip=vip))
    explained = causes.held_by_others + causes.kept_for_vip + causes.expiring
    return CurrentShortage(
        obtainable,
        level.min_quantity,
        max(ZERO, causes.held_by_others),
        causes.kept_for_vip,
        causes.expiring,
        causes.next_expected_on,
        is_sold_out=obtainable + explained < missing,
    )
