"""The days of the week, under their names in the API."""

import re
from collections.abc import Iterable
from datetime import date
from enum import StrEnum, auto
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, Field
lazy from babel.dates import format_date

from app.core.languages import Language
from app.core.messages import Message, _, join_messages


class Weekday(StrEnum):
    MON = auto()
    TUE = auto()
    WED = auto()
    THU = auto()
    FRI = auto()
    SAT = auto()
    SUN = auto()

    @property
    def full_name(self) -> Message:
        """The name in the nominative case, such as "Monday"."""
        return _build_name(self, "cccc")

    @property
    def short_name(self) -> Message:
        return _build_name(self, "ccc")


_WEEKDAYS = tuple(Weekday)


def get_weekday(day: date) -> Weekday:
    return _WEEKDAYS[day.weekday()]


def format_weekdays(weekdays: Iterable[Weekday]) -> Message:
    """Format one or more `weekdays` as alternatives: "Monday, Friday or Saturday"."""
    *other_names, last_name = (weekday.full_name for weekday in weekdays)
    if not other_names:
        return last_name
    return _("{others} or {last}", others=join_messages(", ", other_names), last=last_name)


def parse_weekdays(text: str) -> list[Weekday]:
    """Parse a list such as "Tue, Friday", a range such as "Mon-Fri", or "all" (an empty list)."""
    if text.strip().casefold() in ("all", "any", "daily"):
        return []
    weekdays: list[Weekday] = []
    for part in re.split(r"[\s,;/]+", re.sub(r" ?[-\u2013] ?", "-", text.strip(" ,;"))):
        first_name, separator, last_name = part.partition("-")
        first_index = _parse_weekday_index(first_name)
        day_count = (_parse_weekday_index(last_name) - first_index) % 7 + 1 if separator else 1
        weekdays += (_WEEKDAYS * 2)[first_index : first_index + day_count]
    return _sort_weekdays(weekdays)


@cache
def _build_name(weekday: Weekday, pattern: str) -> Message:
    """Build a message that formats a date on `weekday` with the CLDR `pattern`, in any language."""
    day = date.fromisocalendar(2001, 1, _WEEKDAYS.index(weekday) + 1)
    name = Message(format_date(day, pattern, Language.ENGLISH))
    name.template, name.parameters = f"{{day:{pattern}}}", {"day": day}
    name.plural_template = name.context = None
    return name


def _parse_weekday_index(name: str) -> int:
    for index, weekday in enumerate(Weekday):
        if len(name) > 1 and weekday.full_name.casefold().startswith(name.casefold()):
            return index
    raise ValueError(
        _("{name!r} is not a weekday; write Tue, Fri or Mon-Fri, or all", name=name[:20])
    )


def _sort_weekdays(weekdays: list[Weekday]) -> list[Weekday]:
    return [weekday for weekday in Weekday if weekday in weekdays]


# Distinct weekdays, from Monday to Sunday.
WeekdayList = Annotated[
    list[Weekday], Field(max_length=len(Weekday)), AfterValidator(_sort_weekdays)
]
