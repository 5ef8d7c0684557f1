"""A cart's notices as pages show them: translated, and with names in place of SKUs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from app.carts.schemas import CartView, Notice, NoticeType
from app.core.messages import _
from app.core.translation import translate_message
from app.holds.schemas import HoldState
from app.web.pages.messages import join_message_lines

_CHANGE_TYPES = (NoticeType.CART_RESTORED, NoticeType.LINE_LOWERED, NoticeType.LINE_LEFT_OUT)
_LOSS_TYPES = (NoticeType.CART_MOVED, NoticeType.LINE_DELAYED)
_NAMED_TYPES = (NoticeType.HOLD_AT_RISK, NoticeType.LINE_WITHDRAWN)


class PageNotice(NamedTuple):
    text: str
    can_extend: bool = False
    can_restore: bool = False


def list_cart_notices(cart: CartView | None) -> list[PageNotice]:
    """Return the notices of `cart`, except those that a lapse has outdated."""
    if not cart:
        return []
    lines = {line.label: line for line in cart.lines}
    page_notices: list[PageNotice] = []
    for notice in cart.notices:
        if notice.messages_by_label:
            page_notices += (
                PageNotice(_format_difference(lines[label].name, message))
                for label, message in notice.messages_by_label.items()
                if notice.type not in _LOSS_TYPES or lines[label].state != HoldState.LAPSED
            )
        elif notice.type in _NAMED_TYPES:
            names = ", ".join(lines[label].name for label in notice.lines)
            page_notices.append(PageNotice(_format_difference(names, notice.message)))
        elif notice.type != NoticeType.HOLD_EXPIRED:
            page_notices.append(PageNotice(notice.message, can_extend=bool(notice.can_extend)))
        elif any(line.is_renewable for line in cart.lines):
            page_notices.append(PageNotice(notice.message, can_restore=True))
    return page_notices


def describe_cart_changes(cart: CartView, headline: str = "") -> str:
    """Say how a renewed or refilled `cart` differs from its source, after `headline`."""
    texts = [translate_message(headline)] if headline else []
    for notice in cart.notices:
        if notice.type in _CHANGE_TYPES:
            texts += _describe_notice(cart, notice)
    return join_message_lines(texts)


def describe_transferred_cart(differences: Iterable[tuple[str, str]]) -> str:
    """Describe the result of `transfer_guest_cart`."""
    headline = translate_message(_("What you chose as a guest is in your cart."))
    return join_message_lines([headline, *(_format_difference(*pair) for pair in differences)])


def _describe_notice(cart: CartView, notice: Notice) -> Iterator[str]:
    if notice.type == NoticeType.CART_RESTORED:
        yield translate_message(
            _("Your hold had lapsed, and is renewed with these changes:")
            if notice.lines
            else _("Your hold had lapsed, and is renewed with no changes.")
        )
    names = {line.label: line.name for line in cart.lines}
    for label, message in notice.messages_by_label.items():
        yield _format_difference(names.get(label, label), message)


def _format_difference(name: str, message: str) -> str:
    return f"{name}: {translate_message(message).removesuffix('.')}."
