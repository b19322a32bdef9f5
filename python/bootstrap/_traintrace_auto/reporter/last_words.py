"""The termination message: the program's own text, a line of ours, and a traceback."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Sequence

from ..text import shorten
from . import wire
from .deaths import Death, Report

PREFIX = b"traintrace/1 "
MAX_BYTES = 3000
# The kubelet reads only the last 4 KiB, so long words of ours would cut the program's start.
_KUBELET_BYTES = 4096
_MIN_BYTES = 1500

_OURS = re.compile(rb"^traintrace/1 \{.*\n(Traceback .*\n(  File .*\n)+.*\n)?", re.MULTILINE)


def compose(deaths: Sequence[Death], restarts: int, report: Report | None, room: int) -> bytes:
    """The first death is kept whatever else must go."""
    listed = wire.deaths(deaths)
    for later in listed[1:]:
        later["message"] = shorten(later.get("message", ""), 100) or None
    words = {"deaths": listed or None, "restarts": restarts or None, "report": report}
    # Some room is left for the traceback.
    while len(line := PREFIX + wire.encode(words) + b"\n") > room * 3 // 4:
        if len(listed) > 2:
            listed.pop()
        elif listed and len(listed[0].get("message", "")) > 120:
            listed[0]["message"] = shorten(listed[0]["message"], len(listed[0]["message"]) * 3 // 4)
        elif len(line) <= room:
            break
        elif len(listed) > 1:
            listed.pop()
        elif words.pop("report", None) is None:
            break
    traceback = wire.traceback(deaths[0], room - len(line)) if deaths else ""
    return line + traceback.encode(errors="replace")


class TerminationLog:
    def __init__(self, path: str) -> None:
        self._path = path

    def has_deaths(self) -> bool:
        return PREFIX + b'{"deaths"' in self._read()[1]

    def write(self, deaths: Sequence[Death], restarts: int, report: Report | None) -> None:
        start, theirs = self._theirs()
        theirs += b"\n" if theirs and not theirs.endswith(b"\n") else b""
        room = min(max(_KUBELET_BYTES - len(theirs), _MIN_BYTES), MAX_BYTES)
        self._replace(start, theirs + compose(deaths, restarts, report, room))

    def erase(self) -> None:
        if PREFIX in self._read()[1]:
            self._replace(*self._theirs())

    def _theirs(self) -> tuple[int, bytes]:
        start, text = self._read()
        return start, _OURS.sub(b"", text)

    def _read(self) -> tuple[int, bytes]:
        """The end of the file, and where that starts."""
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - 4 * _KUBELET_BYTES, 0))
            return start, file.read(4 * _KUBELET_BYTES)
        return 0, b""

    def _replace(self, start: int, text: bytes) -> None:
        # The kubelet has mounted this very file, so another cannot be renamed into its place.
        with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.seek(start)
            file.write(text)
            file.truncate()
