"""Memory and CPU usage of processes. Processes that have exited are skipped."""

from collections.abc import Iterable
from contextlib import suppress

import psutil


def get_pss_mb(processes: Iterable[psutil.Process]) -> float:
    """Return the total proportional set size of `processes`, which counts a shared page once."""
    total_bytes = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total_bytes += process.memory_full_info().pss
    return total_bytes / 2**20


def get_cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """Return the total user and system CPU time of `processes` and their reaped children."""
    total_seconds = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total_seconds += sum(process.cpu_times()[:4])
    return total_seconds
