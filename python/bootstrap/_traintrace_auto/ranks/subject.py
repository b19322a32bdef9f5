"""One process, as the reader sees it from outside: through its board, and through /proc."""

from __future__ import annotations

import contextlib
import os
from math import isfinite
from time import monotonic
from typing import Any

from .. import procfs
from . import board, events, frames
from .board import Board

# The witness wakes ten times a second. After this long, something is keeping it from the GIL.
SILENT_SECONDS = 2.0
MAX_DUMP_BYTES = 1 << 20

_PHASES = {
    events.JOINING: "joining",
    events.FETCHING: "data",
    events.SAVING: "saving",
    events.LOADING: "loading",
    events.COMPILING: "compiling",
}


class Subject:
    def __init__(self, directory: str, pid: int, suffix: str) -> None:
        self.pid = pid
        self._stem = os.path.join(directory, str(pid))
        self.board = Board(self._stem + suffix)
        self._numbers = self.board.numbers
        summary = self.board.read(board.SUMMARY)
        self.parent, self._started, self._run = (summary[k] for k in ("parent", "started", "run"))
        self._ended_at: float | None = None
        self._asked_at = 0.0
        self._dumped_at_beat: float | None = None

    @property
    def rank(self) -> int:
        return int(self._numbers[board.RANK])

    @property
    def standing(self) -> int:
        return int(self._numbers[board.STANDING])

    @property
    def born(self) -> float:
        return self._numbers[board.BORN]

    @property
    def roots(self) -> frames.Roots:
        return frames.Roots(*self.board.read(board.SUMMARY)["roots"])

    def state(self) -> str:
        """The operator's `ProcessState`."""
        status = procfs.status(self.pid)
        if status.state in "XZ" or status.started != self._started:
            self._ended_at = self._ended_at or min(monotonic(), self._heard_at() + SILENT_SECONDS)
            return "exited"
        if status.state in "Tt":
            return "stopped"
        if self._numbers[board.EXITING]:
            return "exiting"
        if monotonic() - self._heard_at() <= SILENT_SECONDS or not self._numbers[board.WITNESS]:
            return "running"
        # An exec or `os._exit` ends the witness without a word.
        return "exiting" if self._witness_state() == "X" else "holdsGil"

    def report(self) -> dict[str, Any]:
        """The operator's `RankReport`, with no detail."""
        state, numbers = self.state(), self._numbers.tolist()
        now, born = self._ended_at or monotonic(), numbers[board.BORN]
        first_step, saved = numbers[board.FIRST_STEP_AT], numbers[board.SAVED_AT]
        loss, non_finite = numbers[board.LOSS], numbers[board.NON_FINITE_STEP]
        span = int(numbers[board.SPAN_HIGH]), int(numbers[board.SPAN_LOW]) - 1
        otherwise = "training" if first_step or self.standing == board.IN_GROUP else "starting"
        checkpoint = {"step": int(numbers[board.SAVED_STEP]), "ageSeconds": saved - born}
        report = {
            "rank": self.rank,
            "worldSize": max(int(numbers[board.WORLD_SIZE]), self.rank + 1),
            "run": self._run,
            "span": "{:08x}{:08x}".format(*span) if span[1] >= 0 else None,
            "state": state,
            "phase": _PHASES.get(int(numbers[board.ACTIVITY]), otherwise),
            "ageSeconds": now - born,
            "idleSeconds": max(now - self._moved_at(), 0),
            "step": int(numbers[board.STEP]),
            "firstStepAgeSeconds": first_step - born if first_step else None,
            "totalSteps": int(numbers[board.TOTAL_STEPS]) or None,
            "loss": loss if isfinite(loss) else None,
            "nonFiniteStep": int(non_finite) if isfinite(non_finite) else None,
            "checkpoint": checkpoint if saved else None,
            "resumed": bool(numbers[board.RESUMED]),
            **self.board.read(board.SUMMARY)["figures"],
        }
        return {key: value for key, value in report.items() if value is not None}

    def ask(self) -> None:
        self._asked_at = monotonic()
        self._numbers[board.ASKED] += 1

    def has_answered(self) -> bool:
        """Whether there is nothing more to wait for."""
        if self._numbers[board.ANSWERED] == self._numbers[board.ASKED]:
            return True
        state = self.state()
        if state == "holdsGil":
            return self._make_it_dump()
        return state != "running" or not self._numbers[board.WITNESS]

    def detail(self) -> dict[str, Any]:
        """Its answer, or what faulthandler wrote, or an earlier answer that still holds."""
        answer = self.board.read(board.DETAIL)
        given_at = answer.get("at", 0.0)
        if given_at >= self._asked_at:
            return answer
        state = self.state()
        if state == "running":
            # Only a rank counts its moves. A DataLoader's worker may be anywhere by now.
            return answer if self.standing and given_at > self._moved_at() else {"unanswered": True}
        if state == "holdsGil" and self._numbers[board.SIGNAL]:
            # With no dump, it may as well be short of a CPU, and waiting as its peers are.
            places = self._dumped() if self._dumped_at_beat == self._heard_at() else []
            return {"stack": frames.describe(places, self.roots), "unanswered": not places}
        return {}

    def remove(self) -> None:
        board.remove(self._stem)

    def _moved_at(self) -> float:
        return max(self._numbers[board.MOVED_AT], self._numbers[board.COLLECTIVE_AT])

    def _heard_at(self) -> float:
        return max(self._numbers[board.BEAT_AT], self._numbers[board.MOVED_AT])

    def _witness_state(self) -> str:
        return procfs.status(self.pid, int(self._numbers[board.WITNESS])).state

    def _make_it_dump(self) -> bool:
        """Whether the dump is whole. One serves for as long as the GIL stays held."""
        number, heard_at = int(self._numbers[board.SIGNAL]), self._heard_at()
        if not number:
            return True
        if self._dumped_at_beat == heard_at:
            return bool(self._dumped())
        # Stacks are safe to read without the GIL only while they stand still. A witness that is
        # ready to run is short of a CPU and not of the GIL, so the program may be moving.
        if self._witness_state() == "S":
            with contextlib.suppress(OSError):
                os.truncate(self._stem + board.DUMP, 0)
                # Linux gives a signal to the thread whose ID it was sent to, if that can take it.
                os.kill(int(self._numbers[board.WITNESS]), number)
                self._dumped_at_beat = heard_at
        return False

    def _dumped(self) -> list[frames.Place]:
        try:
            with open(self._stem + board.DUMP, errors="replace") as file:
                text = file.read(MAX_DUMP_BYTES)
        except OSError:
            return []
        return frames.of_dump(text[: text.rfind("\n") + 1], int(self._numbers[board.THREAD]))
