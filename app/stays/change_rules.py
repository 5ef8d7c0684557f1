"""The price of a changed stay, and the booking rules that apply to it. It uses no database."""

from datetime import date

from app.core.errors import FieldError
from app.core.weekdays import get_weekday
from app.stays.lines import Stay
from app.stays.rules import NightRate, RentalUnit, StayTerms


def calculate_moved_terms(booked: Stay, requested: Stay) -> StayTerms:
    """Return the terms of `booked` after a move to `requested`, which has the current terms.

    In the same unit, only added nights take the current rates. Another unit has its own rates, fee,
    tax and preparation nights. The cancellation and deposit terms never change.
    """
    if requested.unit_id != booked.unit_id:
        kept_terms = {"cancellation": booked.terms.cancellation, "deposit": booked.terms.deposit}
        return requested.terms.model_copy(update=kept_terms)
    booked_rates = {night_rate.night: night_rate for night_rate in booked.terms.nights}
    night_rates = [
        booked_rates.get(night_rate.night, night_rate) for night_rate in requested.terms.nights
    ]
    return _replace_nights(booked.terms, night_rates)


def calculate_shortened_terms(terms: StayTerms, check_out: date) -> StayTerms:
    """Return `terms` without the nights from `check_out` on."""
    return _replace_nights(terms, [rate for rate in terms.nights if rate.night < check_out])


def find_move_violations(
    unit: RentalUnit, booked: Stay, requested: Stay, today: date, *, override_rules: bool
) -> list[FieldError]:
    """Return the rules of `unit` that forbid moving `booked` to `requested` on the date `today`.

    Another unit, or a new check-in date with new nights, must satisfy every current rule. Any other
    change is refused only for a violation that the change itself causes.
    """
    is_same_check_in = requested.check_in == booked.check_in
    adds_nights = requested.check_in < booked.check_in or requested.check_out > booked.check_out
    if is_same_check_in or not adds_nights:
        today = min(today, requested.check_in)  # a stay that has begun may still be changed
    violations = unit.find_rule_violations(
        requested.check_in,
        requested.check_out,
        requested.guests,
        today,
        override_rules=override_rules,
    )
    if requested.unit_id != booked.unit_id or (adds_nights and not is_same_check_in):
        return list(violations)

    terms = booked.terms
    was_weekday_excluded = bool(terms.check_in_weekdays) and (
        get_weekday(requested.check_in) not in terms.check_in_weekdays
    )
    is_enforced_by_code = {
        "unit_inactive": adds_nights,
        "stay_too_long": adds_nights,
        "stay_too_short": requested.night_count < min(booked.night_count, terms.min_nights),
        "check_in_weekday": not is_same_check_in and was_weekday_excluded,
        "too_many_guests": requested.guests > booked.guests,
    }
    return [violation for violation in violations if is_enforced_by_code.get(violation.code, True)]


def _replace_nights(terms: StayTerms, night_rates: list[NightRate]) -> StayTerms:
    price = sum((night_rate.rate for night_rate in night_rates), terms.cleaning_fee)
    return terms.model_copy(update={"nights": night_rates, "price": price})
