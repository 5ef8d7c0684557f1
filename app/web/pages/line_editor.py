"""A form with one quantity input for each product. It is rendered again with all of its input.

A row's inputs are named `quantity:SKU`, `pack:SKU`, `price:SKU`, `backorder:SKU` and `name:SKU`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Self

from flask import request
from pydantic import TypeAdapter, ValidationError

from app.accounts.principals import Principal
from app.catalog.pack_schemas import PackView
from app.catalog.products import normalize_sku
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import ApiError, ErrorCode, FieldError, InvalidRequestError, raise_if_errors
from app.core.fields import Quantity, parse_model
from app.core.messages import _
from app.core.money import ZERO, format_decimal
from app.inventory.product_list_query import ProductQuery
from app.inventory.product_queries import list_products, read_shop_products
from app.inventory.product_schemas import ShopProductView
from app.inventory.schemas import AvailabilityQuery
from app.orders.order_guide import OrderGuideItem
from app.web.pages.form_errors import format_error_message, format_form_error
from app.web.pages.forms import format_input_value, parse_line_quantity

_MAX_SEARCH_RESULTS = 10
_QUANTITY_ADAPTER: TypeAdapter[Decimal] = TypeAdapter(Quantity)


@dataclass
class EditorRow:
    sku: str
    quantity_text: str = ""
    # The pack that `quantity_text` counts, with the size that the page showed.
    pack: PackView | None = None
    # The price that the page showed.
    price_text: str = ""
    is_backorder: bool = False
    name: str = ""
    # It is None if the product is no longer sold.
    product: ShopProductView | None = None
    history: OrderGuideItem | None = None
    error: str = ""

    @classmethod
    def from_quantity(cls, sku: str, name: str, quantity: Decimal, pack: PackView | None) -> Self:
        """Build a row for `quantity` in the product's unit. It counts `pack` if that divides it."""
        if pack and not quantity % pack.quantity:
            return cls(sku, format_input_value(quantity / pack.quantity), pack, name=name)
        return cls(sku, format_input_value(quantity), name=name)

    @property
    def quantity(self) -> Decimal | None:
        """The entered quantity. It is zero if the input is blank, and None if it is invalid."""
        if not self.quantity_text.strip():
            return ZERO
        try:
            return _QUANTITY_ADAPTER.validate_python(
                parse_line_quantity("quantity", self.sku, self.quantity_text)
            )
        except InvalidRequestError, ValidationError:
            return None

    @property
    def base_quantity(self) -> Decimal:
        return (self.quantity or ZERO) * (self.pack.quantity if self.pack else 1)

    @property
    def current_price_text(self) -> str:
        """The price that the next submission sends as `price_text`."""
        return format_decimal(self.product.price) if self.product else ""

    @property
    def request_values(self) -> dict[str, object]:
        return {"sku": self.sku, "quantity": self.quantity, "pack": self.pack and self.pack.code}


@dataclass
class LineEditor:
    rows: list[EditorRow]
    # The rows that the search has added, which are shown first.
    found_rows: list[EditorRow] = field(default_factory=list)
    search_message: str = ""
    # The part of a rejection that concerns no row.
    error_message: str = ""


def parse_rows() -> list[EditorRow]:
    """Return every row of the posted form, valid or not."""
    form = request.form
    skus = [name.removeprefix("quantity:") for name in form if name.startswith("quantity:")]
    if len(skus) > limits.MAX_CART_LINES or not all(sku.isprintable() and sku for sku in skus):
        raise ApiError(ErrorCode.STALE_FORM, _("This form cannot be read. Reload the page."))
    return [
        EditorRow(
            sku,
            form[f"quantity:{sku}"],
            _parse_pack(form.get(f"pack:{sku}", "")),
            form.get(f"price:{sku}", ""),
            f"backorder:{sku}" in form,
            form.get(f"name:{sku}", ""),
        )
        for sku in skus
    ]


def parse_filled_rows(max_count: int) -> list[EditorRow]:
    """Return the posted rows that have a quantity. An error's location is an index into them."""
    rows = _select_filled_rows(parse_rows())
    raise_if_errors(
        FieldError(
            ("lines", index),
            "invalid_number",
            _(
                "{text!r} is not a quantity; enter a number such as 2 or 2.5",
                text=row.quantity_text[:20],
            ),
        )
        for index, row in enumerate(rows)
        if row.quantity is None
    )
    if not 1 <= len(rows) <= max_count:
        message = _(
            "enter a quantity for at least one product, and for at most {maximum:,}",
            maximum=max_count,
        )
        raise InvalidRequestError(FieldError((), "line_count", message))
    return rows


def build_line_editor(
    connection: Connection,
    buyer: Principal,
    rows: Sequence[EditorRow],
    delivery_date: date | None,
    error: ApiError | None,
) -> LineEditor:
    """Complete `rows` with their products and `error`, and add the results of the form's search."""
    editor = LineEditor(list(rows))
    if error:
        editor.error_message = _distribute_error(error, _select_filled_rows(rows))
    if search_text := request.form.get("q", "").strip():
        _add_search_results(connection, buyer, editor, search_text)
    skus = [row.sku for row in (*editor.found_rows, *rows)]
    products = read_shop_products(
        connection, buyer, skus, AvailabilityQuery(delivery_date=delivery_date)
    )
    editor.rows = [_complete_row(row, products) for row in rows]
    editor.found_rows = [_complete_row(row, products) for row in editor.found_rows]
    return editor


def parse_date_input(name: str) -> date | None:
    """Return the date in the posted input `name`, or None if it is blank or invalid."""
    try:
        return date.fromisoformat(request.form.get(name, ""))
    except ValueError:
        return None


def _select_filled_rows(rows: Sequence[EditorRow]) -> list[EditorRow]:
    return [row for row in rows if row.quantity != ZERO]


def _parse_pack(value: str) -> PackView | None:
    """Parse the value of a pack's option, which is `QUANTITY:CODE`."""
    if not value:
        return None
    quantity, _separator, code = value.partition(":")
    try:
        return PackView(code=code, quantity=_QUANTITY_ADAPTER.validate_python(quantity))
    except ValidationError:
        raise ApiError(
            ErrorCode.STALE_FORM, _("This form cannot be read. Reload the page.")
        ) from None


def _distribute_error(error: ApiError, filled_rows: Sequence[EditorRow]) -> str:
    """Set the `error` of each row that a field error concerns, and return the text of the rest."""
    other_errors = []
    for field_error in error.field_errors:
        match field_error.location:
            case ("lines", int(index), *_):
                row = filled_rows[index]
                row.error = row.error or f"{format_error_message(field_error).rstrip('.')}."
            case _:
                other_errors.append(field_error)
    if not error.field_errors:
        return format_form_error(error)
    return format_form_error(InvalidRequestError(*other_errors)) if other_errors else ""


def _add_search_results(
    connection: Connection, buyer: Principal, editor: LineEditor, search_text: str
) -> None:
    try:
        query = parse_model(ProductQuery, {"q": search_text, "limit": _MAX_SEARCH_RESULTS})
    except InvalidRequestError:
        editor.search_message = _("Search for a few words of the name, or for the SKU.")
        return
    page = list_products(connection, buyer, query)
    listed_skus = {row.sku for row in editor.rows}
    editor.found_rows = [EditorRow(item.sku) for item in page.items if item.sku not in listed_skus]
    if page.next:
        editor.search_message = _("More products match. Add a word to the search.")
    elif not page.items:
        editor.search_message = _("Nothing matches.")
    elif not editor.found_rows:
        editor.search_message = _("Everything that matches is already listed below.")


def _complete_row(row: EditorRow, products: Mapping[str, ShopProductView]) -> EditorRow:
    """Add the product of `row`. A pack that has been resized gets its current size."""
    if not (product := products.get(normalize_sku(row.sku))):
        return replace(row, name=row.name or row.sku)
    current_packs = (pack for pack in product.packs if row.pack and pack.code == row.pack.code)
    return replace(row, name=product.name, product=product, pack=next(current_packs, row.pack))
