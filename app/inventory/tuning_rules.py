"""Pure rules that derive a product's TTL and VIP minimum from a week of hold events."""

from decimal import Decimal
from typing import NamedTuple

MIN_OBSERVATIONS = 20
MIN_TTL_SECONDS, MAX_TTL_SECONDS = 5 * 60, 60 * 60


class VipMinimum(NamedTuple):
    quantity: Decimal
    step: Decimal
    floor: Decimal = Decimal(0)
    ceiling: Decimal | None = None


def calculate_tuned_ttl(ttl_seconds: int, *, expired_count: int, ordered_count: int) -> int:
    """Raise `ttl_seconds` by 20% if over 30% of holds expired, and lower it if under 10% did.

    A TTL that staff set outside the bounds is never moved against the evidence to meet them.
    """
    hold_count = expired_count + ordered_count
    if hold_count < MIN_OBSERVATIONS:
        return ttl_seconds
    if expired_count * 100 > hold_count * 30:
        return max(ttl_seconds, min(round(ttl_seconds * 1.2), MAX_TTL_SECONDS))
    if expired_count * 100 < hold_count * 10:
        return min(ttl_seconds, max(round(ttl_seconds * 0.8), MIN_TTL_SECONDS))
    return ttl_seconds


def calculate_tuned_minimum(
    minimum: VipMinimum, *, request_count: int, short_count: int, peak_use: Decimal
) -> Decimal:
    """Raise `minimum` if over 5% of VIP requests were short, and lower it if under half was used.

    It moves by 10%, in whole steps, and by at least one step.
    """
    quantity, step, floor, ceiling = minimum
    if request_count < MIN_OBSERVATIONS:
        return quantity
    change = max(step, quantity / 10 // step * step)
    if short_count * 100 > request_count * 5:
        raised_quantity = quantity + change
        return max(quantity, raised_quantity if ceiling is None else min(raised_quantity, ceiling))
    if peak_use < quantity / 2:
        return min(quantity, max(quantity - change, floor))
    return quantity
