"""Load generators, and the latencies and errors that they record."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import aiohttp
from rich.console import Console
from rich.progress import Progress

from harness.api_client import RequestFailedError

type Operation = Callable[[], Awaitable[object]]


@dataclass
class LoadResult:
    """The latency of each successful operation, and the number of failures by error message."""

    latencies_seconds: list[float] = field(default_factory=list)
    error_counts: Counter[str] = field(default_factory=Counter)
    elapsed_seconds: float = 0

    async def record_operation(self, operation: Awaitable[object]) -> None:
        """Await `operation`, and record its latency or its HTTP error."""
        started_at = time.perf_counter()
        try:
            await operation
        except (RequestFailedError, aiohttp.ClientError) as error:
            self.error_counts[str(error)[:80]] += 1
        else:
            self.latencies_seconds.append(time.perf_counter() - started_at)

    @property
    def success_count(self) -> int:
        return len(self.latencies_seconds)

    @property
    def successes_per_second(self) -> float:
        return self.success_count / self.elapsed_seconds

    @property
    def median_ms(self) -> float:
        return self.get_percentile_ms(50)

    @property
    def max_ms(self) -> float:
        return self.get_percentile_ms(100)

    def get_percentile_ms(self, percentile: float) -> float:
        """Return the latency at `percentile` (above 0, up to 100) by the nearest-rank method."""
        rank = math.ceil(self.success_count * percentile / 100)
        return sorted(self.latencies_seconds)[rank - 1] * 1000


async def run_closed_loop(
    operation: Operation, client_count: int, duration_seconds: float
) -> LoadResult:
    """Repeat `operation` in `client_count` concurrent loops for `duration_seconds`.

    Operations that are in flight at the deadline complete, and count towards the elapsed time.
    """
    result, started_at = LoadResult(), time.perf_counter()

    async def run_client() -> None:
        while time.perf_counter() - started_at < duration_seconds:
            await result.record_operation(operation())

    await asyncio.gather(*(run_client() for _ in range(client_count)))
    result.elapsed_seconds = time.perf_counter() - started_at
    return result


async def run_open_loop(
    operation: Operation, rate_per_second: float, duration_seconds: float
) -> LoadResult:
    """Start `operation` at `rate_per_second` for `duration_seconds`, whatever its latency."""
    result, started_at = LoadResult(), time.perf_counter()
    async with asyncio.TaskGroup() as task_group:
        for index in range(int(rate_per_second * duration_seconds)):
            await asyncio.sleep(started_at + index / rate_per_second - time.perf_counter())
            task_group.create_task(result.record_operation(operation()))
    result.elapsed_seconds = time.perf_counter() - started_at
    return result


async def measure_median_ms(operation: Operation, sample_count: int) -> float:
    """Run `operation` `sample_count` times in sequence, and return its median latency.

    Raise `RuntimeError` if any run fails.
    """
    result = LoadResult()
    for _ in range(sample_count):
        await result.record_operation(operation())
    if result.error_counts:
        raise RuntimeError(
            f"{result.error_counts.total()} of {sample_count} operations failed: "
            f"{dict(result.error_counts)}"
        )
    return result.median_ms


async def process_items[T](
    items: Sequence[T], process_item: Callable[[T], Awaitable[object]], client_count: int
) -> None:
    """Call `process_item` on each of `items`, `client_count` at a time, with a progress bar."""
    pending_items = iter(items)
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task_id = progress.add_task("Sending requests", total=len(items))

        async def run_client() -> None:
            for item in pending_items:
                await process_item(item)
                progress.advance(task_id)

        await asyncio.gather(*(run_client() for _ in range(client_count)))
