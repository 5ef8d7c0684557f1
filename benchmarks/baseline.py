"""The main workloads on the working tree and on a git revision, in alternating rounds.

Both instances are accessed only through HTTP and the CLI, because their schemas may differ.
"""

import asyncio
import subprocess
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from statistics import median

import click

from benchmarks.buyers import ON_HAND_PER_SKU, create_products_and_buyers
from benchmarks.reporting import report_audit, report_median, report_value
from benchmarks.revisions import install_commit, resolve_commit
from benchmarks.rounds import duration_option, iterate_rounds, round_count_option
from benchmarks.workloads import (
    CLIENT_COUNT,
    LARGE_CART_SKUS,
    Workload,
    build_order_workloads,
    measure_large_cart_ms,
    measure_poll_rate,
)
from harness.api_client import ApiClient, open_staff_client
from harness.instance import Instance, start_temporary_instance

WORKING_TREE_NAME = "working tree"

_PRINT_PACKAGE_PATHS_SCRIPT = """
from importlib.util import find_spec
for name in ("app", "workers", "schedules"):
    print(find_spec(name).origin)
"""


@click.command("baseline")
@click.option("--revision", required=True, help="The commit, tag or branch to compare with.")
@duration_option
@round_count_option
def benchmark_baseline(revision: str, duration_seconds: int, round_count: int) -> None:
    """Compare the working tree's speed with a git revision's."""
    commit = resolve_commit(revision)
    with (
        start_temporary_instance(install_commit(commit)) as baseline_instance,
        start_temporary_instance() as current_instance,
    ):
        instances = {commit[:7]: baseline_instance, WORKING_TREE_NAME: current_instance}
        for name, instance in instances.items():
            check_import_paths(instance)
            print(f"{name}: {instance.installation.source_directory}")
        asyncio.run(compare_instances(instances, duration_seconds, round_count))
        for name, instance in instances.items():
            report_audit(instance, f"Audit of {name}")


def check_import_paths(instance: Instance) -> None:
    """Raise `ClickException` if `instance` imports Earmark from outside its source directory."""
    source_directory = instance.installation.source_directory
    output = subprocess.check_output(
        [instance.installation.python, "-c", _PRINT_PACKAGE_PATHS_SCRIPT],
        env=instance.env,
        cwd=source_directory,
        text=True,
    )
    for path in output.splitlines():
        if not Path(path).resolve().is_relative_to(source_directory.resolve()):
            raise click.ClickException(f"The instance of {source_directory} imports {path}.")


async def prepare_workloads(name: str, staff: ApiClient, duration_seconds: int) -> list[Workload]:
    """Create the test data through `staff`, warm up the instance, and return its workloads."""
    buyers = await create_products_and_buyers(staff)
    await staff.create_products(dict.fromkeys(LARGE_CART_SKUS, ON_HAND_PER_SKU))
    workloads = [
        *build_order_workloads(name, buyers, CLIENT_COUNT, duration_seconds),
        Workload(
            "one 2,000-line order",
            partial(measure_large_cart_ms, buyers, line_count=2000),
            is_latency=True,
        ),
        Workload(
            "order status polls", partial(measure_poll_rate, name, staff, buyers, duration_seconds)
        ),
    ]
    await workloads[0].run()
    return workloads


async def compare_instances(
    instances: dict[str, Instance], duration_seconds: int, round_count: int
) -> None:
    """Run every workload `round_count` times on both `instances`, and print medians and speedups.

    The first of `instances` is the baseline. Each workload runs on one instance directly after the
    other.
    """
    baseline_name, current_name = instances
    workloads: dict[str, list[Workload]] = {}
    samples = defaultdict[tuple[str, str], list[float]](list)
    async with AsyncExitStack() as stack:
        for name, instance in instances.items():
            staff = await stack.enter_async_context(open_staff_client(instance))
            workloads[name] = await prepare_workloads(name, staff, duration_seconds)
        for names in iterate_rounds(instances, round_count):
            for index in range(len(workloads[baseline_name])):
                for name in names:
                    workload = workloads[name][index]
                    samples[name, workload.name].append(await workload.run())

    for workload in workloads[baseline_name]:
        baseline_samples = samples[baseline_name, workload.name]
        current_samples = samples[current_name, workload.name]
        speedup = workload.calculate_speedup(median(current_samples), median(baseline_samples))
        report_median(f"{baseline_name}: {workload.label}", baseline_samples)
        report_median(f"{current_name}: {workload.label}", current_samples)
        report_value(f"  speedup over {baseline_name} (above 1 is faster)", f"{speedup:.2f}")
