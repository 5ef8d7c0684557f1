"""Date ranges. A night is identified by the date on which it starts, and ranges are half-open."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

ONE_DAY = timedelta(days=1)

# The first night, and the first night that is excluded.
type NightRange = tuple[date, date]


def iterate_nights(first_night: date, end: date) -> Iterator[date]:
    """Iterate from `first_night` to `end`: 15 to 18 July yields the 15th, 16th and 17th."""
    return (first_night + ONE_DAY * offset for offset in range((end - first_night).days))


def merge_nights_into_ranges(nights: Iterable[date]) -> list[NightRange]:
    """Return the fewest ranges that cover exactly `nights`, in date order."""
    ranges: list[NightRange] = []
    for night in sorted(nights):
        if ranges and ranges[-1][1] == night:
            ranges[-1] = (ranges[-1][0], night + ONE_DAY)
        else:
            ranges.append((night, night + ONE_DAY))
    return ranges


def format_stay_label(unit_code: str, check_in: date, check_out: date) -> str:
    return f"{unit_code}, {check_in} to {check_out}"
