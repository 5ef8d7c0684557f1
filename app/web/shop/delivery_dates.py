"""The delivery date that a shopper has chosen, and what changing it does to the cart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from flask import request

from app.carts.locking import get_cart
from app.catalog.delivery_calendar import (
    DateViolation,
    calculate_cut_off_at,
    calculate_first_delivery_date,
    find_date_violation,
    iterate_delivery_dates,
    list_common_weekdays,
)
from app.core import limits
from app.core.fields import BoundedDate, RequestModel
from app.core.local_formats import format_local_date
from app.core.messages import _, join_messages
from app.holds.schemas import CartLineView
from app.inventory.availability import ViewerTerms, fetch_viewer_terms
from app.inventory.schemas import StockCartLineView
from app.web.context import RequestContext
from app.web.shop.shoppers import get_shopper

# A flash message must fit in the session cookie.
_MAX_LISTED_CHANGES = 8
_MAX_NAME_LENGTH = 40
# The number of dates that a page offers until the shopper asks for later ones.
_OPTION_COUNT = 30
_MAX_OPTION_COUNT = limits.MAX_DAYS_AHEAD + 1


class DeliveryDateForm(RequestModel):
    delivery_date: BoundedDate | None


class DateOption(NamedTuple):
    day: date
    label: str


@dataclass(frozen=True)
class DeliveryDates:
    terms: ViewerTerms
    # The date of the cart. None is as soon as possible.
    selected: date | None
    # Staff chose `selected`, so it is valid until it is past.
    override_rules: bool = False
    # `selected` is the date of an order, which may keep it.
    is_ordered: bool = False
    max_option_count: int = _MAX_OPTION_COUNT

    @property
    def earliest(self) -> date:
        return calculate_first_delivery_date(self.terms, self.terms.now)

    @property
    def violation(self) -> DateViolation | None:
        """Why `selected` can no longer be ordered."""
        if not self.selected or self.is_ordered:
            return None
        return find_date_violation(
            self.terms, self.selected, self.terms.now, override_rules=self.override_rules
        )

    @property
    def replacement(self) -> date | None:
        """The valid date to offer if `selected` is invalid."""
        return self.find_date_from(self.selected or date.min) or self.find_date_from(date.min)

    @property
    def effective(self) -> date | None:
        """The date to show availability for."""
        return self.replacement or self.earliest if self.violation else self.selected

    @property
    def problem(self) -> str:
        """Why goods cannot be ordered with `selected`, or an empty string."""
        if not (list_common_weekdays(self.terms) or self.override_rules):
            return _("We do not deliver on any of your delivery days. Please contact us.")
        if not (self.selected and self.violation):
            return ""
        if self.violation == DateViolation.PAST_CUT_OFF:
            return _("It is too late to order for {day:EEE d MMM y}.", day=self.selected)
        return _("We cannot deliver on {day:EEE d MMM y}.", day=self.selected)

    @property
    def has_later_dates(self) -> bool:
        return len(self._first_dates) > self.max_option_count

    @property
    def options(self) -> list[DateOption]:
        """The first valid dates, and `selected` if it is valid."""
        days = set(self._first_dates[: self.max_option_count])
        if self.selected and not self.violation:
            days.add(self.selected)
        return [DateOption(day, self._format_label(day)) for day in sorted(days)]

    def find_date_from(self, start: date) -> date | None:
        """Return the first valid date on or after `start`."""
        return next(iterate_delivery_dates(self.terms, self.terms.now, start), None)

    @cached_property
    def _first_dates(self) -> list[date]:
        days = iterate_delivery_dates(self.terms, self.terms.now)
        return list(islice(days, self.max_option_count + 1))

    def _format_label(self, day: date) -> str:
        cut_off_at = calculate_cut_off_at(self.terms, day)
        if self.terms.cut_off is None or cut_off_at <= self.terms.now:
            return format_local_date(day)
        local_time = cut_off_at.astimezone(ZoneInfo(self.terms.timezone))
        # The label must fit on a phone, so the current year is omitted.
        pattern = "EEE d MMM" if day.year == self.terms.now.year else "EEE d MMM y"
        return _(
            "{day}, by {cut_off_day:EEE} {time}",
            day=format_local_date(day, pattern),
            cut_off_day=local_time.date(),
            time=local_time.strftime("%H:%M"),
        )


class HoldChange(NamedTuple):
    line: StockCartLineView
    previous_quantity: Decimal

    @property
    def is_loss(self) -> bool:
        return self.line.held < self.previous_quantity


def fetch_delivery_dates(context: RequestContext) -> DeliveryDates:
    shopper = get_shopper(context)
    terms = fetch_viewer_terms(context.connection, shopper, None)
    cart = get_cart(context.connection, shopper, shopper.cart_id) if shopper.cart_id else None
    max_option_count = _MAX_OPTION_COUNT if "all_dates" in request.args else _OPTION_COUNT
    if not cart:
        return DeliveryDates(terms, None, max_option_count=max_option_count)
    return DeliveryDates(
        terms, cart.delivery_date, cart.override_rules, max_option_count=max_option_count
    )


def fetch_order_delivery_dates(context: RequestContext, order_date: date | None) -> DeliveryDates:
    """Return all the dates that an order can be moved to, and its `order_date`, even if invalid."""
    terms = fetch_viewer_terms(context.connection, context.principal, None)
    return DeliveryDates(terms, order_date, is_ordered=True)


def list_hold_changes(
    previous_lines: Sequence[CartLineView], lines: Sequence[CartLineView]
) -> list[HoldChange]:
    """Return the stock `lines` that hold another quantity than before, losses first."""
    previous_quantities = {
        line.sku: line.held for line in previous_lines if isinstance(line, StockCartLineView)
    }
    changes = [
        HoldChange(line, previous_quantities[line.sku])
        for line in lines
        if isinstance(line, StockCartLineView)
        and line.held != previous_quantities.get(line.sku, line.held)
    ]
    return sorted(changes, key=lambda change: not change.is_loss)


def describe_date_change(delivery_date: date | None, changes: Sequence[HoldChange]) -> str:
    """Return a message with the new `delivery_date`, and a line for each of `changes`."""
    sentences = [
        _("Delivery is on {day:EEE d MMM y}.", day=delivery_date)
        if delivery_date
        else _("Delivery is as soon as possible."),
        *map(_describe_change, changes[:_MAX_LISTED_CHANGES]),
    ]
    if (count := len(changes) - _MAX_LISTED_CHANGES) > 0:
        sentences.append(_("Other lines that changed: {count}. See the cart.", count=count))
    return join_messages("\n", sentences)


def _describe_change(change: HoldChange) -> str:
    line = change.line
    name = line.name if len(line.name) <= _MAX_NAME_LENGTH else f"{line.name[:_MAX_NAME_LENGTH]}…"
    template = (
        _("{name}: {difference} {unit} less is held, now {held} of {requested}.")
        if change.is_loss
        else _("{name}: {difference} {unit} more is held, now {held} of {requested}.")
    )
    return template.with_parameters(
        name=name,
        difference=abs(line.held - change.previous_quantity),
        unit=line.unit,
        held=line.held,
        requested=line.requested,
    )
