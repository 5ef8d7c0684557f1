"""Stays with a deposit of 25%, whose balance is due 7 days before check-in."""

from tests.support.builders import build_dates, get_date
from tests.support.stays import build_stay_path

DEPOSIT = {"share": "0.25", "balance_days_before": 7}


def build_scheduled_payment(day_offset, amount, *, is_overdue=False):
    return {"due_on": str(get_date(day_offset)), "amount": amount, "is_overdue": is_overdue}


def advance_due_dates(environment, days):
    """Bring every due date `days` nearer, as if that time had passed. Stays keep their dates."""
    environment.advance_time(days=days)
    environment.execute_sql(
        """
        UPDATE orders SET installments = (
            SELECT jsonb_agg(entry || jsonb_build_object(
                'due_on', (entry ->> 'due_on')::date - %(days)s,
                'balance_days_before', (entry ->> 'balance_days_before')::int + %(days)s
            ))
            FROM jsonb_array_elements(installments) AS entry
        ) WHERE installments <> '[]'
        """,
        days=days,
    )


def collect_balances_after(environment, days):
    """Advance by `days`, run the collection job, and drain the queues."""
    advance_due_dates(environment, days)
    environment.run_job("collect_balances")
    environment.drain_queues()


def move_stay(environment, order, check_in, check_out):
    environment.staff.post(f"{build_stay_path(order)}/move", build_dates(check_in, check_out))
    environment.drain_queues()
