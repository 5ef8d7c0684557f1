"""Parsing dates as people and spreadsheets write them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Literal

from babel.dates import get_month_names

from app.core.messages import _, join_with_word
from app.inventory.schedule import NO_EXPIRY

DateOrder = Literal["day_first", "month_first"]

_TIME_PATTERN = re.compile(r"[ T]\d{1,2}:\d{2}(:\d{2}(\.\d+)?)?( ?[AP]M)?$", re.IGNORECASE)
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})(?:([-/.])(\d{1,2})\2(\d{1,2})|(\d{2})(\d{2}))")
# A two-digit year is not accepted after hyphens, because 27-03-28 may start with the year.
_YEAR_LAST_PATTERN = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|(?<!-)\d{2})")
_SERIAL_NUMBER_PATTERN = re.compile(r"\d{5}")
_DAY_PATTERN = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_MONTH_PATTERN = r"(?P<month>[a-z]{3,9})"
_NAMED_MONTH_PATTERNS = [
    re.compile(rf"(?:[a-z]+day,? )?{first}[-/., ]+{second}[-/., ]+(?P<year>\d{{4}}|\d{{2}})")
    for first, second in ((_DAY_PATTERN, _MONTH_PATTERN), (_MONTH_PATTERN, _DAY_PATTERN))
]
_MONTH_NAMES = {number: name.lower() for number, name in get_month_names(locale="en").items()}


def parse_date(text: str, get_order: Callable[[], DateOrder | None]) -> date:
    """Parse `text`, or raise a ValueError. `get_order` is called only if `text` is ambiguous.

    The word "never" is NO_EXPIRY.
    """
    if text.lower() == "never":
        return NO_EXPIRY
    date_by_order = parse_with_each_order(text)
    dates = set(date_by_order.values())
    if not dates and _SERIAL_NUMBER_PATTERN.fullmatch(text):
        raise ValueError(
            _("{text} may be a spreadsheet's day number; format the column as dates", text=text)
        )
    if not dates:
        raise ValueError(
            _(
                "{text!r} is not a complete, valid date; "
                "write it as year-month-day, such as 2027-03-28",
                text=text[:40],
            )
        )
    if len(dates) == 1:
        return dates.pop()
    if order := get_order():
        return date_by_order[order]
    readings = join_with_word(
        _("or"),
        (
            _("{day}", day=value).with_api_text(f"{value.day} {value:%B %Y}")
            for value in date_by_order.values()
        ),
    )
    raise ValueError(
        _(
            "{text} could be {readings}; set the date order, or write year-month-day",
            text=text,
            readings=readings,
        )
    )


@lru_cache(maxsize=4096)
def parse_with_each_order(text: str) -> Mapping[DateOrder, date]:
    """Return the date that `text` is in each order in which it is valid. A time is ignored."""
    date_by_order = {}
    for order, (year, month, day) in _split_date(_TIME_PATTERN.sub("", text).lower()).items():
        with suppress(ValueError):
            full_year = f"20{year}" if len(year) == 2 else year
            date_by_order[order] = date(int(full_year), int(month), int(day))
    return date_by_order


def _split_date(text: str) -> dict[DateOrder, tuple[str, str, str]]:
    """Return the year, month and day of `text` in each order."""
    if match := _YEAR_LAST_PATTERN.fullmatch(text):
        first, _, second, year = match.groups()
        return {"day_first": (year, second, first), "month_first": (year, first, second)}
    if match := _YEAR_FIRST_PATTERN.fullmatch(text):
        parts = match[1], match[3] or match[5], match[4] or match[6]
        return {"day_first": parts, "month_first": parts}
    for pattern in _NAMED_MONTH_PATTERNS:
        if match := pattern.fullmatch(text):
            for number, name in _MONTH_NAMES.items():
                if name.startswith(match["month"]):
                    parts = match["year"], str(number), match["day"]
                    return {"day_first": parts, "month_first": parts}
    return {}
