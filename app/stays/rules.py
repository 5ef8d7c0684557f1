"""A rental unit's rate plan, and the pricing and booking rules of a stay. It uses no database."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, model_validator

from app.catalog.image_schemas import PhotoFields
from app.core import limits
from app.core.errors import FieldError
from app.core.fields import (
    BoundedDate,
    Fraction,
    Money,
    Name,
    Note,
    Number,
    Price,
    RequestModel,
    TimeZone,
    build_omittable_field,
)
from app.core.messages import _, ngettext
from app.core.money import ZERO, Amount, calculate_line_amount, round_to_minor_unit
from app.core.versions import VersionedView
from app.core.weekdays import Weekday, WeekdayList, format_weekdays, get_weekday
from app.stays.dates import ONE_DAY, iterate_nights

MAX_PREP_NIGHTS = 30

NightCount = Annotated[int, Field(ge=1, le=limits.MAX_STAY_NIGHTS, strict=True)]


def validate_night_order(first_night: date, last_night: date) -> None:
    if last_night < first_night:
        raise ValueError(
            _(
                "last_night {last_night} is before first_night {first_night}",
                last_night=last_night,
                first_night=first_night,
            )
        )


class Rates(RequestModel):
    nightly_rate: Price
    """The net price of one night."""
    weekday_rates: dict[Weekday, Price] = Field(
        {},
        description=_("These replace the nightly rate for a night that starts on their weekday."),
    )

    @property
    def sorted_weekday_rates(self) -> list[tuple[Weekday, Decimal]]:
        return [(day, self.weekday_rates[day]) for day in Weekday if day in self.weekday_rates]

    def get_rate(self, night: date) -> Decimal:
        return self.weekday_rates.get(get_weekday(night), self.nightly_rate)


class Season(Rates):
    """A range of nights whose rates replace the unit's, including the unit's weekday rates."""

    first_night: BoundedDate
    """The first night that is included."""
    last_night: BoundedDate
    """The last night that is included."""
    min_nights: NightCount | None = Field(
        None, description=_("Applies to a stay whose check-in is in the season.")
    )

    @model_validator(mode="after")
    def _validate_date_order(self) -> Self:
        validate_night_order(self.first_night, self.last_night)
        return self


class CancellationRule(RequestModel):
    days_before: int = Field(
        ge=0, le=1000, strict=True, description="The minimum number of days before check-in."
    )
    refund: Number = Field(
        ge=0,
        le=1,
        decimal_places=4,
        description=_("The refunded fraction of the price: 0.5 is 50%."),
    )

    def supersedes_rule(self, other: Self) -> bool:
        """Return whether this rule refunds at least as much whenever `other` applies."""
        return self.days_before <= other.days_before and self.refund >= other.refund


class Deposit(RequestModel):
    share: Number = Field(
        gt=0, le=1, decimal_places=4, description=_("The fraction due at booking: 0.25 is 25%.")
    )
    balance_days_before: int = Field(
        ge=0, le=1000, strict=True, description="The rest is due this many days before check-in."
    )


class RentalUnitRequest(Rates):
    """A unit's description and rate plan."""

    name: Name = build_omittable_field()
    """The unit's name. A new unit requires it."""
    nightly_rate: Price = build_omittable_field()
    """The net price of one night. A new unit requires it."""
    timezone: TimeZone = build_omittable_field(
        description=_("An IANA time zone, such as Europe/Warsaw.")
    )
    max_guests: int = build_omittable_field(ge=1, le=1000, strict=True)
    """The maximum number of guests. A new unit requires it."""
    description: Note = ""
    """The description that guests see."""
    active: bool = True
    """Whether the unit can be booked."""
    prep_nights: int = Field(
        0, ge=0, le=MAX_PREP_NIGHTS, strict=True, description=_("Nights kept free after a stay.")
    )
    pay_on_arrival: bool = Field(
        False, description=_("Whether guests may choose payment on arrival. Staff always may.")
    )
    seasons: list[Season] = Field(
        [], max_length=1000, description="If several seasons contain a night, the last applies."
    )
    min_nights: NightCount = 1
    """The minimum stay, unless a season has its own."""
    max_nights: NightCount = limits.MAX_STAY_NIGHTS
    """The maximum stay."""
    check_in_weekdays: WeekdayList = Field(
        [], description=_("The weekdays on which a stay may start. With none, it may on any.")
    )
    cleaning_fee: Price = ZERO
    """The net fee that is charged once per stay."""
    tax_rate: Fraction = ZERO
    cancellation: list[CancellationRule] = Field(
        [CancellationRule(days_before=1, refund=Decimal(1))],
        max_length=10,
        description="The matching rule with the highest refund applies. With none, it is 0.",
    )
    deposit: Deposit | None = Field(None, description="`null` makes the total due at booking.")


class NightRate(BaseModel):
    night: date
    """The date on which the night begins."""
    rate: Money
    """The net price of the night."""


class StayTerms(BaseModel):
    """A stay's price and conditions. They are stored when the stay is held, so that later changes
    to the unit do not affect it.
    """

    nights: list[NightRate]
    """The rate of each night."""
    cleaning_fee: Money
    """The net fee that is charged once per stay."""
    price: Money = Field(description="The net sum of the nightly rates and the cleaning fee.")
    tax_rate: Number
    prep_nights: int
    """The number of nights that are kept free after the stay."""
    cancellation: list[CancellationRule]
    """The matching rule with the highest refund applies. With none, it is 0."""
    deposit: Deposit | None = None
    """With `null`, the total is due at booking."""
    min_nights: int = Field(1, description="The minimum stay when the stay was booked.")
    check_in_weekdays: WeekdayList = Field([], description="The unit's, when the stay was booked.")

    @property
    def amount(self) -> Amount:
        return calculate_line_amount(Decimal(1), self.price, self.tax_rate)

    def calculate_cancellation_fee(self, days_before: int) -> Decimal:
        """Return the net amount that is kept on a cancellation `days_before` check-in."""
        refunds = [rule.refund for rule in self.cancellation if days_before >= rule.days_before]
        return round_to_minor_unit(self.price * (1 - max(refunds, default=ZERO)))


class RentalUnit(VersionedView, PhotoFields, RentalUnitRequest, extra="ignore"):
    id: int = Field(exclude=True)
    code: str
    """The rental unit's unique code."""

    @property
    def highest_min_nights(self) -> int:
        return max([self.min_nights, *(season.min_nights or 1 for season in self.seasons)])

    def get_local_date(self, now: datetime) -> date:
        """Return the date at the time `now` in the unit's time zone."""
        return now.astimezone(ZoneInfo(self.timezone)).date()

    def add_tax(self, net_price: Decimal) -> Decimal:
        return calculate_line_amount(Decimal(1), net_price, self.tax_rate).gross

    def list_current_seasons(self, today: date) -> list[Season]:
        """Return the seasons that have a night from `today` on."""
        return [season for season in self.seasons if season.last_night >= today]

    def collect_current_rates(self, today: date) -> set[Decimal]:
        """Return the net rates of the unit and of its current seasons, for every weekday."""
        return {
            rates.weekday_rates.get(weekday, rates.nightly_rate)
            for rates in (self, *self.list_current_seasons(today))
            for weekday in Weekday
        }

    def calculate_terms(self, check_in: date, check_out: date) -> StayTerms:
        """Price the nights from `check_in` to `check_out` by the current rate plan."""
        night_rates = [
            NightRate(night=night, rate=self._get_nightly_rate(night))
            for night in iterate_nights(check_in, check_out)
        ]
        return StayTerms(
            nights=night_rates,
            cleaning_fee=self.cleaning_fee,
            price=sum((night_rate.rate for night_rate in night_rates), self.cleaning_fee),
            tax_rate=self.tax_rate,
            prep_nights=self.prep_nights,
            cancellation=self.cancellation,
            deposit=self.deposit,
            min_nights=self.get_min_nights(check_in),
            check_in_weekdays=self.check_in_weekdays,
        )

    def find_rule_violations(
        self,
        check_in: date,
        check_out: date,
        guests: int,
        today: date,
        *,
        override_rules: bool = False,
    ) -> Iterator[FieldError]:
        """Yield an error for each booking rule that the stay violates on the local date `today`.

        Each location is only a field name. With `override_rules`, the only rules are that
        `check_in` is neither in the past nor too far ahead.
        """
        if check_in < today:
            message = _(
                "{check_in} is in the past: the date at {unit_name} is {today}",
                check_in=check_in,
                unit_name=self.name,
                today=today,
            )
            yield FieldError(("check_in",), "check_in_past", message)
        if check_in > today + ONE_DAY * limits.MAX_DAYS_AHEAD:
            message = _(
                "{check_in} is more than {max_days} days ahead",
                check_in=check_in,
                max_days=limits.MAX_DAYS_AHEAD,
            )
            yield FieldError(("check_in",), "check_in_too_far_ahead", message)
        if not override_rules:
            yield from self._find_overridable_violations(check_in, check_out, guests)

    def get_min_nights(self, check_in: date) -> int:
        season = self._find_season(check_in)
        return season.min_nights if season and season.min_nights else self.min_nights

    def allows_check_in(self, day: date) -> bool:
        return not self.check_in_weekdays or get_weekday(day) in self.check_in_weekdays

    def _find_overridable_violations(
        self, check_in: date, check_out: date, guests: int
    ) -> Iterator[FieldError]:
        night_count = (check_out - check_in).days
        min_nights = self.get_min_nights(check_in)
        if not self.active:
            message = _("{unit_name} is not available for booking", unit_name=self.name)
            yield FieldError(("unit",), "unit_inactive", message)
        if not self.allows_check_in(check_in):
            message = _(
                "{check_in:d MMMM} is a {weekday}, and a stay must start on a {allowed_weekdays}",
                check_in=check_in,
                weekday=get_weekday(check_in).full_name,
                allowed_weekdays=format_weekdays(self.check_in_weekdays),
            )
            yield FieldError(("check_in",), "check_in_weekday", message)
        if night_count < min_nights:
            message = ngettext(
                "the minimum stay from {check_in:d MMMM} is {count} night",
                "the minimum stay from {check_in:d MMMM} is {count} nights",
                min_nights,
                check_in=check_in,
            )
            yield FieldError(("check_out",), "stay_too_short", message)
        if night_count > self.max_nights:
            message = ngettext(
                "the maximum stay is {count} night",
                "the maximum stay is {count} nights",
                self.max_nights,
            )
            yield FieldError(("check_out",), "stay_too_long", message)
        if guests > self.max_guests:
            message = _(
                "the maximum number of guests at {unit_name} is {max_guests}",
                unit_name=self.name,
                max_guests=self.max_guests,
            )
            yield FieldError(("guests",), "too_many_guests", message)

    def _get_nightly_rate(self, night: date) -> Decimal:
        return (self._find_season(night) or self).get_rate(night)

    def _find_season(self, night: date) -> Season | None:
        """Return the last season that contains `night`, or None."""
        for season in reversed(self.seasons):
            if season.first_night <= night <= season.last_night:
                return season
        return None
