"""The thread that does all that may block, so that the training's own never does."""

from __future__ import annotations

import queue
import threading
from typing import Callable

IDLE_SECONDS = 5.0

Job = Callable[[], object]


class Worker:
    """Runs jobs in order, and `when_idle` whenever none has come for a while.

    Its methods take no lock, so a signal handler may call them.
    """

    def __init__(self, when_idle: Job, on_error: Callable[[Exception], object]) -> None:
        self._when_idle, self._on_error = when_idle, on_error
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="traintrace", daemon=True).start()

    def submit(self, *jobs: Job) -> None:
        for job in jobs:
            self._jobs.put(job)

    def wait(self, timeout: float) -> bool:
        """Whether the jobs submitted so far were done in time."""
        done: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self.submit(lambda: done.put(True))
        try:
            return done.get(timeout=timeout)
        except queue.Empty:
            return False

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                job = self._when_idle
            try:
                job()
            except Exception as error:
                self._on_error(error)
