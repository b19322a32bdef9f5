"""What is known of how a process ends. Each has a file, to which three writers append.

The process itself notes its birth and its exception. Its parent notes that it has stopped it, and
its exit status. Each of those is a line of JSON. The rest is what faulthandler wrote as it crashed.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
from time import monotonic
from typing import Any, Dict, NamedTuple

from .. import procfs

SUFFIX = ".notes"
MAX_BYTES = 1 << 20
# Those with which a process is told to go.
STOP_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)

# Each has `at`, a reading of `time.monotonic`.
Note = Dict[str, Any]


class Fate(NamedTuple):
    """The latest note of each kind."""

    pid: int
    born: Note | None = None  # `parent`, and torchrun's `attempt`
    raised: Note | None = None  # as `errors.describe` gives it
    exited: Note | None = None  # a call of `sys.exit`: its `code`, and the same
    stopped: Note | None = None  # the `signal` that it was told to go with
    ended: Note | None = None  # `status`, negative for a signal; `oomKills`; `kept`, by a keeper
    dump: str = ""


def path(directory: str, pid: int) -> str:
    return os.path.join(directory, f"{pid}{SUFFIX}")


def line(kind: str, **fields: Any) -> bytes:
    return f"\n{json.dumps({kind: {'at': monotonic(), **fields}})}\n".encode()


def add(directory: str, pid: int, kind: str, create: bool = False, **fields: Any) -> None:
    """Unless told to create its file, it says nothing about a process that is not watched."""
    with contextlib.suppress(OSError):
        file = os.open(path(directory, pid), os.O_WRONLY | os.O_APPEND | os.O_CREAT * create, 0o666)
        try:
            os.write(file, line(kind, **fields))
        finally:
            os.close(file)


def add_end(directory: str, pid: int, status: int, kept: bool = False) -> None:
    oom_kills = procfs.oom_kills() if status == -9 else 0
    add(directory, pid, "ended", create=kept, status=status, oomKills=oom_kills, kept=kept)


def read(directory: str, pid: int) -> Fate:
    notes: dict[str, Any] = {}
    dump = []
    with contextlib.suppress(OSError), open(path(directory, pid), "rb") as file:
        for text in file.read(MAX_BYTES).decode(errors="replace").splitlines():
            if text.startswith("{"):
                with contextlib.suppress(ValueError):  # the volume was full
                    notes.update(json.loads(text))
            elif text:
                dump.append(text)
    return Fate(pid, dump="\n".join(dump), **{k: v for k, v in notes.items() if k in Fate._fields})


def pids(directory: str) -> list[int]:
    names = map(os.path.splitext, os.listdir(directory))
    return [int(stem) for stem, suffix in names if suffix == SUFFIX and stem.isdecimal()]


def remove(directory: str, pid: int) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path(directory, pid))
