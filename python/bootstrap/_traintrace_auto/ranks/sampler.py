"""A rank's own thread, which does the sums that the training thread has no time for."""

from __future__ import annotations

from collections import deque
from time import monotonic
from typing import Any

from .. import procfs
from . import board, events
from .counters import Counters
from .ledger import Ledger
from .pace import WINDOW_SECONDS
from .recorder import RECORDER
from .witness import Warn, Witness

POST_SECONDS = 1.0
POLL_SECONDS = 0.5


class Sampler(Witness):
    suffix = board.OF_RANK

    def __init__(self, directory: str, counters: Counters, warn: Warn) -> None:
        self._counters = counters
        self._ledger = Ledger(counters.numbers[board.BORN])
        self._throttling: deque[tuple[float, float]] = deque()
        self._posted_at = self._polled_at = 0.0
        super().__init__(directory, counters.numbers, warn)
        counters.numbers = self.board.numbers

    def tick(self, last: bool = False) -> None:
        now = monotonic()
        if not last:
            with self.failing_alone("collectives"):
                self._look_for_collectives(now)
        pending = self._counters.events
        is_due = last or now >= self._posted_at + POST_SECONDS
        if is_due or len(pending) > 1024:
            for _ in range(len(pending)):
                self._ledger.record(*pending.popleft())
        if is_due:
            self._posted_at = now
            self.board.post(board.SUMMARY, self.summary())

    def summary(self) -> dict[str, Any]:
        now, pace = monotonic(), self._ledger.pace
        figures = {
            "seconds": self._ledger.seconds(),
            "slowStepSeconds": pace.slow,
            "pace": pace.report(now, self._throttled_share(now)),
        }
        return {**super().summary(), "figures": figures}

    def detail(self) -> dict[str, Any]:
        activity = self._counters.activity
        detail = {**super().detail(), "waits": activity == events.WAITING}
        with self.failing_alone("the stack of a DataLoader's worker"):
            detail["loader"] = awaited_worker(self._counters.iterator)
        with self.failing_alone("process groups"):
            # A compile may be capturing a CUDA graph, which reading NCCL's entries would spoil.
            if activity != events.COMPILING:
                detail["groups"], exchanges = RECORDER.groups()
                detail["waits"] |= exchanges
        return detail

    def _look_for_collectives(self, now: float) -> None:
        """Only while the training thread shows no progress of its own."""
        moved_at = self.board.numbers[board.MOVED_AT]
        if now >= max(moved_at, self._polled_at) + POLL_SECONDS:
            polled_at, self._polled_at = self._polled_at, now
            if RECORDER.has_moved() and moved_at < polled_at:
                self.board.numbers[board.COLLECTIVE_AT] = now
                self._counters.note(events.MOVED)

    def _throttled_share(self, now: float) -> float:
        readings = self._throttling
        readings.append((now, procfs.throttled_seconds()))
        while len(readings) > 2 and readings[0][0] < now - WINDOW_SECONDS:
            readings.popleft()
        (start, before), (end, after) = readings[0], readings[-1]
        return max(after - before, 0.0) / (end - start) if end > start else 0.0


def awaited_worker(iterator: Any) -> int | None:
    """The pid of the worker that owes a DataLoader's iterator its next batch."""
    tasks = dict(getattr(iterator, "_task_info", {}))
    # A task is its worker's number, and then its batch once that has come.
    owing = (task[0] for _, task in sorted(tasks.items()) if len(task) == 1)
    return next((iterator._workers[n].pid for n in owing if iterator._workers_status[n]), None)
