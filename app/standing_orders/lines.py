"""Checking the lines of a standing order against today's catalog."""

from collections.abc import Sequence

from pydantic import BaseModel

from app.carts.line_types import validate_lines
from app.catalog.pack_schemas import PackView, normalize_pack_code
from app.catalog.products import normalize_sku
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import JsonObject
from app.core.messages import _
from app.holds.protocol import CartContext
from app.standing_orders.schemas import StandingLineRequest, StandingLineView, StoredLine


class _Product(BaseModel):
    sku_key: str
    sku: str
    name: str
    unit: str
    packs: list[PackView]
    tracks_stock: bool

    def find_pack(self, code: str | None) -> PackView | None:
        key = code and normalize_pack_code(code)
        return next((pack for pack in self.packs if normalize_pack_code(pack.code) == key), None)


def describe_lines(
    connection: Connection, cart: CartContext, lines: Sequence[StoredLine]
) -> list[StandingLineView]:
    """Return each of `lines` in its product's unit, with its error if it has one."""
    products = _fetch_products(connection, lines)
    errors = _find_line_errors(connection, cart, lines)
    views = []
    for index, line in enumerate(lines):
        product = products[normalize_sku(line.sku)]
        pack = product.find_pack(line.pack) or line.saved_pack
        view = StandingLineView(
            sku=product.sku,
            name=product.name,
            unit=product.unit,
            quantity=line.quantity * pack.quantity if pack else line.quantity,
            pack=pack,
            on_shortage=line.on_shortage,
            error=errors[index].message if index in errors else None,
        )
        views.append(view)
    return views


def are_all_goods_invalid(connection: Connection, views: Sequence[StandingLineView]) -> bool:
    """Return whether `views` include goods, of which none can be ordered. A fee is not goods."""
    if not any(view.error for view in views):
        return False
    products = _fetch_products(connection, views)
    goods = [view for view in views if products[normalize_sku(view.sku)].tracks_stock]
    return bool(goods) and all(view.error for view in goods)


def serialize_lines(
    connection: Connection,
    cart: CartContext,
    lines: Sequence[StandingLineRequest],
    stored_lines: Sequence[StoredLine] = (),
) -> list[JsonObject]:
    """Validate `lines`, and return their stored form.

    One of `stored_lines` may stay although it has become invalid, so that a product that is
    withdrawn for a season does not block an edit of the others.
    """
    products = _fetch_products(connection, lines)
    errors = _find_line_errors(connection, cart, lines)
    stored_by_key = {normalize_sku(line.sku): line for line in stored_lines}
    new_lines: dict[str, StoredLine] = {}
    for index, line in enumerate(lines):
        if not (product := products.get(sku_key := normalize_sku(line.sku))):
            continue
        if sku_key in new_lines:
            message = _("{sku} is listed more than once", sku=line.sku)
            errors[index] = FieldError(("lines", index, "sku"), "duplicate", message)
            continue
        stored = stored_by_key.get(sku_key)
        if stored and (stored.quantity, stored.pack) == (line.quantity, line.pack):
            errors.pop(index, None)
            new_lines[sku_key] = stored.model_copy(update={"on_shortage": line.on_shortage})
            continue
        pack = product.find_pack(line.pack)
        values = {"sku": product.sku, "pack": pack and pack.code, "saved_pack": pack}
        new_lines[sku_key] = StoredLine(**dict(line) | values)
    if errors:
        raise InvalidRequestError(*(errors[index] for index in sorted(errors)))
    return [line.model_dump(mode="json") for line in new_lines.values()]


def _find_line_errors(
    connection: Connection, cart: CartContext, lines: Sequence[StandingLineRequest]
) -> dict[int, FieldError]:
    """Return an error for each of `lines` that the buyer of `cart` could not order, by index.

    Packs are validated before everything else, so the remaining lines are validated again.
    """
    errors: dict[int, FieldError] = {}
    while indexes := [index for index in range(len(lines)) if index not in errors]:
        try:
            validate_lines(connection, cart, [lines[index].to_stock_request() for index in indexes])
            break
        except InvalidRequestError as error:
            for field_error in error.field_errors:
                _list_name, position, *path = field_error.location
                assert isinstance(position, int)
                index = indexes[position]
                errors.setdefault(index, field_error.copy_to(("lines", index, *path)))
    return errors


def _fetch_products(
    connection: Connection, lines: Sequence[StandingLineRequest | StandingLineView]
) -> dict[str, _Product]:
    sku_keys = [normalize_sku(line.sku) for line in lines]
    select = t"""
        SELECT sku_key, sku, name, unit, packs, tracks_stock FROM products
        WHERE sku_key = ANY({sku_keys})
    """
    return {product.sku_key: product for product in connection.fetch_all(_Product, select)}
