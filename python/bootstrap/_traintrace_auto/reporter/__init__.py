"""Says how a container's ranks are, and why they died, from outside their interpreters.

    the container's first Python ── fork ──▶ the program ──▶ its ranks, and their loaders
               │                                  └── hooks ──▶ notes ─┐    │ boards
            keeper: passes signals on, and the exit status back        ▼    ▼
               └─▶ reporting ─▶ last words, heartbeats ◀── deaths ◀── observer

Under mpirun each rank is a first Python, and has a keeper. One of them sends the heartbeats.
Only what a watched process needs is imported here: the keeper loads the rest after the fork.
"""

from __future__ import annotations

import os
import sys

from .. import PROCESS_V1, first, ranks
from ..ranks.member import MEMBER
from . import hooks, processes
from .keeper import keep
from .workspace import Workspace

# Neither they nor their children train.
_TOOLS = "pip pip3 ensurepip venv virtualenv setup.py compileall site tensorboard wandb".split()
_UNWATCHED = "-"


def enter(program: str) -> None:
    """Returns in the process that is to run the program, which may be a child of the caller."""
    root = os.environ.get("TRAINTRACE_WATCH_DIR")
    directory = os.environ.get(first.DIRECTORY)
    if not root or directory == _UNWATCHED or sys.platform != "linux":
        return
    if not directory:
        # If this process cannot be watched, its children need not say so again.
        os.environ[first.DIRECTORY] = _UNWATCHED
        if program in _TOOLS or processes.is_visitor():
            return
        if len(os.listdir("/proc/self/task")) > 1:
            # A .pth file has started a thread, which a fork would lose. A child may do better.
            del os.environ[first.DIRECTORY]
            return
        workspace = Workspace(root)
        directory = os.environ[first.DIRECTORY] = workspace.directory
        keep(program, workspace)
    elif program in _TOOLS or not os.path.isdir(directory):
        os.environ[first.DIRECTORY] = _UNWATCHED
        return
    hooks.install(directory, PROCESS_V1)
    ranks.watch(directory, PROCESS_V1)
    PROCESS_V1.on_delivery = MEMBER.set_span
