"""Creating and abandoning carts."""

from uuid import uuid7

from app.accounts.customers import resolve_customer_ref
from app.accounts.principals import BACK_OFFICE_ROLES, Principal, Role
from app.carts.changes import pop_queued_changes
from app.carts.line_types import ReservationsByType
from app.carts.locking import CARTS, Cart
from app.carts.models import CartStatus
from app.catalog.warehouses import build_buyer_tables_sql
from app.core import limits
from app.core.db.connection import Connection
from app.core.db.locks import lock_cart_creator
from app.core.errors import (
    ConflictError,
    ErrorCode,
    InvalidRequestError,
    build_inactive_customer_error,
    build_unknown_reference_error,
)
from app.core.messages import _
from app.events.log import record_event
from app.events.payloads.administration import CartAbandoned
from app.events.types import EventType
from app.holds.protocol import BUYER_TERMS_SQL


def create_cart(
    connection: Connection,
    principal: Principal,
    customer_ref: str | None,
    *,
    check_cart_limit: bool = True,
) -> Cart:
    """Create a tracked cart for `customer_ref`, or for the principal's own customer, or for none.

    Unset `check_cart_limit` for a cart that does not increase the caller's number of open carts.
    """
    if (
        check_cart_limit
        and principal.role == Role.BUYER
        and (principal.key_id or principal.user_id)
    ):
        _check_open_cart_limit(connection, principal)
    cart = build_cart(connection, principal, customer_ref)
    if customer_ref and customer_ref != cart.customer_ref:
        customer_ref = resolve_customer_ref(connection, principal, customer_ref)
        cart = build_cart(connection, principal, customer_ref)
    check_cart_customer(cart, customer_ref)
    cart.key_id, cart.user_id = principal.key_id, principal.user_id
    cart.guest_address = principal.address
    return connection.get_tracked_rows(CARTS).add_new_row(cart)


def abandon_cart(connection: Connection, cart: Cart) -> None:
    """Discard the queued changes of the locked `cart`, and release its holds."""
    if cart.status == CartStatus.ABANDONED:
        return
    cart.require_open()
    release_and_abandon_cart(connection, cart, ReservationsByType(connection, [cart]))
    connection.flush_changes()


def release_and_abandon_cart(
    connection: Connection, cart: Cart, reservations_by_type: ReservationsByType
) -> None:
    """Abandon the open `cart`, whose rows `reservations_by_type` has locked. It does not flush."""
    pop_queued_changes(connection, [cart])
    for reservations in reservations_by_type:
        reservations.release_holds(cart, EventType.HOLD_ABANDONED)
    cart.status = CartStatus.ABANDONED
    record_event(connection, CartAbandoned(cart_id=cart.id))


def build_cart(connection: Connection, principal: Principal, ref: str | None) -> Cart:
    """Build an empty, untracked cart with the terms of the customer `ref`, or of the buyer."""
    is_back_office = principal.role in BACK_OFFICE_ROLES
    condition = t"ref = {ref}" if is_back_office else t"customers.id = {principal.customer_id}"
    select = t"""
        SELECT {uuid7()} AS id, customers.id AS customer_id, ref AS customer_ref,
               active IS NOT FALSE AS is_customer_active, warehouses.id AS warehouse_id,
               {BUYER_TERMS_SQL:q}
        FROM {build_buyer_tables_sql(condition):q}
    """
    return connection.fetch_one(Cart, select)


def check_cart_customer(cart: Cart, ref: str | None) -> None:
    """Raise an ApiError if `ref` is not the customer of `cart`, or if their account is closed."""
    if ref not in (None, cart.customer_ref):
        raise InvalidRequestError(build_unknown_reference_error(("customer",), "customer", ref))
    if not cart.is_customer_active:
        raise build_inactive_customer_error(cart.customer_ref)


def _check_open_cart_limit(connection: Connection, principal: Principal) -> None:
    """Limit the open carts of a buyer's key, of a user, or of one key's tokens for one customer."""
    lock_cart_creator(connection, f"{principal.customer_id} {principal.key_id} {principal.user_id}")
    open_cart_count = connection.fetch_scalar(
        int,
        t"""
        SELECT count(*) FROM carts WHERE customer_id = {principal.customer_id}
        AND status = {CartStatus.OPEN:l}
        AND (key_id = {principal.key_id} OR user_id = {principal.user_id})
        """,
    )
    if open_cart_count >= limits.MAX_OPEN_CARTS_PER_KEY:
        detail = _(
            "You may have {maximum} open carts. Order or delete one.",
            maximum=limits.MAX_OPEN_CARTS_PER_KEY,
        )
        raise ConflictError(ErrorCode.TOO_MANY_CARTS, detail)
