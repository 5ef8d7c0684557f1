"""What a workbook's numeric cell displays, as far as that changes its meaning."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from app.core.messages import _
from app.spreadsheets.sheets import NumberCell

_MAX_EXACT_DIGITS = 15
# A format's tokens: a quoted or escaped literal, a colour or padding, or any other character.
_TOKEN_PATTERN = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[[^]]*]|[_*].|(?P<code>.)')
_DIGIT_PLACEHOLDERS = frozenset("0#?")
# It has the precision to round any number that a workbook can hold.
_ROUNDING_CONTEXT = Context(prec=1_000, rounding=ROUND_HALF_UP)


class NumberFormat(NamedTuple):
    # The parts before the decimal point: a literal text, or None for one digit.
    integer_parts: tuple[str | None, ...]
    min_integer_digits: int
    min_decimal_places: int
    # None if the format has no digit placeholders, as `General` has not, or shows a fraction.
    max_decimal_places: int | None
    # The literal text after the number.
    suffix: str
    is_percentage: bool
    is_scientific: bool


@lru_cache(maxsize=256)
def parse_number_format(format_code: str) -> NumberFormat:
    """Parse the first section of `format_code`, which is the one for positive numbers."""
    parts: list[str | None] = []
    codes = ""
    for match in _TOKEN_PATTERN.finditer(format_code.replace("General", "@")):
        code = match["code"] or ""
        if code == ";":
            break
        codes += code
        if code in _DIGIT_PLACEHOLDERS or code == "@":
            if "." not in codes:
                parts.append(None)
        elif code not in (".", ",", "%"):
            parts.append(match["quoted"] or match["escaped"] or code)
    suffix = ""
    while parts and (literal := parts[-1]) is not None:
        suffix = literal + suffix
        parts.pop()
    integer_codes, _, decimal_codes = codes.partition(".")
    has_fixed_decimals = not _DIGIT_PLACEHOLDERS.isdisjoint(codes) and "?/" not in codes
    return NumberFormat(
        integer_parts=tuple(parts),
        min_integer_digits=integer_codes.count("0"),
        min_decimal_places=decimal_codes.count("0"),
        max_decimal_places=(
            sum(map(decimal_codes.count, _DIGIT_PLACEHOLDERS)) if has_fixed_decimals else None
        ),
        suffix=suffix,
        is_percentage="%" in codes,
        is_scientific=bool(re.search("E[-+]", codes, re.IGNORECASE)),
    )


def round_as_displayed(cell: NumberCell) -> Decimal:
    number_format = parse_number_format(cell.number_format)
    if number_format.max_decimal_places is None or number_format.is_scientific:
        return cell.value
    decimal_places = number_format.max_decimal_places + 2 * number_format.is_percentage
    return _ROUNDING_CONTEXT.quantize(cell.value, Decimal(1).scaleb(-decimal_places))


def format_as_displayed(cell: NumberCell) -> str:
    """Return the text of `cell` with its leading zeros and literals, but no thousands separators.

    Raise a ValueError if the number has probably replaced the text that was entered.
    """
    number_format = parse_number_format(cell.number_format)
    if number_format.is_scientific or cell.value.adjusted() >= _MAX_EXACT_DIGITS:
        raise build_scientific_notation_error(f"{cell.value.normalize():E}")
    if number_format.is_percentage:
        return f"{cell.value.scaleb(2).normalize():f}%"
    digits, _, decimals = f"{round_as_displayed(cell):f}".partition(".")
    digits = digits.zfill(number_format.min_integer_digits)
    decimals = decimals.rstrip("0").ljust(number_format.min_decimal_places, "0")
    parts = number_format.integer_parts if None in number_format.integer_parts else (None,)
    text = f".{decimals}" if decimals else ""
    # Placeholders are filled from the right, and the first one takes all remaining digits.
    for index, literal in reversed(list(enumerate(parts))):
        if literal is not None:
            text = literal + text
        elif index == parts.index(None):
            text = digits + text
        else:
            text, digits = digits[-1:] + text, digits[:-1]
    return (text + number_format.suffix).strip()


def build_scientific_notation_error(text: str) -> ValueError:
    return ValueError(
        _(
            "a spreadsheet has shortened the value to {text}; format the column as text, and "
            "enter it again",
            text=text,
        )
    )
