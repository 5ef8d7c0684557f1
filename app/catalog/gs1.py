"""Parsing GTINs and GS1 barcodes. Every function raises a ValueError for malformed input."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

# biip loads 25 MB of tables, which only a process that sees a GTIN needs.
lazy from biip import ParseError
lazy from biip.checksums import gs1_standard_check_digit
lazy from biip.gs1_digital_link_uris import GS1DigitalLinkURI
lazy from biip.gs1_element_strings import GS1ElementString
lazy from biip.gs1_messages import GS1Message

from app.core.messages import _, join_with_word

_GTIN_PATTERN = re.compile(r"[0-9]{8}|[0-9]{12,14}")
# The symbology identifier that a scanner may send first, such as `]C1`, and a leading FNC1.
_PREFIX_PATTERN = re.compile(r"(\][A-Za-z][0-9A-Za-z])?\x1d*")
_DATE_AI_PATTERN = re.compile(r"GS1 AI \(1[123567]\)")
_FORMAT_MESSAGE = _("the text is not a GS1 barcode, such as (01)05901234123457(17)270228(10)A1")

# Application identifiers (AIs), in order of preference.
_GTIN_AIS = ("01", "02")
_EXPIRY_AIS = ("17", "15")
_COUNT_AIS = ("30", "37")
_LOT_AIS = ("10",)
# The AIs of net measures, without their last digit, which is the number of decimal places.
_UNIT_BY_MEASURE_AI = {"310": "kg", "320": "lb", "315": "l"}
# For a product's unit: the barcode's unit, and how many of the former are in the latter.
_CONVERSION_BY_UNIT = {
    **dict.fromkeys(("kg", "kilogram"), ("kg", 1)),
    **dict.fromkeys(("g", "gram"), ("kg", 1000)),
    **dict.fromkeys(("lb", "pound"), ("lb", 1)),
    **dict.fromkeys(("oz", "ounce"), ("lb", 16)),
    **dict.fromkeys(("l", "litre", "liter"), ("l", 1)),
    "ml": ("l", 1000),
}


class Barcode(NamedTuple):
    gtin: str
    lot: str | None = None
    expires_on: date | None = None
    item_count: int | None = None
    measures_by_unit: Mapping[str, Decimal] = {}

    def convert_quantity(self, unit: str) -> Decimal | None:
        """Return the net measure in `unit`, or the item count if `unit` is not one of measure."""
        conversion = _CONVERSION_BY_UNIT.get(unit.casefold().removesuffix("s"))
        if conversion and conversion[0] in self.measures_by_unit:
            return self.measures_by_unit[conversion[0]] * conversion[1]
        if not conversion and self.item_count is not None:
            return Decimal(self.item_count)
        if self.measures_by_unit:
            units = join_with_word(_("and"), self.measures_by_unit)
            raise ValueError(_("the barcode's quantity is in {units}", units=units))
        return None


def normalize_gtin(text: str) -> str:
    """Return `text` as a GTIN-14, so that an EAN or UPC equals its zero-padded form."""
    digits = "".join(text.split())
    if not _GTIN_PATTERN.fullmatch(digits):
        raise ValueError(_("a GTIN must have 8, 12, 13 or 14 digits"))
    if gs1_standard_check_digit(digits[:-1]) != int(digits[-1]):
        raise ValueError(_("the check digit of GTIN {digits} is wrong", digits=digits))
    return digits.zfill(14)


def parse_barcode(text: str) -> Barcode:
    """Parse a plain GTIN, a raw GS1 message, one with its AIs in parentheses, or a Digital Link."""
    # biip.parse is not used, because it also reads an EAN such as 1012345678904 as a lot code.
    data = _PREFIX_PATTERN.sub("", text.strip(), count=1)
    if _GTIN_PATTERN.fullmatch("".join(data.split())):
        return Barcode(normalize_gtin(data))
    elements = _parse_elements(data)
    gtin, lot, expiry, count = (
        _find_element(elements, ais) for ais in (_GTIN_AIS, _LOT_AIS, _EXPIRY_AIS, _COUNT_AIS)
    )
    if not gtin:
        raise ValueError(_("the barcode has no GTIN; scan the one that begins with (01) or (02)"))
    return Barcode(
        gtin=normalize_gtin(gtin.value),
        lot=lot.value if lot else None,
        expires_on=expiry.date if expiry else None,
        item_count=int(count.value) if count else None,
        measures_by_unit={
            unit: element.decimal
            for ai, unit in _UNIT_BY_MEASURE_AI.items()
            if (element := _find_element(elements, [ai])) and element.decimal is not None
        },
    )


def _parse_elements(data: str) -> Sequence[GS1ElementString]:
    if not data.isascii():
        raise ValueError(_FORMAT_MESSAGE)
    try:
        if data.startswith(("http://", "https://")):
            return GS1DigitalLinkURI.parse(data).element_strings
        if not data.startswith("("):
            return GS1Message.parse(data).element_strings
        message = GS1Message.parse_hri(data)
    except (ParseError, ValueError) as error:
        # biip has one exception type, whose message quotes the AI that it could not parse.
        has_invalid_date = data.startswith(("(", *_GTIN_AIS)) and _DATE_AI_PATTERN.search(
            str(error)
        )
        reason = _("the barcode has an invalid date") if has_invalid_date else _FORMAT_MESSAGE
        raise ValueError(reason) from None
    # `parse_hri` skips what it cannot match, which would silently truncate a lot code.
    if message.as_hri() != "".join(data.split()):
        raise ValueError(_FORMAT_MESSAGE)
    return message.element_strings


def _find_element(
    elements: Sequence[GS1ElementString], ai_prefixes: Sequence[str]
) -> GS1ElementString | None:
    """Return the element for the first of `ai_prefixes` that has one."""
    for prefix in ai_prefixes:
        matches = [element for element in elements if element.ai.ai.startswith(prefix)]
        if len({element.decimal or element.value for element in matches}) > 1:
            raise ValueError(_("the barcode has two different values for {ai}", ai=matches[0].ai))
        if matches:
            return matches[0]
    return None
