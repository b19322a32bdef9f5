"""An exception as a note: what it says without PyTorch's wrapping, and never a line of source."""

from __future__ import annotations

import contextlib
import os
import re
import signal
from typing import Any

from .. import procfs
from ..causes import CAUGHT, MAX_READ, chain, is_lost_peer
from ..ranks import frames
from ..text import message_of, redact, shorten
from .notes import Note

MAX_MESSAGE = 700

_HEADING = "Traceback (most recent call last):\n"
_FRAME = r'  File "(.*)", line (\d+), in (.*)'
_LOADER_KILLED = r"DataLoader worker \(pid (\d+)\) is killed by signal: ([^.]+)\."
_LOADER_GONE = r"DataLoader worker \(pid"


def describe(error: BaseException) -> Note:
    name, text = type(error).__name__, _text(error)
    places = frames.of_traceback(error.__traceback__)
    note: Note = {"lostPeer": is_lost_peer(error), **_relayed(error)}
    if caught := re.match(CAUGHT, text):
        name, note["inLoader"] = caught[1], "DataLoader" in caught[2]
    if _HEADING in text:
        quoted, text = _unquote(text, whole=bool(caught))
        places = quoted + places if caught else places
    if re.match(_LOADER_GONE, text):
        # It is raised from a signal handler, at whichever line the rank had reached.
        note["inLoader"], places = True, []
        for killed in filter(None, (re.match(_LOADER_KILLED, _text(it)) for it in chain(error))):
            names = (it.name for it in signal.Signals if signal.strsignal(it) == killed[2])
            note.update(signal=next(names, None), loader=int(killed[1]))
            note["oomKills"], text = procfs.oom_kills(), killed.string
    if isinstance(error, SyntaxError) and error.filename:
        places, text = [(error.filename, error.lineno or 0, "<module>"), *places], str(error.msg)
    return {**note, "exception": name, "message": clean(text), "frames": frames.describe(places)}


def clean(text: str) -> str:
    text = shorten(redact(shorten(text, MAX_READ), os.environ).strip(), MAX_MESSAGE)
    text = re.sub(r"\x1b\[[0-9;]*m", "", text.encode(errors="replace").decode())
    return "".join(it if it.isprintable() else " " for it in text)


def _text(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        if hasattr(error, "cmd") and (status := getattr(error, "returncode", None)) is not None:
            return f"a command ended with status {status}"
    return message_of(error)


def _relayed(error: Any) -> Note:
    """For the exceptions with which a launcher only says that its child has failed."""
    name = type(error).__name__
    if name in ("ProcessRaisedException", "ProcessExitedException"):
        return {"relays": {"pid": getattr(error, "error_pid", None)}}
    if name == "CalledProcessError":
        return {"relays": {"status": getattr(error, "returncode", None)}}
    if name == "ChildFailedError" and hasattr(error, "get_first_failure"):
        rank, failure = error.get_first_failure()
        return {"relays": {"pid": failure.pid, "rank": rank, "status": failure.exitcode}}
    return {}


def _unquote(text: str, whole: bool) -> tuple[list[frames.Place], str]:
    """Takes the tracebacks out of a message. If it is only a wrapper, so goes the rest of it."""
    lines = text.rpartition(_HEADING)[2].split("\n")
    end = next((at for at, line in enumerate(lines) if not line.startswith("  ")), len(lines))
    found = filter(None, (re.match(_FRAME, line) for line in lines[:end]))
    places = [(it[1], int(it[2]), it[3]) for it in found][::-1]
    last = "\n".join(lines[end:])
    return places, last.partition(": ")[2] if whole else text.partition(_HEADING)[0] + last
