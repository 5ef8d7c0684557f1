"""Reading carts. Notices are derived from the lines, so they are never stale or duplicated."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from uuid import UUID

from sqlalchemy import select

from app.accounts.guests import build_guest_token
from app.accounts.models import CustomerRecord
from app.accounts.principals import Principal
from app.carts.line_types import AnyCartLineView, select_line_types
from app.carts.locking import Cart
from app.carts.models import CartRecord, CartStatus
from app.carts.schemas import CartQuery, CartSummary, CartView, Notice, NoticeType
from app.core.db.connection import Connection
from app.core.db.reports import fetch_page
from app.core.messages import _
from app.core.money import sum_amounts
from app.core.pagination import Page
from app.holds.schemas import CartLineView, HoldState
from app.stays.deposits import read_cart_schedule
from app.stays.schemas import StayCartLineView


def read_cart_lines(connection: Connection, cart: Cart) -> list[AnyCartLineView]:
    lines: list[AnyCartLineView] = []
    for line_type in select_line_types(cart.line_types):
        lines += line_type.read_cart_lines(connection, cart.id)
    return lines


def read_cart(connection: Connection, cart: Cart) -> CartView:
    lines = read_cart_lines(connection, cart)
    amount = sum_amounts(line.amount for line in lines)
    stays = [line for line in lines if isinstance(line, StayCartLineView)]
    schedule = read_cart_schedule(connection, stays)
    return CartView(
        id=cart.id,
        status=cart.status,
        customer=cart.customer_ref,
        order_id=cart.order_id,
        delivery_date=cart.delivery_date,
        pending_changes=cart.pending_changes,
        lines=lines,
        notices=list(_build_notices(cart, lines)) if cart.status == CartStatus.OPEN else [],
        net=amount.net,
        tax=amount.tax,
        total=amount.gross,
        due_now=amount.gross - sum(payment.amount for payment in schedule),
        schedule=schedule,
        cap=cart.hold_deadline,
        token=build_guest_token(cart.id) if cart.guest_address else None,
    )


def list_open_carts(principal: Principal, query: CartQuery) -> Page[CartSummary]:
    statement = (
        select(CartRecord.id, CartRecord.created_at, CustomerRecord.ref.label("customer"))
        .outerjoin(CustomerRecord)
        .where(CartRecord.status == CartStatus.OPEN)
        .where(principal.build_customer_filter(CartRecord.customer_id))
    )
    if query.customer:
        statement = statement.where(CustomerRecord.ref == query.customer)
    if query.mine:
        statement = statement.where(
            CartRecord.key_id == principal.key_id, CartRecord.user_id == principal.user_id
        )
    return fetch_page(CartSummary, statement, CartRecord.id.desc(), query)


def find_customer_cart_id(connection: Connection, customer_id: int | None) -> UUID | None:
    """Return the customer's newest open cart that was created in the shop, not through the API."""
    statement = t"""
        SELECT id FROM carts
        WHERE customer_id = {customer_id} AND status = {CartStatus.OPEN:l}
        AND key_id IS NULL AND user_id IS NULL
        ORDER BY id DESC LIMIT 1
    """
    return connection.fetch_optional_scalar(UUID, statement)


def is_cart_open(connection: Connection, cart_id: UUID) -> bool:
    statement = t"SELECT status = {CartStatus.OPEN:l} FROM carts WHERE id = {cart_id}"
    return bool(connection.fetch_optional_scalar(bool, statement))


def build_line_notice(notice_type: NoticeType, messages_by_label: Mapping[str, str]) -> Notice:
    message = " ".join(f"{label}: {message}." for label, message in messages_by_label.items())
    labels = list(messages_by_label)
    return Notice(
        type=notice_type, message=message, lines=labels, messages_by_label=messages_by_label
    )


def _build_notices(cart: Cart, lines: Sequence[CartLineView]) -> Iterator[Notice]:
    if expiring_lines := [line for line in lines if line.is_expiring]:
        yield _build_expiry_notice(cart, expiring_lines)
    lapsed_lines = [line for line in lines if line.state == HoldState.LAPSED]
    if labels := [line.label for line in lapsed_lines if not line.release_reason]:
        message: str = _("Your hold has lapsed. Restore the cart to hold what is still available.")
        yield Notice(type=NoticeType.HOLD_EXPIRED, message=message, lines=labels)
    if releases := {
        line.label: _("our staff released your hold ({reason})", reason=line.release_reason)
        for line in lapsed_lines
        if line.release_reason
    }:
        yield build_line_notice(NoticeType.HOLD_EXPIRED, releases)
    at_risk_lines = (line for line in lines if line.is_at_risk)
    for message, group in groupby(at_risk_lines, lambda line: line.at_risk_message):
        labels = [line.label for line in group]
        yield Notice(type=NoticeType.HOLD_AT_RISK, message=message, lines=labels)
    if labels := [line.label for line in lines if not line.is_on_sale]:
        message = _("This item is no longer sold. Remove it before you check out.")
        yield Notice(type=NoticeType.LINE_WITHDRAWN, message=message, lines=labels)
    if changes := {line.label: line.price_change for line in lines if line.price_change}:
        yield build_line_notice(NoticeType.LINE_REPRICED, changes)
    if losses := {line.label: line.relocation_loss for line in lines if line.relocation_loss}:
        yield build_line_notice(NoticeType.CART_MOVED, losses)
    if losses := {line.label: line.delivery_loss for line in lines if line.delivery_loss}:
        yield build_line_notice(NoticeType.LINE_DELAYED, losses)


def _build_expiry_notice(cart: Cart, lines: Sequence[CartLineView]) -> Notice:
    expires_at = min(line.expires_at for line in lines if line.expires_at)
    can_extend = expires_at != cart.hold_deadline and all(line.is_extendable for line in lines)
    return Notice(
        type=NoticeType.HOLD_EXPIRING,
        message=_("Your hold is about to expire. Extend it, or check out.")
        if can_extend
        else _("Your hold is about to expire. It cannot be extended: check out."),
        lines=[line.label for line in lines],
        expires_at=expires_at,
        can_extend=can_extend,
    )
