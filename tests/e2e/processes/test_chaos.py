"""A short chaos run, with one round of faults."""

import asyncio

from harness.chaos import ChaosRun
from harness.faults import start_fault_target


def test_orders_under_faults_are_not_lost_oversold_or_charged_twice():
    with start_fault_target() as target:
        chaos_run = ChaosRun(target, order_count=220, seed=1)
        result = asyncio.run(chaos_run.run_with_faults(fault_count=15, max_delay_seconds=0.3))
    violation_counts = result.consistency.violation_counts
    assert violation_counts == dict.fromkeys(violation_counts, 0)
    assert result.accepted_count == 220
    assert len(target.stripe.charges) > 20
    assert result.consistency.top_up_count > 0
    assert result.consistency.return_count > 0
    assert result.consistency.stripe_totals.refunded_cents > 0
    assert result.consistency.stripe_totals == result.consistency.stored_totals
