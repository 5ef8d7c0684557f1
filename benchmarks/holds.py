"""Heartbeats, tuning and the expiry sweep on a database with 100,000 holds."""

import asyncio
import time
from random import Random

import click

from benchmarks.buyers import SKUS, create_products_and_buyers
from benchmarks.load import LoadResult, measure_median_ms
from benchmarks.reporting import report_audit, report_upper_bound, report_value
from benchmarks.seeding import get_seeded_skus, seed_database
from harness.api_client import ApiClient, build_lines_body, open_staff_client
from harness.instance import Instance, start_temporary_instance

PRODUCT_COUNT = 10_000

_LAPSE_HOLDS_SQL = "UPDATE stock_holds SET lapses_at = now() WHERE extensions = 0"
_ANY_LAPSED_HOLD_SQL = "SELECT FROM stock_holds WHERE lapses_at < now() LIMIT 1"


@click.command("holds")
def benchmark_holds() -> None:
    """Time a heartbeat, tuning, and a sweep of 100,000 holds."""

    async def run_benchmark(instance: Instance) -> None:
        async with open_staff_client(instance) as staff:
            await create_products_and_buyers(staff)
            seed_database(instance, PRODUCT_COUNT, hold_count=100_000, event_count=1_000_000)
            await measure_heartbeat(staff)
            measure_tuning(instance)
            await measure_sweep(instance, staff)
        report_audit(instance)

    with start_temporary_instance(sweep_seconds=2) as instance:
        asyncio.run(run_benchmark(instance))


async def measure_heartbeat(staff: ApiClient) -> None:
    """Print the median latency of a keepalive request for a 30-line cart."""
    cart = await staff.send_request("POST", "/carts", build_lines_body(SKUS[:30]))
    path = f"/carts/{cart['id']}/keepalive"
    median_ms = await measure_median_ms(lambda: staff.send_request("POST", path), sample_count=200)
    report_upper_bound("A 30-line keepalive, median ms", median_ms, 10)


def measure_tuning(instance: Instance) -> None:
    """Run `earmark tune` on `instance`, and print its summary and duration."""
    started_at = time.perf_counter()
    report_value("Tuning 10,000 products", instance.run_command("tune").stdout.splitlines()[-1])
    report_upper_bound("  over a million events, s", time.perf_counter() - started_at, 30)


async def measure_sweep(instance: Instance, staff: ApiClient) -> None:
    """Make the seeded holds lapse, and time the sweep while creating carts on the same rows."""
    skus, random, add_to_cart = get_seeded_skus(PRODUCT_COUNT), Random(1), LoadResult()
    with instance.connect_to_database() as connection:
        connection.execute(_LAPSE_HOLDS_SQL)
        started_at = time.perf_counter()
        while connection.execute(_ANY_LAPSED_HOLD_SQL).rowcount:
            for _ in range(10):
                body = build_lines_body(random.sample(skus, 5))
                await add_to_cart.record_operation(staff.send_request("POST", "/carts", body))
    report_upper_bound("Sweeping 100,000 lapsed holds, s", time.perf_counter() - started_at, 20)
    report_upper_bound(
        f"  add-to-cart on the same rows ({add_to_cart.success_count} requests), p99 ms",
        add_to_cart.get_percentile_ms(99),
        100,
    )
