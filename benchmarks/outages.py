"""Throughput while Stripe is slow, and checkout latency while the broker is unavailable."""

import asyncio
import time
from functools import partial

import click

from benchmarks.buyers import SKUS, BuyerPool, create_products_and_buyers
from benchmarks.load import Operation, run_closed_loop, run_open_loop
from benchmarks.reporting import report_lower_bound, report_upper_bound
from benchmarks.workloads import CLIENT_COUNT
from harness.api_client import build_lines_body, open_staff_client
from harness.fake_stripe import VALID_CARD, FakeStripe
from harness.instance import Instance
from harness.stripe_instance import start_instance_with_stripe

STRIPE_DELAY_SECONDS = 10


@click.command("outages")
def benchmark_outages() -> None:
    """Place orders with a slow Stripe, and with no broker."""

    async def run_benchmark(instance: Instance, stripe: FakeStripe) -> None:
        async with open_staff_client(instance) as staff:
            buyers = await create_products_and_buyers(staff)
            await staff.save_card("c0", VALID_CARD)
            body = {"payment": {"method": "card"}, **build_lines_body(SKUS[:5])}
            submit_card_order = partial(buyers.clients[0].submit_order, body)
            await staff.wait_for_order(await submit_card_order())
            await measure_slow_stripe(stripe, buyers, submit_card_order)
            await measure_broker_outage(instance, submit_card_order)

    with start_instance_with_stripe() as (instance, stripe):
        asyncio.run(run_benchmark(instance, stripe))


async def measure_slow_stripe(
    stripe: FakeStripe, buyers: BuyerPool, submit_card_order: Operation
) -> None:
    """Print the throughput of invoice orders while `stripe` is slow, as a percentage of normal."""
    await run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, 5)  # warm-up
    normal = await run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, 20)
    stripe.before_write = lambda: time.sleep(STRIPE_DELAY_SECONDS)
    degraded, _ = await asyncio.gather(
        run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, 20),
        run_open_loop(submit_card_order, rate_per_second=3, duration_seconds=20),
    )
    report_lower_bound(
        f"Invoice order throughput with Stripe delayed {STRIPE_DELAY_SECONDS} s, %",
        degraded.successes_per_second / normal.successes_per_second * 100,
        80,
    )


async def measure_broker_outage(instance: Instance, submit_order: Operation) -> None:
    """Print the maximum latency of `submit_order` with the broker suspended, and then killed."""
    (broker,) = instance.get_process_tree("valkey")
    supervisor = instance.get_process_tree()[0]
    supervisor.suspend()  # A running supervisor would restart the broker.
    try:
        for broker_state, inject_fault in (("suspended", broker.suspend), ("killed", broker.kill)):
            inject_fault()
            result = await run_open_loop(submit_order, rate_per_second=10, duration_seconds=8)
            errors = f" {dict(result.error_counts)}" if result.error_counts else ""
            label = f"202 response with the broker {broker_state}{errors}, maximum ms"
            report_upper_bound(label, result.max_ms, 1500)
    finally:
        supervisor.resume()
