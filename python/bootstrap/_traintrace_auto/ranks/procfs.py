"""What Linux says about a process."""

from __future__ import annotations

from typing import NamedTuple

# A container sees its own cgroup at the root: version 2, then version 1.
_THROTTLING = (
    ("/sys/fs/cgroup/cpu.stat", "throttled_usec", 1e-6),
    ("/sys/fs/cgroup/cpu/cpu.stat", "throttled_time", 1e-9),
)


class Status(NamedTuple):
    state: str  # a letter, as `ps` shows it
    started: int  # with the pid, it names one process for good


GONE = Status("X", 0)


def status(pid: int, thread: int | None = None) -> Status:
    try:
        with open(f"/proc/{pid}/task/{thread or pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return Status(fields[0].decode(), int(fields[19]))
    except (OSError, IndexError):
        return GONE


def handled_signals() -> set[int]:
    """Those of this process. Unlike `signal.getsignal`, it knows of native handlers."""
    with open("/proc/self/status", "rb") as file:
        masks = [int(line[7:], 16) for line in file if line.startswith((b"SigCgt:", b"SigIgn:"))]
    return {number for number in range(1, 65) for mask in masks if mask >> (number - 1) & 1}


def throttled_seconds() -> float:
    """For how long this container's CPU limit has held it back."""
    for path, key, unit in _THROTTLING:
        try:
            with open(path) as file:
                return int(dict(line.split() for line in file)[key]) * unit
        except (OSError, KeyError, ValueError):
            continue
    return 0.0
