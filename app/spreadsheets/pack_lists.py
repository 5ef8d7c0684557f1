"""A product's packs as one text, for a spreadsheet cell or a form input: `case: 5; box: 0.5`."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from app.catalog.pack_schemas import PACK_SEPARATOR, QUANTITY_SEPARATOR, PackView
from app.core.fields import JsonObject
from app.core.messages import _
from app.core.money import format_decimal

# An empty cell keeps the stored value, so removing every pack needs a word.
NO_PACKS_TEXT = "none"


def parse_pack_list(text: str, parse_number: Callable[[str], Decimal]) -> list[JsonObject]:
    """Return the fields of each pack in `text`, or raise a ValueError."""
    if text.strip().casefold() == NO_PACKS_TEXT:
        return []
    packs: list[JsonObject] = []
    for entry in filter(None, map(str.strip, text.split(PACK_SEPARATOR))):
        code, _separator, number = map(str.strip, entry.rpartition(QUANTITY_SEPARATOR))
        if not (code and number):
            raise ValueError(
                _("{entry!r} is not a pack; write packs as case: 5; box: 2", entry=entry[:50])
            )
        packs.append({"code": code, "quantity": parse_number(number)})
    return packs


def format_pack_list(
    packs: Iterable[PackView], format_number: Callable[[Decimal], str] = format_decimal
) -> str:
    return f"{PACK_SEPARATOR} ".join(
        f"{pack.code}{QUANTITY_SEPARATOR} {format_number(pack.quantity)}" for pack in packs
    )
