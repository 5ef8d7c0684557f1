"""Ordering products that have lots and purchase orders, and tracing a lot in a large ledger."""

import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from statistics import median

import click

from benchmarks.buyers import (
    CUSTOMER_COUNT,
    ON_HAND_PER_SKU,
    SKUS,
    BuyerPool,
    create_products_and_buyers,
)
from benchmarks.load import Operation, measure_median_ms, process_items, run_closed_loop
from benchmarks.reporting import (
    report_audit,
    report_median,
    report_upper_bound,
    report_value,
    report_violations,
)
from benchmarks.rounds import duration_option, iterate_rounds, round_count_option
from benchmarks.seeding import seed_lot_movements
from benchmarks.workloads import CLIENT_COUNT
from harness.api_client import ApiClient, JsonObject, build_lines_body, open_staff_client
from harness.instance import Instance, start_temporary_instance

LOT_SKUS = [f"LOT-{index}" for index in range(len(SKUS))]
SUPPLIER_REF = "farm"
MIN_RATE_RATIO = 0.8

# These are days from today. Every combination of a delivery date and a shelf life has a lot.
_LOT_EXPIRY_DAYS = range(2, 22, 2)
_PURCHASE_ORDER_DAYS = (4, 7)
_DELIVERY_DAYS = (None, 1, 2, 3, 4, 5, 6, 7, 8)
_SHELF_LIFE_DAYS = (0, 2, 5, 10)

_TRACED_SHIPMENT_COUNT = 200

_random = Random(1)


@click.command("lots")
@duration_option
@round_count_option
@click.option(
    "--movements",
    "movement_count",
    type=click.IntRange(min=0),
    default=1_000_000,
    help="Ledger entries to insert before a lot is traced.",
)
def benchmark_lots(duration_seconds: int, round_count: int, movement_count: int) -> None:
    """Compare orders for products with and without lots, and time tracing a lot."""

    async def run_benchmark(instance: Instance) -> None:
        async with open_staff_client(instance) as staff:
            plain_buyers = await create_products_and_buyers(staff)
            await create_dated_supply(staff)
            dated_buyers = await create_shelf_life_buyers(staff)
            operations: dict[str, Operation] = {
                "Plain products": plain_buyers.place_five_line_order,
                "10 lots and 2 purchase orders": partial(place_dated_order, dated_buyers),
            }
            await compare_order_rates(operations, duration_seconds, round_count)
            report_order_states(instance)
            await measure_trace(instance, staff, dated_buyers, movement_count)
        report_audit(instance)

    with start_temporary_instance() as instance:
        asyncio.run(run_benchmark(instance))


def format_future_date(day_count: int) -> str:
    """Return the ISO date that is `day_count` days after today in UTC."""
    return str(datetime.now(UTC).date() + timedelta(days=day_count))


async def create_dated_supply(staff: ApiClient) -> None:
    """Create the products in `LOT_SKUS`, each with 10 lots and 2 sellable purchase orders."""
    quantity = ON_HAND_PER_SKU // len(_LOT_EXPIRY_DAYS)
    products = [{"sku": sku, "name": sku, "price": 10, "tracks_lots": True} for sku in LOT_SKUS]
    await staff.send_request("PUT", "/products", {"items": products})
    for day_count in _LOT_EXPIRY_DAYS:
        lot = {"lot": f"L{day_count}", "expires_on": format_future_date(day_count)}
        items = [{"sku": sku, "kind": "receipt", "quantity": quantity, **lot} for sku in LOT_SKUS]
        await staff.send_request("POST", "/stock/movements", {"items": items})
    await staff.send_request("PUT", f"/suppliers/{SUPPLIER_REF}", {"name": SUPPLIER_REF})
    for day_count in _PURCHASE_ORDER_DAYS:
        body = build_lines_body(LOT_SKUS, quantity) | {
            "supplier": SUPPLIER_REF,
            "expected_on": format_future_date(day_count),
            "is_sellable": True,
        }
        await staff.send_request("POST", "/purchase-orders", body, f"delivery-{day_count}")


async def create_shelf_life_buyers(staff: ApiClient) -> BuyerPool:
    """Create `CUSTOMER_COUNT` customers, an equal number with each minimum shelf life."""
    clients = []
    for index in range(CUSTOMER_COUNT):
        day_count = _SHELF_LIFE_DAYS[index % len(_SHELF_LIFE_DAYS)]
        clients.append(await staff.create_buyer(f"dated{index}", min_shelf_life_days=day_count))
    return BuyerPool(clients)


async def place_dated_order(buyers: BuyerPool) -> JsonObject:
    """Order five of `LOT_SKUS` for a random delivery date, or for none."""
    day_count = _random.choice(_DELIVERY_DAYS)
    delivery_date = None if day_count is None else format_future_date(day_count)
    return await buyers.place_order(_random.sample(LOT_SKUS, 5), delivery_date=delivery_date)


async def compare_order_rates(
    operations: dict[str, Operation], duration_seconds: int, round_count: int
) -> None:
    """Print the rate of both `operations`, and the ratio of the second to the first."""

    async def measure_rate(name: str) -> float:
        result = await run_closed_loop(operations[name], CLIENT_COUNT, duration_seconds)
        if result.error_counts:
            report_value(f"{name}: errors", dict(result.error_counts), is_met=False)
        return result.successes_per_second

    click.echo("Warm-up", err=True)
    for name in operations:
        await measure_rate(name)
    rates: dict[str, list[float]] = {name: [] for name in operations}
    for names in iterate_rounds(operations, round_count):
        for name in names:
            rates[name].append(await measure_rate(name))
    for name, samples in rates.items():
        report_median(f"{name}: orders per second", samples)
    plain_rate, dated_rate = map(median, rates.values())
    ratio = dated_rate / plain_rate
    target = f"at least {MIN_RATE_RATIO:.2f}"
    report_value("  ratio to plain products", f"{ratio:.2f}", target, ratio >= MIN_RATE_RATIO)


def report_order_states(instance: Instance) -> None:
    """Print how many orders are not confirmed, and which supply serves the lines with lots."""
    with instance.connect_to_database() as connection:
        unconfirmed_orders = connection.execute("SELECT FROM orders WHERE status <> 'confirmed'")
        ((incoming_percent, unserved_count),) = connection.execute("""
            SELECT 100 * avg(incoming / quantity)::float8,
                   count(*) FILTER (WHERE allocated + incoming - short <> quantity)
            FROM stock_order_lines WHERE sku LIKE 'LOT-%'
        """)
    report_violations("Orders that are not confirmed", unconfirmed_orders.rowcount)
    report_violations("Lines with lots that are short or backordered", unserved_count)
    report_value("Lines with lots that a purchase order serves, %", incoming_percent)


async def measure_trace(
    instance: Instance, staff: ApiClient, buyers: BuyerPool, movement_count: int
) -> None:
    """Ship one lot to many orders, add `movement_count` ledger entries, and time its trace."""
    sku, lot_code = LOT_SKUS[0], f"L{_LOT_EXPIRY_DAYS[-1]}"
    line = {"sku": sku, "quantity": 1, "lots": [{"code": lot_code, "quantity": 1}]}

    async def ship_order(_: int) -> None:
        order = await buyers.place_order_with_fast_polling([sku])
        await staff.send_request("POST", f"/orders/{order['id']}/shipments", {"lines": [line]})

    await process_items(range(_TRACED_SHIPMENT_COUNT), ship_order, client_count=8)
    lots = (await staff.send_request("GET", f"/lots?sku={sku}"))["items"]
    (lot_id,) = (lot["id"] for lot in lots if lot["code"] == lot_code)
    seed_lot_movements(instance, movement_count, lot_id)
    fetch_trace = partial(staff.send_request, "GET", f"/lots/{lot_id}/trace")
    median_ms = await measure_median_ms(fetch_trace, sample_count=5)
    report_upper_bound(f"Tracing a lot among {movement_count:,} movements, ms", median_ms, 1000)
    shipment_count = len((await fetch_trace())["shipments"])
    is_complete = shipment_count == _TRACED_SHIPMENT_COUNT
    report_value("  shipments found", shipment_count, str(_TRACED_SHIPMENT_COUNT), is_complete)
