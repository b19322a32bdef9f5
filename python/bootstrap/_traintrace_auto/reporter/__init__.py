"""Says how a container's ranks are, and why they died, from outside their interpreters.

    the container's first Python ── fork ──▶ the program ──▶ its ranks, and their loaders
               │                                  └── hooks ──▶ notes ─┐    │ boards
            keeper: passes signals on, and the exit status back        ▼    ▼
               └─▶ reporting ─▶ last words, heartbeats ◀── deaths ◀── observer

Under mpirun each rank is a first Python, and has a keeper. One of them sends the heartbeats.
The fork comes first, and each side then imports what it needs, since a keeper may only ever wait.
"""

from __future__ import annotations

import os
import sys

from .. import first, programs

_UNWATCHED = "-"


def enter() -> None:
    """Returns in the process that is to run the program, which may be a child of the caller."""
    root = os.environ.get("TRAINTRACE_WATCH_DIR")
    directory = os.environ.get(first.DIRECTORY)
    if not root or directory == _UNWATCHED or sys.platform != "linux":
        return
    program = programs.name()
    if program in programs.TOOLS or (directory and not os.path.isdir(directory)):
        os.environ[first.DIRECTORY] = _UNWATCHED
    elif directory := directory or _fork_keeper(program, root):
        _watch(directory)


def _fork_keeper(program: str, root: str) -> str | None:
    """Returns the workspace's directory, if this process can have a keeper."""
    # If it cannot, its children need not say so again.
    os.environ[first.DIRECTORY] = _UNWATCHED
    from .keeper import keep
    from .processes import is_visitor
    from .workspace import Workspace

    if is_visitor():
        return None
    if len(os.listdir("/proc/self/task")) > 1:
        # A .pth file has started a thread, which a fork would lose. A child may do better.
        del os.environ[first.DIRECTORY]
        return None
    workspace = Workspace(root)
    os.environ[first.DIRECTORY] = workspace.directory
    keep(program, workspace)
    return workspace.directory


def _watch(directory: str) -> None:
    from ..process import PROCESS
    from ..ranks import hooks as counting
    from . import hooks as noting

    noting.install(directory, PROCESS)
    counting.install(directory, PROCESS)
