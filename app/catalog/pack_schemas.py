"""A product's packs, and the base of the request lines that may count them."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field

from app.core import limits
from app.core.fields import Code, Number, Quantity, RequestModel
from app.core.messages import _

# These separate the packs in a spreadsheet cell or a form input.
PACK_SEPARATOR, QUANTITY_SEPARATOR = ";", ":"


class PackView(BaseModel):
    code: str
    """The pack's name, such as `case`."""
    quantity: Number
    """The quantity in one pack, in the product's unit."""

    def count_whole_packs(self, quantity: Decimal) -> int:
        return int(quantity // self.quantity)


class PackRequest(RequestModel):
    code: Code
    """The pack's name, such as `case`. It matches in any letter case, and has no semicolon."""
    quantity: Annotated[Quantity, Field(gt=0)]
    """The quantity in one pack, in the product's unit. It must be a multiple of `step`."""


class PackableLine(RequestModel):
    """A line whose `quantity` may count packs. Pass it through `convert_packs` before using it."""

    sku: Code
    quantity: Quantity
    """The quantity, in the product's unit or in `pack`."""
    pack: Code | None = Field(
        None, description="The code of one of the product's packs. `quantity` then counts those."
    )
    _source_pack: PackView | None = None

    @property
    def source_pack(self) -> PackView | None:
        """The pack from which `quantity` was converted to the product's unit, if any."""
        return self._source_pack

    def with_source_pack(self, pack: PackView | None) -> Self:
        """Record that `quantity`, which is in the product's unit, was requested as `pack`."""
        self._source_pack = pack
        return self

    def copy_in_base_unit(self, pack_quantity: Decimal) -> Self:
        """Return a copy without `pack`, whose quantities are multiplied by `pack_quantity`."""
        return self.model_copy(update={"quantity": self.quantity * pack_quantity, "pack": None})


def normalize_pack_code(code: str) -> str:
    """Return the lookup key of `code`. Pack codes are case-insensitive."""
    return code.casefold()


def _validate_pack_codes(packs: list[PackRequest]) -> list[PackRequest]:
    code_keys = set()
    for pack in packs:
        if PACK_SEPARATOR in pack.code:
            raise ValueError(
                _("the pack code {code!r} must not contain a semicolon", code=pack.code)
            )
        if (code_key := normalize_pack_code(pack.code)) in code_keys:
            raise ValueError(_("the pack {code!r} is listed more than once", code=pack.code))
        code_keys.add(code_key)
    return packs


PackList = Annotated[
    list[PackRequest],
    Field(max_length=limits.MAX_PACKS_PER_PRODUCT),
    AfterValidator(_validate_pack_codes),
]
