"""Tracked cart lines and holds. Every change to a hold updates its stock level's counters here."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.unit_of_work import TableMapping
from app.core.fields import JsonObject
from app.core.money import ZERO
from app.events.log import record_event
from app.events.payloads.holds import (
    HoldEndType,
    HoldRequested,
    StockHoldEnded,
    StockHoldReleasedByStaff,
)
from app.events.types import EventType
from app.inventory.models import StockCartLineRecord, StockHoldRecord
from app.inventory.rules import Grant, StockLevel
from app.inventory.schedule import Promise, Requirement
from app.inventory.schemas import ShortagePolicy
from app.inventory.shortages import describe_shortage


@dataclass(slots=True)
class StockCartLine:
    cart_id: UUID
    stock_id: int
    requested: Decimal
    on_shortage: ShortagePolicy
    price: Decimal
    tax_rate: Decimal
    pack: JsonObject | None = None
    last_held_quantity: Decimal = ZERO
    shortage: JsonObject | None = None
    previous_price: Decimal | None = None
    lost_quantity: Decimal = ZERO
    delayed_quantity: Decimal = ZERO
    release_reason: str | None = None


@dataclass(slots=True, kw_only=True)
class StockHold(Promise):
    cart_id: UUID
    stock_id: int
    created_at: datetime
    expires_at: datetime
    lapses_at: datetime
    quantity: Decimal = ZERO
    waiting: Decimal = ZERO
    previous_quantity: Decimal = ZERO
    is_hard: bool = False
    extensions: int = 0

    @property
    def on_hand_quantity(self) -> Decimal:
        return self.quantity - self.incoming

    def add_to_level(self, level: StockLevel, sign: Literal[1, -1] = 1) -> None:
        """Add the hold to the counters of `level` or, with a `sign` of -1, subtract it."""
        quantity, incoming = sign * self.on_hand_quantity, sign * self.incoming
        if self.is_hard:
            level.add_promise(self.requirement, locked=quantity, incoming=incoming)
        else:
            level.add_promise(self.requirement, held=quantity, incoming=incoming)


class StaffRelease(NamedTuple):
    actor: str
    reason: str


STOCK_CART_LINES = TableMapping(StockCartLineRecord, StockCartLine)
STOCK_HOLDS = TableMapping(StockHoldRecord, StockHold)


class LockedCartLines:
    """The lines and holds that the carts `cart_ids` have on the locked stock rows `levels`."""

    def __init__(
        self,
        connection: Connection,
        levels: Mapping[int, StockLevel],
        now: datetime,
        cart_ids: list[UUID],
    ) -> None:
        self._connection, self._levels, self._now = connection, levels, now
        self._lines = connection.get_tracked_rows(STOCK_CART_LINES)
        self._holds = connection.get_tracked_rows(STOCK_HOLDS)
        self._lines_by_cart: dict[UUID, dict[int, StockCartLine]] = defaultdict(dict)

        select = t"SELECT * FROM stock_cart_lines WHERE cart_id = ANY({cart_ids})"
        lines = connection.fetch_all(StockCartLine, select)
        lines = self._lines.add_stored_rows(line for line in lines if line.stock_id in levels)
        for line in lines:
            self._lines_by_cart[line.cart_id][line.stock_id] = line
        if lines:  # a hold always has a line
            select = t"SELECT * FROM stock_holds WHERE cart_id = ANY({cart_ids})"
            holds = connection.fetch_all(StockHold, select)
            self._holds.add_stored_rows(hold for hold in holds if hold.stock_id in levels)

    def find_line(self, cart_id: UUID, stock_id: int) -> StockCartLine | None:
        return self._lines_by_cart[cart_id].get(stock_id)

    def get_line(self, cart_id: UUID, stock_id: int) -> StockCartLine:
        return self._lines_by_cart[cart_id][stock_id]

    def list_lines(self, cart_id: UUID) -> list[StockCartLine]:
        return list(self._lines_by_cart[cart_id].values())

    def find_hold(self, line: StockCartLine) -> StockHold | None:
        return self._holds.get((line.cart_id, line.stock_id))

    def get_hold(self, line: StockCartLine) -> StockHold:
        return self._holds[line.cart_id, line.stock_id]

    def list_holds(self, cart_id: UUID) -> list[StockHold]:
        return [hold for line in self.list_lines(cart_id) if (hold := self.find_hold(line))]

    def get_held_quantity(self, line: StockCartLine) -> Decimal:
        return hold.quantity if (hold := self.find_hold(line)) else ZERO

    def add_line(self, line: StockCartLine) -> StockCartLine:
        self._lines_by_cart[line.cart_id][line.stock_id] = self._lines.add_new_row(line)
        return line

    def remove_line(self, line: StockCartLine, event_type: HoldEndType) -> None:
        self.end_hold(line, event_type)
        del self._lines[line.cart_id, line.stock_id]
        del self._lines_by_cart[line.cart_id][line.stock_id]

    def set_hold(self, line: StockCartLine, requirement: Requirement, grant: Grant) -> StockHold:
        """Make the soft hold of `line` equal to `grant`, and open the VIP window if part waits.

        A new hold expires at once, so the caller must set its expiry.
        """
        level, now = self._levels[line.stock_id], self._now
        hold = self.find_hold(line) or self._holds.add_new_row(
            StockHold(
                cart_id=line.cart_id,
                stock_id=level.id,
                created_at=now,
                expires_at=now,
                lapses_at=now,
                **requirement._asdict(),
            )
        )
        line.release_reason = None
        if grant.waiting and not level.window_closes_at:
            level.window_closes_at = now + timedelta(seconds=level.vip_window_seconds or 0)
        hold.previous_quantity = min(hold.quantity, grant.immediate) if grant.waiting else ZERO
        hold.waiting = grant.waiting
        self.resize_hold(line, grant.immediate, incoming=grant.incoming, requirement=requirement)
        return hold

    def resize_hold(
        self,
        line: StockCartLine,
        quantity: Decimal,
        *,
        incoming: Decimal | None = None,
        requirement: Requirement | None = None,
    ) -> None:
        """Set the `quantity` of a hold. End it if it neither holds nor waits for anything.

        By default it keeps its `requirement`, and as much as possible of its `incoming` part.
        """
        hold, level = self.get_hold(line), self._levels[line.stock_id]
        line.last_held_quantity = quantity
        if not quantity and not hold.waiting:
            self.end_hold(line, EventType.HOLD_UNMET)
            return
        incoming = min(hold.incoming, quantity) if incoming is None else incoming
        requirement = requirement or hold.requirement
        if (quantity, incoming, requirement) == (hold.quantity, hold.incoming, hold.requirement):
            return
        previous_on_hand = hold.on_hand_quantity
        if hold.quantity:
            hold.add_to_level(level, -1)
        hold.quantity, hold.incoming = quantity, incoming
        hold.due_on, hold.is_scheduled, hold.shelf_life_days = requirement
        hold.add_to_level(level)
        level.released_quantity += max(ZERO, previous_on_hand - hold.on_hand_quantity)

    def set_hold_type(self, hold: StockHold, *, is_hard: bool) -> None:
        """Make `hold` hard or soft, and move its quantity between `held` and `locked`."""
        if hold.is_hard != is_hard:
            locked = hold.on_hand_quantity if is_hard else -hold.on_hand_quantity
            self._levels[hold.stock_id].add_promise(hold.requirement, held=-locked, locked=locked)
            hold.is_hard = is_hard

    def end_hold(
        self, line: StockCartLine, event_type: HoldEndType, release: StaffRelease | None = None
    ) -> None:
        """Delete the hold of `line`, if it has one, and record an event of `event_type`."""
        if not (hold := self._holds.pop((line.cart_id, line.stock_id), None)):
            return
        level = self._levels[hold.stock_id]
        hold.add_to_level(level, -1)
        level.released_quantity += hold.on_hand_quantity
        event = StockHoldEnded(
            type=event_type,
            cart_id=hold.cart_id,
            sku=level.sku,
            warehouse=level.warehouse,
            quantity=hold.quantity,
            extensions=hold.extensions,
            life_seconds=int((self._now - hold.created_at).total_seconds()),
        )
        if release:
            line.release_reason = release.reason
            event = StockHoldReleasedByStaff(
                **vars(event), by=release.actor, because=release.reason
            )
        record_event(self._connection, event)

    def store_shortage(self, line: StockCartLine, requirement: Requirement, *, vip: bool) -> None:
        """Store why `line` holds less than it requests, or clear that if it holds everything."""
        missing = line.requested - self.get_held_quantity(line)
        line.shortage = (
            self.describe_shortage(line, requirement, missing, vip=vip) if missing else None
        )

    def describe_shortage(
        self, line: StockCartLine, requirement: Requirement, missing: Decimal, *, vip: bool
    ) -> JsonObject:
        own_held = hold.on_hand_quantity if (hold := self.find_hold(line)) else ZERO
        level = self._levels[line.stock_id]
        return describe_shortage(level, requirement, own_held, missing, vip=vip)

    def finalize_request(
        self,
        line: StockCartLine,
        requirement: Requirement,
        previous_quantity: Decimal,
        *,
        vip: bool,
    ) -> None:
        """Store the shortage of a decided request, record its event, and apply `trim`.

        Only a request for more than `previous_quantity` is an event.
        """
        level, held = self._levels[line.stock_id], self.get_held_quantity(line)
        missing = line.requested - held
        self.store_shortage(line, requirement, vip=vip)
        if held and line.on_shortage == "trim" and level.is_below_minimum(held, line.requested):
            held, missing = ZERO, line.requested
            self.resize_hold(line, held)
        if line.requested > previous_quantity:
            hold = self.find_hold(line)
            is_all_incoming = hold is not None and hold.incoming == line.requested
            uses_minimum = vip and level.vip_minimum and not is_all_incoming
            free_quantity = max(ZERO, level.get_free_quantity(requirement)) if vip else ZERO
            event = HoldRequested(
                cart_id=line.cart_id,
                sku=level.sku,
                warehouse=level.warehouse,
                requested=line.requested,
                held=held,
                vip=vip,
                short=missing > 0,
                cut_by_minimum=missing > 0
                and min(missing, level.get_available_quantity(requirement, vip=True))
                > level.get_available_quantity(requirement, vip=vip),
                pool_used=max(ZERO, level.vip_minimum - free_quantity) if uses_minimum else ZERO,
            )
            record_event(self._connection, event)
        if line.on_shortage == "trim":
            line.requested = held
