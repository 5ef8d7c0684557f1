"""Recovery after every connection to the broker goes silent, as in a failover."""

import asyncio
import time
from collections.abc import Callable

import requests

from benchmarks.buyers import create_products_and_buyers
from benchmarks.reporting import report_audit, report_upper_bound, report_value
from harness.api_client import open_staff_client
from harness.instance import Instance, start_proxied_broker, start_temporary_instance
from harness.polling import wait_until
from harness.tcp_proxy import TcpProxy

MAX_RECOVERY_SECONDS = 60
_TIMEOUT_SECONDS = 3 * MAX_RECOVERY_SECONDS
_FLOWER_PASSWORD = "benchmark"


def measure_silent_broker(_seconds: int) -> None:
    """Print how long orders, the queues' heartbeats and Flower take to resume."""
    with (
        start_proxied_broker() as proxy,
        start_temporary_instance(
            broker_url=proxy.url, flower_password=_FLOWER_PASSWORD
        ) as instance,
    ):
        asyncio.run(_measure_recovery(instance, proxy))
        report_audit(instance)


async def _measure_recovery(instance: Instance, proxy: TcpProxy) -> None:
    async with open_staff_client(instance) as staff:
        buyers = await create_products_and_buyers(staff)
        await buyers.place_five_line_order()
        report_value("Connections to the broker", proxy.connection_count)
        proxy.silence_connections()
        silenced_at = time.time()

        def report_recovery(label: str) -> None:
            seconds = time.time() - silenced_at
            report_upper_bound(f"Silent broker: {label} after, s", seconds, MAX_RECOVERY_SECONDS)

        async def wait_for_order() -> None:
            order = await buyers.place_five_line_order()
            report_recovery(f"an order is {order['status']}")

        async def wait_for_recovery(label: str, check: Callable[[Instance, float], bool]) -> None:
            await asyncio.to_thread(
                wait_until, lambda: check(instance, silenced_at), _TIMEOUT_SECONDS
            )
            report_recovery(label)

        await asyncio.gather(
            wait_for_order(),
            wait_for_recovery("beat reaches every worker", _has_every_queue_recovered),
            wait_for_recovery("Flower receives events", _has_flower_recovered),
        )


def _has_every_queue_recovered(instance: Instance, silenced_at: float) -> bool:
    with instance.connect_to_database() as connection:
        query = "SELECT FROM queue_heartbeats WHERE sent_at < to_timestamp(%s)"
        return not connection.execute(query, [silenced_at]).rowcount


def _has_flower_recovered(instance: Instance, silenced_at: float) -> bool:
    url, credentials = f"{instance.flower_url}/workers?json=1", ("earmark", _FLOWER_PASSWORD)
    workers = requests.get(url, auth=credentials, timeout=10).json()["data"]
    return all(max(worker["heartbeats"], default=0) > silenced_at + 1 for worker in workers)
