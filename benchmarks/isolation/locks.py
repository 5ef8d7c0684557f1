"""Orders beside a locked stock row, and beside cancelled orders."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from benchmarks.buyers import (
    FAST_POLL_INTERVAL_SECONDS,
    BuyerPool,
    create_products_and_buyers,
    sample_skus,
)
from benchmarks.isolation.comparison import compare_with_control
from benchmarks.load import LoadResult
from benchmarks.reporting import report_audit, report_upper_bound, report_violations
from harness.api_client import ApiClient, build_lines_body, open_staff_client
from harness.faults import lock_stock_row
from harness.instance import Instance, start_temporary_instance

LOCKED_SKU = "LOCKED"
CANCELLATION_COUNT = 10


def measure_locked_row(seconds: int) -> None:
    """Place orders while others wait for a locked row, and then just after a cancelled one."""
    with start_temporary_instance() as instance:
        asyncio.run(_run_comparisons(instance, seconds))
        report_audit(instance)


async def _run_comparisons(instance: Instance, seconds: int) -> None:
    async with open_staff_client(instance) as staff:
        buyers = await create_products_and_buyers(staff)
        await staff.create_products({LOCKED_SKU: 10**6})
        for order_count in (5, 50):
            await compare_with_control(
                f"Orders while {order_count} others wait for a locked row",
                buyers.place_five_line_order,
                partial(_block_orders, instance, buyers, order_count, seconds),
                seconds,
            )
        await _measure_order_after_cancellation(instance, buyers.clients[0])


@asynccontextmanager
async def _block_orders(
    instance: Instance, buyers: BuyerPool, order_count: int, seconds: int
) -> AsyncIterator[None]:
    """Lock a row, and spread `order_count` orders for it over `seconds`. They have other lines."""

    async def place_order(index: int) -> str:
        await asyncio.sleep(0.9 * seconds * index / order_count)
        client = buyers.choose_client()
        order = await client.submit_order(build_lines_body([*sample_skus(4), LOCKED_SKU]))
        return str((await client.wait_for_order(order, 0.5))["status"])

    with lock_stock_row(instance, LOCKED_SKU):
        orders = asyncio.gather(*map(place_order, range(order_count)))
        yield
    released_at = time.perf_counter()
    statuses = await orders
    report_upper_bound(
        "Waiting orders end after the unlock, s", time.perf_counter() - released_at, 2
    )
    report_violations("Waiting orders not confirmed", order_count - statuses.count("confirmed"))


async def _measure_order_after_cancellation(instance: Instance, buyer: ApiClient) -> None:
    """Suspend the worker, so that the first of two orders is cancelled before its message runs."""
    worker, result = instance.get_process_tree("worker")[0], LoadResult()
    for _ in range(CANCELLATION_COUNT):
        worker.suspend()
        try:
            cancelled_order = await buyer.submit_order(build_lines_body(sample_skus(5)))
            next_order = await buyer.submit_order(build_lines_body(sample_skus(5)))
            await buyer.send_request("POST", f"/orders/{cancelled_order['id']}/cancel", {})
        finally:
            worker.resume()
        await result.record_operation(buyer.wait_for_order(next_order, FAST_POLL_INTERVAL_SECONDS))
    report_upper_bound("The order after a cancelled one, maximum ms", result.max_ms, 1000)
