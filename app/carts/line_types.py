"""Dispatch by line type. Other modules use this interface for both stock and stay lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from pydantic import Discriminator, Tag

from app.core.db.connection import Connection
from app.core.errors import FieldError, InvalidRequestError, raise_if_errors
from app.core.fields import UNION_TAG_PREFIX
from app.holds.protocol import CartContext, LineType, Reservations
from app.holds.schemas import LineChange, LineRequest, LineTypeName, PricedLine
from app.inventory.line_type import STOCK_LINE_TYPE
from app.inventory.reservations import StockReservations
from app.inventory.schemas import (
    StockCartLineView,
    StockLineChange,
    StockLineRequest,
    StockOrderLineView,
)
from app.stays.line_type import STAY_LINE_TYPE
from app.stays.reservations import StayReservations
from app.stays.schemas import StayCartLineView, StayLineChange, StayLineRequest, StayOrderLineView

_STOCK_TAG, _STAY_TAG = (UNION_TAG_PREFIX + name for name in LineTypeName)


def _get_request_tag(line: object) -> str:
    """Return the tag of `line`'s `kind`, which is optional, or else of the fields that it has."""
    if not isinstance(line, dict):
        is_stay = isinstance(line, StayLineRequest)
    elif line.get("kind") in LineTypeName:
        is_stay = line["kind"] == LineTypeName.STAY
    else:
        is_stay = "check_in" in line or "unit" in line
    return _STAY_TAG if is_stay else _STOCK_TAG


AnyLineRequest = Annotated[
    Annotated[StockLineRequest, Tag(_STOCK_TAG)] | Annotated[StayLineRequest, Tag(_STAY_TAG)],
    Discriminator(_get_request_tag),
]
AnyLineChange = Annotated[StockLineChange | StayLineChange, Discriminator("kind")]
AnyCartLineView = Annotated[StockCartLineView | StayCartLineView, Discriminator("kind")]
AnyOrderLineView = Annotated[StockOrderLineView | StayOrderLineView, Discriminator("kind")]
type AnyLineType = (
    LineType[StockCartLineView, StockOrderLineView] | LineType[StayCartLineView, StayOrderLineView]
)

LINE_TYPES: dict[LineTypeName, AnyLineType] = {
    LineTypeName.STOCK: STOCK_LINE_TYPE,
    LineTypeName.STAY: STAY_LINE_TYPE,
}


def select_line_types(names: Iterable[str]) -> list[AnyLineType]:
    """Return the line types among `names`, each once and in lock order."""
    selected_names = set(names)
    return [line_type for name, line_type in LINE_TYPES.items() if name in selected_names]


def validate_lines(
    connection: Connection, cart: CartContext, requests: Sequence[LineRequest]
) -> list[LineChange]:
    """Validate and price `requests`, or raise one error with the field errors of both types."""
    changes: list[LineChange] = []
    errors: list[FieldError] = []
    for line_type in select_line_types(request.kind for request in requests):
        try:
            changes += line_type.validate_lines(connection, cart, requests)
        except InvalidRequestError as error:
            errors += error.field_errors
    raise_if_errors(errors)
    return changes


def validate_lines_leniently(
    connection: Connection, cart: CartContext, lines: Sequence[PricedLine]
) -> tuple[list[LineChange], dict[str, str]]:
    """Return the changes that request the valid `lines` again, and the others' errors by label."""
    errors_by_label: dict[str, str] = {}
    try:
        return validate_lines(connection, cart, [line.to_request() for line in lines]), {}
    except InvalidRequestError as error:
        for field_error in error.field_errors:
            match field_error.location:
                case ("lines", int(index), *_):
                    errors_by_label[lines[index].label] = field_error.message
    requests = [line.to_request() for line in lines if line.label not in errors_by_label]
    return validate_lines(connection, cart, requests), errors_by_label


class ReservationsByType:
    """Locks the stock rows and then the units of `carts`. Iterating yields their reservations.

    With `lock_all`, that covers every line of the carts and their orders. Otherwise it covers only
    what `changes` name. An unused line type is None, and costs no statement.
    """

    def __init__(
        self,
        connection: Connection,
        carts: Sequence[CartContext],
        changes: Sequence[LineChange] = (),
        *,
        lock_all: bool = True,
    ) -> None:
        names: set[str] = {change.kind for change in changes}
        if lock_all:
            names.update(*(cart.line_types for cart in carts))
        self.stock: StockReservations | None = None
        self.stays: StayReservations | None = None
        if LineTypeName.STOCK in names:
            self.stock = StockReservations(connection, carts, changes, lock_all=lock_all)
        if LineTypeName.STAY in names:
            self.stays = StayReservations(connection, carts, changes, lock_all=lock_all)

    def __iter__(self) -> Iterator[Reservations]:
        return filter(None, (self.stock, self.stays))
