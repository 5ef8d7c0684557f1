"""The rule for when a soft hold lapses. Every reader and writer uses it."""

from datetime import datetime, timedelta
from string.templatelib import Template

from app.core.db.sql import render_sql, render_value_list
from app.core.settings import get_settings
from app.orders.models import UNLOCKED_STATUSES

_UNLOCKED_STATUSES_SQL = render_value_list(UNLOCKED_STATUSES)


def build_lapsed_hold_sql(now: Template) -> Template:
    """Build the condition that the row aliased `hold` has lapsed at the SQL time `now`.

    A soft hold lapses when its grace period ends, unless an order in the pipeline pins it. An
    order pins only the holds that had not lapsed when it was accepted.
    """
    return t"""(
        NOT hold.is_hard AND hold.lapses_at <= {now:q} AND NOT EXISTS (
            SELECT FROM orders AS pin
            WHERE pin.cart_id = hold.cart_id AND pin.status IN {_UNLOCKED_STATUSES_SQL:q}
              AND pin.created_at < hold.lapses_at
        )
    )"""


# The same condition at the time of the statement, for readers that hold no lock.
IS_LAPSED_SQL = render_sql(build_lapsed_hold_sql(t"statement_timestamp()"))


def build_expiring_hold_sql() -> Template:
    """Build the condition that the row aliased `hold` is a soft hold within its warning period."""
    return t"""(
        NOT hold.is_hard AND hold.expires_at
            <= statement_timestamp() + {get_settings().warning_seconds} * interval '1s'
    )"""


def add_grace_period(expires_at: datetime) -> datetime:
    """Return the time at which a hold that expires at `expires_at` lapses."""
    return expires_at + timedelta(seconds=get_settings().grace_seconds)
