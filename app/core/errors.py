"""Errors that are reported to the caller. Each has a stable code."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, override

from app.core.messages import Message, _, join_messages, pgettext
from app.core.resource_names import (
    NOT_FOUND_MESSAGES,
    UNKNOWN_REFERENCE_MESSAGES,
    ReferenceName,
    ResourceName,
)

_MAX_ERRORS_IN_DETAIL = 3


class ErrorCode(StrEnum):
    """The public error codes. docs/reference.md explains each."""

    ALREADY_SHIPPED = auto()
    ALREADY_ORDERED = auto()
    ALREADY_VOIDED = auto()
    BAD_SIGNATURE = auto()
    BALANCE_CHANGED = auto()
    BUSY = auto()
    CART_ABANDONED = auto()
    CART_CHECKING_OUT = auto()
    CART_EMPTY = auto()
    CART_ORDERED = auto()
    CART_STILL_HOLDS = auto()
    CHANGED_SINCE = auto()
    CHANGES_PENDING = auto()
    CONFIRMATION_REQUIRED = auto()
    CREDIT_LIMIT = auto()
    CUSTOMER_INACTIVE = auto()
    DATABASE_UNAVAILABLE = auto()
    DATES_UNAVAILABLE = auto()
    DUPLICATE_EXTERNAL_ID = auto()
    EXCEEDS_BALANCE = auto()
    FEED_HAS_NO_URL = auto()
    FORBIDDEN = auto()
    HOLD_CAP_REACHED = auto()
    HOLD_IS_LOCKED = auto()
    HOSTED_PAYMENT_BARRED = auto()
    IDEMPOTENCY_KEY_REQUIRED = auto()
    IDEMPOTENCY_KEY_REUSED = auto()
    IDEMPOTENCY_KEY_TOO_LONG = auto()
    IDEMPOTENCY_KEY_TOO_SHORT = auto()
    INSUFFICIENT_STOCK = auto()
    INTERNAL_ERROR = auto()
    INVALID_JSON = auto()
    INVALID_REQUEST = auto()
    LINK_EXPIRED = auto()
    LOT_NOT_USABLE = auto()
    LOT_PROMISED = auto()
    LOTS_IN_USE = auto()
    NO_SAVED_CARD = auto()
    NOT_FOUND = auto()
    NOT_VOIDABLE = auto()
    NOTHING_TO_COLLECT = auto()
    NOTHING_TO_ORDER = auto()
    ORDER_NOT_CONFIRMED = auto()
    ORDER_NOT_STUCK = auto()
    OVER_RETURN = auto()
    OVER_SHIPMENT = auto()
    OVERLOADED = auto()
    PAST_CUT_OFF = auto()
    DELIVERY_DATE_UNAVAILABLE = auto()
    PAYMENT_METHOD_UNAVAILABLE = auto()
    PRECONDITION_FAILED = auto()
    PRECONDITION_UNSUPPORTED = auto()
    PRICE_CHANGED = auto()
    PROVIDER_UNAVAILABLE = auto()
    PURCHASE_ORDER_NOT_OPEN = auto()
    RATE_LIMITED = auto()
    REQUEST_TIMEOUT = auto()
    REQUEST_TOO_LARGE = auto()
    STALE_COUNT = auto()
    STALE_FORM = auto()
    STAY_HAS_BEGUN = auto()
    STAY_NOT_BEGUN = auto()
    STAY_NOT_BOOKED = auto()
    SUPPLIER_INACTIVE = auto()
    TOO_MANY_CARTS = auto()
    TOO_MANY_CHANGES = auto()
    TOO_MANY_DOWNLOADS = auto()
    TOO_MANY_HOLDS = auto()
    TOO_MANY_STANDING_ORDERS = auto()
    TOO_MANY_UNPAID_STAYS = auto()
    UNAUTHORIZED = auto()
    UNIT_IN_USE = auto()
    PRODUCT_IN_USE = auto()
    UNREADABLE_FILE = auto()
    WRONG_PASSWORD = auto()


@dataclass(frozen=True)
class CellLocation:
    """A row of an imported file, or one cell of it if `column_title` is set."""

    row_number: int
    column_title: str | None = None
    # It is set if several worksheets are read.
    sheet_title: str | None = None

    def build_description(self) -> Message:
        parts = [_("sheet {title}", title=self.sheet_title)] if self.sheet_title else []
        parts.append(_("row {number}", number=self.row_number))
        if self.column_title:
            parts.append(_("column {title}", title=self.column_title))
        return join_messages(", ", parts)

    def __str__(self) -> str:
        return self.build_description()


# The path to a value in a request, such as ("lines", 3, "sku"). It is empty for the whole request.
type Location = tuple[str | int | CellLocation, ...]


class FieldError:
    """One invalid value: its `location`, a `code` for the rule, and a `message`."""

    def __init__(self, location: Location, code: str, message: Message) -> None:
        self.location = location
        self.code = code
        self.message = message

    @property
    def field(self) -> str:
        """The location as the API reports it, such as `lines.3.sku`."""
        return ".".join(map(str, self.location))

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The values of the rule, such as pydantic's `ge`."""
        return self.message.parameters

    def copy_to(self, location: Location) -> FieldError:
        """Return the same error at `location`."""
        return FieldError(location, self.code, self.message)

    def build_description(self) -> Message:
        """Return the message after its `field`, which the catalogues omit."""
        if not self.location:
            return self.message
        return pgettext("field error", "{field}: {message}", field=self.field, message=self.message)

    def __str__(self) -> str:
        return self.build_description()


class ApiError(Exception):
    """A refused operation. `extra` holds additional members of the error response."""

    def __init__(
        self,
        code: ErrorCode,
        detail: Message,
        *,
        field_errors: Sequence[FieldError] = (),
        **extra: object,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.field_errors = field_errors
        self.extra = extra

    def remove_location_prefix(self, prefix: Location) -> None:
        """Make the field errors below `prefix` relative to it."""
        for error in self.field_errors:
            if error.location[: len(prefix)] == prefix:
                error.location = error.location[len(prefix) :]


class NotFoundError(ApiError):
    """The resource does not exist, or the principal may not access it."""

    def __init__(self, resource_name: ResourceName) -> None:
        super().__init__(ErrorCode.NOT_FOUND, NOT_FOUND_MESSAGES[resource_name])


class ConflictError(ApiError):
    """The request is valid, but the current state does not allow it."""


class InvalidRequestError(ApiError):
    """The request is invalid. It lists every field error, so that one retry can fix them all."""

    def __init__(
        self, *field_errors: FieldError, code: ErrorCode = ErrorCode.INVALID_REQUEST
    ) -> None:
        super().__init__(code, _summarize_errors(field_errors), field_errors=field_errors)

    @override
    def remove_location_prefix(self, prefix: Location) -> None:
        super().remove_location_prefix(prefix)
        self.detail = _summarize_errors(self.field_errors)


def _summarize_errors(field_errors: Sequence[FieldError]) -> Message:
    parts = [error.build_description() for error in field_errors[:_MAX_ERRORS_IN_DETAIL]]
    if unlisted_count := len(field_errors) - len(parts):
        parts.append(_("and {count} more", count=unlisted_count))
    return join_messages("; ", parts)


def require_found[T](value: T | None, resource_name: ResourceName) -> T:
    """Return `value`, or raise a NotFoundError for `resource_name` if it is None."""
    if value is None:
        raise NotFoundError(resource_name)
    return value


def raise_if_errors(field_errors: Iterable[FieldError]) -> None:
    """Raise one InvalidRequestError with all of `field_errors`, unless there are none."""
    if errors := list(field_errors):
        raise InvalidRequestError(*errors)


def build_unknown_reference_error(
    location: Location, resource_name: ReferenceName, value: str | None
) -> FieldError:
    """Build the error for a `value`, such as a SKU, that identifies no `resource_name`."""
    message = UNKNOWN_REFERENCE_MESSAGES[resource_name].with_parameters(value=value)
    return FieldError(location, "unknown_reference", message)


def find_duplicate_keys(keys: Iterable[Hashable], field_name: str) -> Iterator[FieldError]:
    """Yield an error at `items.<index>.<field_name>` for each key that repeats an earlier one."""
    seen_keys = set()
    for index, key in enumerate(keys):
        if key in seen_keys:
            location = ("items", index, field_name)
            yield FieldError(location, "duplicate", _("the value is listed more than once"))
        seen_keys.add(key)


def build_inactive_customer_error(ref: str | None) -> ConflictError:
    return ConflictError(ErrorCode.CUSTOMER_INACTIVE, _("The account of {ref} is closed.", ref=ref))
