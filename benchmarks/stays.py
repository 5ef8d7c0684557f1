"""Holding and searching for stays, with 1,000 rental units and two years of bookings."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from random import Random
from urllib.parse import urlencode

import click

from app.stays.bookings import build_taken_night_sql
from benchmarks.load import LoadResult
from benchmarks.reporting import report_audit, report_upper_bound
from benchmarks.seeding import seed_rental_units
from harness.api_client import ApiClient, open_staff_client
from harness.instance import Instance, start_temporary_instance

UNIT_COUNT = 1000

_random = Random(1)


@click.command("stays")
def benchmark_stays() -> None:
    """Time holds and searches across 1,000 rental units."""

    async def run_benchmark(instance: Instance) -> None:
        async with open_staff_client(instance) as staff:
            await seed_rental_units(instance, staff, UNIT_COUNT)
            await measure_holds(staff)
            await measure_searches(staff)
        print_conflict_query_plan(instance)
        report_audit(instance)

    with start_temporary_instance() as instance:
        asyncio.run(run_benchmark(instance))


def choose_stay_dates(night_count: int = 2) -> dict[str, str]:
    """Return `check_in` and `check_out` for a random stay in the next 700 days."""
    check_in = datetime.now(UTC).date() + timedelta(days=_random.randrange(1, 700))
    return {"check_in": str(check_in), "check_out": str(check_in + timedelta(days=night_count))}


async def measure_holds(staff: ApiClient) -> None:
    """Print the median latency of 200 successful holds. Requests for booked nights are ignored."""
    result = LoadResult()
    while result.success_count < 200:
        line = {"unit": f"u{_random.randrange(UNIT_COUNT)}", "guests": 2, **choose_stay_dates()}
        started_at = time.perf_counter()
        cart = await staff.send_request("POST", "/carts", {"lines": [line]})
        if cart["lines"][0]["state"] == "held":
            result.latencies_seconds.append(time.perf_counter() - started_at)
    report_upper_bound("Holding a stay, median ms", result.median_ms, 15)


async def measure_searches(staff: ApiClient) -> None:
    """Print the median latency of searches for 100 and 1,000 units, and of one with no offer."""
    for title, limit, night_count in (
        ("A search for up to 100 units", 100, 2),
        ("A search for up to 1,000 units", 1000, 2),
        ("A search that finds only alternatives", 100, 5),
    ):
        result = LoadResult()
        for _ in range(50):
            path = f"/availability?{urlencode(choose_stay_dates(night_count))}&limit={limit}"
            await result.record_operation(staff.send_request("GET", path))
        report_upper_bound(f"{title}, median ms", result.median_ms, 50)


def print_conflict_query_plan(instance: Instance) -> None:
    """Print the execution plan of the query that checks a stay for conflicting bookings."""
    first_night = datetime.now(UTC).date() + timedelta(9)
    query = build_taken_night_sql(500, first_night, first_night + timedelta(3))
    with instance.connect_to_database() as connection:
        for (plan_line,) in connection.execute(t"EXPLAIN (ANALYZE, COSTS OFF) {query:q}"):
            print(plan_line)
