"""The amounts that Stripe can charge in the installation's currency."""

from decimal import ROUND_HALF_UP, Decimal

from babel.numbers import get_currency_precision

from app.core.money import round_to_minor_unit
from app.core.settings import get_settings

# Stripe's minimums, for an account that settles in the same currency.
_DEFAULT_MIN_CHARGE = "0.50"
_MIN_CHARGE_BY_CURRENCY = {
    "AED": "2",
    "CZK": "15",
    "DKK": "2.50",
    "GBP": "0.30",
    "HKD": "4",
    "HUF": "175",
    "JPY": "50",
    "KRW": "50",
    "MXN": "10",
    "MYR": "2",
    "NOK": "3",
    "PLN": "2",
    "RON": "2",
    "SEK": "3",
    "THB": "10",
}
# In a three-decimal currency, Stripe requires the last decimal to be 0.
_MAX_DECIMAL_PLACES = 2


def get_min_charge() -> Decimal:
    amount = _MIN_CHARGE_BY_CURRENCY.get(get_settings().currency, _DEFAULT_MIN_CHARGE)
    return round_to_minor_unit(Decimal(amount))


def round_card_amount(value: Decimal) -> Decimal:
    """Round `value` half up to the smallest step that Stripe can charge."""
    decimal_places = min(get_currency_precision(get_settings().currency), _MAX_DECIMAL_PLACES)
    return value.quantize(Decimal(1).scaleb(-decimal_places), ROUND_HALF_UP)
