"""What a picker may not do on the routes that are open to the role, in the API and on pages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.accounts.principals import Principal, Role
from app.core.errors import ApiError, ConflictError, ErrorCode
from app.core.messages import Message, _
from app.inventory.schemas import MovementRequest
from app.orders.fulfillment_schemas import ShipmentRequest
from app.purchasing.schemas import ReceiptRequest

_PICKER_MOVEMENT_KINDS = frozenset({"receipt", "count"})


def check_movement_permission(principal: Principal, requests: Sequence[MovementRequest]) -> None:
    if any(request.kind not in _PICKER_MOVEMENT_KINDS for request in requests):
        _reject_picker(principal, _("A picker may not write off or transfer stock. Ask staff."))


def check_receipt_permission(principal: Principal, request: ReceiptRequest) -> None:
    if any(line.close for line in request.lines):
        _reject_picker(
            principal, _("A picker may not close a line of a purchase order. Ask staff.")
        )


@contextmanager
def restrict_shipment(principal: Principal, request: ShipmentRequest) -> Iterator[None]:
    """Check that `principal` may send `request`, and remove the amount from a picker's error."""
    if request.ahead_of_others:
        _reject_picker(principal, _("A picker may not ship an order ahead of others. Ask staff."))
    try:
        yield
    except ConflictError as error:
        if principal.role != Role.PICKER or error.code != ErrorCode.CREDIT_LIMIT:
            raise
        detail = _("More than the ordered quantity needs approval. Pick less, or ask staff.")
        raise ConflictError(error.code, detail) from None


def _reject_picker(principal: Principal, detail: Message) -> None:
    if principal.role == Role.PICKER:
        raise ApiError(ErrorCode.FORBIDDEN, detail)
