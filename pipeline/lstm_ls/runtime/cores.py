"""The cores and the memory of this process."""

import ctypes
import gc
import os
import platform
import sys
from pathlib import Path

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Threads that spin for long make torch ten times slower when another program takes a core. Threads that sleep
# at once take twice as long over a sentence's many small steps. The count is for GNU's OpenMP alone.
BRIEF_WAITS = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "3000"}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def wait_briefly() -> None:
    """Make idle OpenMP threads spin only briefly, unless the user has chosen. Call before importing torch."""
    if BRIEF_WAITS.keys().isdisjoint(os.environ):
        os.environ.update(BRIEF_WAITS)


def collect_garbage_seldom() -> None:
    """Spare the cycle collector its passes over the libraries' objects, a seventh of their import time."""
    gc.set_threshold(50_000)


def keep_freed_memory(largest: int = 1 << 30) -> None:
    """Make glibc reuse freed arrays of up to `largest` bytes, so the system need not clear new pages."""
    # Older versions refuse a `largest` above 32 MB, and would be slowed by the second alone.
    if platform.libc_ver()[0] == "glibc" and ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, largest):
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)


def peak_megabytes() -> float:
    """Return the peak memory of this process or of a child that has ended, whichever is larger."""
    if sys.platform == "win32":
        import psutil

        return float(psutil.Process().memory_info().peak_wset / 1e6)
    import resource

    own, children = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if (status := Path("/proc/self/status")).exists():  # Linux would count what the parent had at the fork
        own = int(status.read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) / (1e6 if sys.platform == "darwin" else 1e3)
