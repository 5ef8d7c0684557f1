"""Comparing the rate and latency of work during a fault with those of a control."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from statistics import mean

from benchmarks.load import Operation, run_closed_loop
from benchmarks.reporting import report_lower_bound, report_value
from benchmarks.workloads import CLIENT_COUNT

MIN_PERCENT_OF_CONTROL = 80
_WARM_UP_SECONDS = 2


async def compare_with_control(
    label: str,
    operation: Operation,
    inject_fault: Callable[[], AbstractAsyncContextManager[object]],
    seconds: float,
    client_count: int = CLIENT_COUNT,
) -> None:
    """Run `operation` for `seconds` inside `inject_fault`, and print it beside a control.

    The control runs for half as long before the fault and again after it, which cancels any drift.
    """
    await run_closed_loop(operation, client_count, _WARM_UP_SECONDS)
    before = await run_closed_loop(operation, client_count, seconds / 2)
    async with inject_fault():
        result = await run_closed_loop(operation, client_count, seconds)
    after = await run_closed_loop(operation, client_count, seconds / 2)
    control_rate = mean(control.successes_per_second for control in (before, after))
    control_p99_ms = max(control.get_percentile_ms(99) for control in (before, after))
    percent = result.successes_per_second / control_rate * 100
    report_lower_bound(f"{label}, % of control", percent, MIN_PERCENT_OF_CONTROL)
    report_value("  per second", result.successes_per_second, f"control {control_rate:,.1f}")
    report_value("  p99 ms", result.get_percentile_ms(99), f"control {control_p99_ms:,.1f}")
    if result.error_counts:
        report_value("  errors", dict(result.error_counts), "none", is_met=False)
