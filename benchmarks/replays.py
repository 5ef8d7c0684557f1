"""Replaying public datasets of invoices and hotel bookings through the HTTP API."""

import asyncio
import csv
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import click

from app.stays.dates import iterate_nights
from benchmarks.load import process_items
from benchmarks.reporting import report_audit, report_value, report_violations
from harness.api_client import JsonObject, open_staff_client
from harness.instance import Instance, start_temporary_instance

CLIENT_COUNT = 16
UNIT_COUNT = 40
POLL_INTERVAL_SECONDS = 0.05

_CSV_PATH = click.Path(exists=True, dir_okay=False, path_type=Path)

type CsvRow = dict[str, str]
type UnitNight = tuple[str, date]


class BookingRequest(NamedTuple):
    """A booking in the dataset. `booked_on` is the first field, so that it is the sort key."""

    booked_on: date
    unit_code: str
    check_in: date
    night_count: int


@click.command("invoices")
@click.argument("files", type=_CSV_PATH, nargs=-1, required=True)
def benchmark_invoices(files: tuple[Path, ...]) -> None:
    """Replay invoices against stock for 70% of their demand.

    FILES are CSV files with the columns InvoiceNo, StockCode and Quantity.
    """
    invoices = parse_invoices(read_csv_rows(files))
    with start_temporary_instance() as instance:
        asyncio.run(replay_invoices(instance, invoices))
        report_audit(instance)


@click.command("bookings")
@click.argument("files", type=_CSV_PATH, nargs=-1, required=True)
def benchmark_bookings(files: tuple[Path, ...]) -> None:
    """Replay hotel bookings across 40 rental units.

    FILES are CSV files of the "Hotel booking demand" dataset. Its dates are shifted to the future.
    """
    bookings = parse_bookings(read_csv_rows(files))
    with start_temporary_instance() as instance:
        asyncio.run(replay_bookings(instance, bookings))
        report_audit(instance)


def read_csv_rows(paths: Sequence[Path]) -> list[CsvRow]:
    """Return the rows of all the CSV files in `paths`, keyed by column name."""
    return [*csv.DictReader(path.read_text("utf-8-sig").splitlines()) for path in paths]


def parse_invoices(rows: list[CsvRow]) -> list[list[JsonObject]]:
    """Return the cart lines of each invoice in `rows`. Returns (quantity <= 0) are skipped."""
    lines_by_invoice = defaultdict(list)
    for row in rows:
        if (quantity := int(row["Quantity"])) > 0:
            line = {"sku": row["StockCode"], "quantity": quantity, "on_shortage": "trim"}
            lines_by_invoice[row["InvoiceNo"]].append(line)
    return list(lines_by_invoice.values())


async def replay_invoices(instance: Instance, invoices: list[list[JsonObject]]) -> None:
    """Order each of `invoices`, and print how many SKUs did not sell exactly their supply.

    Any error response aborts the replay.
    """
    demand_by_sku, sold_by_sku, outcome_counts = Counter[str](), Counter[str](), Counter[str]()
    for lines in invoices:
        for line in lines:
            demand_by_sku[line["sku"].upper()] += line["quantity"]
    supply_by_sku = {sku: quantity * 7 // 10 for sku, quantity in demand_by_sku.items()}
    async with open_staff_client(instance) as staff:
        await staff.create_products(supply_by_sku)
        await staff.create_buyer("shop")

        async def place_order(lines: list[JsonObject]) -> None:
            cart = await staff.send_request("POST", "/carts", {"customer": "shop", "lines": lines})
            order = await staff.check_out_cart(cart)
            order = await staff.wait_for_order(order, POLL_INTERVAL_SECONDS)
            outcome_counts[order["failure"]["code"] if order["failure"] else "confirmed"] += 1
            sold_by_sku.update({line["sku"]: int(line["allocated"]) for line in order["lines"]})

        started_at = time.perf_counter()
        await process_items(invoices, place_order, CLIENT_COUNT)
        elapsed_seconds = time.perf_counter() - started_at
    report_value(f"{len(invoices)} invoices, s", elapsed_seconds, str(dict(outcome_counts)))
    report_violations(
        f"SKUs of {len(supply_by_sku):,} that did not sell exactly their supply",
        sum(sold_by_sku[sku] != supply for sku, supply in supply_by_sku.items()),
    )


def parse_bookings(rows: list[CsvRow]) -> list[BookingRequest]:
    """Return the bookings of at least one night in `rows`, in the order in which they were made.

    Rental units are assigned round-robin by row.
    """
    bookings = []
    for index, row in enumerate(rows):
        date_text = " ".join(
            row[f"arrival_date_{part}"] for part in ("year", "month", "day_of_month")
        )
        check_in = date.strptime(date_text, "%Y %B %d")
        if night_count := int(row["stays_in_weekend_nights"]) + int(row["stays_in_week_nights"]):
            booked_on = check_in - timedelta(days=int(row["lead_time"]))
            unit_code = f"u{index % UNIT_COUNT}"
            bookings.append(BookingRequest(booked_on, unit_code, check_in, night_count))
    return sorted(bookings)


async def replay_bookings(instance: Instance, bookings: list[BookingRequest]) -> None:
    """Order each of `bookings`, and print the nights sold twice and the unjustified rejections."""
    first_check_in = min(booking.check_in for booking in bookings)
    date_offset = datetime.now(UTC).date() + timedelta(days=7) - first_check_in
    sale_counts = Counter[UnitNight]()
    rejected_stays: list[list[UnitNight]] = []
    async with open_staff_client(instance) as staff:
        unit = {"name": "Room", "timezone": "Europe/Lisbon", "nightly_rate": 90, "max_guests": 4}
        await process_items(
            range(UNIT_COUNT),
            lambda index: staff.send_request("PUT", f"/units/u{index}", unit),
            client_count=1,
        )
        buyer = await staff.create_buyer("agent")

        async def place_order(booking: BookingRequest) -> None:
            check_in = booking.check_in + date_offset
            check_out = check_in + timedelta(days=booking.night_count)
            dates = {"check_in": str(check_in), "check_out": str(check_out)}
            line = {"unit": booking.unit_code, "guests": 2, **dates}
            order = await buyer.submit_order({"lines": [line]})
            unit_nights = [
                (booking.unit_code, night) for night in iterate_nights(check_in, check_out)
            ]
            if (await buyer.wait_for_order(order, POLL_INTERVAL_SECONDS))["failure"]:
                rejected_stays.append(unit_nights)
            else:
                sale_counts.update(unit_nights)

        await process_items(bookings, place_order, CLIENT_COUNT)
    report_value(f"{len(bookings):,} bookings: nights sold", len(sale_counts))
    report_violations("  sold twice", sum(count > 1 for count in sale_counts.values()))
    report_violations(
        f"  of {len(rejected_stays):,} rejections, those with no conflict",
        sum(sale_counts.keys().isdisjoint(unit_nights) for unit_nights in rejected_stays),
    )
