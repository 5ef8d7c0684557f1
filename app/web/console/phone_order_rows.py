"""The rows of the phone order form: reading them, and attaching each error to its row."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest

from flask import request

from app.catalog.pack_schemas import normalize_pack_code
from app.catalog.products import normalize_sku
from app.core import limits
from app.core.errors import FieldError, InvalidRequestError, raise_if_errors
from app.core.fields import parse_model
from app.core.messages import _
from app.core.translation import translate_message
from app.holds.schemas import LineTypeName
from app.inventory.product_schemas import ShopProductView
from app.inventory.schemas import StockLineRequest, StockOrderLineView
from app.orders.failure_descriptions import describe_shortage_causes
from app.orders.schemas import OrderView
from app.web.pages.form_errors import format_error_message
from app.web.pages.forms import format_input_value, parse_line_quantity


@dataclass
class OrderRow:
    """The inputs of one row, as they were typed."""

    sku: str = ""
    quantity: str = ""
    pack: str = ""
    errors: list[str] = field(default_factory=list)

    @property
    def is_blank(self) -> bool:
        return not (self.sku or self.quantity)


def read_posted_rows() -> list[OrderRow]:
    """Return every posted row, including blank ones, so that indexes match the page."""
    columns = (map(str.strip, request.form.getlist(name)) for name in ("sku", "quantity", "pack"))
    rows = [
        OrderRow(sku, quantity, pack) for sku, quantity, pack in zip_longest(*columns, fillvalue="")
    ]
    if len(rows) > 2 * limits.MAX_CART_LINES:
        message = _("an order may have at most {maximum:,} lines", maximum=limits.MAX_CART_LINES)
        error = FieldError((), "too_long", message)
        raise InvalidRequestError(error)
    return rows


def parse_rows(rows: Sequence[OrderRow]) -> list[StockLineRequest]:
    """Parse the rows that are not blank. An error is located as in the order's `lines`."""
    lines: list[StockLineRequest] = []
    errors: list[FieldError] = []
    for index, row in enumerate(row for row in rows if not row.is_blank):
        try:
            lines.append(_parse_row(row))
        except InvalidRequestError as error:
            errors += (
                item.copy_to(("lines", index, *item.location)) for item in error.field_errors
            )
    if not (lines or errors):
        errors.append(FieldError((), "missing", _("enter at least one product.")))
    raise_if_errors(errors)
    return lines


def attach_errors(rows: Sequence[OrderRow], errors: Sequence[FieldError]) -> list[FieldError]:
    """Add each error of a line to its row, and return the other `errors`."""
    used_rows = [row for row in rows if not row.is_blank]
    other_errors = []
    for error in errors:
        match error.location:
            case ("lines", int() as index, *_rest):
                used_rows[index].errors.append(format_error_message(error))
            case _:
                other_errors.append(error)
    return other_errors


def convert_valid_rows(
    rows: Sequence[OrderRow], products: Mapping[str, ShopProductView]
) -> dict[int, StockLineRequest]:
    """Return the complete rows for `products` by index, with quantities in the base unit."""
    requests = {}
    for index, row in enumerate(rows):
        if not (product := products.get(normalize_sku(row.sku))):
            continue
        pack_quantities = {normalize_pack_code(pack.code): pack.quantity for pack in product.packs}
        pack_quantity = pack_quantities.get(normalize_pack_code(row.pack), Decimal(1))
        with suppress(InvalidRequestError):
            requests[index] = _parse_row(row).copy_in_base_unit(pack_quantity)
    return requests


def build_failed_order_rows(order: OrderView) -> list[OrderRow]:
    """Return the stock lines of the failed `order` as rows, each with the cause of its failure."""
    assert order.failure
    failed_lines = {
        line["sku"]: line for line in order.failure.lines if line["kind"] == LineTypeName.STOCK
    }
    rows = []
    for line in order.lines:
        if not isinstance(line, StockOrderLineView):
            continue
        row = OrderRow(line.sku, format_input_value(line.quantity))
        if line.pack and not line.quantity % line.pack.quantity:
            row.quantity, row.pack = str(line.pack.count_whole_packs(line.quantity)), line.pack.code
        if failure := failed_lines.get(line.sku):
            cause = _("It is no longer sold.")
            if "available" in failure:
                cause = _(
                    "Only {quantity} {unit} was available.",
                    quantity=Decimal(failure["available"]),
                    unit=line.unit,
                )
            row.errors.append(translate_message(cause))
            if detail := describe_shortage_causes(failure, line.unit):
                row.errors.append(translate_message(detail))
        rows.append(row)
    return rows


def _parse_row(row: OrderRow) -> StockLineRequest:
    if not row.sku:
        raise InvalidRequestError(FieldError(("sku",), "missing", _("choose a product")))
    quantity = parse_line_quantity("quantity", row.sku, row.quantity or "0")
    if quantity <= 0:
        raise InvalidRequestError(
            FieldError(("quantity",), "missing", _("enter a quantity above 0"))
        )
    on_shortage = "backorder" if "backorder" in request.form else "refuse"
    values = {"sku": row.sku, "quantity": quantity, "pack": row.pack or None}
    return parse_model(StockLineRequest, values | {"on_shortage": on_shortage})
