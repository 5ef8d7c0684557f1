"""The stay lines and holds of carts. A stay is held for all of its nights or for none."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from app.core.db.connection import Connection
from app.core.settings import get_settings
from app.events.payloads.holds import HoldEndType
from app.events.types import EventType
from app.holds.expiry import add_grace_period
from app.holds.protocol import CartContext
from app.stays.bookings import BOOKINGS, Booking, StayKey, find_guest_holds
from app.stays.guest_limits import find_exceeded_hold_limit
from app.stays.lines import STAY_CART_LINES, Stay, StayCartLine
from app.stays.locking import LockedUnits
from app.stays.schemas import StayLineChange


class StayHolds:
    """The lines of the carts in `cart_ids`, and their holds on `units`, as tracked rows."""

    def __init__(self, connection: Connection, units: LockedUnits, cart_ids: list[UUID]) -> None:
        self._connection = connection
        self._units = units

        statement = t"SELECT * FROM stay_cart_lines WHERE cart_id = ANY({cart_ids})"
        self._lines = connection.get_tracked_rows(STAY_CART_LINES)
        self._lines.add_stored_rows(connection.fetch_all(StayCartLine, statement))

        self._tracked_bookings = connection.get_tracked_rows(BOOKINGS)
        self._holds_by_cart: dict[UUID | None, dict[StayKey, Booking]] = defaultdict(dict)
        stored_holds = units.find_bookings(t"cart_id = ANY({cart_ids})")
        for hold in self._tracked_bookings.add_stored_rows(stored_holds):
            self._holds_by_cart[hold.cart_id][hold.stay_key] = hold

    def get_line(self, cart: CartContext, stay: Stay) -> StayCartLine:
        return self._lines[cart.id, *stay.stay_key]

    def get_holds(self, cart: CartContext) -> Collection[Booking]:
        return self._holds_by_cart[cart.id].values()

    def find_hold(self, cart: CartContext, stay: Stay) -> Booking | None:
        return self._holds_by_cart[cart.id].get(stay.stay_key)

    def apply_change(self, cart: CartContext, change: StayLineChange) -> None:
        """Set or remove the line of `change`, and hold its nights if the cart may."""
        line = StayCartLine(
            cart_id=cart.id,
            unit_id=change.unit_id,
            check_in=change.check_in,
            check_out=change.check_out,
            guests=change.guests,
            terms=change.terms,
            override_rules=change.override_rules,
        )
        if change.removes:
            self.delete_line(cart, line)
            if hold := self._holds_by_cart[cart.id].pop(line.stay_key, None):
                self._units.end_holds([hold], EventType.HOLD_REMOVED)
        elif self.find_hold(cart, line):
            # A line that is already held keeps its terms and its expiry.
            held_line = self.get_line(cart, line)
            held_line.guests = change.guests
            held_line.override_rules = change.override_rules
        else:
            self._lines.add_new_row(line)
            now = self._units.now
            # The unit's rules may have changed while `change` was queued.
            is_allowed = not line.find_rule_violations(self._units[line.unit_id], now)
            if is_allowed and self.can_hold_stay(cart, line) and cart.can_hold_more(now):
                self.create_hold(cart, line, get_settings().stay_hold_seconds)

    def delete_line(self, cart: CartContext, stay: Stay) -> None:
        """Delete the cart's line for `stay`, if there is one. Its hold is unchanged."""
        self._lines.pop((cart.id, *stay.stay_key), None)

    def can_hold_stay(
        self, cart: CartContext, stay: Stay, planned_holds: Sequence[Booking] = ()
    ) -> bool:
        """Return whether `cart` may hold `stay` now, in addition to the unsaved `planned_holds`."""
        if cart.guest_address:
            guest_holds = find_guest_holds(self._connection, cart.guest_address)
            if find_exceeded_hold_limit(cart.id, guest_holds, len(planned_holds) + 1):
                return False
        if stay.check_in < self._units.get_local_date(stay.unit_id):
            return False
        booking = stay.build_booking(self._units.now)
        if any(map(booking.overlaps_booking, planned_holds)):
            return False
        return self._units.are_nights_free(booking)

    def create_hold(self, cart: CartContext, line: StayCartLine, ttl_seconds: int) -> None:
        """Insert a soft hold for `line`, whose nights must be free, that lasts `ttl_seconds`."""
        hold = line.build_booking(self._units.now)
        hold.is_hard = False
        hold.cart_id = cart.id
        hold.guest_address = cart.guest_address
        hold.expires_at = hold.lapses_at = self._units.now
        if ttl_seconds:
            self.extend_hold(cart, hold, ttl_seconds)
        self._units.insert_bookings([hold])
        self._tracked_bookings.add_stored_rows([hold])
        self._holds_by_cart[cart.id][line.stay_key] = hold
        line.was_held = True

    def extend_hold(self, cart: CartContext, hold: Booking, ttl_seconds: int) -> None:
        """Make `hold` last at least `ttl_seconds` from now, up to the cart's hold deadline."""
        expires_at = cart.start_hold_period(self._units.now, ttl_seconds)
        if expires_at > (hold.expires_at or self._units.now):
            hold.expires_at = expires_at
            hold.lapses_at = add_grace_period(expires_at)

    def end_holds(self, cart: CartContext, event_type: HoldEndType) -> None:
        self._units.end_holds(self._holds_by_cart.pop(cart.id, {}).values(), event_type)

    def transfer_holds_to_order(self, cart: CartContext) -> None:
        """Turn the cart's hard locks into bookings of its order."""
        for hold in self._holds_by_cart.pop(cart.id, {}).values():
            self._units.record_hold_end(hold, EventType.HOLD_ORDERED)
            hold.order_id = cart.order_id
            hold.cart_id = hold.guest_address = None
            hold.expires_at = hold.lapses_at = None
