"""What can happen to a stay after it is booked: a move, a cancellation, or its end."""

from datetime import date

from app.core.errors import (
    ConflictError,
    ErrorCode,
    FieldError,
    InvalidRequestError,
    raise_if_errors,
)
from app.core.messages import _
from app.core.money import ZERO
from app.stays.bookings import Booking
from app.stays.change_rules import (
    calculate_moved_terms,
    calculate_shortened_terms,
    find_move_violations,
)
from app.stays.dates import format_stay_label, iterate_nights
from app.stays.lines import Stay, StayOrderLine
from app.stays.locking import LockedUnits
from app.stays.models import BookingKind, StayState
from app.stays.schemas import StayLineChange


class BookedStay:
    """Changes the tracked order `line` together with its booking. `units` must include its unit."""

    def __init__(self, units: LockedUnits, line: StayOrderLine) -> None:
        self._units = units
        self.line = line

    @property
    def label(self) -> str:
        line = self.line
        return format_stay_label(self._units[line.unit_id].code, line.check_in, line.check_out)

    @property
    def _today(self) -> date:
        return self._units.get_local_date(self.line.unit_id)

    def complete_if_ended(self) -> None:
        if self.line.state == StayState.BOOKED and self.line.check_out <= self._today:
            self.line.state = StayState.COMPLETED

    def move_to(self, change: StayLineChange) -> None:
        """Give the stay the unit, dates and guests of `change`, whose unit must be locked."""
        self._require_state(StayState.BOOKED)
        line, unit = self.line, self._units[change.unit_id]
        requested = Stay(
            unit_id=change.unit_id,
            check_in=change.check_in,
            check_out=change.check_out,
            guests=change.guests,
            terms=change.terms,
        )
        today = self._units.get_local_date(unit.id)
        raise_if_errors(
            find_move_violations(unit, line, requested, today, override_rules=change.override_rules)
        )
        line.guests = requested.guests
        if requested.stay_key == line.stay_key:
            return
        requested.terms = calculate_moved_terms(line, requested)
        if unit.id != line.unit_id:
            line.unit_name = unit.name
        self._replace_booking(requested)
        line.billed = line.terms.price

    def cancel_with_fee(self, *, waive_fees: bool) -> None:
        """Free the nights, and bill the cancellation fee.

        After the check-in date, that requires `waive_fees`.
        """
        self._require_state(StayState.BOOKED)
        line = self.line
        days_before = (line.check_in - self._today).days
        if days_before < 0 and not waive_fees:
            detail = _(
                "The stay began on {check_in}. Only staff can end it now, as a no-show or an "
                "early departure, or cancel it by waiving the fees.",
                check_in=line.check_in,
            )
            raise ConflictError(ErrorCode.STAY_HAS_BEGUN, detail)
        self._delete_booking()
        line.billed = ZERO if waive_fees else line.terms.calculate_cancellation_fee(days_before)

    def record_no_show(self, *, waive_fees: bool) -> None:
        """Free all nights. The guest gave no notice, so no cancellation rule refunds anything."""
        self._require_begun()
        self._delete_booking()
        if waive_fees:
            self.line.billed = ZERO

    def record_early_departure(self, check_out: date | None, *, waive_fees: bool) -> None:
        """Complete the stay on `check_out`, by default today, and free the remaining nights.

        Cancellation rules refund nothing after check-in, so those nights stay billed unless
        `waive_fees` is set.
        """
        self._require_begun()
        line, check_out = self.line, check_out or self._today
        self._validate_departure_date(check_out)
        shortened = Stay(
            unit_id=line.unit_id,
            check_in=line.check_in,
            check_out=check_out,
            guests=line.guests,
            terms=calculate_shortened_terms(line.terms, check_out),
        )
        self._replace_booking(shortened)
        line.state = StayState.COMPLETED
        if waive_fees:
            line.billed = line.terms.price

    def _require_state(self, *states: StayState) -> None:
        if self.line.state not in states:
            is_cancelled = self.line.state == StayState.CANCELLED
            detail = _("The stay is cancelled.") if is_cancelled else _("The stay is completed.")
            raise ConflictError(ErrorCode.STAY_NOT_BOOKED, detail)

    def _require_begun(self) -> None:
        """Require a stay whose check-in date has come. Staff may learn of its end afterwards."""
        self._require_state(StayState.BOOKED, StayState.COMPLETED)
        if self.line.check_in > self._today:
            detail = _(
                "The stay begins on {check_in}. Until then, cancel or move it.",
                check_in=self.line.check_in,
            )
            raise ConflictError(ErrorCode.STAY_NOT_BEGUN, detail)

    def _validate_departure_date(self, check_out: date) -> None:
        if check_out <= self.line.check_in:
            template = _("{date} must be after the check-in on {limit}; otherwise record a no-show")
            limit = self.line.check_in
        elif check_out >= self.line.check_out:
            template = _("{date} must be before the check-out on {limit}")
            limit = self.line.check_out
        elif check_out > self._today:
            template, limit = _("{date} must be today, {limit}, or earlier"), self._today
        else:
            return
        message = template.with_parameters(date=check_out, limit=limit)
        raise InvalidRequestError(FieldError(("check_out",), "invalid_departure", message))

    def _get_booking(self) -> Booking:
        line = self.line
        condition = t"""
            order_id = {line.order_id} AND unit_id = {line.unit_id} AND check_in = {line.check_in}
        """
        return self._units.find_bookings(condition)[0]

    def _delete_booking(self) -> None:
        self._units.delete_bookings([self._get_booking()])
        self.line.state = StayState.CANCELLED

    def _adds_closed_night(self, stay: Stay) -> bool:
        """Return whether `stay` adds a night that a block or a channel has closed.

        `unit_nights` does not show that for a night that is the booking's own preparation night.
        """
        added_nights = set(iterate_nights(stay.check_in, stay.check_out))
        if stay.unit_id == self.line.unit_id:
            added_nights -= set(iterate_nights(self.line.check_in, self.line.check_out))
        closures = self._units.find_bookings(t"""
            unit_id = {stay.unit_id} AND kind <> {BookingKind.STAY:l} AND NOT is_echo
            AND check_in < {stay.check_out} AND check_out + prep_nights::int > {stay.check_in}
        """)
        return any(added_nights.intersection(closure.iterate_nights()) for closure in closures)

    def _replace_booking(self, stay: Stay) -> None:
        """Give the line and its booking the unit, dates and terms of `stay`, if it is free."""
        line, old_booking = self.line, self._get_booking()
        new_booking = stay.build_booking(self._units.now, line.order_id)
        new_booking.id = old_booking.id  # it is the UID in the exports
        is_free = self._units.are_nights_free(new_booking, ignored_booking_id=old_booking.id)
        if not is_free or self._adds_closed_night(stay):
            detail = _(
                "Some nights from {check_in} to {check_out} are not free.",
                check_in=stay.check_in,
                check_out=stay.check_out,
            )
            raise ConflictError(ErrorCode.DATES_UNAVAILABLE, detail)
        self._units.delete_bookings([old_booking], replacement=new_booking)
        line.unit_id, line.check_in, line.check_out = stay.stay_key
        line.terms = stay.terms
