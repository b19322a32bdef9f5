"""What Linux says about a process, and about its container."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

# A container sees its own cgroup at the root: version 2, then version 1.
_THROTTLING = (
    ("/sys/fs/cgroup/cpu.stat", "throttled_usec", 1e-6),
    ("/sys/fs/cgroup/cpu/cpu.stat", "throttled_time", 1e-9),
)


class Status(NamedTuple):
    pid: int
    state: str = "X"  # a letter, as `ps` shows it; this one if it has gone
    parent: int = 0
    terminal: int = 0
    threads: int = 0
    started: int = 0  # with the pid, it names one process for good

    @property
    def is_alive(self) -> bool:
        # A process whose main thread has left before the others is shown as a zombie.
        return self.state not in "XZ" or self.threads > 1


def read(path: str) -> str:
    """Empty if there is no such file, as when its process has gone."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read().decode(errors="replace")
    return ""


def status(pid: int, thread: int | None = None) -> Status:
    fields = read(f"/proc/{pid}/task/{thread or pid}/stat").rpartition(")")[2].split()
    if len(fields) < 20:
        return Status(pid)
    return Status(pid, fields[0], *(int(fields[at]) for at in (1, 4, 17, 19)))


def signals(pid: int, *kinds: str) -> set[int] | None:
    """Those that it catches (`Cgt`), ignores (`Ign`) or blocks (`Blk`), in native code too."""
    names = tuple(f"Sig{kind}:" for kind in kinds)
    lines = read(f"/proc/{pid}/status").splitlines()
    masks = [int(line[7:], 16) for line in lines if line.startswith(names)]
    if not masks:
        return None
    return {number for number in range(1, 65) for mask in masks if mask >> (number - 1) & 1}


def throttled_seconds() -> float:
    """For how long this container's CPU limit has held it back."""
    for path, key, unit in _THROTTLING:
        if (count := _counter(path, key)) is not None:
            return count * unit
    return 0.0


def oom_kills() -> int:
    """How many processes the kernel has killed for this container's memory."""
    for line in read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        is_first_version = "memory" in controllers.split(",")
        if is_first_version or not controllers:
            mount, name = ("/memory", "oom_control") if is_first_version else ("", "events")
            # Without a cgroup namespace, a container's own cgroup is mounted as the root.
            for directory in (path, ""):
                count = _counter(f"/sys/fs/cgroup{mount}{directory}/memory.{name}", "oom_kill")
                if count is not None:
                    return count
    return 0


def _counter(path: str, key: str) -> int | None:
    words = read(path).split()
    return int(words[words.index(key) + 1]) if key in words[:-1] else None
