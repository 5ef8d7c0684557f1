"""The lots that movements name: validating them, and creating the new ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.core.db.connection import Connection
from app.core.db.sql import build_jsonb
from app.core.errors import FieldError, raise_if_errors
from app.core.messages import _
from app.events.log import record_event
from app.events.payloads.lots import LotCreated
from app.inventory.lot_queries import normalize_lot_code
from app.inventory.movement_requests import ResolvedMovement
from app.inventory.schedule import NO_EXPIRY


class LotKey(NamedTuple):
    product_id: int
    code_key: str


@dataclass(slots=True)
class NamedLot:
    """A lot that a movement names. A new one has no `id` until `insert_new_lots` sets it."""

    product_id: int
    code_key: str
    sku: str
    code: str
    expires_on: date | None
    id: int | None = None


class _InsertedLot(NamedTuple):
    product_id: int
    code_key: str
    id: int


def get_lot_key(movement: ResolvedMovement) -> LotKey | None:
    code = movement.request.lot
    return LotKey(movement.rows[0].product_id, normalize_lot_code(code)) if code else None


def resolve_lots(
    connection: Connection,
    movements: Sequence[ResolvedMovement],
    tracked_stock_ids: Collection[int],
    now: datetime,
) -> dict[LotKey, NamedLot]:
    """Return the stored and the new lots of `movements`, or raise an InvalidRequestError.

    `tracked_stock_ids` are the rows that track lots. A new lot gets the first expiry date that any
    of `movements` gives for it.
    """
    keys = list(map(get_lot_key, movements))
    lots = _fetch_lots(connection, {key for key in keys if key})
    errors = []
    for movement, key in zip(movements, keys, strict=True):
        request, row = movement.request, movement.rows[0]
        if key and request.lot and _can_create_lot(movement):
            lot = lots.setdefault(key, NamedLot(*key, row.sku, request.lot, None))
            if lot.id is None:
                lot.expires_on = lot.expires_on or request.expires_on
    for movement, key in zip(movements, keys, strict=True):
        tracks_lots = movement.rows[0].id in tracked_stock_ids
        error = _check_lot_field(movement, tracks_lots, is_known=key in lots)
        if key and not error:
            error = _check_expiry_date(movement, lots[key], now)
        if error:
            errors.append(error)
    raise_if_errors(errors)
    return lots


def insert_new_lots(connection: Connection, lots: dict[LotKey, NamedLot]) -> None:
    """Insert those of `lots` that have no id. All stock rows of their products must be locked."""
    new_lots = [lot for lot in lots.values() if lot.id is None]
    if not new_lots:
        return
    for lot in new_lots:
        if lot.expires_on == NO_EXPIRY:
            lot.expires_on = None
    insert = t"""
        INSERT INTO lots (product_id, code, code_key, expires_on)
        SELECT product_id, code, code_key, expires_on
        FROM jsonb_populate_recordset(NULL::lots, {build_jsonb(new_lots)})
        RETURNING product_id, code_key, id
    """
    for product_id, code_key, lot_id in connection.fetch_all(_InsertedLot, insert):
        lot = lots[LotKey(product_id, code_key)]
        lot.id = lot_id
        event = LotCreated(lot_id=lot_id, sku=lot.sku, lot=lot.code, expires_on=lot.expires_on)
        record_event(connection, event)


def build_missing_lot_error(movement: ResolvedMovement) -> FieldError:
    message = _("{sku} tracks lots, so a lot is required")
    if movement.request.kind == "count":
        message = _(
            "{sku} tracks lots, so a lot is required for a count that changes its quantity; "
            "count each lot separately"
        )
    location = (*movement.location, "lot")
    return FieldError(location, "lot_required", message.with_parameters(sku=movement.rows[0].sku))


def _can_create_lot(movement: ResolvedMovement) -> bool:
    """Return whether `movement` may name a new lot. A count must show that it is not a typo."""
    request = movement.request
    if request.kind == "count":
        return request.expires_on is not None and not request.expected_on_hand
    return request.kind == "receipt"


def _check_lot_field(
    movement: ResolvedMovement, tracks_lots: bool, *, is_known: bool
) -> FieldError | None:
    request = movement.request
    if not tracks_lots:
        if not (request.lot or request.expires_on):
            return None
        code = "lots_not_tracked"
        message = _("{sku} does not track lots; omit the lot and its date")
    elif not request.lot:
        # Whether a count of the whole product is ambiguous depends on the quantity on hand.
        is_product_count = request.kind == "count" and not request.expires_on
        return None if is_product_count else build_missing_lot_error(movement)
    elif is_known:
        return None
    else:
        code, message = "unknown_reference", _("unknown lot {lot!r} of {sku}")
        if request.kind == "count" and not request.expected_on_hand:
            message = _("unknown lot {lot!r} of {sku}; to add it by a count, give its expiry date")
    message = message.with_parameters(sku=movement.rows[0].sku, lot=request.lot)
    return FieldError((*movement.location, "lot"), code, message)


def _check_expiry_date(
    movement: ResolvedMovement, lot: NamedLot, now: datetime
) -> FieldError | None:
    """Return an error if `movement` gives `lot` a second date, or adds a lot that has expired."""
    request, expires_on = movement.request, lot.expires_on or NO_EXPIRY
    if request.expires_on not in (None, expires_on):
        code = "conflicting_expiry_date"
        message = (
            _("lot {lot} of {sku} has no expiry date; correct the lot to give it one")
            if expires_on == NO_EXPIRY
            else _("lot {lot} of {sku} expires on {expires_on}, and cannot have a second date")
        )
    elif (request.kind == "receipt" or lot.id is None) and expires_on < now.astimezone(
        ZoneInfo(movement.rows[0].timezone)
    ).date():
        code, message = "expired_lot", _("lot {lot} of {sku} expired on {expires_on}, in the past")
    else:
        return None
    message = message.with_parameters(sku=lot.sku, lot=lot.code, expires_on=expires_on)
    return FieldError((*movement.location, "expires_on"), code, message)


def _fetch_lots(connection: Connection, keys: Collection[LotKey]) -> dict[LotKey, NamedLot]:
    if not keys:
        return {}
    product_ids, code_keys = map(list, zip(*keys, strict=True))
    select = t"""
        SELECT lot.*, sku
        FROM unnest({product_ids}::bigint[], {code_keys}::text[]) AS named (product_id, code_key),
        LATERAL (
            SELECT product_id, code_key, code, expires_on, id FROM lots
            WHERE product_id = named.product_id AND code_key = named.code_key LIMIT 1
        ) AS lot JOIN products ON products.id = lot.product_id
    """
    lots = connection.fetch_all(NamedLot, select)
    return {LotKey(lot.product_id, lot.code_key): lot for lot in lots}
