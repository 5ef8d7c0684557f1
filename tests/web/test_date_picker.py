"""What selecting each day of a unit's date picker does."""

from datetime import date

import pytest

from app.stays.rules import RentalUnit
from app.web.shop.date_picker import DatePicker, DateSelection

SYMBOL_BY_ROLE = {"check_in": "i", "check_out": "o", "excluded": "-", "occupied": "x"}


@pytest.mark.parametrize(
    ("check_in_day", "rules", "expected_roles"),
    [
        (None, {}, "xiiiiixxii"),
        (None, {"check_in_weekdays": ["sat"]}, "x-i---xx-i"),
        (3, {}, "xiiooooxii"),
        (3, {"min_nights": 2, "max_nights": 3}, "xii-ooxxii"),
        (3, {"prep_nights": 2}, "xiiooixxii"),
        (7, {}, "xiiiiixxii"),
    ],
)
def test_only_days_that_make_a_bookable_stay_end_it(check_in_day, rules, expected_roles):
    """The roles are those of 1 to 10 July. Today is the 2nd, and the 7th and 8th are taken."""
    picker = DatePicker(
        unit=RentalUnit.model_construct(**rules),
        selection=DateSelection(check_in=check_in_day and date(2027, 7, check_in_day)),
        today=date(2027, 7, 2),
        taken_nights={date(2027, 7, 7), date(2027, 7, 8)},
    )
    roles = [picker.get_day_role(date(2027, 7, day)) for day in range(1, 11)]
    assert "".join(SYMBOL_BY_ROLE[role] for role in roles) == expected_roles
