"""Orders beside a large stocktake, and a product's reads and orders beside its backorders."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from benchmarks.buyers import BuyerPool, create_products_and_buyers
from benchmarks.isolation.comparison import compare_with_control
from benchmarks.load import LoadResult
from benchmarks.reporting import report_audit, report_upper_bound, report_value, report_violations
from benchmarks.resources import get_pss_mb
from benchmarks.seeding import get_seeded_skus, seed_database
from benchmarks.workloads import POLL_CLIENT_COUNT
from harness.api_client import open_staff_client
from harness.instance import Instance, start_temporary_instance

STOCKTAKE_ROW_COUNT = 100_000
BACKORDER_COUNT = 5_000
MAX_WAIT_MS = 2_000
MAX_MEMORY_GROWTH_MB = 100

_VIP_CLIENT_COUNT = 8
# Turns the allocations of the seeded orders, whose ids equal their carts', into backorders or back.
_SWAP_BACKORDERS_SQL = """
    WITH swapped AS (
        UPDATE stock_order_lines SET allocated = backordered, backordered = allocated
        WHERE sku = %s AND order_id IN (SELECT id FROM orders WHERE id = cart_id)
        RETURNING stock_id, backordered - allocated AS change
    )
    UPDATE stock SET allocated = allocated - change, backordered = backordered + change
    FROM (SELECT stock_id, sum(change) AS change FROM swapped GROUP BY 1) AS totals
    WHERE id = stock_id
"""


def measure_stocktake(seconds: int) -> None:
    """Place orders during stocktakes of other products, and then of the ordered product."""
    with start_temporary_instance() as instance:
        asyncio.run(_run_stocktake_comparisons(instance, seconds))
        report_audit(instance)


def measure_backorder_queue(seconds: int) -> None:
    """Read and order a product while its backorders wait behind its VIP minimum."""
    with start_temporary_instance() as instance:
        asyncio.run(_run_backorder_comparisons(instance, seconds))
        report_audit(instance)


async def _run_stocktake_comparisons(instance: Instance, seconds: int) -> None:
    async with open_staff_client(instance) as staff:
        buyers = await create_products_and_buyers(staff)
        seed_database(instance, STOCKTAKE_ROW_COUNT)
        skus, quantities = get_seeded_skus(STOCKTAKE_ROW_COUNT), itertools.count(900_000)

        async def upload_stocktake(*, dry_run: bool = False) -> None:
            """Upload a count that changes every row."""
            row_ending = f",{next(quantities)}\n"
            async with staff.session.post(
                f"{staff.base_url}/api/v1/imports/counts",
                params={"overwrite": "true", "dry_run": str(dry_run).lower()},
                headers={"Authorization": f"Bearer {staff.api_key}"},
                data="sku,counted\n" + row_ending.join(skus) + row_ending,
            ) as response:
                response.raise_for_status()

        await _measure_affected_orders(instance, buyers, skus[0], upload_stocktake)
        for name, dry_run in (("stocktakes", False), ("dry runs", True)):
            await compare_with_control(
                f"Orders during {name} of {STOCKTAKE_ROW_COUNT:,} other rows",
                buyers.place_five_line_order,
                partial(_repeat_in_background, partial(upload_stocktake, dry_run=dry_run)),
                seconds,
            )


async def _measure_affected_orders(
    instance: Instance, buyers: BuyerPool, sku: str, upload_stocktake: Callable[[], Awaitable[None]]
) -> None:
    """Order `sku` continuously during three stocktakes, and print the longest wait and memory."""
    orders = LoadResult()
    initial_mb = _get_application_memory_mb(instance)
    async with _repeat_in_background(
        lambda: orders.record_operation(buyers.place_order_with_fast_polling([sku]))
    ):
        started_at = time.perf_counter()
        for _ in range(3):
            await upload_stocktake()
        stocktake_seconds = (time.perf_counter() - started_at) / 3
    final_mb = _get_application_memory_mb(instance)
    report_value(f"A stocktake of {STOCKTAKE_ROW_COUNT:,} rows, s", stocktake_seconds)
    report_upper_bound("  an order for a counted product, maximum ms", orders.max_ms, MAX_WAIT_MS)
    report_violations("  failed orders", orders.error_counts.total())
    report_upper_bound(
        "  memory after three, without PostgreSQL, MB (PSS)",
        final_mb,
        round(initial_mb) + MAX_MEMORY_GROWTH_MB,
    )


def _get_application_memory_mb(instance: Instance) -> float:
    """Return the memory of all processes but PostgreSQL's, whose buffers fill with any work."""
    return get_pss_mb({*instance.get_process_tree()} - {*instance.get_process_tree("postgres")})


@asynccontextmanager
async def _repeat_in_background(operation: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Repeat `operation` during the block, and then wait for its last run to end."""
    has_ended = asyncio.Event()

    async def repeat_operation() -> None:
        while not has_ended.is_set():
            await operation()

    async with asyncio.TaskGroup() as task_group:
        task_group.create_task(repeat_operation())
        yield
        has_ended.set()


async def _run_backorder_comparisons(instance: Instance, seconds: int) -> None:
    async with open_staff_client(instance) as staff:
        await staff.create_buyer("regular")
        seed_database(instance, product_count=3, order_count=BACKORDER_COUNT)
        (sku,) = get_seeded_skus(1)
        vip = await staff.create_buyer("vip")
        await staff.send_request("PUT", "/customers/vip", {"name": "vip", "vip": True})
        product = {"sku": sku, "name": sku, "price": 10, "vip_minimum": 10**7}
        await staff.send_request("PUT", "/products", {"items": [product]})
        queue_backorders = partial(_queue_backorders, instance, sku)
        await compare_with_control(
            f"Reads of a product with {BACKORDER_COUNT:,} backorders",
            partial(staff.send_request, "GET", f"/products/{sku}"),
            queue_backorders,
            seconds,
            POLL_CLIENT_COUNT,
        )
        await compare_with_control(
            "A VIP's orders for that product",
            partial(BuyerPool([vip]).place_order_with_fast_polling, [sku]),
            queue_backorders,
            seconds,
            _VIP_CLIENT_COUNT,
        )


@asynccontextmanager
async def _queue_backorders(instance: Instance, sku: str) -> AsyncIterator[None]:
    with instance.connect_to_database() as connection:
        connection.execute(_SWAP_BACKORDERS_SQL, [sku])
        yield
        connection.execute(_SWAP_BACKORDERS_SQL, [sku])
