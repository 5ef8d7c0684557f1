"""Switching `tracks_stock`. It is allowed only until a product is used.

Later, a return or a void would move goods that the ledger never had, or lose goods that it had.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from app.carts.models import CartStatus
from app.catalog.products import normalize_sku
from app.catalog.schemas import ProductRequest
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, FieldError, Location, raise_if_errors
from app.core.messages import Message, _, join_with_word

_TRACKING_FIELDS = {"tracks_stock", "tracks_lots"}
# By the English text, which the query of `_find_usage_errors` returns.
_USAGE_MESSAGES: dict[str, Message] = {
    message: message
    for message in (_("cart lines"), _("order lines"), _("purchase orders"), _("stock movements"))
}


class StockTrackingChange(NamedTuple):
    """An existing product whose `tracks_stock` a request changes."""

    item_index: int
    product_id: int
    sku: str


class _StoredProduct(NamedTuple):
    id: int
    sku_key: str
    sku: str
    tracks_stock: bool
    tracks_lots: bool


class _Usage(NamedTuple):
    product_id: int
    usages: list[str]


def find_stock_tracking_changes(
    connection: Connection, requests: Sequence[ProductRequest]
) -> list[StockTrackingChange]:
    """Return the changes in `requests`, or raise an error if a product does not allow its own."""
    indexed_requests = {
        index: request
        for index, request in enumerate(requests)
        if not _TRACKING_FIELDS.isdisjoint(request.model_fields_set)
    }
    if not indexed_requests:
        return []
    sku_keys = [normalize_sku(request.sku) for request in indexed_requests.values()]
    select = t"""
        SELECT id, sku_key, sku, tracks_stock, tracks_lots FROM products
        WHERE sku_key = ANY({sku_keys})
    """
    products = {row.sku_key: row for row in connection.fetch_all(_StoredProduct, select)}
    changes, errors = [], []
    for sku_key, (index, request) in zip(sku_keys, indexed_requests.items(), strict=True):
        stored = products.get(sku_key)
        tracks_stock, tracks_lots = (
            getattr(stored if stored and name not in request.model_fields_set else request, name)
            for name in ("tracks_stock", "tracks_lots")
        )
        if tracks_lots and not tracks_stock:
            location = ("items", index, min(_TRACKING_FIELDS & request.model_fields_set))
            errors.append(
                FieldError(
                    location,
                    "stock_not_tracked",
                    _("{sku} cannot track lots unless it tracks stock", sku=request.sku),
                )
            )
        if stored and stored.tracks_stock != tracks_stock:
            changes.append(StockTrackingChange(index, stored.id, stored.sku))
    raise_if_errors(errors)
    if errors := _find_usage_errors(connection, changes):
        raise ConflictError(ErrorCode.PRODUCT_IN_USE, errors[0].message, field_errors=errors)
    return changes


def apply_stock_tracking_changes(
    connection: Connection, changes: Collection[StockTrackingChange]
) -> None:
    """Copy the saved `tracks_stock` of `changes` to their stock rows, which are locked."""
    if not changes:
        return
    if errors := _find_usage_errors(connection, changes):  # it was used before the lock was taken
        raise ConflictError(ErrorCode.PRODUCT_IN_USE, errors[0].message)
    connection.execute(t"""
        UPDATE stock SET is_tracked = tracks_stock FROM products
        WHERE products.id = product_id AND product_id = ANY({[row.product_id for row in changes]})
    """)


def build_untracked_error(location: Location, sku: str) -> FieldError:
    """Build the error for a movement or a purchase of `sku`, which does not track stock."""
    return FieldError(location, "stock_not_tracked", _("{sku} does not track stock", sku=sku))


def _find_usage_errors(
    connection: Connection, changes: Collection[StockTrackingChange]
) -> list[FieldError]:
    if not changes:
        return []
    select = t"""
        WITH selected AS MATERIALIZED (
            SELECT id AS stock_id, product_id FROM stock
            WHERE product_id = ANY({[change.product_id for change in changes]})
        )
        SELECT product_id, array_agg(DISTINCT usage) AS usages FROM (
            SELECT product_id, 'stock movements' FROM selected
            WHERE EXISTS (SELECT FROM stock_movements WHERE stock_id = selected.stock_id)
            UNION ALL
            SELECT product_id, 'order lines' FROM selected
            WHERE stock_id IN (SELECT stock_id FROM stock_order_lines)
            UNION ALL
            SELECT product_id, 'purchase orders' FROM selected
            WHERE stock_id IN (SELECT stock_id FROM purchase_order_lines)
            UNION ALL
            SELECT product_id, 'cart lines' FROM selected WHERE stock_id IN (
                SELECT stock_id FROM stock_cart_lines JOIN carts ON carts.id = cart_id
                WHERE status <> {CartStatus.ABANDONED:l}
            )
        ) AS usages (product_id, usage) GROUP BY 1
    """
    usage_by_id = dict(connection.fetch_all(_Usage, select))
    code = ErrorCode.PRODUCT_IN_USE
    return [
        FieldError(
            ("items", index, "tracks_stock"),
            code,
            _(
                "{sku} can neither start nor stop tracking stock, because it has {usage}; create a "
                "new product instead",
                sku=sku,
                usage=join_with_word(_("and"), (_USAGE_MESSAGES[usage] for usage in usages)),
            ),
        )
        for index, product_id, sku in changes
        if (usages := usage_by_id.get(product_id))
    ]
