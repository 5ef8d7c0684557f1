"""The workloads that the `speed` and `baseline` benchmarks share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from benchmarks.buyers import SKUS, BuyerPool, sample_skus
from benchmarks.load import Operation, measure_median_ms, run_closed_loop
from benchmarks.reporting import report_value
from harness.api_client import ApiClient

CLIENT_COUNT = 64
POLL_CLIENT_COUNT = 16
LARGE_CART_SKUS = [f"MANY-{index}" for index in range(2000)]
LARGE_CART_SAMPLE_COUNT = 5


class OrderClient(Protocol):
    """Places an order in Earmark or in Vendure, and returns once the order is confirmed."""

    async def place_order(self, skus: Sequence[str]) -> object: ...

    async def place_order_with_fast_polling(self, skus: Sequence[str]) -> object: ...


@dataclass(frozen=True)
class Workload:
    """A measurement. `run` returns a latency in ms if `is_latency`, and otherwise a rate."""

    name: str
    run: Callable[[], Awaitable[float]]
    is_latency: bool = False

    @property
    def label(self) -> str:
        return f"{self.name}, {'ms' if self.is_latency else 'per second'}"

    def calculate_speedup(self, value: float, reference_value: float) -> float:
        """Return how many times as fast `value` is as `reference_value`."""
        return reference_value / value if self.is_latency else value / reference_value


def build_order_workloads(
    system_name: str, client: OrderClient, client_count: int, duration_seconds: int
) -> list[Workload]:
    """Return the 5-line, single-SKU and 30-line workloads, which place orders through `client`.

    The first two run `client_count` concurrent loops for `duration_seconds`. The third places nine
    orders in sequence. Errors are printed under `system_name`.
    """

    async def measure_order_rate(choose_skus: Callable[[], Sequence[str]]) -> float:
        return await _measure_throughput(
            system_name, lambda: client.place_order(choose_skus()), client_count, duration_seconds
        )

    async def measure_order_latency() -> float:
        return await measure_median_ms(
            lambda: client.place_order_with_fast_polling(sample_skus(30)), sample_count=9
        )

    return [
        Workload("orders for 5 of 500 SKUs", lambda: measure_order_rate(lambda: sample_skus(5))),
        Workload("orders for one SKU", lambda: measure_order_rate(lambda: SKUS[:1])),
        Workload("one 30-line order", measure_order_latency, is_latency=True),
    ]


async def measure_poll_rate(
    system_name: str, staff: ApiClient, buyers: BuyerPool, duration_seconds: int
) -> float:
    """Place one order, poll it for `duration_seconds`, and return the polls per second."""
    path = f"/orders/{(await buyers.place_five_line_order())['id']}"
    return await _measure_throughput(
        system_name, lambda: staff.send_request("GET", path), POLL_CLIENT_COUNT, duration_seconds
    )


async def measure_large_cart_ms(buyers: BuyerPool, line_count: int) -> float:
    """Return the median time from a new cart of `line_count` lines to its confirmed order.

    The products in `LARGE_CART_SKUS` must exist. Each call orders `LARGE_CART_SAMPLE_COUNT` units
    of the first `line_count` of them.
    """
    skus = LARGE_CART_SKUS[:line_count]
    return await measure_median_ms(
        lambda: buyers.place_order_with_fast_polling(skus), LARGE_CART_SAMPLE_COUNT
    )


async def _measure_throughput(
    system_name: str, operation: Operation, client_count: int, duration_seconds: int
) -> float:
    """Run `operation` in a closed loop, print any errors, and return the successes per second."""
    result = await run_closed_loop(operation, client_count, duration_seconds)
    if result.error_counts:
        report_value(f"{system_name}: errors", dict(result.error_counts))
    return result.successes_per_second
