"""Finding products by GTIN and by barcode."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.catalog.gs1 import parse_barcode
from app.catalog.products import normalize_sku
from app.catalog.schemas import BarcodeView, ProductRequest
from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError
from app.core.messages import Message, _, get_error_message


class _Product(NamedTuple):
    gtin: str
    sku: str
    name: str
    unit: str


def read_barcode(connection: Connection, text: str) -> BarcodeView:
    """Return the product, lot, expiry date and quantity in the scanned or typed `text`."""
    try:
        barcode = parse_barcode(text)
    except ValueError as error:
        raise _build_text_error("invalid_barcode", get_error_message(error)) from None
    products = _fetch_products(connection, [barcode.gtin])
    if not products:
        raise _build_text_error("unknown_gtin", _("no product has GTIN {gtin}", gtin=barcode.gtin))
    [product] = products
    try:
        quantity = barcode.convert_quantity(product.unit)
    except ValueError as error:
        message = _(
            "{reason}, but the unit of {sku} is {unit}",
            reason=get_error_message(error),
            sku=product.sku,
            unit=product.unit,
        )
        raise _build_text_error("unit_mismatch", message) from None
    return BarcodeView(
        **product._asdict(), lot=barcode.lot, expires_on=barcode.expires_on, quantity=quantity
    )


def find_duplicate_gtins(
    connection: Connection, requests: Sequence[ProductRequest]
) -> Iterator[FieldError]:
    """Yield an error for each of `requests` whose GTIN another product would have afterwards."""
    gtins = [request.gtin for request in requests if request.gtin]
    if not gtins:
        return
    reassigned_keys = {
        normalize_sku(request.sku) for request in requests if "gtin" in request.model_fields_set
    }
    skus_by_gtin = {
        product.gtin: product.sku
        for product in _fetch_products(connection, gtins)
        if normalize_sku(product.sku) not in reassigned_keys
    }
    for index, request in enumerate(requests):
        gtin = request.gtin
        if gtin and (sku := skus_by_gtin.setdefault(gtin, request.sku)) != request.sku:
            message = _("{gtin} is already the GTIN of {sku}", gtin=gtin, sku=sku)
            yield FieldError(("items", index, "gtin"), "duplicate", message)


def _fetch_products(connection: Connection, gtins: list[str]) -> list[_Product]:
    statement = t"SELECT gtin, sku, name, unit FROM products WHERE gtin = ANY({gtins})"
    return connection.fetch_all(_Product, statement)


def _build_text_error(code: str, message: Message) -> InvalidRequestError:
    return InvalidRequestError(FieldError(("text",), code, message))
