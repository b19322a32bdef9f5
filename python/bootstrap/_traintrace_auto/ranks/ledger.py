"""Where a rank's time has gone. Pure: events in, seconds out.

What a moment was spent on is known only later, so time passes through three stages:

    a gap          since the last sign of progress, which shows whether it was a stall
    a stretch      since the last backward pass, which shows whose batches were for training
    a step         since the last step, whose length shows whether it was only a step
"""

from __future__ import annotations

from typing import Dict

from . import events
from .pace import Pace, Step

PARTS = "startup compile data compute collectives checkpoint stalled other".split()
STALL_SECONDS = 10.0
STALL_STEPS = 10
# A step that computes for this many median steps has something else in it.
INTERLUDE_STEPS = 4
MAX_LOADERS = 64

_PART_OF = {
    events.NOTHING: "compute",
    events.JOINING: "other",
    events.FETCHING: "data",
    events.SAVING: "checkpoint",
    events.LOADING: "checkpoint",
    events.COMPILING: "compile",
    events.WAITING: "collectives",
}
# These are what they are, however long they take and whenever they happen.
_EXCUSED = ("checkpoint", "compile")
_NO_LOADER = 0.0


class Seconds(Dict[str, float]):
    def __missing__(self, part: str) -> float:
        return 0.0

    def add(self, more: Seconds, instead: str | None = None) -> None:
        """With `instead`, all goes to that part but for checkpoints, compiles and stalls."""
        for part, seconds in more.items():
            self[instead if instead and part not in (*_EXCUSED, "stalled") else part] += seconds


class Ledger:
    def __init__(self, born: float) -> None:
        self.pace = Pace()
        self._now = born
        self._activity = events.NOTHING
        self._started = self._evaluating = False
        self._gap: dict[tuple[float, str], float] = {}  # by loader and part
        self._stretch: dict[float, Seconds] = {}  # by the loader that was last fetched from
        self._fetches: dict[float, int] = {}
        self._loader = _NO_LOADER
        self._training_loaders: set[float] = set()
        self._step = Seconds()
        self._collecting = self._device_waited = 0.0
        self._totals = Seconds()

    def record(self, time: float, kind: int, value: float) -> None:
        if time > self._now:  # two threads' events can be a little out of order
            part = _PART_OF[self._activity]
            key = (self._loader, "other" if self._evaluating and part not in _EXCUSED else part)
            self._gap[key] = self._gap.get(key, 0.0) + time - self._now
            self._now = time

        if kind in _PART_OF:
            self._activity = kind
            if kind == events.FETCHING and not self._evaluating:
                self._fetch_from(value)
        elif kind == events.LEFT:
            self._activity = events.NOTHING
            self._end_gap()
            if value:
                self._loader = _NO_LOADER
        elif kind == events.MOVED:
            self._end_gap()
        elif kind == events.EVALUATING:
            self._evaluating = bool(value)
        elif kind == events.DEVICE_WAITED:
            self._device_waited += value
        elif kind == events.STEPPED:
            self._end_gap()
            self._end_stretch()
            self._end_step(value)
        elif kind == events.BACKWARD or not self._started:
            self._end_stretch()

    def seconds(self) -> dict[str, float]:
        """The operator's `Split`, up to the last sign of progress."""
        split = Seconds(self._totals)
        split.add(self._step)
        for loader, seconds in self._stretch.items():
            if not self._started:
                split.add(seconds, "startup")
            else:
                split.add(seconds, None if loader in self._training_loaders else "other")
        return {part: round(split[part], 4) for part in PARTS}

    def _fetch_from(self, loader: float) -> None:
        if loader in self._fetches or len(self._fetches) < MAX_LOADERS:
            self._fetches[loader] = self._fetches.get(loader, 0) + 1
            self._loader = loader

    def _end_gap(self) -> None:
        gap, self._gap = self._gap, {}
        idle = sum(seconds for (_, part), seconds in gap.items() if part not in _EXCUSED)
        # Until a step has ended, nothing says how long one may take.
        stalled = self.pace.count and idle >= max(STALL_SECONDS, STALL_STEPS * self.pace.slow)
        for (loader, part), seconds in gap.items():
            stretch = self._stretch.setdefault(loader, Seconds())
            stretch["stalled" if stalled and part not in _EXCUSED else part] += seconds

    def _end_stretch(self) -> None:
        """A loader that was gone through with no backward pass was for evaluation."""
        if not self._started:
            self._end_gap()
        training = {
            loader
            for loader, fetches in self._fetches.items()
            if loader == self._loader
            or loader in self._training_loaders
            # As in a zip of two loaders. At first, making the iterator is a fetch too.
            or fetches <= (1 if self._started else 2)
        }
        for loader, seconds in self._stretch.items():
            if loader in training or (self._started and loader not in self._fetches):
                self._step.add(seconds)
            elif self._started:
                self._step.add(seconds, None if loader == _NO_LOADER else "other")
            else:
                self._totals.add(seconds, "startup")
        self._training_loaders = training or self._training_loaders or {_NO_LOADER}
        self._stretch, self._fetches, self._started = {}, {}, True

    def _end_step(self, collecting: float) -> None:
        step, self._step = self._step, Seconds()
        # The host sits out a device's wait wherever it next needs a result, which looks like work.
        waited = min(self._device_waited - step["collectives"], step["compute"])
        self._device_waited = 0.0
        if waited > 0:
            step["compute"] -= waited
            step["collectives"] += waited
        # The first step pays for all that is set up lazily.
        plain = self.pace.count > 0 and not any(part in step for part in (*_EXCUSED, "other"))
        seconds = step["data"] + step["compute"] + step["collectives"] + step["stalled"]
        paused, self._collecting = collecting - self._collecting, collecting
        self.pace.add(Step(self._now, seconds, step["data"], step["collectives"], paused), plain)

        if step["compute"] - paused > INTERLUDE_STEPS * self.pace.median:
            usual = self._totals["compute"] / max(self.pace.count - 1, 1)
            interlude = step["compute"] - paused - min(usual, self.pace.median)
            step["compute"] -= interlude
            step["other"] += interlude
        self._totals.add(step)
