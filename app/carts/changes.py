"""Changing a cart's lines. Changes are accepted at once, and applied in the order of acceptance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple
from uuid import UUID

from celery.canvas import Signature
from psycopg.errors import LockNotAvailable
from pydantic import BaseModel

from app.accounts.principals import BACK_OFFICE_ROLES, Role
from app.carts.line_types import AnyLineChange, ReservationsByType, validate_lines
from app.carts.lock_waits import IS_BLOCKED_SQL, record_lock_waits
from app.carts.locking import Cart, lock_carts
from app.carts.models import CartChangeRecord, CartStatus
from app.carts.queries import read_cart_lines
from app.core import limits
from app.core.broker import build_task, publish_after_commit, publish_task
from app.core.db.connection import Connection, open_connection
from app.core.db.locks import BRIEF_LOCK_TIMEOUT_SECONDS
from app.core.db.retry_queue import claim_overdue_rows
from app.core.db.sql import build_jsonb
from app.core.errors import (
    ApiError,
    ConflictError,
    ErrorCode,
    FieldError,
    InvalidRequestError,
    build_inactive_customer_error,
)
from app.core.messages import _, build_api_message
from app.core.settings import get_settings
from app.holds.schemas import LineChange, LineRequest
from app.stays.schemas import StayLineRequest


class CartChange(NamedTuple):
    """The line changes of one request."""

    cart: Cart
    line_changes: Sequence[LineChange]


class _QueuedChange(BaseModel):
    id: int
    cart_id: UUID
    line_changes: list[AnyLineChange]


@dataclass
class _OverdueChange:
    cart_id: UUID


def set_cart_lines(
    connection: Connection,
    cart: Cart,
    requests: Sequence[LineRequest],
    *,
    apply_now: bool,
    role: Role = Role.VISITOR,
) -> list[LineChange]:
    """Validate `requests`, pass them to `change_cart`, and return the resulting changes.

    `role` decides whether the requests may override rules.
    """
    check_override_permission(role, requests)
    line_changes = validate_lines(connection, cart, requests)
    change_cart(connection, cart, line_changes, apply_now=apply_now)
    return line_changes


def check_override_permission(
    role: Role, requests: Sequence[LineRequest] = (), *, override_rules: bool = False
) -> None:
    """Raise an ApiError if `role` may not set `override_rules`, and it or a request's is set."""
    if role not in BACK_OFFICE_ROLES and (
        override_rules
        or any(isinstance(line, StayLineRequest) and line.override_rules for line in requests)
    ):
        raise ApiError(
            ErrorCode.FORBIDDEN,
            build_api_message("Only staff and integrations may set override_rules."),
        )


def change_cart(
    connection: Connection, cart: Cart, line_changes: Sequence[LineChange], *, apply_now: bool
) -> None:
    """Queue `line_changes` for the locked `cart` or, with `apply_now`, apply all its changes."""
    accept_changes(connection, cart, line_changes)
    if apply_now:
        changes = [*pop_queued_changes(connection, [cart]), CartChange(cart, line_changes)]
        _lock_and_apply(connection, cart, changes)
    elif line_changes:
        enqueue_changes(connection, cart, line_changes)
        publish_after_commit(connection, _build_apply_task(cart.id))
    connection.flush_changes()


def accept_changes(connection: Connection, cart: Cart, line_changes: Sequence[LineChange]) -> None:
    """Run the checks that need no stock lock, and then advance the revision of `cart`."""
    cart.require_open()
    if cart.line_types or not cart.is_customer_active:
        _check_cart_limits(connection, cart, line_changes)
    cart.line_types = sorted({*cart.line_types, *(change.kind for change in line_changes)})
    if line_changes:
        cart.revision += 1


def restart_hold_period(connection: Connection, cart: Cart) -> None:
    """Give the locked `cart` a new hold deadline, if it is past its own and holds nothing.

    It then competes for stock like a new cart, so no hold outlasts the cap.
    """
    if not cart.first_held_at:
        return
    now = connection.fetch_current_time()
    if cart.is_past_hold_deadline(now) and not any(
        line.expires_at for line in read_cart_lines(connection, cart)
    ):
        cart.first_held_at = now


def enqueue_changes(connection: Connection, cart: Cart, line_changes: Sequence[LineChange]) -> None:
    if cart.pending_changes >= limits.MAX_PENDING_CHANGES:
        detail = _(
            "A cart has at most {maximum} pending changes.", maximum=limits.MAX_PENDING_CHANGES
        )
        raise ApiError(ErrorCode.TOO_MANY_CHANGES, detail)
    cart.pending_changes += 1
    connection.flush_changes()  # a new cart must exist before a change refers to it
    connection.execute(t"""
        INSERT INTO cart_changes (cart_id, line_changes)
        VALUES ({cart.id}, {build_jsonb(line_changes)})
    """)


def apply_queued_changes(cart_id: UUID) -> None:
    """Apply all queued changes of the cart, so that the order of task messages does not matter."""
    with open_connection() as connection:
        try:
            with connection.open_transaction(BRIEF_LOCK_TIMEOUT_SECONDS):
                for cart in lock_carts(connection, t"{[cart_id]}"):
                    _lock_and_apply(connection, cart, pop_queued_changes(connection, [cart]))
        except LockNotAvailable:
            record_lock_waits(connection, [cart_id])


def requeue_overdue_changes() -> None:
    rows = claim_overdue_rows(CartChangeRecord, _OverdueChange, unless=IS_BLOCKED_SQL)
    for cart_id in {row.cart_id for row in rows}:
        publish_task(_build_apply_task(cart_id))


def requeue_changes(connection: Connection, cart_ids: list[UUID]) -> None:
    """Publish a task for each open cart among `cart_ids` that has queued changes."""
    statement = t"""
        SELECT id FROM carts
        WHERE id = ANY({cart_ids}) AND pending_changes > 0 AND status = {CartStatus.OPEN}
    """
    for cart_id in connection.fetch_scalars(UUID, statement):
        publish_task(_build_apply_task(cart_id))


def pop_queued_changes(connection: Connection, carts: Iterable[Cart]) -> list[CartChange]:
    """Delete the queued changes of the locked `carts`, and return them oldest first."""
    carts_by_id = {cart.id: cart for cart in carts if cart.pending_changes}
    if not carts_by_id:
        return []
    for cart in carts_by_id.values():
        cart.pending_changes = 0
    statement = t"""
        DELETE FROM cart_changes WHERE cart_id = ANY({list(carts_by_id)})
        RETURNING id, cart_id, line_changes
    """
    rows = sorted(connection.fetch_all(_QueuedChange, statement), key=lambda row: row.id)
    return [CartChange(carts_by_id[row.cart_id], row.line_changes) for row in rows]


def read_queued_line_changes(connection: Connection, cart: Cart) -> list[LineChange]:
    if not cart.pending_changes:
        return []
    select = (
        t"SELECT id, cart_id, line_changes FROM cart_changes WHERE cart_id = {cart.id} ORDER BY id"
    )
    return [*row.line_changes for row in connection.fetch_all(_QueuedChange, select)]


def flatten_changes(changes: Sequence[CartChange]) -> list[LineChange]:
    return [*change.line_changes for change in changes]


def apply_changes(reservations_by_type: ReservationsByType, changes: Sequence[CartChange]) -> None:
    for cart, line_changes in changes:
        # Removals go first, so that a guest's new dates do not conflict with their old ones.
        removals = [change for change in line_changes if change.removes]
        other_changes = [change for change in line_changes if not change.removes]
        for batch, reservations in product((removals, other_changes), reservations_by_type):
            reservations.apply_changes(cart, batch)


def _lock_and_apply(connection: Connection, cart: Cart, changes: Sequence[CartChange]) -> None:
    line_changes = flatten_changes(changes)
    apply_changes(ReservationsByType(connection, [cart], line_changes, lock_all=False), changes)


def _check_cart_limits(
    connection: Connection, cart: Cart, line_changes: Sequence[LineChange]
) -> None:
    """Raise an error if `line_changes` exceed the line limit, or hold more than the cart may."""
    lines = {line.label: line for line in read_cart_lines(connection, cart)}
    labels = set(lines)
    for change in (*read_queued_line_changes(connection, cart), *line_changes):
        if change.removes:
            labels.discard(change.label)
        else:
            labels.add(change.label)
    if len(labels) > limits.MAX_CART_LINES:
        message = _("a cart has at most {maximum:,} lines", maximum=limits.MAX_CART_LINES)
        error = FieldError(("lines",), "too_many_lines", message)
        raise InvalidRequestError(error)

    is_increase = any(
        change.label not in lines or lines[change.label].is_increased_by(change)
        for change in line_changes
        if not change.removes
    )
    if is_increase and not cart.is_customer_active:
        raise build_inactive_customer_error(cart.customer_ref)
    if is_increase and not lines and not cart.pending_changes:
        restart_hold_period(connection, cart)
    elif is_increase and cart.is_past_hold_deadline(connection.fetch_current_time()):
        minutes = get_settings().hold_cap_seconds / 60
        detail = _(
            "The cart has reached its {minutes:g}-minute hold limit. Check it out, or copy it.",
            minutes=minutes,
        )
        raise ConflictError(ErrorCode.HOLD_CAP_REACHED, detail)


def _build_apply_task(cart_id: UUID) -> Signature[None]:
    return build_task("carts.apply_changes", str(cart_id))
