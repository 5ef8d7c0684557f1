"""The duration and memory of a large product import, concurrent with checkouts."""

import asyncio
import subprocess
import time
from pathlib import Path

import click
import psutil

from benchmarks.buyers import BuyerPool, create_products_and_buyers
from benchmarks.load import LoadResult
from benchmarks.reporting import report_upper_bound, report_value
from harness.api_client import open_staff_client
from harness.instance import Instance, start_temporary_instance

TARGET_SECONDS_PER_ROW = 15 / 100_000


@click.command("import")
@click.option("--rows", "row_count", default=100_000, help="Number of products in the file.")
def benchmark_import(row_count: int) -> None:
    """Time a product import while orders are being placed."""

    async def run_benchmark(instance: Instance) -> None:
        csv_path = instance.data_directory / "products.csv"
        write_products_csv(csv_path, row_count)
        async with open_staff_client(instance) as staff:
            buyers = await create_products_and_buyers(staff)
            for product_state in ("new", "existing"):
                label = f"{row_count:,} {product_state} products"
                await measure_import(instance, buyers, csv_path, row_count, label)

    with start_temporary_instance() as instance:
        asyncio.run(run_benchmark(instance))


def write_products_csv(path: Path, row_count: int) -> None:
    """Write `row_count` products to `path`, in Windows-1250 with semicolons and decimal commas."""
    rows = (
        f"NEW-{index};Żółty ser {index};{index % 90},50;kg;0,001;Dairy\n"
        for index in range(row_count)
    )
    path.write_text("sku;name;price;unit;step;category\n" + "".join(rows), "cp1250")


async def measure_import(
    instance: Instance, buyers: BuyerPool, csv_path: Path, row_count: int, label: str
) -> None:
    """Import `csv_path` while `buyers` place orders, and print the duration and peak memory."""
    started_at, peak_rss_mb, orders = time.perf_counter(), 0.0, LoadResult()
    importer = instance.start_command("import", "products", csv_path, stdout=subprocess.DEVNULL)
    while importer.poll() is None:
        peak_rss_mb = max(peak_rss_mb, psutil.Process(importer.pid).memory_info().rss / 2**20)
        await asyncio.gather(
            *(orders.record_operation(buyers.place_five_line_order()) for _ in range(4))
        )
    if importer.returncode != 0:
        raise subprocess.CalledProcessError(importer.returncode, importer.args)
    elapsed_seconds = time.perf_counter() - started_at
    report_upper_bound(f"{label}, s", elapsed_seconds, row_count * TARGET_SECONDS_PER_ROW)
    report_upper_bound("  peak memory, MB (RSS)", peak_rss_mb, 300)
    report_value(f"  {orders.success_count} concurrent orders, maximum ms", orders.max_ms)
