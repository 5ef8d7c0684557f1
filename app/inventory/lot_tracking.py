"""Switching `tracks_lots` on or off. Neither changes a quantity on hand or what can be sold.

The ledger is append-only, so a pair of entries moves the stock between "no lot" and a lot. They
have no `stock.moved` event, from which a subscriber would read a quantity on hand that never was.
"""

from collections.abc import Collection, Sequence
from string.templatelib import Template
from typing import NamedTuple

from app.catalog.products import normalize_sku
from app.catalog.schemas import ProductRequest
from app.core.db.connection import Connection
from app.core.errors import ConflictError, ErrorCode, FieldError
from app.core.messages import _
from app.events.edits import record_aggregated_edits
from app.events.types import EventType
from app.inventory.formulas import RECORDED_OVERCOMMITMENT_SQL
from app.inventory.lot_queries import normalize_lot_code
from app.inventory.models import LotStatus

OPENING_LOT_CODE = "OPENING"


class LotTrackingChange(NamedTuple):
    """An existing product whose `tracks_lots` a request changes."""

    item_index: int
    product_id: int
    tracks_lots: bool


class _RestrictedLot(NamedTuple):
    product_id: int
    sku: str
    code: str


class _OpeningLot(NamedTuple):
    stock_id: int
    lot_id: int


def find_lot_tracking_changes(
    connection: Connection, requests: Sequence[ProductRequest]
) -> list[LotTrackingChange]:
    """Return the changes in `requests`, or raise a ConflictError if a lot prevents one."""
    indexes = [
        index for index, request in enumerate(requests) if "tracks_lots" in request.model_fields_set
    ]
    if not indexes:
        return []
    sku_keys = [normalize_sku(requests[index].sku) for index in indexes]
    values = [requests[index].tracks_lots for index in indexes]
    select = t"""
        SELECT item_index, id AS product_id, item.tracks_lots
        FROM unnest({indexes}::int[], {sku_keys}::text[], {values}::boolean[])
            AS item (item_index, sku_key, tracks_lots)
        JOIN products USING (sku_key) WHERE products.tracks_lots <> item.tracks_lots
    """
    changes = connection.fetch_all(LotTrackingChange, select)
    if errors := _find_restricted_lot_errors(connection, changes):
        raise ConflictError(ErrorCode.LOTS_IN_USE, errors[0].message, field_errors=errors)
    return changes


def apply_lot_tracking_changes(
    connection: Connection, changes: Collection[LotTrackingChange]
) -> None:
    """Move the stock of `changes`, whose rows are locked, into opening lots or out of lots."""
    if not changes:
        return
    product_ids = [change.product_id for change in changes]
    if errors := _find_restricted_lot_errors(connection, changes):  # one was received meanwhile
        raise ConflictError(ErrorCode.LOTS_IN_USE, errors[0].message)
    if enabled_ids := [change.product_id for change in changes if change.tracks_lots]:
        _create_opening_lots(connection, enabled_ids)
    if disabled_ids := [change.product_id for change in changes if not change.tracks_lots]:
        _empty_lots(connection, disabled_ids)
    connection.execute(
        t"UPDATE stock SET schedule_expires_at = now() WHERE product_id = ANY({product_ids})"
    )


def fetch_opening_lot_ids(connection: Connection, stock_ids: Collection[int]) -> dict[int, int]:
    """Return the id of the latest opening lot of each of `stock_ids` that has one, by stock id.

    Goods that were shipped before their product tracked lots come back into that lot.
    """
    select = t"""
        SELECT stock.id AS stock_id, max(lots.id) AS lot_id FROM stock JOIN lots USING (product_id)
        WHERE stock.id = ANY({list(stock_ids)}) AND is_opening GROUP BY 1
    """
    return dict(connection.fetch_all(_OpeningLot, select))


def _find_restricted_lot_errors(
    connection: Connection, changes: Collection[LotTrackingChange]
) -> list[FieldError]:
    """Return an error for each product whose stock would lose its lot, date or status.

    A later recall could not stop that stock. An opening lot is exempt if it is undated and
    released, because its goods never had a lot code.
    """
    indexes = {change.product_id: change.item_index for change in changes if not change.tracks_lots}
    if not indexes:
        return []
    select = t"""
        SELECT product_id, sku, min(code) AS code
        FROM lots JOIN products ON products.id = product_id
        WHERE product_id = ANY({list(indexes)})
          AND (NOT is_opening OR expires_on IS NOT NULL OR status <> {LotStatus.RELEASED:l})
          AND EXISTS (SELECT FROM stock_lots WHERE lot_id = lots.id AND on_hand > 0)
        GROUP BY 1, 2 ORDER BY 1
    """
    return [
        FieldError(
            ("items", indexes[product_id], "tracks_lots"),
            ErrorCode.LOTS_IN_USE,
            _(
                "{sku} must keep tracking lots while it has stock in lot {lot}; sell that stock, "
                "write it off, or count it to 0 first",
                sku=sku,
                lot=code,
            ),
        )
        for product_id, sku, code in connection.fetch_all(_RestrictedLot, select)
    ]


def _create_opening_lots(connection: Connection, product_ids: list[int]) -> None:
    """Create an undated lot with all the stock of each of `product_ids` that has a ledger entry.

    A product that tracked lots before gets a numbered code, since its old lots may be recalled.
    """
    code_key = normalize_lot_code(OPENING_LOT_CODE)
    statement = t"""
        WITH new_lots AS (
            INSERT INTO lots (product_id, code, code_key, is_opening)
            SELECT product.id, {OPENING_LOT_CODE:l} || suffix, {code_key:l} || suffix, true
            FROM unnest({product_ids}::bigint[]) AS product (id), LATERAL (
                SELECT suffix FROM generate_series(
                    1, (SELECT count(*) + 1 FROM lots WHERE product_id = product.id)
                ) AS number, coalesce('-' || nullif(number, 1), '') AS suffix
                WHERE NOT EXISTS (
                    SELECT FROM lots
                    WHERE product_id = product.id AND code_key = {code_key:l} || suffix
                ) LIMIT 1
            ) AS unused
            WHERE (
                SELECT true FROM stock JOIN stock_movements ON stock_id = stock.id
                WHERE product_id = product.id LIMIT 1
            )
            RETURNING id, product_id, code
        ), moved AS (
            INSERT INTO stock_lots (lot_id, stock_id, on_hand)
            SELECT new_lots.id, stock.id, on_hand FROM new_lots JOIN stock USING (product_id)
            WHERE on_hand > 0 RETURNING lot_id, stock_id, on_hand AS quantity
        ), entries AS ({_build_entry_insert(is_enabled=True):q})
        SELECT json_agg(json_build_object(
            'type', {EventType.LOT_CREATED:l},
            'data',
            json_build_object('lot_id', new_lots.id, 'sku', sku, 'lot', code, 'expires_on', NULL)
        ))::text
        FROM new_lots JOIN products ON products.id = product_id
    """
    record_aggregated_edits(connection, connection.fetch_optional_scalar(str, statement))


def _empty_lots(connection: Connection, product_ids: list[int]) -> None:
    connection.execute(t"""
        WITH moved AS (
            UPDATE stock_lots SET on_hand = 0
            WHERE on_hand > 0
              AND stock_id = ANY(ARRAY(SELECT id FROM stock WHERE product_id = ANY({product_ids})))
            RETURNING lot_id, stock_id, old.on_hand AS quantity
        ) {_build_entry_insert(is_enabled=False):q}
    """)


def _build_entry_insert(*, is_enabled: bool) -> Template:
    """Build the INSERT of two ledger entries for each row of `moved`: a decrease and an increase.

    Both repeat the row's `overcommitted_quantity`, which the audit reads from its last entry.
    """
    kind = "tracking_on" if is_enabled else "tracking_off"
    return t"""
        INSERT INTO stock_movements
               (stock_id, lot_id, kind, change, on_hand, overcommitted_quantity, made_by)
        SELECT stock_id, CASE WHEN (sign > 0) = {is_enabled:l} THEN lot_id END, {kind:l},
               sign * quantity, on_hand + least(sign, 0) * quantity,
               coalesce({RECORDED_OVERCOMMITMENT_SQL:q}, 0), 'earmark'
        FROM moved JOIN stock ON stock.id = stock_id, (VALUES (-1), (1)) AS entry (sign)
        ORDER BY stock_id, lot_id, sign
    """
