"""Finds out how many workers the machine has room for."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MOST_ON_WINDOWS = 61
_SPARE_FILES = 24  # The run's own files. It also needs two pipes for each worker.
_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


def allowed_workers(wanted: int) -> int:
    """Return how many of the wanted workers the system's limits allow."""
    if sys.platform == "win32":
        return min(wanted, _MOST_ON_WINDOWS)
    open_files = os.sysconf("SC_OPEN_MAX")
    return wanted if open_files < 0 else min(wanted, (open_files - _SPARE_FILES) // 2)


def usable_cores() -> int:
    """Return how many cores this process can keep busy, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([cores or 1, *_quotas()]))


def _quotas() -> Iterator[int]:
    """Yield the CPU quota, in whole cores, of each Linux control group that we are in."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 2 of control groups names no controllers, and has both numbers in one file.
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            group = Path(name.lstrip("/"))
            for folder in (_GROUPS / controllers / each for each in (group, *group.parents)):
                with suppress(OSError, ValueError):  # There is no file, or it says "max".
                    text = " ".join((folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield quota // period
