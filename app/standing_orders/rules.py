"""The dates of a standing order, and when each is run. Every function is pure."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import count
from string.templatelib import Template

from app.catalog.delivery_calendar import (
    DateViolation,
    calculate_cut_off_at,
    describe_violation,
    find_calendar_violation,
    get_local_date,
)
from app.core.errors import ErrorCode, FieldError, InvalidRequestError
from app.core.messages import _
from app.core.settings import get_settings
from app.core.weekdays import Weekday, format_weekdays, get_weekday
from app.standing_orders.locking import StandingOrder
from app.standing_orders.models import RunStatus
from app.standing_orders.schemas import RunView

_ONE_DAY = timedelta(days=1)


def iterate_dates(standing_order: StandingOrder, start: date) -> Iterator[date]:
    """Yield every date from `start` that is on one of the weekdays of `standing_order`."""
    days = (start + timedelta(offset) for offset in count())
    return (day for day in days if get_weekday(day) in standing_order.weekdays)


def calculate_run_at(standing_order: StandingOrder, day: date) -> datetime:
    """Return when the order for `day` is to be placed."""
    return _calculate_deadline(standing_order, day) - _get_lead_time()


def build_last_due_date_sql() -> Template:
    """Build the last delivery date that is due for a row of `warehouses`.

    It is the inverse of `calculate_run_at`.
    """
    return t"""(
        ((now() + {_get_lead_time()}) AT TIME ZONE timezone)
        + coalesce(interval '24 hours' - cut_off::interval, interval '0')
    )::date"""


def is_run_due(standing_order: StandingOrder) -> bool:
    day, now = standing_order.next_date, standing_order.now
    days_ahead = (day - get_local_date(standing_order, now)).days
    is_within_horizon = days_ahead <= standing_order.booking_horizon_days
    return is_within_horizon and now >= calculate_run_at(standing_order, day)


def is_past_cut_off(standing_order: StandingOrder, day: date) -> bool:
    return standing_order.now >= calculate_cut_off_at(standing_order, day)


def plan_run(standing_order: StandingOrder, day: date) -> RunView:
    """Return what a run for `day` would do now. It has a `message` if it places no order."""
    status, message = RunStatus.SCHEDULED, None
    if day in standing_order.skip_dates:
        status, message = RunStatus.SKIPPED, _("This date is skipped.")
    elif violation := find_calendar_violation(standing_order, day):
        reason = describe_violation(standing_order, day, violation)
        status, message = RunStatus.NO_DELIVERY, _("There is no delivery: {reason}.", reason=reason)
    elif is_past_cut_off(standing_order, day):
        status, message = RunStatus.MISSED, _("We could not place the order before the cut-off.")
    run_at = calculate_run_at(standing_order, day)
    return RunView(delivery_date=day, status=status, run_at=run_at, message=message)


def advance_next_date(standing_order: StandingOrder) -> None:
    following_day = standing_order.next_date + _ONE_DAY
    standing_order.next_date = next(iterate_dates(standing_order, following_day))


def calculate_first_date(standing_order: StandingOrder) -> date:
    """Return the first date of a standing order that starts now."""
    now = standing_order.now
    days = iterate_dates(standing_order, get_local_date(standing_order, now))
    return next(day for day in days if now < _calculate_deadline(standing_order, day))


def calculate_date_after_edit(standing_order: StandingOrder) -> date:
    """Return the next date after an edit. A late run that can still be made is kept."""
    first_date, day = calculate_first_date(standing_order), standing_order.next_date
    if get_weekday(day) in standing_order.weekdays and not is_past_cut_off(standing_order, day):
        return min(day, first_date)
    return first_date


def discard_past_dates(standing_order: StandingOrder, days: Iterable[date]) -> list[date]:
    """Return the distinct `days` that can still affect a run, in ascending order."""
    today = get_local_date(standing_order, standing_order.now)
    return sorted({day for day in days if day >= min(today, standing_order.next_date)})


def check_skippable_date(standing_order: StandingOrder, day: date) -> None:
    if get_weekday(day) not in standing_order.weekdays:
        error = FieldError(
            ("delivery_date",),
            "other_weekday",
            _(
                "{day} is a {weekday}, and the standing order is only for {weekdays}",
                day=day,
                weekday=get_weekday(day).full_name,
                weekdays=format_weekdays(map(Weekday, standing_order.weekdays)),
            ),
        )
        raise InvalidRequestError(error)
    check_cut_off(standing_order, day)


def check_cut_off(standing_order: StandingOrder, day: date) -> None:
    if is_past_cut_off(standing_order, day):
        message = _("the cut-off for {day} has passed", day=day)
        error = FieldError(("delivery_date",), DateViolation.PAST_CUT_OFF, message)
        raise InvalidRequestError(error, code=ErrorCode.PAST_CUT_OFF)


def _calculate_deadline(standing_order: StandingOrder, day: date) -> datetime:
    """Return the cut-off of `day`, or the start of `day` if the warehouse has no cut-off.

    Such a warehouse accepts orders until the day ends, which is too late to deliver one.
    """
    return calculate_cut_off_at(standing_order, day - _ONE_DAY * (standing_order.cut_off is None))


def _get_lead_time() -> timedelta:
    return timedelta(minutes=get_settings().standing_order_lead_minutes)
