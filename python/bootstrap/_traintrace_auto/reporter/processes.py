"""What Linux says about the container's processes."""

from __future__ import annotations

import contextlib
import os
from typing import Collection, NamedTuple


class Entry(NamedTuple):
    pid: int
    parent: int
    started: int
    is_alive: bool


def entry(pid: int) -> Entry | None:
    fields = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if len(fields) < 20:
        return None
    # A process whose main thread has left before the others is shown as a zombie.
    is_alive = fields[0] not in "XZ" or int(fields[17]) > 1
    return Entry(pid, int(fields[1]), int(fields[19]), is_alive)


def is_alive(pid: int) -> bool:
    found = entry(pid)
    return found is not None and found.is_alive


def is_stopped(pid: int) -> bool:
    return _read(f"/proc/{pid}/stat").rpartition(")")[2].startswith(" T")


def table() -> list[Entry]:
    return list(filter(None, (entry(int(name)) for name in os.listdir("/proc") if name.isdigit())))


def descendants(pid: int, but: Collection[Entry] = ()) -> list[Entry]:
    """The living ones, other than `but` and what has come of those."""
    children: dict[int, list[Entry]] = {}
    left_out = {(each.pid, each.started) for each in but}
    for each in table():
        if (each.pid, each.started) not in left_out:
            children.setdefault(each.parent, []).append(each)
    found = children.pop(pid, [])
    for each in found:
        found += children.pop(each.pid, [])
    return [each for each in found if each.is_alive]


def is_visitor() -> bool:
    """Whether this process comes of `kubectl exec` or a probe, and not of the container's command.

    The runtime starts both from outside, so both have no parent here. The command came first.
    """
    top = entry(os.getpid())
    while top and top.parent:
        top = entry(top.parent)
    if top is None or top.pid == 1:
        return False
    older = (
        it for it in table() if not it.parent and (it.started, it.pid) < (top.started, top.pid)
    )
    # A pod's containers may share their pids, but never a cgroup.
    return any(_read(f"/proc/{it.pid}/cgroup") == _read("/proc/self/cgroup") for it in older)


def takes(pid: int, signal: int) -> bool:
    """Whether it handles the signal, or has blocked it so as to wait for it."""
    lines = _read(f"/proc/{pid}/status").splitlines()
    masks = [int(line[7:], 16) for line in lines if line.startswith(("SigCgt:", "SigBlk:"))]
    # One that is waiting for a signal has unblocked it meanwhile.
    is_waiting = "sigtimedwait" in _read(f"/proc/{pid}/wchan")
    return not masks or is_waiting or any(mask >> (signal - 1) & 1 for mask in masks)


def has_terminal() -> bool:
    return _read("/proc/self/stat").rpartition(")")[2].split()[4] != "0"


def oom_kills() -> int:
    """How many processes the kernel has killed for this container's memory."""
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        is_first_version = "memory" in controllers.split(",")
        if is_first_version or not controllers:
            mount, name = ("/memory", "oom_control") if is_first_version else ("", "events")
            # Without a cgroup namespace, a container's own cgroup is mounted as the root.
            for directory in (path, ""):
                words = _read(f"/sys/fs/cgroup{mount}{directory}/memory.{name}").split()
                if "oom_kill" in words[:-1]:
                    return int(words[words.index("oom_kill") + 1])
    return 0


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read().decode(errors="replace")
    return ""
