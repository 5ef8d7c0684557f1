"""The chaos run: place, ship and return orders while injecting faults, then check consistency."""

import asyncio
import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any
from uuid import uuid4

import aiohttp
import psycopg
import requests

from harness.api_client import (
    TERMINAL_ORDER_STATUSES,
    ApiClient,
    JsonObject,
    RequestFailedError,
    build_lines_body,
    open_staff_client,
)
from harness.consistency import ClientRecords, ConsistencyReport, check_consistency
from harness.fake_stripe import DECLINED_CARD, VALID_CARD
from harness.faults import FaultInjector, FaultTarget

SKUS = [f"SKU-{index}" for index in range(50)]
CUSTOMER_COUNT = 20
MAX_ATTEMPTS = 600
RETRY_DELAY_SECONDS = 0.25
RECOVERY_TIMEOUT_SECONDS = 180
PRODUCT_FIELDS = {"price": "10.37", "unit": "kg", "step": "0.001", "weight_tolerance": "0.1"}
# The fraction of the orders that are shipped, by payment method.
SHIPMENT_RATES = {"invoice": 0.1, "card": 0.7, "hosted": 0.7}
# The picks of a 1 kg line. A heavy pick's top-up exceeds Stripe's minimum charge of 0.50.
LIGHT_PICK_GRAMS = range(500, 1000)
HEAVY_PICK_GRAMS = range(1030, 1101)

_PENDING_COUNT_SQL = """
    SELECT (SELECT count(*) FROM orders WHERE status <> ALL(%s))
         + (SELECT count(*) FROM payments WHERE id <> order_id AND due_at IS NOT NULL)
         + (SELECT count(*) FROM refunds WHERE status = 'pending')
"""


@dataclass(frozen=True)
class ChaosResult:
    """`recovery_seconds` is the time from the last fault until nothing was pending."""

    accepted_count: int
    fault_counts: Counter[str]
    recovery_seconds: float
    consistency: ConsistencyReport


class ChaosRun:
    """Places `order_count` orders on `target`, with random choices determined by `seed`."""

    def __init__(self, target: FaultTarget, order_count: int, seed: int) -> None:
        self._instance, self._stripe, self._order_count = (
            target.instance,
            target.stripe,
            order_count,
        )
        self._random = Random(seed)
        self._injector = FaultInjector(target, SKUS, self._random)
        self._on_hand_per_sku = order_count // 20  # The stock runs out near the end of the run.
        self._records = ClientRecords()
        self._fulfillment_tasks: list[asyncio.Task[None]] = []

    async def run_with_faults(self, fault_count: int, max_delay_seconds: float) -> ChaosResult:
        """Place the orders in `fault_count` batches, wait for recovery, and check consistency.

        One fault is injected at a random time up to `max_delay_seconds` after each batch starts.
        """
        last_fault_at = time.monotonic()
        async with open_staff_client(self._instance) as staff:
            await self._create_test_data(staff)
            stripe_task = asyncio.create_task(self._simulate_stripe_activity())
            while (remaining_faults := fault_count - self._injector.fault_counts.total()) > 0:
                remaining_orders = self._order_count - len(self._records.accepted_ids)
                batch_size = math.ceil(remaining_orders / remaining_faults)
                batch = asyncio.gather(*(self._place_order(staff) for _ in range(batch_size)))
                await asyncio.sleep(self._random.random() * max_delay_seconds)
                await self._injector.inject_next_fault()
                last_fault_at = time.monotonic()
                await batch
            await asyncio.gather(*self._fulfillment_tasks)
            deadline = last_fault_at + RECOVERY_TIMEOUT_SECONDS
            while not self._has_recovered() and time.monotonic() < deadline:
                await asyncio.sleep(0.5)
            stripe_task.cancel()
        recovery_seconds = time.monotonic() - last_fault_at
        consistency = check_consistency(
            self._instance, self._stripe, self._records, self._on_hand_per_sku
        )
        return ChaosResult(
            len(self._records.accepted_ids),
            self._injector.fault_counts,
            recovery_seconds,
            consistency,
        )

    async def _create_test_data(self, staff: ApiClient) -> None:
        """Create the products and the customers. The first customer's card is always declined."""
        await staff.create_products(dict.fromkeys(SKUS, self._on_hand_per_sku), **PRODUCT_FIELDS)
        for index in range(CUSTOMER_COUNT):
            await staff.create_buyer(f"c{index}")
            await staff.save_card(f"c{index}", VALID_CARD if index else DECLINED_CARD)

    async def _place_order(self, staff: ApiClient) -> None:
        """Submit a random 3-line order, through a cart or in one call.

        Cancel 5% of the orders, and ship a fraction of the others in a background task.
        """
        random = self._random
        payment_method = random.choices(["invoice", "card", "hosted"], [6, 3, 1])[0]
        path, skus = "/orders", random.sample(SKUS, 3)
        body: JsonObject = {
            "customer": f"c{random.randrange(CUSTOMER_COUNT)}",
            **build_lines_body(skus),
        }
        if random.random() < 0.5:
            cart = await _post_with_retries(staff, "/carts", body)
            path, body = f"/carts/{cart['id']}/checkout", {}
        body |= {"payment": {"method": payment_method}}
        order = await _post_with_retries(staff, path, body)
        self._records.accepted_ids.add(order["id"])
        if random.random() < 0.05:
            await asyncio.sleep(random.random())
            await _post_with_retries(staff, f"/orders/{order['id']}/cancel", {})
            self._records.cancelled_ids.add(order["id"])
        elif random.random() < SHIPMENT_RATES[payment_method]:
            task = asyncio.create_task(self._fulfill_order(staff, order, skus))
            self._fulfillment_tasks.append(task)

    async def _fulfill_order(self, staff: ApiClient, order: JsonObject, skus: list[str]) -> None:
        """Ship `order` light or heavy once it is confirmed, and return part of 40% of the orders.

        The return follows within a second, so it can race with the shipment's top-up or refund.
        """
        random, path = self._random, f"/orders/{order['id']}"
        deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
        while order["status"] not in TERMINAL_ORDER_STATUSES and time.monotonic() < deadline:
            await asyncio.sleep(1)
            order = await _send_with_retries(staff, "GET", path)
        if order["status"] != "confirmed":
            return
        pick_grams = random.choice([LIGHT_PICK_GRAMS, HEAVY_PICK_GRAMS])
        lines = [_build_line(sku, random.choice(pick_grams), close=True) for sku in skus]
        try:
            await _post_with_retries(staff, f"{path}/shipments", {"lines": lines})
        except RequestFailedError as error:
            if error.error_code == "insufficient_stock" and pick_grams == HEAVY_PICK_GRAMS:
                return
            raise
        self._records.shipped_ids.add(order["id"])
        if random.random() < 0.4:
            await asyncio.sleep(random.random())
            # The return credits more than any top-up, so no balance below 0.50 remains to collect.
            line = _build_line(skus[0], random.randint(350, 500), disposition="restock")
            await _post_with_retries(
                staff, f"{path}/returns", {"lines": [line], "reason": "Unused"}
            )
            self._records.returned_ids.add(order["id"])

    async def _simulate_stripe_activity(self) -> None:
        """Pay the open hosted sessions and deliver new Stripe events, until cancelled."""
        next_event_index = 0
        while True:
            await asyncio.to_thread(self._stripe.pay_open_sessions)
            events = self._stripe.events[next_event_index:]
            await asyncio.to_thread(self._deliver_events, events)
            next_event_index += len(events)
            await asyncio.sleep(0.2)

    def _deliver_events(self, events: list[JsonObject]) -> None:
        """Deliver each of `events` zero, one or two times. A failed delivery is not retried."""
        for event in events:
            for _ in range(self._random.choice([0, 1, 1, 1, 2])):
                with suppress(requests.RequestException):
                    self._stripe.deliver_event(event)

    def _has_recovered(self) -> bool:
        """Return whether the database is reachable and has no pending order, top-up or refund."""
        with suppress(psycopg.OperationalError), self._instance.connect_to_database() as connection:
            cursor = connection.execute(_PENDING_COUNT_SQL, [list(TERMINAL_ORDER_STATUSES)])
            return cursor.fetchall() == [(0,)]
        return False


def _build_line(sku: str, grams: int, **fields: object) -> JsonObject:
    return {"sku": sku, "quantity": str(Decimal(grams) / 1000), **fields}


async def _post_with_retries(client: ApiClient, path: str, body: JsonObject) -> Any:
    return await _send_with_retries(client, "POST", path, body)


async def _send_with_retries(
    client: ApiClient, method: str, path: str, body: JsonObject | None = None
) -> Any:
    """Send `body` to `path`, retrying connection errors and 503s with one idempotency key."""
    idempotency_key = uuid4().hex
    for _ in range(MAX_ATTEMPTS):
        try:
            return await client.send_request(method, path, body, idempotency_key)
        except RequestFailedError as error:
            if error.status_code != 503:
                raise
        except aiohttp.ClientError:
            pass
        await asyncio.sleep(RETRY_DELAY_SECONDS)
    raise TimeoutError(f"{method} {path} failed after {MAX_ATTEMPTS} attempts")
