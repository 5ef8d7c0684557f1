"""The days of a unit's date picker, and what selecting each of them does. It uses no database."""

from calendar import Calendar
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto

from app.core import limits
from app.core.fields import BoundedDate, RequestModel
from app.stays.dates import ONE_DAY
from app.stays.rules import RentalUnit


class DateSelection(RequestModel):
    """The state of the date picker: the first month shown, and the dates selected so far."""

    month: BoundedDate | None = None
    check_in: BoundedDate | None = None
    check_out: BoundedDate | None = None

    @property
    def needs_check_out(self) -> bool:
        return bool(self.check_in and not self.check_out)

    def contains_day(self, day: date) -> bool:
        return bool(self.check_in and self.check_in <= day <= (self.check_out or self.check_in))

    def list_months(self, today: date) -> list[date]:
        """Return the first days of the two months that are shown, and of the month after them."""
        months = [max(today, self.month or self.check_in or today).replace(day=1)]
        while len(months) < 3:
            months.append((months[-1] + 31 * ONE_DAY).replace(day=1))
        return months


class DayRole(StrEnum):
    CHECK_IN = auto()
    CHECK_OUT = auto()
    # The day's night is free, but the unit's rules let no stay begin or end on it.
    EXCLUDED = auto()
    OCCUPIED = auto()


@dataclass(frozen=True, kw_only=True)
class DatePicker:
    unit: RentalUnit
    selection: DateSelection
    today: date
    # The nights that are not free, from the selected check-in to the end of the months shown.
    taken_nights: Collection[date]

    @property
    def weeks_by_month(self) -> dict[date, list[list[date]]]:
        return {
            month: Calendar().monthdatescalendar(month.year, month.month)
            for month in self.selection.list_months(self.today)[:-1]
        }

    @property
    def previous_month(self) -> date | None:
        first_month = self.selection.list_months(self.today)[0]
        return (first_month - ONE_DAY).replace(day=1) if first_month > self.today else None

    def get_day_role(self, day: date) -> DayRole:
        check_in = self.selection.check_in
        if check_in and self.selection.needs_check_out and self._is_free_until(check_in, day):
            night_count = (day - check_in).days
            if night_count < self.unit.get_min_nights(check_in):
                return DayRole.EXCLUDED
            if night_count <= self.unit.max_nights:
                return DayRole.CHECK_OUT
        if day < self.today or day in self.taken_nights:
            return DayRole.OCCUPIED
        is_too_far_ahead = (day - self.today).days > limits.MAX_DAYS_AHEAD
        if is_too_far_ahead or not self.unit.allows_check_in(day):
            return DayRole.EXCLUDED
        return DayRole.CHECK_IN

    def _is_free_until(self, check_in: date, check_out: date) -> bool:
        end = check_out + ONE_DAY * self.unit.prep_nights
        return self.today <= check_in < check_out and not any(
            check_in <= night < end for night in self.taken_nights
        )
