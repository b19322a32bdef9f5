"""When a process becomes a rank, and how its spans get out however it ends, forks or execs."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import signal
import sys
import threading
import time
from typing import Any, Callable

from .identity import claim, identity, is_claimed
from .imports import AfterImport
from .log import Log
from .pytorch import TorchSteps, torch_identity
from .rank import Rank
from .settings import EXIT_TIMEOUT_SECONDS, exit_timeout
from .sigterm import Sigterm
from .spans import Failure, Sink
from .worker import Job, Worker


class Process(Log):
    """This process's rank, if it has one. Wheels of other releases use its public members."""

    def __init__(self) -> None:
        super().__init__()
        self.make_sink: Callable[[], Sink] | None = None
        self.flushes: list[Job] = []  # what else to flush before we go
        self.on_join: list[Job] = []
        self.times_its_own_steps = False
        # It is given the ID of the rank's span, any number of times, once the collector has that.
        self.on_delivery: Callable[[str], object] = lambda span_id: None
        self._sigterm: Sigterm | None = None
        self._hooked = False
        self.exit_timeout = EXIT_TIMEOUT_SECONDS
        self._forking = threading.local()
        self._reset()

    def _reset(self) -> None:
        self.rank: Rank | None = None
        self._sink: Sink | None = None
        self._traceparent = ""
        self._may_join = True
        self._terminated = False
        self._worker: Worker | None = None

    def after_import(self, name: str, instrument: Callable[[Any], object]) -> None:
        def guarded(module: Any) -> None:
            try:
                instrument(module)
            except Exception as error:
                self.warn(name, f"{name} is not traced: {error}")

        AfterImport(name, guarded).install()

    def enlist(self, make_sink: Callable[[], Sink], at_once: bool) -> None:
        """Makes this process a rank now, or at its first step. The first sink offered is kept."""
        if self.make_sink is None:
            self.make_sink = make_sink
            if "TRACEPARENT" in os.environ:
                TorchSteps(self)
        if at_once and not is_claimed(os.environ):
            self.join()

    def join(self) -> Rank | None:
        if self._may_join and self.make_sink:
            self._may_join = False
            try:
                self._join(self.make_sink())
            except Exception as error:
                self.warn("settings", f"running without tracing: {error}")
        return self.rank

    def _join(self, sink: Sink) -> None:
        parent = os.environ.get("TRACEPARENT", "")
        self._sink = sink
        self.rank = Rank(sink, parent, {**identity(os.environ), **torch_identity()})
        if parent and self.rank.traceparent:
            os.environ["TRACEPARENT"] = self.rank.traceparent
            claim(os.environ)
        self._traceparent = self.rank.traceparent
        self.watch().submit(self._flush_sink)
        for callback in self.on_join:
            callback()

    def watch(self) -> Worker:
        """Sees to it that spans are flushed however the process ends."""
        if self._worker is None:
            # Started now, because Python 3.12 starts no thread once it is exiting.
            self._worker = Worker(
                when_idle=self._flush_sink,
                on_error=lambda error: self.warn("export", f"cannot export spans: {error}"),
            )
        if not self._hooked:
            self._hooked = True
            try:
                self.exit_timeout = exit_timeout(os.environ)
            except ValueError as error:
                self.warn("exit timeout", f"{error}; ignoring it")
            atexit.register(self._exit)
            for name in ("execv", "execve"):  # the rest of the family calls these
                setattr(os, name, self._after_flush(getattr(os, name)))
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(
                    before=self._hold_sigterm,
                    after_in_parent=self._admit_sigterm,
                    after_in_child=self._forked,
                )
        in_pod = sys.platform == "linux" and "TRACEPARENT" in os.environ
        if in_pod and not self._sigterm and threading.current_thread() is threading.main_thread():
            with contextlib.suppress(ImportError, OSError, AttributeError):  # no ctypes
                self._sigterm = Sigterm(self._report_sigterm)
        return self._worker

    def flush(self, first: Job = lambda: None) -> None:
        """Waits briefly for a flush. It takes no lock, so a signal handler may call it."""
        if worker := self._worker:
            worker.submit(first, self._flush_sink, self._drain_sink, *self.flushes)
            if not worker.wait(self.exit_timeout):
                self.warn("export", "the collector did not take the last spans in time")

    def flush_soon(self) -> None:
        if self._worker:
            self._worker.submit(*self.flushes)

    def _flush_sink(self) -> None:
        if self._sink:
            self._sink.flush()
            if self._traceparent and getattr(self._sink, "took_first", False):
                self.on_delivery(self._traceparent.split("-")[2])

    def _drain_sink(self) -> None:
        # The wheel's sink has no outbox of its own; its provider's is drained by `flushes`.
        if drain := getattr(self._sink, "drain", None):
            drain(self.exit_timeout)

    def _end(self, failure: Failure | None) -> None:
        rank, self.rank = self.rank, None
        # The interpreter leaves an uncaught exception here, whoever owns sys.excepthook.
        uncaught = getattr(sys, "last_value", None)
        if rank:
            rank.end(failure if uncaught is None else Failure.of(uncaught))

    def _exit(self) -> None:
        self.flush(lambda: self._end(None))

    def _after_flush(self, replace_process: Callable[..., object]) -> Callable[..., object]:
        """A wrapper script may exec before its marker is sent, which would orphan what follows."""

        @functools.wraps(replace_process)
        def flush_first(*args: object, **kwargs: object) -> object:
            self.flush()
            return replace_process(*args, **kwargs)

        return flush_first

    def _report_sigterm(self, fatal: bool) -> None:
        if fatal:
            self.flush(lambda: self._end(Failure("SIGTERM", "Stopped from outside, by SIGTERM")))
            return
        rank = self.rank
        if rank and not self._terminated:
            self._terminated = True
            rank.close_window()
            rank.record("rank.sigterm", time.time_ns(), {})
        self.flush()

    def _hold_sigterm(self) -> None:
        # Python forgets a signal that reaches a child before its default action is back.
        self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def _admit_sigterm(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _forked(self) -> None:
        try:
            if self._sigterm:
                self._sigterm.release()
        finally:
            self._admit_sigterm()
        self._sigterm = None
        self._reset()
        if self.flushes:
            self.watch()
        # multiprocessing leaves by os._exit, after finalizers of its own.
        util: Any = sys.modules.get("multiprocessing.util")
        if util:
            util.register_after_fork(
                self, lambda _: util.Finalize(None, self._exit, exitpriority=0)
            )


PROCESS = Process()
