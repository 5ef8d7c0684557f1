"""Throughput and latency: compared with Vendure, on a large database, and in a soak test."""

import asyncio
from statistics import fmean, median
from typing import NamedTuple

import aiohttp
import click

from benchmarks.buyers import BuyerPool, create_products_and_buyers, sample_skus
from benchmarks.load import LoadResult, run_closed_loop, run_open_loop
from benchmarks.reporting import (
    report_audit,
    report_lower_bound,
    report_median,
    report_upper_bound,
    report_value,
)
from benchmarks.resources import get_cpu_seconds, get_pss_mb
from benchmarks.seeding import seed_database
from benchmarks.vendure.client import VendureClient
from benchmarks.vendure.process import start_vendure
from benchmarks.workloads import (
    CLIENT_COUNT,
    LARGE_CART_SKUS,
    OrderClient,
    build_order_workloads,
    measure_large_cart_ms,
    measure_poll_rate,
)
from harness.api_client import ApiClient, open_staff_client
from harness.instance import Instance, start_temporary_instance

VENDURE_CLIENT_COUNT = 16

_STOCK_LOCKS_SQL = """
    SELECT FROM pg_locks WHERE relation = 'stock'::regclass AND mode = 'RowShareLock'
"""


class OrderMedians(NamedTuple):
    """The median result of each workload of `build_order_workloads`."""

    five_line_rate: float
    single_sku_rate: float
    thirty_line_ms: float


@click.command("speed")
@click.option("--seconds", "duration_seconds", default=15, help="Duration of each run.")
@click.option("--runs", "run_count", default=3, help="Runs per workload. The median is reported.")
@click.option(
    "--peer/--no-peer", "with_vendure", default=True, help="Compare with Vendure (needs Node.js)."
)
@click.option(
    "--scale/--no-scale", "with_scale", default=True, help="Repeat with a million stored orders."
)
@click.option("--soak-minutes", default=15, help="Duration of the soak test.")
def benchmark_speed(
    duration_seconds: int, run_count: int, with_vendure: bool, with_scale: bool, soak_minutes: int
) -> None:
    """Measure order throughput, latency and resource usage."""

    async def run_benchmark(instance: Instance) -> None:
        vendure = None
        if with_vendure:
            vendure = await measure_vendure(instance, duration_seconds, run_count)
        async with open_staff_client(instance) as staff:
            buyers = await create_products_and_buyers(staff)
            load_parameters = (buyers, CLIENT_COUNT, duration_seconds, run_count)
            earmark = await measure_order_workloads("Earmark", *load_parameters)
            if vendure:
                report_speedups(earmark, vendure)
            await measure_resource_usage(instance, buyers, duration_seconds)
            await measure_lock_duration(instance, buyers, duration_seconds)
            poll_rate = await measure_poll_rate("Earmark", staff, buyers, duration_seconds)
            report_lower_bound("Order status polls, per second", poll_rate, 1500)
            await measure_add_to_cart(buyers, earmark.five_line_rate / 2, duration_seconds)
            await measure_large_carts(staff, buyers)
            await check_contended_stock(staff, buyers)
            await run_soak_test(instance, buyers, soak_minutes)
            if with_scale:
                seed_database(
                    instance, product_count=100_000, order_count=1_000_000, hold_count=100_000
                )
                at_scale = await measure_order_workloads("At scale", *load_parameters)
                report_scaling(at_scale, earmark)
        report_audit(instance)

    with start_temporary_instance() as instance:
        asyncio.run(run_benchmark(instance))


async def measure_order_workloads(
    system_name: str, client: OrderClient, client_count: int, duration_seconds: int, run_count: int
) -> OrderMedians:
    """Warm up, run each order workload `run_count` times, and print and return the medians."""
    workloads = build_order_workloads(system_name, client, client_count, duration_seconds)
    await workloads[0].run()
    samples: dict[str, list[float]] = {workload.label: [] for workload in workloads}
    for _ in range(run_count):
        for workload in workloads:
            samples[workload.label].append(await workload.run())
    for label, values in samples.items():
        report_median(f"{system_name}: {label}", values)
    return OrderMedians(*map(median, samples.values()))


async def measure_vendure(
    instance: Instance, duration_seconds: int, run_count: int
) -> OrderMedians:
    """Start Vendure on the PostgreSQL server of `instance`, and run the order workloads on it."""
    with start_vendure(instance) as base_url:
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
            client = VendureClient(session, base_url)
            await client.load_catalog_ids()
            return await measure_order_workloads(
                "Vendure", client, VENDURE_CLIENT_COUNT, duration_seconds, run_count
            )


def report_speedups(earmark: OrderMedians, vendure: OrderMedians) -> None:
    """Print how many times as fast `earmark` is as `vendure` in each workload."""
    for name, speedup, target in (
        ("5 of 500 SKUs", earmark.five_line_rate / vendure.five_line_rate, 10),
        ("one SKU", earmark.single_sku_rate / vendure.single_sku_rate, 7),
        ("one 30-line order", vendure.thirty_line_ms / earmark.thirty_line_ms, 8),
    ):
        report_lower_bound(f"Speedup over Vendure: {name}", speedup, target)


def report_scaling(at_scale: OrderMedians, empty: OrderMedians) -> None:
    """Print each result in `at_scale` as a percentage of the result on the `empty` database."""
    percent = OrderMedians(
        *(value / reference * 100 for value, reference in zip(at_scale, empty, strict=True))
    )
    report_lower_bound("At scale, % of empty: 5 of 500 SKUs", percent.five_line_rate, 80)
    report_lower_bound("At scale, % of empty: one SKU", percent.single_sku_rate, 80)
    report_upper_bound("At scale, % of empty: 30-line latency", percent.thirty_line_ms, 120)


async def measure_resource_usage(
    instance: Instance, buyers: BuyerPool, duration_seconds: int
) -> None:
    """Print the CPU time per order and the memory of each process of `instance` at peak load."""

    def get_cpu_seconds_by_name() -> dict[str, float]:
        return {
            name: get_cpu_seconds(instance.get_process_tree(name))
            for name in instance.get_child_pids()
        }

    initial_cpu_seconds = get_cpu_seconds_by_name()
    result = await run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, duration_seconds)
    for name, cpu_seconds in get_cpu_seconds_by_name().items():
        cpu_ms = (cpu_seconds - initial_cpu_seconds[name]) / result.success_count * 1000
        pss_mb = get_pss_mb(instance.get_process_tree(name))
        report_value(f"  {name}: CPU per order, and PSS", f"{cpu_ms:.2f} ms", f"{pss_mb:.0f} MB")
    total_pss_mb = get_pss_mb(instance.get_process_tree())
    report_upper_bound("All processes under load, MB (PSS)", total_pss_mb, 700)


async def measure_lock_duration(
    instance: Instance, buyers: BuyerPool, duration_seconds: int
) -> None:
    """Print how long one uncontended order holds its stock row locks.

    `pg_locks` does not list row locks, so this samples the table lock that accompanies them.
    """
    is_locked_samples: list[bool] = []
    with instance.connect_to_database() as connection:

        async def sample_locks() -> None:
            is_locked_samples.append(connection.execute(_STOCK_LOCKS_SQL).rowcount > 0)
            await asyncio.sleep(0.001)

        orders, _ = await asyncio.gather(
            run_closed_loop(
                lambda: buyers.place_order_with_fast_polling(sample_skus(5)), 1, duration_seconds
            ),
            asyncio.to_thread(asyncio.run, run_closed_loop(sample_locks, 1, duration_seconds)),
        )
    lock_ms = fmean(is_locked_samples) / orders.successes_per_second * 1000
    report_value("Stock row lock time of an uncontended order, ms", lock_ms)


async def measure_add_to_cart(
    buyers: BuyerPool, orders_per_second: float, duration_seconds: int
) -> None:
    """Print the p99 latency of creating a cart while orders arrive at `orders_per_second`."""
    buyers.add_to_cart_result = LoadResult()
    await run_open_loop(buyers.place_five_line_order, orders_per_second, duration_seconds)
    p99_ms = buyers.add_to_cart_result.get_percentile_ms(99)
    report_upper_bound("Add-to-cart at half the peak load, p99 ms", p99_ms, 50)


async def measure_large_carts(staff: ApiClient, buyers: BuyerPool) -> None:
    """Print the latency of a 2,000-line order, and its ratio to that of a 200-line order."""
    await staff.create_products(dict.fromkeys(LARGE_CART_SKUS, 99))
    small_cart_ms = await measure_large_cart_ms(buyers, line_count=200)
    large_cart_ms = await measure_large_cart_ms(buyers, line_count=2000)
    report_upper_bound("A 2,000-line cart to confirmed, ms", large_cart_ms, 1000)
    report_upper_bound("  ratio to a 200-line cart", large_cart_ms / small_cart_ms, 10)


async def check_contended_stock(staff: ApiClient, buyers: BuyerPool) -> None:
    """Place 40 concurrent orders of 5 units against a stock of 50, and print the units sold."""
    await staff.create_products({"LAST": 50})
    result = LoadResult()
    await asyncio.gather(
        *(result.record_operation(buyers.place_order(["LAST"], quantity=5)) for _ in range(40))
    )
    sold_quantity = result.success_count * 5
    report_value("Units sold of 50, to 40 buyers of 5", sold_quantity, "50", sold_quantity == 50)


async def run_soak_test(instance: Instance, buyers: BuyerPool, duration_minutes: int) -> None:
    """Run at peak load for `duration_minutes`, and print each minute's throughput and memory."""
    for minute in range(1, duration_minutes + 1):
        result = await run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, 60)
        pss_mb = get_pss_mb(instance.get_process_tree())
        detail = f"{pss_mb:.0f} MB {dict(result.error_counts) or ''}"
        report_value(f"Soak test, minute {minute}: orders/s", result.successes_per_second, detail)
