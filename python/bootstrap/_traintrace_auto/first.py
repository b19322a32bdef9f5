"""The kernel spares a container's first process the default action of a signal.

When a keeper has taken that place, its child is spared instead, for as long as it has a mark.
"""

from __future__ import annotations

import os

# Where this container's processes leave their notes. The keeper sets it for all that it starts.
DIRECTORY = "TRAINTRACE_WATCHED_IN"


def mark(directory: str, pid: int) -> str:
    return os.path.join(directory, f"{pid}.first")


def is_spared() -> bool:
    directory, pid = os.environ.get(DIRECTORY), os.getpid()
    return pid == 1 or (directory is not None and os.path.exists(mark(directory, pid)))


def is_the_command() -> bool:
    """Whether this process is the container's first, or would be but for its keeper."""
    return os.getpid() == 1 or (os.getppid() == 1 and os.path.isdir(os.environ.get(DIRECTORY, "")))
