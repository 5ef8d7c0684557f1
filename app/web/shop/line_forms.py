"""The values and the versions of the forms that change a cart's lines."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from flask import request

from app.core.fields import parse_model
from app.holds.schemas import CartLineView
from app.inventory.schemas import StockCartLineView, StockLineRequest
from app.web.pages.form_versions import check_form_version, compute_version
from app.web.pages.forms import format_form_value, parse_line_quantity


def build_line_values(line: StockCartLineView, quantity: Decimal) -> dict[str, str]:
    """Return the form values that set `line` to `quantity`, in its pack if that divides it."""
    if line.pack and not quantity % line.pack.quantity:
        pack_count = line.pack.count_whole_packs(quantity)
        return {"sku": line.sku, "quantity": str(pack_count), "pack": line.pack.code}
    return {"sku": line.sku, "quantity": format_form_value(quantity)}


def compute_line_version(line: StockCartLineView | None) -> str:
    """Return the version of a product's line, which changes only with its requested quantity."""
    return compute_version(line.requested.normalize()) if line else "absent"


def compute_cart_version(lines: Sequence[CartLineView]) -> str:
    """Return the version of what `lines` request. Holds and prices are no part of it."""
    return compute_version([line.to_request().model_dump(mode="json") for line in lines])


def check_shown_version(current_version: str) -> None:
    """Like `check_form_version`, for a route that also has forms with no version."""
    if "shown_version" in request.form:
        check_form_version(current_version)


def parse_edited_lines(lines: Iterable[StockCartLineView]) -> list[StockLineRequest]:
    """Return a request for each of `lines` that the posted cart changes or removes."""
    form, requests = request.form, []
    for line in lines:
        text, pack = form.get(f"quantity.{line.sku}"), form.get(f"pack.{line.sku}") or None
        if form.get("remove") == line.sku:
            text, pack = "0", None
        if text is None:
            continue
        quantity = parse_line_quantity("quantity", line.sku, text)
        shown = build_line_values(line, line.requested)
        if (quantity, pack) != (Decimal(shown["quantity"]), shown.get("pack")):
            values = {"quantity": quantity, "pack": pack, "on_shortage": line.on_shortage}
            requests.append(parse_model(StockLineRequest, {"sku": line.sku, **values}))
    return requests
