"""The container's processes, and how they are related."""

from __future__ import annotations

import os
from typing import Collection

from ..procfs import Status, read, signals, status


def table() -> list[Status]:
    found = (status(int(name)) for name in os.listdir("/proc") if name.isdigit())
    return [each for each in found if each.state != "X"]


def descendants(pid: int, but: Collection[Status] = ()) -> list[Status]:
    """The living ones, other than `but` and what has come of those."""
    children: dict[int, list[Status]] = {}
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
    top = status(os.getpid())
    while top.parent:
        top = status(top.parent)
    if top.state == "X" or top.pid == 1:
        return False
    older = (
        it for it in table() if not it.parent and (it.started, it.pid) < (top.started, top.pid)
    )
    # A pod's containers may share their pids, but never a cgroup.
    return any(read(f"/proc/{it.pid}/cgroup") == read("/proc/self/cgroup") for it in older)


def takes(pid: int, signal: int) -> bool:
    """Whether it handles the signal, or has blocked it so as to wait for it."""
    taken = signals(pid, "Cgt", "Blk")
    # One that is waiting for a signal has unblocked it meanwhile.
    return taken is None or signal in taken or "sigtimedwait" in read(f"/proc/{pid}/wchan")
