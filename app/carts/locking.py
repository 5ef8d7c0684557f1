"""The tracked cart, and locking or reading one."""

from dataclasses import dataclass
from string.templatelib import Template
from uuid import UUID

from app.accounts.principals import Principal
from app.carts.models import CartRecord, CartStatus
from app.core.db.connection import Connection
from app.core.db.locks import LockRank, lock_rows
from app.core.db.sql import render_sql
from app.core.db.unit_of_work import TableMapping
from app.core.errors import ConflictError, ErrorCode, NotFoundError
from app.core.messages import _
from app.holds.protocol import BUYER_TERMS_SQL, CartContext

_ERROR_BY_STATUS = {
    CartStatus.CHECKING_OUT: (ErrorCode.CART_CHECKING_OUT, _("The cart is being checked out.")),
    CartStatus.ORDERED: (ErrorCode.CART_ORDERED, _("The cart has been ordered.")),
    CartStatus.ABANDONED: (ErrorCode.CART_ABANDONED, _("The cart has been abandoned.")),
}


@dataclass(slots=True, kw_only=True)
class Cart(CartContext):
    customer_ref: str | None
    key_id: int | None = None
    user_id: int | None = None
    status: CartStatus = CartStatus.OPEN
    revision: int = 0
    pending_changes: int = 0
    was_declined: bool = False
    override_rules: bool = False

    def require_open(self) -> None:
        if self.status != CartStatus.OPEN:
            raise ConflictError(*_ERROR_BY_STATUS[self.status], order_id=self.order_id)


CARTS = TableMapping(
    CartRecord,
    Cart,
    joined_fields={
        *("customer_ref", "is_customer_active"),
        *("timezone", "cut_off", "vip", "min_shelf_life_days"),
        *("warehouse_weekdays", "customer_weekdays", "closed_dates_json", "booking_horizon_days"),
    },
    ignored_columns={"created_at", "warned_until"},
)

_SELECT_CARTS = render_sql(t"""
    SELECT {CARTS.columns:q}, ref AS customer_ref, {BUYER_TERMS_SQL:q},
           active IS NOT FALSE AS is_customer_active
    FROM carts JOIN warehouses ON warehouses.id = carts.warehouse_id
    LEFT JOIN customers ON customers.id = customer_id
""")


def lock_carts(connection: Connection, cart_ids: Template) -> list[Cart]:
    """Lock and track the carts in the SQL array `cart_ids`."""
    select = t"{_SELECT_CARTS:q} WHERE carts.id = ANY({cart_ids:q})"
    rows = lock_rows(connection, LockRank.CARTS, Cart, select)
    return connection.get_tracked_rows(CARTS).add_stored_rows(rows)


def lock_cart(connection: Connection, principal: Principal, cart_id: UUID) -> Cart:
    """Lock and track a cart that `principal` may access, or raise a NotFoundError."""
    return _require_access(principal, lock_carts(connection, t"{[cart_id]}"))


def get_cart(connection: Connection, principal: Principal, cart_id: UUID) -> Cart:
    """Read, without locking, a cart that `principal` may access, or raise a NotFoundError."""
    select = t"{_SELECT_CARTS:q} WHERE carts.id = {cart_id}"
    return _require_access(principal, connection.fetch_all(Cart, select))


def _require_access(principal: Principal, carts: list[Cart]) -> Cart:
    if carts and principal.can_access_cart(carts[0].id, carts[0].customer_id):
        return carts[0]
    raise NotFoundError("cart")
