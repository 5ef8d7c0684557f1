"""The `isolation` command."""

from collections.abc import Callable

import click

from benchmarks.isolation import broker, clients, delivery, locks, stock

SCENARIOS: dict[str, Callable[[int], object]] = {
    "clients": clients.measure_stalled_clients,
    "locks": locks.measure_locked_row,
    "stocktake": stock.measure_stocktake,
    "backorders": stock.measure_backorder_queue,
    "delivery": delivery.measure_delivery,
    "broker": broker.measure_silent_broker,
}


@click.command("isolation")
@click.argument("scenarios", nargs=-1, type=click.Choice(SCENARIOS))
@click.option("--seconds", default=20, help="Duration of each fault.")
def benchmark_isolation(scenarios: tuple[str, ...], seconds: int) -> None:
    """Measure unaffected work during each fault in SCENARIOS (default: all), beside a control."""
    for name in scenarios or SCENARIOS:
        SCENARIOS[name](seconds)
