"""Guests: buyers without an account.

A guest token is a signed cart id. It is not stored, and can be rebuilt at any time for a link.
"""

from hashlib import sha256
from uuid import UUID

from itsdangerous import BadSignature, Signer

from app.accounts.principals import Principal, Role
from app.core.db.installation import get_signing_secret
from app.core.settings import get_settings

GUEST_TOKEN_PREFIX = "eg_"


def build_guest_token(cart_id: UUID) -> str:
    return GUEST_TOKEN_PREFIX + _build_signer().sign(cart_id.hex).decode()


def build_order_url(order_id: UUID, cart_id: UUID, *, has_customer: bool) -> str:
    """Build the URL of an order's page. Without a customer, it is a private link to the cart's."""
    path = f"orders/{order_id}" if has_customer else f"bookings/{build_guest_token(cart_id)}"
    return f"{get_settings().base_url}/{path}"


def authenticate_guest_token(token: str, address: str) -> Principal | None:
    """Return the guest principal for `token`, or None if its signature is invalid."""
    try:
        cart_id = UUID(_build_signer().unsign(token.removeprefix(GUEST_TOKEN_PREFIX)).decode())
    except BadSignature:
        return None
    return build_guest_principal(cart_id, address)


def build_guest_principal(cart_id: UUID | None, address: str) -> Principal:
    return Principal(Role.GUEST, "guest", cart_id=cart_id, address=address)


def build_visitor_principal(address: str) -> Principal:
    return Principal(Role.VISITOR, "guest", address=address)


def _build_signer() -> Signer:
    return Signer(get_signing_secret(), salt="guest", digest_method=sha256)
