"""Converting a table's cells to the values of a row model's fields."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache, partial

from pydantic.fields import FieldInfo

from app.core.fields import has_field_type
from app.core.messages import _
from app.spreadsheets.dates import DateOrder, parse_date, parse_with_each_order
from app.spreadsheets.decimals import (
    NumberKind,
    build_percentage_error,
    get_number_kind,
    parse_decimal,
    parse_with_each_mark,
    strip_currency,
)
from app.spreadsheets.number_formats import (
    build_scientific_notation_error,
    format_as_displayed,
    parse_number_format,
    round_as_displayed,
)
from app.spreadsheets.pack_lists import parse_pack_list
from app.spreadsheets.schemas import ImportOptions
from app.spreadsheets.sheets import Cell, DateCell, ErrorCell, NumberCell
from app.spreadsheets.tables import Table

_IDENTIFIER_FIELDS = frozenset(
    {"sku", "gtin", "ref", "customer", "supplier", "warehouse", "tax_id", "phone", "postal_code"}
)
# Spreadsheets rewrite a long numeric identifier, such as a barcode, in this lossy form.
_SCIENTIFIC_PATTERN = re.compile(r"\d([.,]\d+)?E\+\d+")
# They rewrite an identifier such as MAR1 or 1-3 as one of these.
_ENGLISH_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_POLISH_MONTH = "(sty|lut|mar|kwi|maj|cze|lip|sie|wrz|paź|lis|gru)"
_SHORT_DATE_PATTERN = re.compile(
    rf"\d\d?[-.]({_ENGLISH_MONTH}|{_POLISH_MONTH})|{_ENGLISH_MONTH}-\d\d|{_POLISH_MONTH}\.\d\d"
)
_FULL_DATE_PATTERN = re.compile(r"\d\d?([./])\d\d?\1(19|20)\d\d")
_LINE_BREAK_PATTERN = re.compile(r"[\t\r\n]+")
_UNIT_SUFFIX_PATTERN = re.compile(r"(.{0,40}\d)\s*([^\W\d_]\D*)")
_DECIMAL_PLACES_BY_KIND = {NumberKind.MONEY: 4, NumberKind.FRACTION: 6, NumberKind.QUANTITY: 6}
_TRUE_WORDS = "1 true t yes y on tak prawda active enabled live open published unlisted aktywny"
_FALSE_WORDS = (
    "0 false f no n off nie fałsz inactive disabled closed draft archived discontinued nieaktywny"
)
_BOOLEAN_BY_WORD = dict.fromkeys(_TRUE_WORDS.split(), True) | dict.fromkeys(
    _FALSE_WORDS.split(), False
)

type _ValidCell = str | NumberCell | DateCell


class CellParser:
    """Parses the cells of `table`. What `options` leave open is inferred from the whole table."""

    def __init__(self, table: Table, fields: dict[str, FieldInfo], options: ImportOptions) -> None:
        self._table = table
        self._options = options
        mapped_fields = {name: fields[name] for name in fields if name in table.columns.indexes}
        self._number_kinds = {
            name: get_number_kind(field)
            for name, field in mapped_fields.items()
            if has_field_type(field, Decimal)
        }
        self._date_fields = [name for name in fields if has_field_type(fields[name], date)]
        self.quantity_fields = [
            name for name, kind in self._number_kinds.items() if kind == NumberKind.QUANTITY
        ]
        # Most columns repeat a few values, such as a unit or a tax rate.
        self._parsers = {
            name: lru_cache(maxsize=256)(self._select_parser(name, field))
            for name, field in fields.items()
        }

    def parse_cell(self, field_name: str, cell: Cell) -> object:
        """Convert `cell` to the value of `field_name`, or raise a ValueError."""
        if isinstance(cell, ErrorCell):
            raise ValueError(
                _("the cell has the error {code}", code=cell.code)
                if cell.code
                else _(
                    "the formula has no stored result; open the file in a spreadsheet and save it"
                )
            )
        return self._parsers[field_name](cell)

    def _select_parser(self, name: str, field: FieldInfo) -> Callable[[_ValidCell], object]:
        if name in self._number_kinds:
            return partial(self._parse_number, name)
        if name in self._date_fields:
            return self._parse_date
        if name in _IDENTIFIER_FIELDS or name == "lot":
            return partial(self._parse_identifier, name)
        if name == "packs":
            parse_quantity = partial(parse_decimal, get_decimal_mark=self._get_decimal_mark)
            return lambda cell: parse_pack_list(_get_text(cell), parse_quantity)
        if name == "description":
            return _get_text
        if has_field_type(field, int):
            return lambda cell: str(cell) if isinstance(cell, NumberCell) else _get_text(cell)
        return _parse_boolean if has_field_type(field, bool) else _get_single_line

    def _parse_number(self, field_name: str, cell: _ValidCell) -> Decimal:
        kind = self._number_kinds[field_name]
        if isinstance(cell, NumberCell):
            value = _get_cell_number(cell, kind)
        else:
            value = parse_decimal(_get_text(cell), self._get_decimal_mark, kind)
        if kind is NumberKind.FRACTION and not _is_percentage(cell):
            if field_name in self._percentage_fields:
                return value.scaleb(-2)
            if value >= 1:
                raise ValueError(
                    _(
                        "write {value:f}% with its sign, or as {fraction:f}",
                        value=value,
                        fraction=value.scaleb(-2),
                    )
                )
        return value

    def _parse_date(self, cell: _ValidCell) -> str:
        def get_order() -> DateOrder | None:
            return self._options.date_order or self._inferred_date_order

        return parse_date(str(cell), get_order).isoformat()

    def _parse_identifier(self, field_name: str, cell: _ValidCell) -> str:
        text = _LINE_BREAK_PATTERN.sub(" ", _get_text(cell))
        if _SCIENTIFIC_PATTERN.fullmatch(text):
            raise build_scientific_notation_error(text)
        # A worksheet's text cell is as it was entered, and a lot's code is often a whole date.
        if self._table.sheet.delimiter and (
            _SHORT_DATE_PATTERN.fullmatch(text)
            or (field_name == "sku" and _FULL_DATE_PATTERN.fullmatch(text))
        ):
            raise _build_date_error(text)
        return text

    def _get_decimal_mark(self) -> str | None:
        return self._options.decimal_mark or self._inferred_decimal_mark

    @cached_property
    def _inferred_decimal_mark(self) -> str | None:
        """The mark that all unambiguous numbers in the table use, or None if they disagree.

        If there are none, a comma-delimited file with no comma in any number uses a point.
        """
        marks: set[str] = set()
        has_comma = False
        for cell in self._iterate_cells(self._number_kinds):
            if isinstance(cell, str):
                has_comma = has_comma or "," in cell
                value_by_mark = parse_with_each_mark(str(split_unit(strip_currency(cell))[0]))
                if len(value_by_mark) == 1:
                    marks.update(value_by_mark)
        if not marks and self._table.sheet.delimiter == ",":
            return None if has_comma else "."
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _inferred_date_order(self) -> DateOrder | None:
        """The order that all unambiguous dates in the table have, or None if they disagree."""
        readings = map(parse_with_each_order, map(str, self._iterate_cells(self._date_fields)))
        orders = {*date_by_order for date_by_order in readings if len(date_by_order) == 1}
        return orders.pop() if len(orders) == 1 else None

    @cached_property
    def _percentage_fields(self) -> set[str]:
        """The fields whose column has % in its title, and a number that is no fraction."""
        return {
            name
            for name in self._number_kinds
            if "%" in self._table.columns.get_title(name)
            and any(re.match("[1-9][^%]*$", str(cell)) for cell in self._iterate_cells([name]))
        }

    def _iterate_cells(self, field_names: Collection[str]) -> Iterator[Cell]:
        for cells in self._table.iterate_mapped_rows():
            yield from (cells[name] for name in field_names if name in cells)


def split_unit(cell: Cell) -> tuple[Cell, str | None]:
    """Return the number of a quantity such as `2,5 kg`, and its unit if it has one."""
    if isinstance(cell, NumberCell):
        suffix = parse_number_format(cell.number_format).suffix.strip()
        return cell, suffix if suffix[:1].isalpha() and suffix[0] != "E" else None
    if (
        isinstance(cell, str)
        and not cell[-1].isdigit()
        and (match := _UNIT_SUFFIX_PATTERN.fullmatch(cell))
    ):
        return match[1], match[2]
    return cell, None


def _get_cell_number(cell: NumberCell, kind: NumberKind) -> Decimal:
    """Return the number in `cell`: as displayed if it was computed, and otherwise as entered."""
    if kind != NumberKind.FRACTION and _is_percentage(cell):
        raise build_percentage_error(format_as_displayed(cell), kind)
    is_too_precise = -int(cell.value.as_tuple().exponent) > _DECIMAL_PLACES_BY_KIND[kind]
    if is_too_precise or (cell.is_formula and kind == NumberKind.MONEY):
        return round_as_displayed(cell)
    return cell.value


def _is_percentage(cell: _ValidCell) -> bool:
    if isinstance(cell, NumberCell):
        return parse_number_format(cell.number_format).is_percentage
    return str(cell).endswith("%")


def _get_text(cell: _ValidCell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, DateCell):
        raise _build_date_error(cell.iso_text.removesuffix(" 00:00:00"))
    return format_as_displayed(cell)


def _get_single_line(cell: _ValidCell) -> str:
    return _LINE_BREAK_PATTERN.sub(" ", _get_text(cell)).replace("\N{NO-BREAK SPACE}", " ")


def _parse_boolean(cell: _ValidCell) -> bool:
    text = str(cell)
    if (value := _BOOLEAN_BY_WORD.get(text.casefold())) is None:
        raise ValueError(
            _("{text!r} is neither yes nor no; change it, or ignore the column", text=text[:40])
        )
    return value


def _build_date_error(text: str) -> ValueError:
    return ValueError(
        _(
            "a spreadsheet has turned the value into the date {text}; format the column as text, "
            "enter it again, and save the file as XLSX",
            text=text,
        )
    )
