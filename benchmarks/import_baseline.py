"""The duration of large imports on the working tree and on a git revision."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import xlsxwriter

from benchmarks.baseline import WORKING_TREE_NAME
from benchmarks.imports import write_products_csv
from benchmarks.reporting import report_median, report_value
from benchmarks.revisions import install_commit, resolve_commit
from harness.instance import WORKING_TREE, Installation, start_temporary_instance


@click.command("import-baseline")
@click.option("--revision", required=True, help="The commit, tag or branch to compare with.")
@click.option("--rows", "row_count", default=100_000, help="Number of rows in each file.")
@click.option("--rounds", "round_count", default=2, help="Runs per file and revision.")
def benchmark_import_baseline(revision: str, row_count: int, round_count: int) -> None:
    """Compare the working tree's imports with a git revision's, in alternating rounds."""
    commit = resolve_commit(revision)
    installations = {commit[:7]: install_commit(commit), WORKING_TREE_NAME: WORKING_TREE}
    samples = defaultdict[tuple[str, str], list[float]](list)
    with TemporaryDirectory() as directory:
        files = write_files(Path(directory), row_count)
        names = list(installations)
        for _ in range(round_count):
            for name in names:
                for label, seconds in measure_imports(installations[name], files).items():
                    samples[name, label].append(seconds)
            names.reverse()
    for label in files:
        for name in installations:
            report_median(f"{name}: {label}, s", samples[name, label])
        baseline_seconds, seconds = (median(samples[name, label]) for name in installations)
        report_value("  speedup (above 1 is faster)", f"{baseline_seconds / seconds:.2f}")


def write_files(directory: Path, row_count: int) -> dict[str, tuple[str, Path]]:
    """Write the files, and return each one's kind and path by its label, in the import order."""
    products, prices, counts = (directory / name for name in ("new.csv", "new.xlsx", "counts.csv"))
    write_products_csv(products, row_count)
    with xlsxwriter.Workbook(prices) as workbook:  # it writes shared strings, as Excel does
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["SKU", "Name", "Price"])
        for index in range(row_count):
            sheet.write_row(index + 1, 0, [f"NEW-{index}", f"Cheese {index}", index % 90 + 0.75])
    rows = (f"NEW-{index},{index % 50 + 1}\n" for index in range(row_count))
    counts.write_text("sku,counted\n" + "".join(rows))
    return {
        "new products, CSV": ("products", products),
        "changed products, XLSX": ("products", prices),
        "counts, CSV": ("counts", counts),
    }


def measure_imports(
    installation: Installation, files: dict[str, tuple[str, Path]]
) -> dict[str, float]:
    """Import `files` into a new instance of `installation`, and return the seconds by label."""
    seconds_by_label = {}
    with start_temporary_instance(installation) as instance:
        for label, (kind, path) in files.items():
            started_at = time.perf_counter()
            instance.run_command("import", kind, path).check_returncode()
            seconds_by_label[label] = time.perf_counter() - started_at
    return seconds_by_label
