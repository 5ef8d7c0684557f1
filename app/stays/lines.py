"""The stay lines of carts and orders, as tracked rows. Their units' locks guard them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID, uuid7

# pydantic's decorator parses the JSON column `terms`.
from pydantic.dataclasses import dataclass as validated_dataclass

from app.core.db.unit_of_work import TableMapping
from app.core.errors import FieldError
from app.core.money import ZERO, Amount, calculate_line_amount
from app.stays.bookings import Booking, StayKey
from app.stays.models import BookingKind, StayCartLineRecord, StayOrderLineRecord, StayState
from app.stays.rules import RentalUnit, StayTerms


@dataclass(kw_only=True)
class Stay:
    unit_id: int
    check_in: date
    check_out: date
    guests: int
    terms: StayTerms

    @property
    def stay_key(self) -> StayKey:
        return self.unit_id, self.check_in, self.check_out

    @property
    def night_count(self) -> int:
        return (self.check_out - self.check_in).days

    def build_booking(self, now: datetime, order_id: UUID | None = None) -> Booking:
        return Booking(
            unit_id=self.unit_id,
            kind=BookingKind.STAY,
            check_in=self.check_in,
            check_out=self.check_out,
            prep_nights=self.terms.prep_nights,
            created_at=now,
            order_id=order_id,
        )


@validated_dataclass(kw_only=True)
class StayCartLine(Stay):
    cart_id: UUID
    was_held: bool = False
    override_rules: bool = False

    def find_rule_violations(self, unit: RentalUnit, now: datetime) -> list[FieldError]:
        """Return the current rules of `unit` that forbid a new hold for the line."""
        violations = unit.find_rule_violations(
            self.check_in,
            self.check_out,
            self.guests,
            unit.get_local_date(now),
            override_rules=self.override_rules,
        )
        return list(violations)


@validated_dataclass(kw_only=True)
class StayOrderLine(Stay):
    id: UUID = field(default_factory=uuid7)
    order_id: UUID
    unit_name: str
    billed: Decimal
    state: StayState = StayState.PENDING

    @property
    def amount(self) -> Amount:
        return calculate_line_amount(Decimal(1), self.billed, self.terms.tax_rate)

    @property
    def fee(self) -> Decimal:
        """The gross amount that is billed for nights that the guest no longer has."""
        is_cancelled = self.state == StayState.CANCELLED
        return self.amount.gross - (ZERO if is_cancelled else self.terms.amount.gross)


STAY_CART_LINES = TableMapping(StayCartLineRecord, StayCartLine)
STAY_ORDER_LINES = TableMapping(StayOrderLineRecord, StayOrderLine)
