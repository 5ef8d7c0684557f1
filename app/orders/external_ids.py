"""An integration's own reference of an order. It is unique among orders that have not failed."""

from typing import NamedTuple
from uuid import UUID

from app.accounts.principals import ACCOUNT_ROLES, Principal
from app.core.db.connection import Connection
from app.core.db.locks import lock_external_id
from app.core.errors import ApiError, ConflictError, ErrorCode
from app.core.messages import _, build_api_message
from app.orders.models import OrderStatus


class _OrderOwner(NamedTuple):
    id: UUID
    cart_id: UUID
    customer_id: int | None


def claim_external_id(connection: Connection, principal: Principal, external_id: str) -> None:
    """Reserve `external_id` until the commit, or raise an ApiError."""
    if principal.role not in ACCOUNT_ROLES:  # anyone could otherwise take an integration's next id
        raise ApiError(ErrorCode.FORBIDDEN, build_api_message("A guest may not set `external_id`."))
    if order := _lock_and_find_order(connection, external_id):
        is_visible = principal.can_access_cart(order.cart_id, order.customer_id)
        detail = _(
            "An order with the external_id {external_id!r} exists already.", external_id=external_id
        )
        raise ConflictError(
            ErrorCode.DUPLICATE_EXTERNAL_ID, detail, order_id=order.id if is_visible else None
        )


def try_to_claim_external_id(connection: Connection, external_id: str) -> bool:
    """Reserve `external_id` until the commit, and return whether no order has it."""
    return _lock_and_find_order(connection, external_id) is None


def _lock_and_find_order(connection: Connection, external_id: str) -> _OrderOwner | None:
    lock_external_id(connection, external_id)
    statement = t"""
        SELECT id, cart_id, customer_id FROM orders
        WHERE external_id = {external_id} AND status <> {OrderStatus.FAILED:l}
    """
    return connection.fetch_optional(_OrderOwner, statement)
