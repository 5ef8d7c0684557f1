"""The life cycle of a stay: held, hard-locked, then booked."""

from collections.abc import Sequence
from functools import cached_property
from string.templatelib import Template
from uuid import UUID

from app.core.db.connection import Connection
from app.core.db.locks import lock_guest_addresses
from app.core.db.unit_of_work import TrackedRows
from app.core.fields import JsonObject
from app.core.messages import _
from app.events.payloads.holds import HoldEndType
from app.holds.protocol import BilledLine, CartContext, CheckoutEvaluation
from app.holds.schemas import LineChange
from app.orders.models import FailureCode
from app.stays.booked_stays import BookedStay
from app.stays.bookings import Booking
from app.stays.holds import StayHolds
from app.stays.lines import STAY_ORDER_LINES, StayOrderLine
from app.stays.locking import LockedUnits
from app.stays.models import StayState
from app.stays.schemas import StayLineChange


class StayReservations:
    """The `Reservations` of stays. The protocol documents the methods that have no docstring."""

    def __init__(
        self,
        connection: Connection,
        carts: Sequence[CartContext],
        changes: Sequence[LineChange],
        *,
        lock_all: bool,
    ) -> None:
        """Lock the units of `changes`. With `lock_all`, also those of `carts` and their orders."""
        self._connection = connection
        self._order_ids = [cart.order_id for cart in carts if cart.order_id]
        cart_ids = [cart.id for cart in carts]
        unit_ids = [change.unit_id for change in _select_stay_changes(changes)]
        if lock_all:
            unit_ids_sql = _build_all_unit_ids_sql(unit_ids, cart_ids, self._order_ids)
            self._units = LockedUnits(connection, unit_ids_sql)
        else:
            self._units = LockedUnits.from_ids(connection, unit_ids)
        guest_addresses = {cart.guest_address for cart in carts if cart.guest_address}
        lock_guest_addresses(connection, guest_addresses)
        self._holds = StayHolds(connection, self._units, cart_ids)

    def apply_changes(self, cart: CartContext, changes: Sequence[LineChange]) -> None:
        for change in _select_stay_changes(changes):
            self._holds.apply_change(cart, change)

    def extend_holds(self, cart: CartContext) -> None:
        """Do nothing: a heartbeat does not extend the hold of a stay."""

    def evaluate_order(
        self, cart: CartContext, evaluation: CheckoutEvaluation, *, may_defer: bool
    ) -> None:
        planned_holds: list[Booking] = []
        for stay in self._get_order_lines(cart):
            evaluation.add_line(stay.amount)
            if hold := self._holds.find_hold(cart, stay):
                if self._units.is_displaced(hold):
                    details = self._describe_stay(stay, had_lapsed=False)
                    evaluation.add_failed_line(FailureCode.DATES_UNAVAILABLE, details)
            else:
                self._evaluate_unheld_stay(cart, evaluation, stay, planned_holds)

    def lock_holds(self, cart: CartContext) -> None:
        for stay in self._get_order_lines(cart):
            if not self._holds.find_hold(cart, stay):
                cart_line = self._holds.get_line(cart, stay)
                cart_line.terms = stay.terms
                # With no TTL, repeated checkouts cannot extend the hold.
                self._holds.create_hold(cart, cart_line, ttl_seconds=0)
        for hold in self._holds.get_holds(cart):
            hold.is_hard = True

    def unlock_holds(self, cart: CartContext, min_ttl_seconds: int) -> None:
        for hold in self._holds.get_holds(cart):
            hold.is_hard = False
            if min_ttl_seconds:
                self._holds.extend_hold(cart, hold, min_ttl_seconds)

    def allocate_order(self, cart: CartContext) -> None:
        self._holds.transfer_holds_to_order(cart)
        for stay in self._get_order_lines(cart):
            stay.state = StayState.BOOKED
            self._holds.delete_line(cart, stay)

    def release_holds(self, cart: CartContext, event_type: HoldEndType) -> None:
        self._holds.end_holds(cart, event_type)

    def cancel_order(self, cart: CartContext, *, waive_fees: bool) -> None:
        """Cancel the order's stays that have not ended, and bill their cancellation fees.

        A stay whose check-in date has passed can be cancelled only with `waive_fees`.
        """
        self.complete_stays(cart)
        for stay in self.list_booked_stays(cart):
            stay.cancel_with_fee(waive_fees=waive_fees)

    def get_billed_lines(self, cart: CartContext) -> list[BilledLine]:
        return [
            BilledLine(
                amount=stay.amount,
                is_open=stay.state == StayState.BOOKED,
                was_delivered=stay.state == StayState.COMPLETED,
            )
            for stay in self._get_order_lines(cart)
        ]

    def complete_stays(self, cart: CartContext) -> None:
        """Complete each booked stay of the cart's order whose check-out is today or earlier."""
        for stay in self.list_booked_stays(cart):
            stay.complete_if_ended()

    def list_booked_stays(self, cart: CartContext) -> list[BookedStay]:
        lines = self._get_order_lines(cart)
        return [BookedStay(self._units, line) for line in lines if line.state == StayState.BOOKED]

    def find_stay(self, stay_id: UUID) -> BookedStay | None:
        """Return the orders' stay `stay_id` in whatever state, or None."""
        line = self._order_lines.get(stay_id)
        return BookedStay(self._units, line) if line else None

    @cached_property
    def _order_lines(self) -> TrackedRows[StayOrderLine]:
        """The orders' lines by id, loaded on first use because cart changes do not need them."""
        statement = t"""
            SELECT * FROM stay_order_lines WHERE order_id = ANY({self._order_ids}) ORDER BY id
        """
        order_lines = self._connection.get_tracked_rows(STAY_ORDER_LINES)
        order_lines.add_stored_rows(self._connection.fetch_all(StayOrderLine, statement))
        return order_lines

    def _get_order_lines(self, cart: CartContext) -> list[StayOrderLine]:
        return [stay for stay in self._order_lines.values() if stay.order_id == cart.order_id]

    def _evaluate_unheld_stay(
        self,
        cart: CartContext,
        evaluation: CheckoutEvaluation,
        stay: StayOrderLine,
        planned_holds: list[Booking],
    ) -> None:
        """Add `stay` to `planned_holds` if checkout may hold it now, or else fail its line."""
        line = self._holds.get_line(cart, stay)
        details = self._describe_stay(stay, had_lapsed=line.was_held)
        if violations := line.find_rule_violations(self._units[line.unit_id], self._units.now):
            details["rules"] = [violation.code for violation in violations]
            details["message"] = "; ".join(violation.message for violation in violations)
            evaluation.add_failed_line(FailureCode.STAY_RULE_VIOLATED, details)
        elif not self._holds.can_hold_stay(cart, stay, planned_holds):
            evaluation.add_failed_line(FailureCode.DATES_UNAVAILABLE, details)
        elif line.was_held or cart.is_one_call:
            planned_holds.append(stay.build_booking(self._units.now))
        else:
            # The cart shows the line as unavailable, so the guest does not expect to pay for it.
            details["message"] = _("it is free again but not held; add it again, or remove it")
            evaluation.add_failed_line(FailureCode.DATES_UNAVAILABLE, details)

    def _describe_stay(self, stay: StayOrderLine, *, had_lapsed: bool) -> JsonObject:
        """Return the entry of `stay` in an order's `failure.lines`."""
        return {
            "unit": self._units[stay.unit_id].code,
            "had_lapsed": had_lapsed,
            "check_in": str(stay.check_in),
            "check_out": str(stay.check_out),
        }


def _select_stay_changes(changes: Sequence[LineChange]) -> list[StayLineChange]:
    return [change for change in changes if isinstance(change, StayLineChange)]


def _build_all_unit_ids_sql(
    unit_ids: list[int], cart_ids: list[UUID], order_ids: list[UUID]
) -> Template:
    """Build an SQL array of `unit_ids` and the units of all lines of the carts and orders."""
    return t"""
        {unit_ids}::bigint[]
        || ARRAY(SELECT unit_id FROM stay_cart_lines WHERE cart_id = ANY({cart_ids}))
        || ARRAY(SELECT unit_id FROM stay_order_lines WHERE order_id = ANY({order_ids}))
    """
