"""Availability by date: the pure rules that match dated promises with dated supply."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from app.core.money import ZERO

# The expiry date of stock that has none.
NO_EXPIRY = date.max

type QuantitiesByDate = Mapping[date, Decimal]


class Requirement(NamedTuple):
    """The dates that the goods of a hold or an order line must meet."""

    # The delivery date, or the earliest possible one if `is_scheduled` is false.
    due_on: date
    # Whether the buyer chose the date. Only then may a purchase order supply the goods.
    is_scheduled: bool
    shelf_life_days: int

    @classmethod
    def from_promise(cls, due_on: date, shelf_life_days: int, incoming: Decimal) -> Requirement:
        """Build it from a row that lacks `is_scheduled`. Any `incoming` quantity implies that."""
        return cls(due_on, bool(incoming), shelf_life_days)

    def get_required_on(self, today: date) -> date:
        """Return the day through which the goods must be usable. A late order is due `today`."""
        return max(self.due_on, today) + timedelta(self.shelf_life_days)


@dataclass(slots=True, kw_only=True)
class Promise(ABC):
    """The fields that a hold and an order line share."""

    due_on: date
    is_scheduled: bool
    shelf_life_days: int
    # The promised quantity that a purchase order has yet to deliver.
    incoming: Decimal = ZERO

    @property
    def requirement(self) -> Requirement:
        return Requirement(self.due_on, self.is_scheduled, self.shelf_life_days)

    @property
    @abstractmethod
    def on_hand_quantity(self) -> Decimal:
        """The promised quantity of stock on hand."""


class DatedPool(NamedTuple):
    """A supply, and the promises that were made on it.

    If `is_expiring`, supply is dated by its last day, and serves promises up to that day. Otherwise
    it is dated by its arrival, and serves promises from that day on.
    """

    supply: QuantitiesByDate
    promises: QuantitiesByDate
    is_expiring: bool = True

    @property
    def shortfall(self) -> Decimal:
        """The promised quantity that even the best matching leaves without supply."""
        return -sum((balance for _, balance in self._iterate_balances() if balance < 0), ZERO)

    @property
    def common_supply(self) -> Decimal:
        """The supply that every one of the promises can use."""
        days = (
            day for day in self.supply if all(self._can_serve(day, due) for due in self.promises)
        )
        return sum((self.supply[day] for day in days), ZERO)

    def get_free_quantity(self, day: date) -> Decimal:
        """Return the most that can be promised for `day` without any other promise losing supply.

        It is negative if the promises that compete with one for `day` already exceed their supply.
        """
        balances = self._iterate_balances(day)
        return min(balance for other_day, balance in balances if self._can_serve(day, other_day))

    def find_limit_date(self) -> date | None:
        """Return the last day with a free quantity or, for arrivals, the first, if any."""
        limit_date = None
        for day, balance in reversed(list(self._iterate_balances())):
            if balance <= 0:
                break
            limit_date = day
        return limit_date

    def match_promises(self, promises: Iterable[tuple[date, Decimal]]) -> list[dict[date, Decimal]]:
        """Return the supply that each of `promises` gets, if they are served in the given order.

        Each takes the supply that is nearest to its date, which the fewest others can use. No
        other choice serves more, so a promise is short only because of those before it.
        """
        remaining = dict(self.supply)
        days = sorted(remaining, reverse=not self.is_expiring)
        return [
            take_in_order(remaining, (day for day in days if self._can_serve(day, due)), quantity)
            for due, quantity in promises
        ]

    def _can_serve(self, supply_day: date, promise_day: date) -> bool:
        return supply_day >= promise_day if self.is_expiring else supply_day <= promise_day

    def _iterate_balances(self, *extra_days: date) -> Iterator[tuple[date, Decimal]]:
        """Yield the supply that is left at each date, from the date that is hardest to serve.

        A deficit is not carried on, because the supply of the following dates cannot fill it.
        """
        supply, promises, balance = self.supply, self.promises, ZERO
        for day in sorted({*supply, *promises, *extra_days}, reverse=self.is_expiring):
            balance = max(ZERO, balance) + supply.get(day, ZERO) - promises.get(day, ZERO)
            yield day, balance


@dataclass(frozen=True, slots=True)
class StockSchedule:
    """The supply and the promises of one stock row by date, as of the warehouse's `today`."""

    today: date
    tracks_lots: bool
    # The sellable stock on hand, by expiry date.
    lots: QuantitiesByDate = field(default_factory=dict)
    # The promises of stock on hand, by required date: soft holds, and the promises to orders.
    held: QuantitiesByDate = field(default_factory=dict)
    sold: QuantitiesByDate = field(default_factory=dict)
    # The sellable quantities that purchase orders will deliver, by expected date.
    expected: QuantitiesByDate = field(default_factory=dict)
    # The promises of those quantities, by delivery date.
    incoming: QuantitiesByDate = field(default_factory=dict)

    @property
    def lot_pool(self) -> DatedPool:
        promises = dict(self.sold)
        for day, quantity in self.held.items():
            promises[day] = promises.get(day, ZERO) + quantity
        return DatedPool(self.lots, promises)

    @property
    def incoming_pool(self) -> DatedPool:
        return DatedPool(self.expected, self.incoming, is_expiring=False)

    def add_promise(
        self, requirement: Requirement, held: Decimal, sold: Decimal, incoming: Decimal
    ) -> StockSchedule:
        """Return a copy with these quantities added. Negative ones release a promise."""
        required_on = requirement.get_required_on(self.today)
        return StockSchedule(
            self.today,
            self.tracks_lots,
            self.lots,
            add_quantity(self.held, required_on, held),
            add_quantity(self.sold, required_on, sold),
            self.expected,
            add_quantity(self.incoming, requirement.due_on, incoming),
        )


def add_quantity(quantities: QuantitiesByDate, day: date, change: Decimal) -> QuantitiesByDate:
    """Return `quantities` with `change` added at `day`. A quantity of zero has no entry."""
    if not change:
        return quantities
    result = dict(quantities)
    if total := result.pop(day, ZERO) + change:
        result[day] = total
    return result


def take_in_order[Key](
    remaining: dict[Key, Decimal], keys: Iterable[Key], quantity: Decimal
) -> dict[Key, Decimal]:
    """Subtract up to `quantity` from the entries `keys` of `remaining`, and return the parts."""
    parts = {}
    for key in keys:
        if not quantity:
            break
        if part := min(quantity, remaining[key]):
            parts[key] = part
            remaining[key] -= part
            quantity -= part
    return parts
