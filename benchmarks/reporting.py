"""Printing measurements and their targets as table rows."""

from collections.abc import Sequence
from statistics import median

from harness.instance import Instance


def report_value(label: str, value: object, detail: str = "", is_met: bool | None = None) -> None:
    """Print `label`, `value` and `detail`, and whether the target is met if `is_met` is set."""
    status = {None: "", True: "met", False: "MISSED"}[is_met]
    formatted_value = f"{value:,.1f}" if isinstance(value, float) else str(value)
    print(f"{label:<62} {formatted_value:>12}  {detail:<16} {status}".rstrip(), flush=True)


def report_upper_bound(label: str, value: float, limit: float) -> None:
    """Print `value`, whose target is to be less than `limit`."""
    report_value(label, value, f"under {limit:,g}", value < limit)


def report_lower_bound(label: str, value: float, limit: float) -> None:
    """Print `value`, whose target is to be at least `limit`."""
    report_value(label, value, f"at least {limit:,g}", value >= limit)


def report_violations(label: str, violation_count: int) -> None:
    """Print `violation_count`, whose target is 0."""
    report_value(label, violation_count, "0", violation_count == 0)


def report_median(label: str, samples: Sequence[float]) -> None:
    """Print the median of `samples`, followed by each sample."""
    report_value(label, median(samples), " ".join(f"{sample:.1f}" for sample in samples))


def report_audit(instance: Instance, label: str = "Audit") -> None:
    """Run `earmark audit` on `instance`, and print the result."""
    audit_result = instance.run_audit()
    report_value(label, audit_result, "clean", audit_result == "clean")
