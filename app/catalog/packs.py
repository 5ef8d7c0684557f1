"""Converting request lines from packs to the base unit, and checking the packs of a product."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from pydantic import BaseModel

from app.catalog.pack_schemas import PackableLine, PackView, normalize_pack_code
from app.catalog.products import normalize_sku
from app.catalog.schemas import ProductRequest
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import FieldError, Location, raise_if_errors
from app.core.messages import _

_SMALLEST_QUANTITY = Decimal("0.000001")
_PACK_RULE_FIELDS = {"packs", "step", "unit"}


class _ProductPacks(BaseModel):
    sku_key: str
    sku: str
    unit: str
    step: Decimal
    packs: list[PackView]


def convert_packs[Line](
    connection: Connection,
    lines: Sequence[Line],
    list_name: str = "lines",
    *,
    is_guest: bool = False,
    ordered_packs: Mapping[str, PackView] = frozendict(),
) -> list[Line]:
    """Return `lines` with each one that names a pack converted to its product's unit.

    An invalid line raises an InvalidRequestError that is located in `list_name`. A line with an
    unknown SKU is left for the caller to report. `ordered_packs` has an order's snapshots by SKU
    key, which take precedence over the products' current packs.
    """
    converted_lines = list(lines)
    packed_lines = {
        index: line
        for index, line in enumerate(lines)
        if isinstance(line, PackableLine) and line.pack
    }
    if not packed_lines:
        return converted_lines
    sku_keys = list({normalize_sku(line.sku) for line in packed_lines.values()})
    products = _fetch_product_packs(connection, sku_keys, is_guest=is_guest)
    errors: list[FieldError] = []
    for index, line in packed_lines.items():
        if product := products.get(normalize_sku(line.sku)):
            ordered_pack = ordered_packs.get(product.sku_key)
            packs = [ordered_pack, *product.packs] if ordered_pack else product.packs
            result = _convert_line((list_name, index), line, product, packs)
            if isinstance(result, FieldError):
                errors.append(result)
            else:
                converted_lines[index] = result
    raise_if_errors(errors)
    return converted_lines


def find_pack_errors(
    connection: Connection, requests: Mapping[int, ProductRequest]
) -> Iterator[FieldError]:
    """Yield an error for each pack of `requests`, by index, that does not suit `step` or `unit`."""
    indexed_requests = {
        index: request
        for index, request in requests.items()
        if not _PACK_RULE_FIELDS.isdisjoint(request.model_fields_set)
    }
    sku_keys = [normalize_sku(request.sku) for request in indexed_requests.values()]
    products = _fetch_product_packs(connection, sku_keys) if sku_keys else {}
    for sku_key, (index, request) in zip(sku_keys, indexed_requests.items(), strict=True):
        given_names, stored = request.model_fields_set, products.get(sku_key) or request
        unit = request.unit if "unit" in given_names else stored.unit
        step = request.step if "step" in given_names else stored.step
        for pack in request.packs if "packs" in given_names else stored.packs:
            if normalize_pack_code(pack.code) == normalize_pack_code(unit):
                field_name, code = "unit", "pack_is_unit"
                message = _("the pack {pack!r} of {sku} has the same name as its unit")
            elif pack.quantity % step:
                field_name, code = "step", "invalid_step"
                message = _(
                    "the pack {pack!r} of {sku} holds {quantity}, "
                    "which is not a multiple of step {step}"
                )
            else:
                continue
            yield FieldError(
                ("items", index, "packs" if "packs" in given_names else field_name),
                code,
                message.with_parameters(
                    sku=request.sku, pack=pack.code, quantity=pack.quantity, step=step
                ),
            )


def _fetch_product_packs(
    connection: Connection, sku_keys: list[str], *, is_guest: bool = False
) -> dict[str, _ProductPacks]:
    select = t"""
        SELECT sku_key, sku, unit, step, packs FROM products
        WHERE sku_key = ANY({sku_keys}) AND (public OR {not is_guest})
    """
    return {row.sku_key: row for row in connection.fetch_all(_ProductPacks, select)}


def _convert_line[Line: PackableLine](
    location: Location, line: Line, product: _ProductPacks, packs: Sequence[PackView]
) -> Line | FieldError:
    """Return `line` in the unit of `product`. The unit itself is accepted as a pack code."""
    code_key = normalize_pack_code(line.pack or "")
    pack = next((pack for pack in packs if normalize_pack_code(pack.code) == code_key), None)
    if not pack and code_key != normalize_pack_code(product.unit):
        message = (
            _("{sku} has no pack {pack!r}; its packs are: {codes}")
            if packs
            else _("{sku} has no pack {pack!r}; it is counted only in {unit}")
        ).with_parameters(
            sku=product.sku,
            pack=line.pack,
            unit=product.unit,
            codes=", ".join(dict.fromkeys(pack.code for pack in packs)),
        )
        return FieldError((*location, "pack"), "unknown_pack", message)
    converted_line = line.copy_in_base_unit(pack.quantity if pack else Decimal(1))
    if converted_line.quantity > limits.MAX_QUANTITY:
        code = "above_maximum"
        message = _("{quantity} {pack} of {sku} is more than {maximum:,} {unit}")
    elif converted_line.quantity % _SMALLEST_QUANTITY:
        code = "decimal_max_places"
        message = _("{quantity} {pack} of {sku} has more than 6 decimal places in {unit}")
    else:
        return converted_line.with_source_pack(pack)
    message = message.with_parameters(
        quantity=line.quantity,
        pack=line.pack,
        sku=product.sku,
        unit=product.unit,
        maximum=limits.MAX_QUANTITY,
    )
    return FieldError((*location, "quantity"), code, message)
