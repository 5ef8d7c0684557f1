"""The kinds of import: each one's row model, its limits, and how its rows are checked and saved."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel

from app.accounts.customers import check_customers
from app.accounts.principals import Principal
from app.carts.changes import accept_changes, change_cart
from app.carts.line_types import validate_lines
from app.carts.locking import Cart, get_cart, lock_cart
from app.carts.reductions import describe_reductions
from app.carts.relocation import import_customers
from app.catalog.prices import resolve_prices, upsert_prices
from app.catalog.products import normalize_sku
from app.catalog.schemas import PriceRequest, ProductRequest
from app.core import limits
from app.core.db.connection import Connection
from app.core.errors import FieldError, raise_if_errors
from app.core.messages import _, join_messages
from app.core.money import ZERO
from app.holds.schemas import LineChange
from app.inventory.lot_queries import normalize_lot_code
from app.inventory.movements import check_counts, move_stock
from app.inventory.products import (
    TrackingChange,
    apply_tracking_changes,
    check_products,
    upsert_products,
)
from app.inventory.schemas import StockLineRequest
from app.spreadsheets import layouts, references
from app.spreadsheets.layouts import FileLayout
from app.spreadsheets.row_batches import RowBatch, resolve_product_rows
from app.spreadsheets.schemas import CountRow, CustomerRow, ImportKind

type RowProcessor[Row] = Callable[[Connection, list[Row]], object]


@dataclass(frozen=True)
class ImportTarget[Row: BaseModel]:
    row_model: type[Row]
    layout: FileLayout
    # Reports an invalid row at the location (list name, index) or (list name, index, field name).
    save_rows: RowProcessor[Row]
    # For a dry run: raises the errors that `save_rows` would, and neither locks nor writes.
    check_rows: RowProcessor[Row]
    # Corrects, skips or rejects rows according to what is stored, before their keys are compared.
    resolve_rows: Callable[[Connection, RowBatch[Row]], None] | None = None
    # Returns a key that must be unique in the file.
    get_row_key: Callable[[Row], Hashable] | None = None
    # A further field whose values, unless empty, must be unique in the file.
    unique_field: str | None = None
    # Set if `save_rows` takes row locks. A transaction can lock a table's rows only once, so all
    # rows are then saved in one batch.
    max_rows: int | None = None
    max_bytes: int = limits.MAX_IMPORT_BYTES
    # Called after the last batch has been saved, for the work that takes row locks.
    finish_import: Callable[[Connection], None] | None = None
    # What the rows that were last saved or checked take away, which the user must be told.
    warnings: list[str] = field(default_factory=list)

    @property
    def is_catalog_import(self) -> bool:
        """Whether rows are saved in batches under the catalog lock, instead of with row locks."""
        return self.max_rows is None


class _StockOnHand(NamedTuple):
    sku_key: str
    warehouse_code: str
    # It is empty for the whole stock row.
    lot_key: str
    on_hand: Decimal


def build_import_target(kind: ImportKind, actor: str, *, overwrite: bool) -> ImportTarget[Any]:
    """Build the target for `kind`. `actor` and `overwrite` apply only to counts."""
    match kind:
        case "products":
            return _build_product_import_target()
        case "prices":
            return ImportTarget[PriceRequest](
                PriceRequest,
                layouts.PRICE_LAYOUT,
                upsert_prices,
                resolve_prices,
                resolve_rows=references.resolve_price_rows,
                get_row_key=lambda row: (row.customer, normalize_sku(row.sku)),
            )
        case "customers":
            return ImportTarget[CustomerRow](
                CustomerRow,
                layouts.CUSTOMER_LAYOUT,
                lambda connection, rows: import_customers(connection, _index_by_ref(rows)),
                lambda connection, rows: check_customers(connection, _index_by_ref(rows)),
                resolve_rows=references.resolve_customer_rows,
                get_row_key=lambda row: row.ref,
                max_rows=limits.MAX_LOCKING_IMPORT_ROWS,
            )
        case "counts":
            return _build_count_import_target(actor, overwrite=overwrite)


def build_cart_import_target(
    principal: Principal, cart_id: UUID, check_cart: Callable[[Cart], None] = lambda cart: None
) -> ImportTarget[StockLineRequest]:
    """Build the target that sets lines of the cart `cart_id` on behalf of `principal`.

    `check_cart` is called under the cart's lock, and may raise an error to refuse the import.
    """

    warnings: list[str] = []

    def validate_rows(
        connection: Connection, cart: Cart, lines: list[StockLineRequest]
    ) -> list[LineChange]:
        check_cart(cart)
        line_changes = validate_lines(connection, cart, lines)
        reductions = describe_reductions(connection, cart, line_changes)
        warnings[:] = (
            join_messages(": ", [label, message]) for label, message in reductions.items()
        )
        return line_changes

    def save_lines(connection: Connection, lines: list[StockLineRequest]) -> None:
        cart = lock_cart(connection, principal, cart_id)
        change_cart(connection, cart, validate_rows(connection, cart, lines), apply_now=True)

    def check_lines(connection: Connection, lines: list[StockLineRequest]) -> None:
        cart = get_cart(connection, principal, cart_id)  # it is not tracked, so it is never written
        accept_changes(connection, cart, validate_rows(connection, cart, lines))

    return ImportTarget(
        StockLineRequest,
        layouts.ORDER_LAYOUT,
        save_lines,
        check_lines,
        max_rows=limits.MAX_CART_LINES,
        max_bytes=limits.MAX_CART_IMPORT_BYTES,
        warnings=warnings,
    )


def _build_product_import_target() -> ImportTarget[ProductRequest]:
    tracking_changes: list[TrackingChange] = []
    return ImportTarget(
        ProductRequest,
        layouts.PRODUCT_LAYOUT,
        lambda connection, rows: tracking_changes.extend(upsert_products(connection, rows)),
        check_products,
        resolve_product_rows,
        get_row_key=lambda row: normalize_sku(row.sku),
        unique_field="gtin",
        finish_import=lambda connection: apply_tracking_changes(connection, tracking_changes),
    )


def _build_count_import_target(actor: str, *, overwrite: bool) -> ImportTarget[CountRow]:
    def save_rows(connection: Connection, rows: list[CountRow]) -> None:
        if not overwrite:
            _set_expected_quantities(connection, rows)
        move_stock(connection, rows, actor)

    def check_rows(connection: Connection, rows: list[CountRow]) -> None:
        if not overwrite:
            _set_expected_quantities(connection, rows)
        check_counts(connection, rows)

    return ImportTarget(
        CountRow,
        layouts.COUNT_LAYOUT,
        save_rows,
        check_rows,
        resolve_rows=references.resolve_count_rows,
        get_row_key=get_count_key,
        max_rows=limits.MAX_LOCKING_IMPORT_ROWS,
    )


def _index_by_ref(rows: list[CustomerRow]) -> dict[str, CustomerRow]:
    return {row.ref: row for row in rows}


def _set_expected_quantities(connection: Connection, rows: list[CountRow]) -> None:
    """Set `expected_on_hand` to the recorded quantity in each of `rows` that has none.

    Such a count could undo a later shipment, so it is an error unless the recorded quantity is 0
    or equals the counted one.
    """
    skus = [row.sku for row in rows if row.expected_on_hand is None]
    on_hand_by_key = fetch_on_hand_quantities(connection, skus)
    errors = []
    for index, row in enumerate(rows):
        if row.expected_on_hand is None:
            row.expected_on_hand = on_hand_by_key.get(get_count_key(row), ZERO)
            if row.expected_on_hand not in (ZERO, row.quantity):
                errors.append(_build_unconfirmed_count_error(index, row.expected_on_hand))
    raise_if_errors(errors)


def get_count_key(row: CountRow) -> tuple[str, str, str]:
    return normalize_sku(row.sku), row.warehouse, normalize_lot_code(row.lot or "")


def fetch_on_hand_quantities(
    connection: Connection, skus: list[str]
) -> dict[tuple[str, str, str], Decimal]:
    """Return the positive quantities of `skus` and of their lots, by the key of a count."""
    statement = t"""
        SELECT sku_key, warehouses.code AS warehouse_code, lot_key, counted.on_hand FROM products
        JOIN stock ON product_id = products.id JOIN warehouses ON warehouses.id = warehouse_id,
        LATERAL (
            SELECT '', stock.on_hand
            UNION ALL
            SELECT code_key, stock_lots.on_hand FROM stock_lots JOIN lots ON lots.id = lot_id
            WHERE tracks_lots AND stock_id = stock.id AND stock_lots.on_hand > 0
        ) AS counted (lot_key, on_hand)
        WHERE sku_key = ANY({[normalize_sku(sku) for sku in skus]}) AND stock.on_hand > 0
    """
    rows = connection.fetch_all(_StockOnHand, statement)
    return {(row.sku_key, row.warehouse_code, row.lot_key): row.on_hand for row in rows}


def _build_unconfirmed_count_error(index: int, on_hand: Decimal) -> FieldError:
    location = ("items", index, "quantity")
    return FieldError(
        location,
        "expected_on_hand_required",
        _("on_hand is {on_hand}; add a column expected_on_hand, or set overwrite", on_hand=on_hand),
    )
