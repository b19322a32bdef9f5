"""The life of a training process as spans.

rank 3              a marker, sent at once, so that nothing below it is ever an orphan
├─ rank.steps       a summary of each window of steps; every window is twice the last
├─ rank.sigterm     a SIGTERM that the process outlived
└─ rank.run         the whole life, at its end: totals, and the exception or signal
"""

from __future__ import annotations

import contextlib
import os
import time
from collections import deque

from .durations import Summary
from .identity import RANK
from .spans import Attributes, Failure, Sink, Span

FIRST_WINDOW_SECONDS = 10.0
# Durations are summed this many at a time. Code that runs once a step is never in the CPU's caches,
# and takes ten times as long as it does in a loop.
BATCH = 64
MARKER_NANOSECONDS = 1000  # Jaeger warns about a span of no length.


class Rank:
    """The spans of one training process. Nothing here blocks."""

    def __init__(self, sink: Sink, parent: str, who: Attributes) -> None:
        self._sink = sink
        self._who = {**who, "process.pid": os.getpid()}
        self._start_ns = now = time.time_ns()
        # From the first step to the last, so that neither start-up nor a hang looks like steps.
        self._window_start: float | None = None
        self._window_end = 0.0
        self._window = Summary()
        self._window_seconds = FIRST_WINDOW_SECONDS
        self._window_due = 0.0
        self.totals = Summary()
        self._epoch: Summary | None = None
        self._unsummed: deque[tuple[str, float]] = deque()
        name = f"rank {who[RANK]}" if RANK in who else "process"
        self.traceparent = sink.record(Span(name, parent, now, now + MARKER_NANOSECONDS, self._who))

    @property
    def epoch(self) -> Summary | None:
        """It gets what is measured while it is set, and is whole once it has been replaced."""
        return self._epoch

    @epoch.setter
    def epoch(self, summary: Summary | None) -> None:
        self._sum_up()
        self._epoch = summary

    def record(
        self, name: str, start_ns: int, attributes: Attributes, failure: Failure | None = None
    ) -> None:
        """Records a child of the marker that ends now."""
        self._record(name, start_ns, time.time_ns(), attributes, failure)

    def _record(
        self,
        name: str,
        start_ns: int,
        end_ns: int,
        attributes: Attributes,
        failure: Failure | None = None,
    ) -> None:
        end_ns = max(end_ns, start_ns + MARKER_NANOSECONDS)
        attributes = {**self._who, **attributes}
        self._sink.record(Span(name, self.traceparent, start_ns, end_ns, attributes, failure))

    def measure(self, name: str, start: float, end: float) -> None:
        """Adds one duration, given as two readings of `time.perf_counter`, to a series."""
        self._unsummed.append((name, end - start))
        self._window_end = end
        if self._window_start is None:
            self._window_start, self._window_due = start, start + self._window_seconds
        if end >= self._window_due:
            self._window_seconds *= 2
            self._window_due = end + self._window_seconds
            self.close_window()
        elif len(self._unsummed) >= BATCH:
            self._sum_up()

    def close_window(self) -> None:
        self._sum_up()
        window, self._window = self._window, Summary()
        start, end = self._window_start, self._window_end
        if window and start is not None:
            self._window_start = end
            zero_ns = time.time_ns() - int(time.perf_counter() * 1e9)
            start_ns, end_ns = zero_ns + int(start * 1e9), zero_ns + int(end * 1e9)
            self._record("rank.steps", start_ns, end_ns, window.attributes())

    def end(self, failure: Failure | None) -> None:
        self.close_window()
        self.record("rank.run", self._start_ns, self.totals.attributes(), failure)

    def _sum_up(self) -> None:
        with contextlib.suppress(IndexError):  # none is left, though another thread may be at it
            while True:
                name, seconds = self._unsummed.popleft()
                total = self.totals[name]
                index = total.count
                total.add(seconds, index)
                self._window[name].add(seconds, index)
                if self._epoch is not None:
                    self._epoch[name].add(seconds, index)
