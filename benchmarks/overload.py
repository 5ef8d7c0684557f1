"""Load shedding, heartbeats and the expiry sweep when orders arrive faster than they complete."""

import asyncio
from collections import Counter

import click

from benchmarks.buyers import SKUS, create_products_and_buyers, sample_skus
from benchmarks.load import process_items, run_closed_loop, run_open_loop
from benchmarks.reporting import report_audit, report_upper_bound, report_value, report_violations
from benchmarks.workloads import CLIENT_COUNT
from harness.api_client import ApiClient, build_lines_body, open_staff_client
from harness.instance import Instance, start_temporary_instance

OVERLOAD_FACTOR = 3

_BACKLOG_METRICS = ("backlog_size", "requeued_count", "sweep_delay_seconds")
_BACKLOG_SQL = """
    SELECT count(*), count(*) FILTER (WHERE retry_delay_seconds > 10),
           (SELECT coalesce(extract(epoch FROM now() - min(lapses_at))::int, 0) FROM stock_holds)
    FROM orders WHERE status IN ('queued', 'validated', 'locked', 'paid')
"""
_CONFIRMED_ORDERS_SQL = "SELECT FROM orders WHERE id = ANY(%s::uuid[]) AND status = 'confirmed'"


@click.command("overload")
@click.option("--seconds", "duration_seconds", default=120, help="Duration of the overload.")
def benchmark_overload(duration_seconds: int) -> None:
    """Submit one-call orders at three times the peak rate."""
    with start_temporary_instance(grace_seconds=0, sweep_seconds=5) as instance:
        asyncio.run(measure_overload(instance, duration_seconds))
        report_audit(instance)


async def measure_overload(instance: Instance, duration_seconds: int) -> None:
    """Overload `instance` for `duration_seconds`, and print its backlog and latencies."""
    async with open_staff_client(instance) as staff:
        buyers = await create_products_and_buyers(staff)
        peak = await run_closed_loop(buyers.place_five_line_order, CLIENT_COUNT, 10)
        offered_rate = OVERLOAD_FACTOR * peak.successes_per_second
        idle_cart = await staff.send_request("POST", "/carts", build_lines_body(SKUS[:30]))
        await create_expiring_holds(staff, duration_seconds)
        accepted_ids: list[str] = []
        maximums = Counter[str]()

        async def submit_order() -> None:
            body = build_lines_body(sample_skus(5))
            accepted_ids.append((await buyers.choose_client().submit_order(body))["id"])

        async def sample_backlog_and_send_heartbeat() -> None:
            with instance.connect_to_database() as connection:
                row = connection.execute(_BACKLOG_SQL).fetchall()[0]
            for name, value in zip(_BACKLOG_METRICS, row, strict=True):
                maximums[name] = max(maximums[name], value)
            await staff.send_request("POST", f"/carts/{idle_cart['id']}/keepalive")

        submissions, heartbeats = await asyncio.gather(
            run_open_loop(submit_order, offered_rate, duration_seconds),
            run_open_loop(sample_backlog_and_send_heartbeat, 1, duration_seconds),
        )
        report_value("Offered, orders/s", offered_rate)
        report_value("Accepted", len(accepted_ids))
        report_value("Rejected", dict(submissions.error_counts))
        report_value(
            "Maximum backlog; maximum requeued",
            f"{maximums['backlog_size']}; {maximums['requeued_count']}",
        )
        report_value("Order submission, p99 ms", submissions.get_percentile_ms(99))
        report_value("Heartbeat, maximum ms", heartbeats.max_ms)
        report_upper_bound(
            "Maximum sweep delay of a lapsed hold (5 s interval), s",
            maximums["sweep_delay_seconds"],
            10,
        )
        await wait_for_orders(staff, accepted_ids)
    with instance.connect_to_database() as connection:
        confirmed_count = connection.execute(_CONFIRMED_ORDERS_SQL, [accepted_ids]).rowcount
    report_violations("Accepted and not confirmed", len(accepted_ids) - confirmed_count)


async def create_expiring_holds(staff: ApiClient, duration_seconds: int) -> None:
    """Create holds of which one lapses every second for `duration_seconds`.

    Each is on a stock row of its own, so that only the sweep can release it.
    """
    ttl_by_sku = {f"TTL-{ttl_seconds}": ttl_seconds for ttl_seconds in range(1, duration_seconds)}
    await staff.create_products(dict.fromkeys(ttl_by_sku, 1))
    products = [
        {"sku": sku, "name": sku, "price": 1, "ttl_seconds": ttl_seconds}
        for sku, ttl_seconds in ttl_by_sku.items()
    ]
    await staff.send_request("PUT", "/products", {"items": products})
    await staff.send_request("POST", "/carts", build_lines_body(ttl_by_sku))


async def wait_for_orders(staff: ApiClient, order_ids: list[str]) -> None:
    """Wait until every order in `order_ids` has a terminal status.

    The newest order is polled first and alone, so that polling does not slow down the backlog.
    """
    await staff.wait_for_order(await staff.send_request("GET", f"/orders/{max(order_ids)}"))
    await process_items(
        order_ids,
        lambda order_id: staff.wait_for_order({"id": order_id, "status": ""}, 0.05),
        client_count=32,
    )
