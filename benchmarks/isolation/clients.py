"""Orders beside clients that stall."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from benchmarks.buyers import create_products_and_buyers
from benchmarks.isolation.comparison import compare_with_control
from benchmarks.reporting import report_audit
from benchmarks.seeding import seed_database
from harness.api_client import open_staff_client
from harness.instance import Instance, start_temporary_instance
from harness.stalled_clients import (
    STALLED_POST,
    build_get_request,
    open_stalled_clients,
    read_status_code,
)

STALLED_CLIENT_COUNT = 500
# Their export is about 25 MB, which is more than a socket buffers.
SEEDED_ORDER_COUNT = 50_000


def measure_stalled_clients(seconds: int) -> None:
    """Place orders beside stalled request bodies, and then beside unread exports."""
    with start_temporary_instance() as instance:
        asyncio.run(_run_comparisons(instance, seconds))
        report_audit(instance)


async def _run_comparisons(instance: Instance, seconds: int) -> None:
    @asynccontextmanager
    async def stall_clients(request: bytes) -> AsyncIterator[None]:
        with open_stalled_clients(instance.url, request, STALLED_CLIENT_COUNT) as clients:
            if request != STALLED_POST:
                for client in clients:  # The exports are written before the measurement starts.
                    read_status_code(client)
            yield

    async with open_staff_client(instance) as staff:
        buyers = await create_products_and_buyers(staff)
        seed_database(instance, product_count=1000, order_count=SEEDED_ORDER_COUNT)
        for label, request in [
            ("stalled POSTs", STALLED_POST),
            ("unread exports", build_get_request("/api/v1/exports/orders", staff.api_key)),
        ]:
            await compare_with_control(
                f"Orders beside {STALLED_CLIENT_COUNT} {label}",
                buyers.place_five_line_order,
                partial(stall_clients, request),
                seconds,
            )
