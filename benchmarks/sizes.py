"""The latency of pages, API calls and CLI commands on a large database."""

import asyncio
import re
import time
from datetime import date
from functools import partial
from itertools import batched
from typing import NamedTuple
from urllib.parse import urlencode

import aiohttp
import click

from benchmarks.buyers import (
    CUSTOMER_COUNT,
    FAST_POLL_INTERVAL_SECONDS,
    SKUS,
    BuyerPool,
    create_products_and_buyers,
)
from benchmarks.history import REGULAR_CUSTOMER_REF, seed_order_history
from benchmarks.load import measure_median_ms, process_items
from benchmarks.lots import LOT_SKUS, SUPPLIER_REF, create_dated_supply, format_future_date
from benchmarks.page_paths import CONSOLE_PATHS, SHOP_PATHS, WHOLE_HISTORY_PATHS
from benchmarks.reporting import report_upper_bound, report_value
from benchmarks.seeding import get_seeded_skus, seed_database, seed_lot_movements, seed_rental_units
from benchmarks.stays import choose_stay_dates
from harness.api_client import ApiClient, JsonObject, build_lines_body, open_staff_client
from harness.instance import Instance, start_temporary_instance

PRODUCT_COUNT = 50_000

_LIST_PATHS = """
    /products /orders /carts /customers /keys /events /stock/movements /units /pick-list
    /tuning/changes /alerts /holds?sku=OLD-7 /events?type=order.failed /stock/movements?sku=OLD-7
    /orders?status=cancelled /payments /payments?status=failed /alerts/groups /orders/changes
    /orders?external_id=none /lots /lots?status=recalled /purchase-orders /suppliers
    /purchasing-settings /reorder-suggestions /products?q=LOT /standing-orders
"""
_UUID_PATTERN = re.compile(r"[-\w]{36}")


class ApiCall(NamedTuple):
    method: str
    path: str
    body: JsonObject | None = None

    @property
    def label(self) -> str:
        """The method and path without IDs or page size, so that it is equal across sizes."""
        path = re.sub(r"[?&]limit=\d+$", "", _UUID_PATTERN.sub("*", self.path))
        return f"{self.method} {path}"


@click.command("sizes")
def benchmark_sizes() -> None:
    """Time pages, API calls and commands on a large database.

    The database has 50,000 products, a year of 200,000 orders, two million events and 5,000 lots.
    """

    async def run_benchmark(instance: Instance) -> None:
        async with open_staff_client(instance) as staff:
            buyers, path_values = await prepare_database(instance, staff)
            await measure_pages(instance, staff, path_values)
            await measure_api_calls(staff, buyers)
        measure_commands(instance)

    with start_temporary_instance() as instance:
        asyncio.run(run_benchmark(instance))


async def prepare_database(instance: Instance, staff: ApiClient) -> tuple[BuyerPool, JsonObject]:
    """Create all data, and return the buyers and the values of the placeholders in page paths."""
    buyers = await create_products_and_buyers(staff)
    await create_dated_supply(staff)
    seed_database(instance, PRODUCT_COUNT, hold_count=20_000, event_count=1_800_000)
    seed_order_history(instance, PRODUCT_COUNT, order_count=200_000)
    await seed_rental_units(instance, staff, unit_count=100)
    supply_ids = await prepare_supply_pages(instance, staff, buyers)
    await create_shortages(instance, staff, buyers)
    regular_buyer = BuyerPool(buyers.clients[:1])
    order = await regular_buyer.place_order([*SKUS[:25], *LOT_SKUS[:5]])
    return buyers, supply_ids | {
        "order": order["id"],
        "standing_order": await create_standing_orders(staff),
        "dates": urlencode(choose_stay_dates()),
        "tomorrow": format_future_date(1),
        "month_start": format_future_date(-29),
        "year_start": format_future_date(-364),
    }


async def create_standing_orders(staff: ApiClient) -> str:
    """Give each customer a standing order of 30 lines, and return the id of the regular one's.

    They are for the weekday in four days, so that none is placed during the benchmark.
    """
    weekday = date.fromisoformat(format_future_date(4)).strftime("%a").lower()
    ids_by_customer = {}

    async def create_standing_order(index: int) -> None:
        customer = f"c{index}"
        body = build_lines_body(SKUS[:30]) | {"customer": customer, "weekdays": [weekday]}
        created = await staff.send_request("POST", "/standing-orders", body, f"weekly-{customer}")
        ids_by_customer[customer] = created["id"]

    await process_items(range(CUSTOMER_COUNT), create_standing_order, client_count=4)
    return str(ids_by_customer[REGULAR_CUSTOMER_REF])


async def create_shortages(instance: Instance, staff: ApiClient, buyers: BuyerPool) -> None:
    """Count 200 products that have open orders as 0, and backorder each of them once."""
    with instance.connect_to_database() as connection:
        select = """
            SELECT sku, on_hand::text FROM stock JOIN products ON products.id = product_id
            WHERE allocated > 0 AND sku LIKE 'OLD-_____' ORDER BY sku LIMIT 200
        """
        on_hand_by_sku: dict[str, str] = dict(connection.execute(select).fetchall())
    counts = [
        {"sku": sku, "kind": "count", "quantity": 0, "expected_on_hand": on_hand}
        for sku, on_hand in on_hand_by_sku.items()
    ]
    await staff.send_request("POST", "/stock/movements", {"items": counts})
    for index, batch in enumerate(batched(on_hand_by_sku, 10, strict=False)):
        lines = [{"sku": sku, "quantity": 2, "on_shortage": "backorder"} for sku in batch]
        buyer = buyers.choose_client()
        order = await buyer.send_request("POST", "/orders", {"lines": lines}, f"backorder-{index}")
        await buyer.wait_for_order(order, FAST_POLL_INTERVAL_SECONDS)


async def prepare_supply_pages(
    instance: Instance, staff: ApiClient, buyers: BuyerPool
) -> JsonObject:
    """Give 10,000 products a supplier and the lots a history, and return the ids for page paths."""
    settings = [
        {"sku": sku, "supplier": SUPPLIER_REF, "safety_stock": 10**6}
        for sku in get_seeded_skus(10_000)
    ]
    await staff.send_request("PUT", "/purchasing-settings", {"items": settings})
    (lot,) = (await staff.send_request("GET", "/lots?limit=1"))["items"]
    (purchase_order,) = (await staff.send_request("GET", "/purchase-orders?limit=1"))["items"]
    seed_lot_movements(instance, movement_count=200_000, traced_lot_id=lot["id"])
    shipments_path = f"/orders/{(await buyers.place_order(LOT_SKUS[:30]))['id']}/shipments"
    await staff.send_request("POST", shipments_path, build_lines_body(LOT_SKUS[:30]))
    (shipment,) = (await staff.send_request("GET", shipments_path))["items"]
    return {
        "lot": lot["id"],
        "shipment": shipment["id"],
        "purchase_order": purchase_order["id"],
        "supplier": SUPPLIER_REF,
    }


async def sign_in_new_user(
    instance: Instance, *invite_arguments: str
) -> tuple[aiohttp.ClientSession, str]:
    """Invite a user with `invite_arguments`, and return their session and its CSRF token."""
    session = aiohttp.ClientSession(
        cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True
    )
    invitation_url = instance.run_command("invite", *invite_arguments).stdout.strip()
    page = await (await session.get(invitation_url)).text()
    csrf_token = re.findall(r'name="csrf" value="(.*?)"', page)[0]
    await session.post(invitation_url, data={"csrf": csrf_token, "password": "for the benchmark"})
    return session, csrf_token


async def measure_pages(instance: Instance, staff: ApiClient, path_values: JsonObject) -> None:
    """Print the median latency of each shop and console page, and of each report."""

    async def load_page(session: aiohttp.ClientSession, path: str) -> None:
        headers = {"Authorization": f"Bearer {staff.api_key}"}  # required by /metrics
        await (await session.get(instance.url + path, headers=headers)).read()

    async def measure_page(session: aiohttp.ClientSession, template: str) -> float:
        path = template.format_map(path_values)
        return await measure_median_ms(partial(load_page, session, path), 7)

    buyer_session, csrf_token = await sign_in_new_user(
        instance, "buyer@example.com", "--customer", REGULAR_CUSTOMER_REF
    )
    reorder_url = f"{instance.url}/orders/{path_values['order']}/reorder"
    await buyer_session.post(reorder_url, data={"csrf": csrf_token})  # fills the buyer's cart
    staff_session, _ = await sign_in_new_user(instance, "staff@example.com")
    async with buyer_session, staff_session:
        for session, templates in ((buyer_session, SHOP_PATHS), (staff_session, CONSOLE_PATHS)):
            for template in templates.split():
                report_upper_bound(f"{template}, ms", await measure_page(session, template), 150)
        for template in WHOLE_HISTORY_PATHS.split():
            report_value(f"{template}, ms", await measure_page(staff_session, template))


async def measure_api_calls(staff: ApiClient, buyers: BuyerPool) -> None:
    """Print the latency of each API call at a typical size and at ten times that size.

    The size is the number of lines in a cart, of items in a batch, or of items in a page.
    """

    async def measure_calls(calls: list[ApiCall]) -> dict[str, float]:
        return {
            call.label: await measure_median_ms(partial(staff.send_request, *call), sample_count=1)
            for call in calls
        }

    async def measure_cart_calls(size: int) -> dict[str, float]:
        return await measure_calls(await prepare_cart_calls(staff, buyers, size))

    async def measure_batch_calls(size: int) -> dict[str, float]:
        return await measure_calls(build_batch_calls(size))

    async def measure_list_calls(size: int) -> dict[str, float]:
        return await measure_calls(build_list_calls(size))

    for measure_group, size in (
        (measure_cart_calls, 30),
        (measure_batch_calls, 1000),
        (measure_list_calls, 100),
    ):
        await measure_group(size)  # warm-up
        typical_ms, tenfold_ms = await measure_group(size), await measure_group(size * 10)
        for label, latency_ms in typical_ms.items():
            report_value(f"{label} ({size:,}), ms", latency_ms, f"x10: {tenfold_ms[label]:,.0f}")


async def prepare_cart_calls(staff: ApiClient, buyers: BuyerPool, line_count: int) -> list[ApiCall]:
    """Create a cart and two orders of `line_count` lines, and return the calls to make on them."""
    skus = get_seeded_skus(line_count)
    cart = await staff.send_request("POST", "/carts", build_lines_body(skus))
    cart_path = f"/carts/{cart['id']}"
    order_path = f"/orders/{(await buyers.place_order(skus))['id']}"
    order_to_cancel = await buyers.place_order(skus)
    return [
        ApiCall("GET", cart_path),
        ApiCall("POST", f"{cart_path}/changes", build_lines_body(skus[:1], quantity=2)),
        ApiCall("POST", f"{cart_path}/keepalive"),
        ApiCall("POST", f"{cart_path}/restore"),
        ApiCall("DELETE", cart_path),
        ApiCall("GET", order_path),
        ApiCall("GET", f"{order_path}/history"),
        ApiCall("GET", f"{order_path}/cancellation"),
        ApiCall("POST", f"{order_path}/reorder"),
        ApiCall("POST", f"{order_path}/settle"),
        ApiCall("POST", f"{order_path}/shipments", build_lines_body(skus)),
        ApiCall("POST", f"/orders/{order_to_cancel['id']}/cancel"),
    ]


def build_batch_calls(item_count: int) -> list[ApiCall]:
    """Return a call with `item_count` items to each batch endpoint."""

    def build_body(**fields: object) -> JsonObject:
        return {"items": [{"sku": sku, **fields} for sku in get_seeded_skus(item_count)]}

    return [
        ApiCall("PUT", "/products", build_body(name="Renamed", price=10)),
        ApiCall("PUT", "/prices", build_body(customer="c0", price=9)),
        ApiCall("POST", "/stock/movements", build_body(kind="receipt", quantity=1)),
    ]


def build_list_calls(page_size: int) -> list[ApiCall]:
    """Return a call for a page of `page_size` items to each path in `_LIST_PATHS`."""
    return [
        ApiCall("GET", f"{path}{'&' if '?' in path else '?'}limit={page_size}")
        for path in _LIST_PATHS.split()
    ]


def measure_commands(instance: Instance) -> None:
    """Print the duration of `earmark --help` and of each maintenance and export command."""
    output_path = instance.data_directory / "output"
    datasets = ("stock", "lots", "stocktake", "ledger", "orders")
    exports = [("export", dataset, output_path) for dataset in datasets]
    commands = [("--help",), ("migrate",), ("audit",), ("tune",), *exports, ("backup", output_path)]
    for arguments in commands:
        started_at = time.perf_counter()
        instance.run_command(*arguments).check_returncode()
        elapsed_seconds = time.perf_counter() - started_at
        label = " ".join(str(argument) for argument in arguments if argument != output_path)
        report_value(f"earmark {label}, s", elapsed_seconds)
