"""The authenticated caller, its role, and the data that it may access."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import Mapped

from app.core.errors import ApiError, ErrorCode
from app.core.messages import build_api_message


class Role(StrEnum):
    STAFF = auto()
    INTEGRATION = auto()
    PICKER = auto()  # works in the warehouse, and is sent no money
    BUYER = auto()
    GUEST = auto()  # has the token of one cart
    VISITOR = auto()  # has no credential


STAFF_ROLES = frozenset({Role.STAFF})
BACK_OFFICE_ROLES = STAFF_ROLES | {Role.INTEGRATION}
ACCOUNT_ROLES = BACK_OFFICE_ROLES | {Role.BUYER}
AUTHENTICATED_ROLES = ACCOUNT_ROLES | {Role.GUEST}
ALL_ROLES = AUTHENTICATED_ROLES | {Role.VISITOR}
# No set above contains a picker, because their routes may send prices. A route is closed to pickers
# unless it names the role or one of these sets.
WAREHOUSE_ROLES = BACK_OFFICE_ROLES | {Role.PICKER}
CONSOLE_ROLES = STAFF_ROLES | {Role.PICKER}


@dataclass(frozen=True, slots=True)
class Principal:
    role: Role
    # The name that events and the stock ledger record as the actor.
    name: str
    # The API key of the request, or the one that issued its buyer token.
    key_id: int | None = None
    # The user of an API session. A page's session leaves it unset.
    user_id: int | None = None
    customer_id: int | None = None
    cart_id: UUID | None = None
    # The IP address of a guest or a visitor.
    address: str | None = None
    token_expires_at: datetime | None = None
    # The user's choice, and their customer's locale. Only a page's session sets them.
    language: str | None = None
    customer_locale: str | None = None

    @property
    def has_access_token(self) -> bool:
        """Whether the credential is an API session's token or a buyer token."""
        return self.token_expires_at is not None

    @property
    def token_owner(self) -> str | None:
        """The identifier that the successive access tokens of one caller share."""
        if not self.has_access_token:
            return None
        return f"user {self.user_id} key {self.key_id} {self.role} {self.customer_id}"

    def reject_access_token(self) -> None:
        """Raise an ApiError for an access token, which could otherwise evade its own expiry."""
        if self.has_access_token:
            detail = build_api_message("A token may not issue keys or tokens. Use an API key.")
            raise ApiError(ErrorCode.FORBIDDEN, detail)

    def can_access_cart(self, cart_id: UUID, customer_id: int | None) -> bool:
        """Return whether this principal may access a cart of `customer_id`, and its orders."""
        if self.role == Role.BUYER:
            return customer_id == self.customer_id
        return self.role in BACK_OFFICE_ROLES or cart_id == self.cart_id

    def can_access_order(self, cart_id: UUID, customer_id: int | None) -> bool:
        """Return whether this principal may access an order. A picker ships every customer's."""
        return self.role == Role.PICKER or self.can_access_cart(cart_id, customer_id)

    def can_access_customer(self, customer_id: int) -> bool:
        return self.role in BACK_OFFICE_ROLES or customer_id == self.customer_id

    def build_customer_filter(self, customer_id_column: Mapped[Any]) -> ColumnElement[bool]:
        """Build a filter that limits a buyer to rows whose `customer_id_column` is their own."""
        assert self.role in ACCOUNT_ROLES
        return true() if self.role in BACK_OFFICE_ROLES else customer_id_column == self.customer_id
