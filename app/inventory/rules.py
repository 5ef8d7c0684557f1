"""Pure rules for how much of a stock row a buyer may hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from pydantic import TypeAdapter

from app.catalog.delivery_calendar import calculate_first_delivery_date
from app.core import limits
from app.core.errors import FieldError, Location
from app.core.messages import _
from app.core.money import ZERO
from app.holds.protocol import BuyerTerms
from app.inventory.formulas import calculate_free_quantity, calculate_sold_quantity
from app.inventory.schedule import NO_EXPIRY, DatedPool, Requirement, StockSchedule

_SCHEDULE_ADAPTER = TypeAdapter(StockSchedule)
# The available quantity of a product that does not track stock: the most that a line may request.
UNLIMITED_QUANTITY = Decimal(limits.MAX_QUANTITY)
_WEIGHING_STEP, _SMALLEST_STEP = Decimal("0.001"), Decimal("0.000001")


class Grant(NamedTuple):
    """The result of a request for more stock."""

    immediate: Decimal = ZERO
    # The quantity that is decided when the VIP window closes.
    waiting: Decimal = ZERO
    # The part of `immediate` that purchase orders supply.
    incoming: Decimal = ZERO


@dataclass(slots=True, kw_only=True)
class StockLevel:
    """A stock row, with the settings of its product."""

    id: int
    sku: str
    warehouse: str
    unit: str
    step: Decimal
    weight_tolerance: Decimal
    min_quantity: Decimal
    ttl_seconds: int
    vip_minimum: Decimal
    vip_window_seconds: int | None
    window_closes_at: datetime | None
    # If it is false, there is no ledger, and no promise is counted.
    is_tracked: bool
    on_hand: Decimal
    held: Decimal
    locked: Decimal
    allocated: Decimal
    backordered: Decimal
    short: Decimal
    schedule: StockSchedule | None
    schedule_expires_at: datetime | None
    has_overcommitted_lots: bool
    # Released by carts since backorders were last filled. Backorders have priority for it.
    released_quantity: Decimal = ZERO
    # Whether a line's backorder has ended since the alerts were last updated.
    has_ended_backorder: bool = False
    # No backorder can be filled from this much available stock, unless it is above `vip_minimum`.
    # It holds for a stored row, because every transaction fills backorders before it commits.
    unfillable_quantity: Decimal = field(init=False)

    def __post_init__(self) -> None:
        if self.schedule:
            self.schedule = _SCHEDULE_ADAPTER.validate_python(self.schedule)
        self.unfillable_quantity = self.available if self.backordered else ZERO

    @property
    def label(self) -> str:
        return f"{self.sku} in {self.warehouse}"

    @property
    def tracks_lots(self) -> bool:
        return self.schedule is not None and self.schedule.tracks_lots

    @property
    def promised_pool(self) -> DatedPool:
        """The sellable stock on hand, and all promises of it."""
        if self.schedule and self.schedule.tracks_lots:
            return self.schedule.lot_pool
        return self._build_undated_pool(self.held)

    @property
    def sold_pool(self) -> DatedPool:
        """The sellable stock on hand, and its promises to orders."""
        if self.schedule and self.schedule.tracks_lots:
            return DatedPool(self.schedule.lots, self.schedule.sold)
        return self._build_undated_pool(ZERO)

    @property
    def available(self) -> Decimal:
        """The quantity that could be promised for today. No later date has more."""
        return max(ZERO, self.get_free_quantity(None))

    @property
    def unsellable_quantity(self) -> Decimal:
        return self.on_hand - sum(self.sold_pool.supply.values())

    @property
    def overcommitted_quantity(self) -> Decimal:
        return self.promised_pool.shortfall

    @property
    def oversold_quantity(self) -> Decimal:
        if self.tracks_lots:
            return self.sold_pool.shortfall
        return max(ZERO, calculate_sold_quantity(self.locked, self.allocated) - self.on_hand)

    @property
    def may_fill_backorders(self) -> bool:
        """Whether the backorders must be read. Those that wait behind `vip_minimum` need not be."""
        return bool(self.backordered) and (
            self.schedule is not None
            or self.available > min(self.vip_minimum, self.unfillable_quantity)
        )

    def recheck_backorders(self) -> None:
        """Make the next fill read the backorders, because a VIP may now have one."""
        self.unfillable_quantity = ZERO

    def add_promise(
        self,
        requirement: Requirement,
        *,
        held: Decimal = ZERO,
        locked: Decimal = ZERO,
        allocated: Decimal = ZERO,
        incoming: Decimal = ZERO,
    ) -> None:
        """Add the quantities to the counters and the schedule. Negative ones release a promise."""
        if not self.is_tracked:
            return
        self.held += held
        self.locked += locked
        self.allocated += allocated
        if self.schedule:
            sold = calculate_sold_quantity(locked, allocated)
            self.schedule = self.schedule.add_promise(requirement, held, sold, incoming)

    def get_required_on(self, requirement: Requirement) -> date:
        """Return the date under which `requirement` counts in the pools of stock on hand."""
        if self.schedule and self.schedule.tracks_lots:
            return requirement.get_required_on(self.schedule.today)
        return NO_EXPIRY

    def get_free_quantity(self, requirement: Requirement | None) -> Decimal:
        """Return the stock on hand that is free for `requirement`, or for today if it is None.

        It is negative if a promise with that requirement is at risk.
        """
        if not self.is_tracked:
            return UNLIMITED_QUANTITY
        if not (self.schedule and self.schedule.tracks_lots):
            return calculate_free_quantity(self.on_hand, self.held, self.locked, self.allocated)
        day = self.get_required_on(requirement) if requirement else self.schedule.today
        return self.schedule.lot_pool.get_free_quantity(day)

    def get_unsold_quantity(self, requirement: Requirement) -> Decimal:
        """Return the stock that backs soft holds. It is less than they hold only after a loss."""
        if not self.is_tracked:
            return UNLIMITED_QUANTITY
        if not self.tracks_lots:
            return max(ZERO, self.on_hand - calculate_sold_quantity(self.locked, self.allocated))
        return max(ZERO, self.sold_pool.get_free_quantity(self.get_required_on(requirement)))

    def get_incoming_quantity(self, requirement: Requirement) -> Decimal:
        """Return what purchase orders can still be promised for `requirement`, in whole steps."""
        if not (self.schedule and self.schedule.expected and requirement.is_scheduled):
            return ZERO
        quantity = self.schedule.incoming_pool.get_free_quantity(requirement.due_on)
        return self.round_down_to_step(max(ZERO, quantity))

    def get_unreserved_quantity(self, requirement: Requirement, *, vip: bool) -> Decimal:
        """Return the free stock that neither backorders nor the VIP minimum reserve."""
        for_backorders = min(self.released_quantity, self.backordered)
        for_vips = ZERO if vip else self.vip_minimum
        return max(ZERO, self.get_free_quantity(requirement) - for_backorders - for_vips)

    def get_available_quantity(self, requirement: Requirement, *, vip: bool) -> Decimal:
        """Return the most stock on hand that a buyer could hold now, in whole steps."""
        return self.round_down_to_step(self.get_unreserved_quantity(requirement, vip=vip))

    def is_below_minimum(self, quantity: Decimal, requested: Decimal) -> bool:
        """Return whether trimming `requested` to `quantity` would leave too little to order."""
        return quantity < requested and quantity < self.min_quantity

    def round_down_to_step(self, quantity: Decimal) -> Decimal:
        return quantity - quantity % self.step

    def round_down_to_handling_step(self, quantity: Decimal) -> Decimal:
        return quantity - quantity % calculate_handling_step(self.step, self.weight_tolerance)

    def calculate_grant(
        self, quantity: Decimal, requirement: Requirement, *, vip: bool, all_or_nothing: bool
    ) -> Grant:
        """Decide a request for an additional `quantity`.

        Purchase orders supply it first, so that stock on hand remains for earlier deliveries. If
        the product has a VIP window, the part of a VIP's request that would come out of the VIP
        minimum waits for that window.
        """
        if not self.is_tracked:
            return Grant(quantity)
        incoming = min(quantity, self.get_incoming_quantity(requirement))
        if not (remainder := quantity - incoming):
            return Grant(incoming, incoming=incoming)
        available_quantity = self.get_available_quantity(requirement, vip=vip)
        if all_or_nothing and remainder > available_quantity:
            return Grant()
        if vip and self.vip_window_seconds:
            above_minimum = self.get_available_quantity(requirement, vip=False)
            if min(remainder, available_quantity) > above_minimum:
                return Grant(incoming + above_minimum, remainder - above_minimum, incoming)
        return Grant(incoming + min(remainder, available_quantity), incoming=incoming)

    def _build_undated_pool(self, held: Decimal) -> DatedPool:
        promised = held + calculate_sold_quantity(self.locked, self.allocated)
        return DatedPool({NO_EXPIRY: self.on_hand}, {NO_EXPIRY: promised})


def build_requirement(terms: BuyerTerms, delivery_date: date | None, now: datetime) -> Requirement:
    """Return what a buyer with `terms` requires. With no `delivery_date`, assume the earliest."""
    due_on = delivery_date or calculate_first_delivery_date(terms, now)
    return Requirement(due_on, delivery_date is not None, terms.min_shelf_life_days)


def calculate_handling_step(step: Decimal, weight_tolerance: Decimal) -> Decimal:
    """Return the step in which goods are picked, returned, received and counted.

    `step` governs only the ordering of a product with a `weight_tolerance`, which is weighed to a
    thousandth of its unit, or finer if `step` requires that.
    """
    if not weight_tolerance:
        return step
    return _SMALLEST_STEP if step % _WEIGHING_STEP else _WEIGHING_STEP


def check_quantity_step(
    location: Location, sku: str, step: Decimal, quantity: Decimal
) -> FieldError | None:
    """Return an error at `location` unless `quantity` is a multiple of `step`."""
    if quantity % step == 0:
        return None
    message = _(
        "quantity {quantity} is not a multiple of step {step} for SKU {sku!r}",
        quantity=quantity,
        step=step,
        sku=sku,
    )
    return FieldError(location, "invalid_step", message)


def calculate_fair_shares[Key: (int, UUID)](
    pool: Decimal, requests: Mapping[Key, Decimal], step: Decimal
) -> dict[Key, Decimal]:
    """Divide `pool` among `requests` by max-min fairness, in whole multiples of `step`.

    Small requests are met in full, and the others share the rest equally. Leftover steps go to the
    largest requests, and between equal requests to the highest keys.
    """
    remaining_steps = pool // step
    shares = {}
    for index, key in enumerate(sorted(requests, key=lambda key: (requests[key], key))):
        step_count = min(requests[key] // step, remaining_steps // (len(requests) - index))
        shares[key] = step_count * step
        remaining_steps -= step_count
    return shares
