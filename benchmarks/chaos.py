"""The full-size chaos run."""

import asyncio

import click

from benchmarks.reporting import report_upper_bound, report_value, report_violations
from harness.chaos import ChaosRun
from harness.faults import start_fault_target


@click.command("chaos")
@click.option("--orders", "order_count", default=10_000, help="Number of orders to place.")
@click.option("--faults", "fault_count", default=100, help="Number of faults to inject.")
@click.option("--seed", default=1, help="Seed for the random orders and faults.")
def benchmark_chaos(order_count: int, fault_count: int, seed: int) -> None:
    """Place, cancel, ship and return orders while injecting faults.

    The exit code is 1 if the clients' records, Stripe's ledger and the database are inconsistent.
    """
    with start_fault_target() as target:
        chaos_run = ChaosRun(target, order_count, seed)
        result = asyncio.run(chaos_run.run_with_faults(fault_count, max_delay_seconds=2))
    consistency = result.consistency
    status_counts, violation_counts = consistency.status_counts, consistency.violation_counts
    report_value("Faults", result.fault_counts.total(), str(dict(result.fault_counts)))
    report_value("Orders", status_counts.total(), str(dict(status_counts)))
    report_value("Shipments; returns", f"{consistency.shipment_count}; {consistency.return_count}")
    report_value("Charges", len(target.stripe.charges), f"{consistency.top_up_count} are top-ups")
    report_value("Refunds", len(target.stripe.refund_amounts))
    for name, totals in [
        ("Stripe", consistency.stripe_totals),
        ("Earmark", consistency.stored_totals),
    ]:
        report_value(
            f"{name}: cents charged; refunded", f"{totals.charged_cents}; {totals.refunded_cents}"
        )
    report_upper_bound("Recovery after the last fault, s", result.recovery_seconds, 60)
    for description, violation_count in violation_counts.items():
        report_violations(description, violation_count)
    raise SystemExit(any(violation_counts.values()))
