"""Allocator and garbage collector settings for forked processes with many short-lived objects."""

import atexit
import ctypes
import gc
import platform

# Parameter numbers of glibc's mallopt. By default glibc keeps each thread's peak allocation.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_MMAP_THRESHOLD_BYTES = 128 * 1024

# The default threshold scans a large cart's objects, and imported modules, repeatedly.
_YOUNG_GC_THRESHOLD = 30_000

# The same threshold for external programs, such as PostgreSQL.
MALLOC_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(_MMAP_THRESHOLD_BYTES)}


def tune_gc_for_startup() -> None:
    """Make importing and exiting cheaper. Call it before the large modules are imported."""
    gc.set_threshold(_YOUNG_GC_THRESHOLD)
    atexit.register(gc.freeze)  # otherwise the interpreter scans every module before it exits


def tune_allocator_and_gc() -> None:
    """Apply the settings to this process. Call it after all modules are imported."""
    gc.freeze()  # otherwise the collector in each fork copies every page of its parent
    # The low thresholds of the older generations free cyclic garbage promptly.
    gc.set_threshold(_YOUNG_GC_THRESHOLD, 1, 1)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        mallopt(_M_ARENA_MAX, 1)
