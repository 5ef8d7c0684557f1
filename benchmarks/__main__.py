"""Run a benchmark. Each starts its own Earmark on loopback, in a temporary directory."""

import click

from benchmarks import (
    baseline,
    chaos,
    holds,
    import_baseline,
    imports,
    lots,
    outages,
    overload,
    replays,
    sizes,
    speed,
    stays,
)
from benchmarks.isolation.command import benchmark_isolation

COMMANDS = [
    baseline.benchmark_baseline,
    chaos.benchmark_chaos,
    holds.benchmark_holds,
    imports.benchmark_import,
    import_baseline.benchmark_import_baseline,
    benchmark_isolation,
    lots.benchmark_lots,
    outages.benchmark_outages,
    overload.benchmark_overload,
    replays.benchmark_bookings,
    replays.benchmark_invoices,
    sizes.benchmark_sizes,
    speed.benchmark_speed,
    stays.benchmark_stays,
]

click.Group(commands=COMMANDS, help=__doc__)()
