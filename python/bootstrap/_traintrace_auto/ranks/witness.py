"""A thread that shows that Python still runs in its process, and answers the reader's questions.

When something holds the GIL it falls silent. The reader then sends it a signal, on which
faulthandler writes every thread's stack without the GIL. The signal goes to this thread, so it cuts
none of the program's system calls short. Unlike `dump_traceback_later`, this leaves the process's
one timer to the program, and gives a forked child no lock to hang on.
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
import signal
import sys
from _thread import allocate_lock, get_native_id, start_new_thread
from time import monotonic, sleep
from typing import Any, Callable

from .. import procfs
from . import board, frames
from .board import Board

TICK_SECONDS = 0.1
# By default these are ignored, so one that arrives after an exec, or during the exit, is harmless.
_SIGNALS = ("SIGURG", "SIGWINCH")

Warn = Callable[[str, str], object]


class Witness:
    """By itself, it serves a DataLoader's worker. A rank's is a `Sampler`."""

    suffix = board.OF_LOADER

    def __init__(self, directory: str, numbers: memoryview[float], warn: Warn) -> None:
        self._stem = os.path.join(directory, str(os.getpid()))
        self._warn = warn
        self._busy = allocate_lock()
        self._stopped = False
        self._identity = {
            "started": procfs.status(os.getpid()).started,
            "parent": os.getppid(),
            "run": int.from_bytes(os.urandom(4), "big"),
        }
        numbers[board.BEAT_AT] = monotonic()
        self.board = Board.create(self._stem + self.suffix, numbers, self.summary())
        self._signal = self._dump = 0

    def start(self) -> None:
        with self.failing_alone("the stack of a process that holds the GIL"):
            self._listen_for_signal()
        # The program does not find it in `threading.enumerate`, so it cannot wait for it.
        start_new_thread(self._run, ())

    def stop(self) -> None:
        """Python's exit must not find the thread inside a library."""
        if not self._stopped:
            self._stopped = True
            self.board.numbers[board.EXITING] = True
            if self._busy.acquire(timeout=1):
                with self.failing_alone("the last figures"):
                    self.tick(last=True)
                self._busy.release()

    def remove(self) -> None:
        self.stop()
        board.remove(self._stem)

    def disown(self) -> None:
        """In a forked child, which has the parent's files and not its thread."""
        self._stopped = True
        if self._signal:
            if signal.getsignal(self._signal) == signal.SIG_DFL:
                faulthandler.unregister(self._signal)
            os.close(self._dump)

    def summary(self) -> dict[str, Any]:
        return {**self._identity, "roots": frames.Roots.here()}

    def tick(self, last: bool = False) -> None:
        """Work that is done ten times a second."""

    def detail(self) -> dict[str, Any]:
        """The answer to the reader's question."""
        thread = int(self.board.numbers[board.THREAD])
        return {"stack": frames.describe(frames.of_frame(sys._current_frames().get(thread)))}

    @contextlib.contextmanager
    def failing_alone(self, what: str) -> Any:
        try:
            yield
        except Exception as error:
            self._warn(what, f"cannot report {what}: {error!r}")

    def _listen_for_signal(self) -> None:
        taken = procfs.signals(os.getpid(), "Cgt", "Ign")
        for number in (getattr(signal, name) for name in _SIGNALS):
            if taken is not None and number not in taken:
                flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
                self._dump = os.open(self._stem + board.DUMP, flags, 0o666)
                faulthandler.register(number, self._dump, all_threads=True)
                self.board.numbers[board.SIGNAL] = self._signal = number
                return

    def _run(self) -> None:
        # A program that blocks a signal, so as to wait for it, must not lose it to this thread.
        faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT}
        signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {self._signal, *faults})
        numbers = self.board.numbers
        numbers[board.WITNESS] = get_native_id()
        while True:
            with self._busy:
                if self._stopped:
                    return
                numbers[board.BEAT_AT] = monotonic()
                if self._signal and signal.getsignal(self._signal) != signal.SIG_DFL:
                    numbers[board.SIGNAL] = 0  # the program has a use for it
                with self.failing_alone("progress"):
                    self.tick()
                if (asked := numbers[board.ASKED]) != numbers[board.ANSWERED]:
                    with self.failing_alone("stacks"):
                        self.board.post(board.DETAIL, {"at": monotonic(), **self.detail()})
                    numbers[board.ANSWERED] = asked
            sleep(TICK_SECONDS)
