"""The orders in which products are listed, and their cursors."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from decimal import Decimal
from enum import StrEnum, auto
from string.templatelib import Template
from typing import NamedTuple

from psycopg.sql import SQL
from pydantic import TypeAdapter

from app.core.errors import FieldError, InvalidRequestError
from app.core.fields import Price, Text
from app.core.messages import _


class ProductSort(StrEnum):
    """The order of a product list. Products with the same name or price are ordered by SKU."""

    SKU = auto()
    NAME = auto()
    NAME_DESC = auto()
    PRICE = auto()
    PRICE_DESC = auto()

    @property
    def is_by_price(self) -> bool:
        return self in (ProductSort.PRICE, ProductSort.PRICE_DESC)

    @property
    def is_descending(self) -> bool:
        return self in (ProductSort.NAME_DESC, ProductSort.PRICE_DESC)


class SortKey(NamedTuple):
    """A product's position in a list. `value` is its price or its `name_key`."""

    value: Decimal | str
    sku_key: str


_NAME_CURSOR = TypeAdapter(tuple[ProductSort, Text, Text])
_PRICE_CURSOR = TypeAdapter(tuple[ProductSort, Price, Text])


def encode_cursor(sort: ProductSort, key: SortKey) -> str:
    if sort == ProductSort.SKU:
        return key.sku_key
    cursor = _NAME_CURSOR.dump_json((sort, str(key.value), key.sku_key))
    return urlsafe_b64encode(cursor).decode().rstrip("=")


def decode_cursor(sort: ProductSort, cursor: str) -> SortKey:
    """Return the key in `cursor`, or raise an InvalidRequestError if it is not one of `sort`."""
    if sort == ProductSort.SKU:
        return SortKey("", cursor)
    message = _("the value is not the `next` of a page with sort={sort}", sort=sort)
    error = InvalidRequestError(FieldError(("after",), "invalid_cursor", message))
    adapter = _PRICE_CURSOR if sort.is_by_price else _NAME_CURSOR
    try:
        cursor_sort, value, sku_key = adapter.validate_json(urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise error from None
    if cursor_sort != sort:
        raise error
    return SortKey(value, sku_key)


def build_order_sql(sort: ProductSort, price: Template) -> Template:
    """Build the ORDER BY list of `sort` for `products`, whose price is the SQL `price`."""
    if sort == ProductSort.SKU:
        return t"sku_key"
    direction = SQL("DESC" if sort.is_descending else "ASC")
    return t"{_select_value_sql(sort, price):q} {direction:q}, sku_key {direction:q}"


def build_after_condition(sort: ProductSort, price: Template, key: SortKey | None) -> Template:
    """Build the condition that a row of `products`, with the SQL `price`, follows `key`."""
    if key is None:
        return t"true"
    if sort == ProductSort.SKU:
        return t"sku_key > {key.sku_key}"
    operator = SQL("<" if sort.is_descending else ">")
    return (
        t"({_select_value_sql(sort, price):q}, sku_key) {operator:q} ({key.value}, {key.sku_key})"
    )


def _select_value_sql(sort: ProductSort, price: Template) -> Template:
    return price if sort.is_by_price else t"name_key"
