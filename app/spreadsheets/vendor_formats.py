"""The product and inventory exports of Shopify and WooCommerce."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import ClassVar, override

from app.core.messages import _
from app.spreadsheets.columns import normalize_title
from app.spreadsheets.findings import Findings, RowPosition, build_note
from app.spreadsheets.layouts import COUNT_LAYOUT, PRODUCT_LAYOUT, FileLayout, TitleGroups
from app.spreadsheets.sheets import Cell

# The non-empty cells of one row, by field name.
type RowCells = dict[str, Cell]

_MAX_SKU_LENGTH = 100
_OPTION_FIELDS = ("option1", "option2", "option3", "option4", "option5")
# The option value of a Shopify product that has no variants.
_DEFAULT_OPTION = "Default Title"
_UNSELLABLE_TYPES = ("variable", "grouped", "external")
_NEGATIVE_NUMBER_PATTERN = re.compile(r"-[0-9][0-9.,]*")


class VendorFormat(ABC):
    """Converts the rows of one table to self-contained rows.

    `iterate_table` reads the table again, for a variant that precedes its parent.
    """

    # These replace the titles of the fields that an import has.
    field_titles: ClassVar[Mapping[str, TitleGroups]]
    # The columns that are not imported themselves, but from which fields are derived.
    source_titles: ClassVar[Mapping[str, TitleGroups]]

    def __init__(self, findings: Findings, iterate_table: Callable[[], Iterator[RowCells]]) -> None:
        self._findings = findings
        self._unindexed_rows = iterate_table()
        self._parents: dict[str, RowCells] = {}

    @classmethod
    def adapt_titles(cls, titles: Mapping[str, TitleGroups]) -> Mapping[str, TitleGroups]:
        adapted = {name: cls.field_titles.get(name, groups) for name, groups in titles.items()}
        if "description" in adapted:
            adapted["description"] = ()  # theirs is HTML
        return {**adapted, **cls.source_titles}

    def convert_row(self, position: RowPosition, cells: RowCells) -> RowCells:
        """Return `cells` with derived fields, or no cells if the row has nothing to import."""
        self._index_parent(cells)
        converted = self._convert_cells(position, cells)
        quantity = str(converted.get("quantity"))
        if quantity.casefold() in ("parent", "not stocked"):
            message = _("the row was skipped, because its stock is {quantity!r}", quantity=quantity)
            self._findings.add_note(position, build_note("quantity", message))
            return {}
        if _NEGATIVE_NUMBER_PATTERN.fullmatch(quantity):
            message = _(
                "the stock is {quantity}, so the product is oversold; it was counted as 0",
                quantity=quantity,
            )
            self._findings.add_note(position, build_note("quantity", message))
            converted["quantity"] = "0"
        if "sku" not in converted and (
            sku := converted and _format_sku(self._list_sku_parts(cells))
        ):
            converted["sku"] = sku
            note = build_note("sku", _("the SKU is missing, so {sku} was derived", sku=sku))
            self._findings.add_note(position, note)
        return converted

    def _find_parent(self, key: str) -> RowCells:
        """Return the parent row that has `key`, or no cells if the table has none."""
        while key not in self._parents and (cells := next(self._unindexed_rows, None)) is not None:
            self._index_parent(cells)
        return self._parents.get(key, {})

    @abstractmethod
    def _index_parent(self, cells: RowCells) -> None:
        """Add `cells` to `_parents`, if other rows can refer to it."""

    @abstractmethod
    def _convert_cells(self, position: RowPosition, cells: RowCells) -> RowCells: ...

    @abstractmethod
    def _list_sku_parts(self, cells: RowCells) -> list[str]:
        """Return the texts that identify the row in each of the vendor's exports."""


class ShopifyFormat(VendorFormat):
    """A product's first row has its name, category and status. Others are variants or images."""

    field_titles = frozendict(
        name=[["Title"]],
        category=[["Category"], ["Type"]],
        active=[["Status"], ["Published", "Published on online store"]],
    )
    source_titles = frozendict(
        handle=[["Handle", "URL handle"]],
        **{name: [[f"{name} Value"]] for name in _OPTION_FIELDS[:3]},
    )

    @override
    def _index_parent(self, cells: RowCells) -> None:
        if "name" in cells:
            inherited = {name: cells[name] for name in self.field_titles if name in cells}
            self._parents.setdefault(str(cells.get("handle")), inherited)

    @override
    def _convert_cells(self, position: RowPosition, cells: RowCells) -> RowCells:
        if "handle" not in cells:
            return cells
        if cells.keys() == {"handle"}:
            return {}
        if "expected_on_hand" in cells and "quantity" not in cells:
            # An inventory export has "On hand (current)", and an empty "On hand (new)".
            cells["quantity"] = cells.pop("expected_on_hand")
        if "quantity" in cells:
            return cells
        converted = cells | self._find_parent(str(cells["handle"]))
        if "name" in converted and (variant := " / ".join(_list_options(cells))):
            converted["name"] = f"{converted['name']}, {variant}"
        return converted

    @override
    def _list_sku_parts(self, cells: RowCells) -> list[str]:
        return [str(cells["handle"]), *_list_options(cells)] if "handle" in cells else []


class WooCommerceFormat(VendorFormat):
    """A variation refers to its parent by SKU, or as `id:12`."""

    field_titles = frozendict(category=[["Category"], ["Categories"]], active=[["Published"]])
    source_titles = frozendict(
        id=[["ID"]],
        type=[["Type"]],
        parent=[["Parent"]],
        title=[["Name"]],
        **{name: [[f"Attribute {name[-1]} value(s)"]] for name in _OPTION_FIELDS},
    )

    @override
    def _index_parent(self, cells: RowCells) -> None:
        if _get_product_type(cells) == "variable":
            for key in (cells.get("sku"), f"id:{cells.get('id')}"):
                self._parents.setdefault(str(key), cells)

    @override
    def _convert_cells(self, position: RowPosition, cells: RowCells) -> RowCells:
        if (product_type := _get_product_type(cells)) in _UNSELLABLE_TYPES:
            if cells.keys() & {"quantity", "price"}:
                message = _(
                    "the row was skipped, because its type is {product_type}",
                    product_type=product_type,
                )
                note = build_note(None, message)
                self._findings.add_note(position, note)
            return {}
        parent = self._find_parent(str(cells["parent"])) if "parent" in cells else {}
        converted = dict(cells)
        if "name" not in cells and "name" in parent:
            converted["name"] = f"{parent['name']} - {', '.join(_list_options(cells))}".strip(" -")
        if states := [str(row["active"]).lower() for row in (cells, parent) if "active" in row]:
            converted["active"] = str(all(state in ("1", "true", "yes") for state in states))
        if categories := cells.get("category") or parent.get("category"):
            first_category = re.split(r"(?<!\\),", str(categories))[0]
            converted["category"] = first_category.replace("\\,", ",")
        return converted

    @override
    def _list_sku_parts(self, cells: RowCells) -> list[str]:
        if "id" in cells:
            return ["woo", str(cells["id"])]
        if "parent" in cells:
            return [str(cells["parent"]), *_list_options(cells)]
        name = cells.get("name") or cells.get("title")
        return [str(name)] if name else []


def detect_vendor_format(layout: FileLayout, titles: Iterable[str]) -> type[VendorFormat] | None:
    if layout is not PRODUCT_LAYOUT and layout is not COUNT_LAYOUT:
        return None
    normalized_titles = set(map(normalize_title, titles))
    if normalized_titles & {"handle", "urlhandle"}:
        return ShopifyFormat
    return WooCommerceFormat if "published" in normalized_titles else None


def _get_product_type(cells: RowCells) -> str:
    return str(cells.get("type")).partition(",")[0]


def _list_options(cells: RowCells) -> list[str]:
    options = (str(cells[name]) for name in _OPTION_FIELDS if name in cells)
    return [option for option in options if option != _DEFAULT_OPTION]


def _format_sku(parts: list[str]) -> str:
    """Join `parts` with hyphens. A hash replaces the end of a result that is too long."""
    sku = re.sub(r"[\s/]+", "-", "-".join(parts).lower())
    if len(sku) <= _MAX_SKU_LENGTH:
        return sku
    return f"{sku[: _MAX_SKU_LENGTH - 9]}-{sha256(sku.encode()).hexdigest()[:8]}"
