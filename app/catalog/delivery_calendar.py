"""The dates on which a buyer can get a delivery, and their cut-offs. Every function is pure."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum, auto
from itertools import count, takewhile
from typing import Protocol
from zoneinfo import ZoneInfo

from app.core import limits
from app.core.errors import ErrorCode, FieldError, InvalidRequestError
from app.core.messages import Message, _, join_messages
from app.core.weekdays import Weekday, format_weekdays, get_weekday

_ONE_DAY = timedelta(days=1)


class DeliveryTerms(Protocol):
    """What decides the dates on which a buyer can get a delivery. `BuyerTerms` has these fields."""

    @property
    def timezone(self) -> str: ...
    @property
    def cut_off(self) -> time | None: ...
    @property
    def warehouse_weekdays(self) -> Sequence[str]: ...
    @property
    def customer_weekdays(self) -> Sequence[str]: ...
    @property
    def closed_dates_json(self) -> str: ...
    @property
    def booking_horizon_days(self) -> int: ...


class DateViolation(StrEnum):
    """Why a date is not a valid delivery date. The value is the code of the field error."""

    PAST_CUT_OFF = auto()
    BEYOND_HORIZON = auto()
    CLOSED_DATE = auto()
    WAREHOUSE_WEEKDAY = auto()
    CUSTOMER_WEEKDAY = auto()


def get_local_date(terms: DeliveryTerms, now: datetime) -> date:
    return now.astimezone(ZoneInfo(terms.timezone)).date()


def calculate_cut_off_at(terms: DeliveryTerms, day: date) -> datetime:
    """Return the UTC time from which `day` can no longer be ordered.

    It is `cut_off` on the previous day, or the end of `day` if there is no `cut_off`. A local time
    that daylight saving repeats or skips has the UTC offset from before the transition.
    """
    zone = ZoneInfo(terms.timezone)
    if terms.cut_off is None:
        return datetime.combine(day + _ONE_DAY, time.min, zone).astimezone(UTC)
    return datetime.combine(day - _ONE_DAY, terms.cut_off, zone).astimezone(UTC)


def list_common_weekdays(terms: DeliveryTerms) -> list[Weekday]:
    """Return the weekdays that both the warehouse and the customer allow."""
    return [weekday for weekday in Weekday if not _find_weekday_violation(terms, weekday)]


def find_calendar_violation(terms: DeliveryTerms, day: date) -> DateViolation | None:
    """Return why there is no delivery on `day`, whatever the time of ordering."""
    if day.isoformat() in terms.closed_dates_json:
        return DateViolation.CLOSED_DATE
    return _find_weekday_violation(terms, get_weekday(day))


def find_date_violation(
    terms: DeliveryTerms, day: date, now: datetime, *, override_rules: bool = False
) -> DateViolation | None:
    """Return why `day` cannot be ordered at `now`, or None if it is valid.

    With `override_rules`, every date from today until MAX_DAYS_AHEAD days later is valid.
    """
    days_ahead = (day - get_local_date(terms, now)).days
    if days_ahead < 0:
        return DateViolation.PAST_CUT_OFF
    if days_ahead > (limits.MAX_DAYS_AHEAD if override_rules else terms.booking_horizon_days):
        return DateViolation.BEYOND_HORIZON
    if override_rules:
        return None
    if now >= calculate_cut_off_at(terms, day):
        return DateViolation.PAST_CUT_OFF
    return find_calendar_violation(terms, day)


def iterate_delivery_dates(
    terms: DeliveryTerms, now: datetime, start: date = date.min
) -> Iterator[date]:
    """Yield the dates from `start` that are valid at `now`, in ascending order."""
    today = get_local_date(terms, now)
    last_day = today + timedelta(terms.booking_horizon_days)
    days = takewhile(last_day.__ge__, _iterate_days(max(start, today)))
    return (day for day in days if not find_date_violation(terms, day, now))


def calculate_first_delivery_date(terms: DeliveryTerms, now: datetime) -> date:
    """Return the date that a cart with no date assumes: the first valid one, ignoring the horizon.

    If the customer and the warehouse have no weekday in common, only the cut-off applies.
    """
    day = get_local_date(terms, now)
    while now >= calculate_cut_off_at(terms, day):
        day += _ONE_DAY
    if find_calendar_violation(terms, day) and list_common_weekdays(terms):
        return next(day for day in _iterate_days(day) if not find_calendar_violation(terms, day))
    return day


def check_common_weekday(terms: DeliveryTerms) -> None:
    """Raise an InvalidRequestError if the customer and the warehouse have no weekday in common."""
    if terms.customer_weekdays and not list_common_weekdays(terms):
        message = _(
            "no delivery is possible, because the customer accepts deliveries only on "
            "{customer_weekdays}, and the warehouse delivers only on {warehouse_weekdays}",
            customer_weekdays=_format_weekday_values(terms.customer_weekdays),
            warehouse_weekdays=_format_weekday_values(terms.warehouse_weekdays),
        )
        raise _build_date_error("no_common_weekday", message, None)


def check_delivery_date(
    terms: DeliveryTerms, day: date, now: datetime, *, override_rules: bool = False
) -> None:
    """Raise an InvalidRequestError with the cause and the next valid date, if `day` is invalid."""
    if not (violation := find_date_violation(terms, day, now, override_rules=override_rules)):
        return
    if not override_rules:
        check_common_weekday(terms)
    clauses = [describe_violation(terms, day, violation)]
    if override_rules and violation == DateViolation.BEYOND_HORIZON:
        clauses = [_describe_horizon(day, limits.MAX_DAYS_AHEAD)]
    if next_date := next(iterate_delivery_dates(terms, now, day), None):
        clauses.append(
            _("the earliest delivery date is {day}", day=next_date)
            if violation == DateViolation.PAST_CUT_OFF
            else _("the next delivery date is {day}", day=next_date)
        )
    elif last_date := max(iterate_delivery_dates(terms, now), default=None):
        clauses.append(_("the last delivery date that can be ordered now is {day}", day=last_date))
    raise _build_date_error(violation, join_messages("; ", clauses), next_date)


def describe_violation(terms: DeliveryTerms, day: date, violation: DateViolation) -> Message:
    """Return a clause in lower case that explains `violation` for `day`."""
    match violation:
        case DateViolation.PAST_CUT_OFF:
            return _("it is too late to order for {day}", day=day)
        case DateViolation.BEYOND_HORIZON:
            return _describe_horizon(day, terms.booking_horizon_days)
        case DateViolation.CLOSED_DATE:
            return _("the warehouse is closed on {day}", day=day)
        case DateViolation.WAREHOUSE_WEEKDAY:
            message = _("{day} is a {weekday}, and the warehouse delivers only on {weekdays}")
            weekdays = terms.warehouse_weekdays
        case DateViolation.CUSTOMER_WEEKDAY:
            message = _(
                "{day} is a {weekday}, and the customer accepts deliveries only on {weekdays}"
            )
            weekdays = terms.customer_weekdays
    return message.with_parameters(
        day=day, weekday=get_weekday(day).full_name, weekdays=_format_weekday_values(weekdays)
    )


def _describe_horizon(day: date, day_count: int) -> Message:
    return _("{day} is more than {day_count} days ahead", day=day, day_count=day_count)


def _build_date_error(code: str, message: Message, next_date: date | None) -> InvalidRequestError:
    is_late = code == DateViolation.PAST_CUT_OFF
    error = InvalidRequestError(
        FieldError(("delivery_date",), code, message),
        code=ErrorCode.PAST_CUT_OFF if is_late else ErrorCode.DELIVERY_DATE_UNAVAILABLE,
    )
    error.extra["next_delivery_date"] = next_date
    return error


def _format_weekday_values(values: Sequence[str]) -> Message:
    return format_weekdays(map(Weekday, values))


def _find_weekday_violation(terms: DeliveryTerms, weekday: Weekday) -> DateViolation | None:
    if terms.warehouse_weekdays and weekday not in terms.warehouse_weekdays:
        return DateViolation.WAREHOUSE_WEEKDAY
    if terms.customer_weekdays and weekday not in terms.customer_weekdays:
        return DateViolation.CUSTOMER_WEEKDAY
    return None


def _iterate_days(start: date) -> Iterator[date]:
    return (start + timedelta(offset) for offset in count())
