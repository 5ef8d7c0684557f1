"""The lag of webhooks and e-mail, alone and beside silent receivers and refused addresses."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import cycle
from uuid import UUID

from benchmarks.buyers import ON_HAND_PER_SKU, SKUS, sample_skus
from benchmarks.load import LoadResult, run_open_loop
from benchmarks.reporting import report_audit, report_upper_bound, report_value
from harness.api_client import ApiClient, build_lines_body, open_staff_client
from harness.fake_receivers import FakeMailServer, FakeWebhookReceiver, parse_email
from harness.instance import Instance, start_temporary_instance
from harness.polling import wait_until

ORDERS_PER_SECOND = 50
RECEIVER_DELAY_SECONDS = 0.05
SILENT_RECEIVER_COUNT = 20
REFUSED_ADDRESS_COUNT = 6
MAX_LAG_SECONDS = 5
_BUYER_COUNT = 50
_DRAIN_TIMEOUT_SECONDS = 60


def measure_delivery(seconds: int) -> None:
    """Place orders for `seconds` as a control, and again with the faults. Print each lag."""
    with (
        FakeWebhookReceiver(RECEIVER_DELAY_SECONDS) as receiver,
        FakeMailServer(delay_seconds=RECEIVER_DELAY_SECONDS) as mail_server,
        start_temporary_instance(
            allow_private_urls=True, smtp_url=f"smtp://127.0.0.1:{mail_server.port}"
        ) as instance,
    ):
        asyncio.run(_run_comparison(instance, receiver, mail_server, seconds))
        receiver.release_requests()
        report_audit(instance)


async def _run_comparison(
    instance: Instance, receiver: FakeWebhookReceiver, mail_server: FakeMailServer, seconds: int
) -> None:
    async with open_staff_client(instance) as staff:

        async def add_webhook(path: str) -> None:
            body = {"url": f"{receiver.url}/{path}", "types": ["order.*"]}
            await staff.send_request("POST", "/webhooks", body)

        async def measure_lags(label: str) -> None:
            started_at = time.time()
            orders = await run_open_loop(
                lambda: next(buyer_cycle).submit_order(build_lines_body(sample_skus(5))),
                ORDERS_PER_SECOND,
                seconds,
            )
            detail = f"errors {dict(orders.error_counts)}" if orders.error_counts else ""
            report_value(f"{label}: orders per second", orders.successes_per_second, detail)
            _report_deliveries(instance, receiver, mail_server, started_at)

        await staff.create_products(dict.fromkeys(SKUS, ON_HAND_PER_SKU))
        buyers = [await _create_buyer(staff, f"c{index}") for index in range(_BUYER_COUNT)]
        buyer_cycle = cycle(buyers)
        await add_webhook("ok")
        await measure_lags("Control")

        for _ in range(SILENT_RECEIVER_COUNT):
            await add_webhook("silent")
        mail_server.recipient_replies = {
            f"c{index}@example.com": "550 5.1.1 User unknown"
            for index in range(REFUSED_ADDRESS_COUNT)
        }
        await measure_lags(
            f"{SILENT_RECEIVER_COUNT} silent receivers, {REFUSED_ADDRESS_COUNT} refused addresses"
        )


async def _create_buyer(staff: ApiClient, customer_ref: str) -> ApiClient:
    buyer = await staff.create_buyer(customer_ref)
    body = {"name": customer_ref, "credit_limit": 10**9, "email": f"{customer_ref}@example.com"}
    await staff.send_request("PUT", f"/customers/{customer_ref}", body)
    return buyer


def _report_deliveries(
    instance: Instance, receiver: FakeWebhookReceiver, mail_server: FakeMailServer, since: float
) -> None:
    """Wait for the messages about the events after the Unix time `since`, and print their lags."""
    with instance.connect_to_database() as connection:
        select_unfinished_order = "SELECT FROM orders WHERE status NOT IN ('confirmed', 'failed')"
        wait_until(lambda: not connection.execute(select_unfinished_order).rowcount, 300)
        event_times = dict[object, datetime](
            connection.execute(t"""
                SELECT id, at FROM events
                WHERE at > to_timestamp({since}) AND starts_with(type, 'order.')
            """).fetchall()
        )
        confirmation_times = dict[object, datetime](
            connection.execute(t"""
                SELECT order_id, at FROM events
                JOIN orders ON orders.id = order_id JOIN customers ON customers.id = customer_id
                WHERE at > to_timestamp({since}) AND type = 'order.confirmed'
                  AND email <> ALL({list(mail_server.recipient_replies)}::text[])
            """).fetchall()
        )
        with suppress(TimeoutError):
            wait_until(
                lambda: (
                    len(receiver.arrivals) >= len(event_times)
                    and len(mail_server.arrivals) >= len(confirmation_times)
                ),
                _DRAIN_TIMEOUT_SECONDS,
            )
        order_ids = dict[UUID, object](
            connection.execute("SELECT id, order_id FROM messages WHERE target_id = 0").fetchall()
        )
    webhook_times = {arrival.content["id"]: arrival.arrived_at for arrival in receiver.arrivals}
    email_times = {
        order_ids[_parse_message_id(arrival.content)]: arrival.arrived_at
        for arrival in mail_server.arrivals
    }
    _report_lag("webhooks", event_times, webhook_times)
    _report_lag("e-mails", confirmation_times, email_times)
    receiver.arrivals.clear()
    mail_server.arrivals.clear()


def _parse_message_id(content: bytes) -> UUID:
    return UUID(parse_email(content)["Message-ID"].strip("<").partition("@")[0])


def _report_lag(
    label: str, event_times: Mapping[object, datetime], arrival_times: Mapping[object, float]
) -> None:
    """Print how many of `event_times` arrived, and their p99 lag. A missing one's is infinite."""
    lags = LoadResult(
        [arrival_times.get(key, float("inf")) - at.timestamp() for key, at in event_times.items()]
    )
    arrived_count = len(event_times.keys() & arrival_times.keys())
    is_complete = arrived_count == len(event_times)
    report_value(f"  {label} arrived", arrived_count, f"of {len(event_times)}", is_complete)
    report_upper_bound(f"  {label}, p99 lag, s", lags.get_percentile_ms(99) / 1000, MAX_LAG_SECONDS)
