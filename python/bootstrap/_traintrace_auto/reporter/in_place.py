"""Restarting the program inside its container, on the operator's orders.

Waiting ── start ──▶ Running ── error ──▶ Failed
   ▲                    │                    │
   └───── a new round: every process is stopped ┘
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from time import monotonic
from typing import Any, NoReturn

from .. import log, procfs
from ..identity import is_under_mpirun
from . import processes, rounds
from .keeper import LAST_WORDS_SECONDS, Keeper
from .rounds import FAILED, RUNNING, WAITING, Action, Order
from .workspace import Workspace

GRACE_SECONDS = 30.0
_TICK_SECONDS = 0.5
_STOPPING_TICK_SECONDS = 0.05
_SET_CHILD_SUBREAPER = 36
_LEAVE = (signal.SIGTERM, signal.SIGINT)


def prepare(program: str, workspace: Workspace) -> InPlace | None:
    """None if this program cannot be restarted. Its pod is then recreated."""
    is_from_stdin = program in ("", "-") or sys.argv[0].startswith(("/dev/", "/proc/"))
    is_one_liner = program == "-c" and os.getpid() != 1
    if is_from_stdin or is_one_liner or is_under_mpirun(os.environ):
        return None
    try:
        if os.getpid() != 1:
            import ctypes

            # The workers of a launcher that is killed then come to us, and can still be found.
            if ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
                return None
        return InPlace(workspace) if workspace.become_reporter(wait=False) else None
    except (ImportError, OSError):
        return None


class InPlace:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with open("/proc/self/cmdline", "rb") as file:
            self._command = file.read().split(b"\0")[:-1]
        self._environ = dict(os.environb)
        grace = os.environ.get("TRAINTRACE_GRACE_SECONDS", "")
        self._grace = int(grace) if grace.isdecimal() else GRACE_SECONDS
        # What a shell had started before it became this process is not the program's.
        self._strangers = processes.descendants(os.getpid())
        self._main_thread = threading.get_ident()
        self._now: tuple[str, int | None] = (WAITING, None)
        self._since = monotonic()
        self._heard: tuple[Order | None, float | None] = (None, None)
        self._is_leaving = False

    def program(self) -> dict[str, Any] | None:
        state, round_ = self._now
        # We could not stop the programs of other keepers.
        return None if self._workspace.has_other_keepers() else {"round": round_, "state": state}

    def hear(self, order: object) -> None:
        self._heard = Order.of(order), monotonic()
        signal.pthread_kill(self._main_thread, signal.SIGCHLD)

    def run(self, keeper: Keeper) -> NoReturn:
        self._keeper, child = keeper, keeper.child
        try:
            keeper.settle()
            keeper.aside(self._report)
            while True:
                self._step()
        except Exception as error:
            log.KEEPER.warn("reporter", f"cannot restart in place: {error!r}")
        finally:
            try:
                if not child.pid:
                    child.become(self._command, self._environ)
            finally:
                if not child.pid:
                    os._exit(127)  # as a shell does, when it cannot run a command
                keeper.mind()

    def _report(self) -> None:
        try:
            self._keeper.reporting().run(self)
        finally:
            self.hear(None)  # no order will come

    def _step(self) -> None:
        keeper, (state, round_), (order, heard_at) = self._keeper, self._now, self._heard
        status = keeper.child.status
        if state == RUNNING and status is not None:
            self._ended(status)
            return
        if self._is_leaving and state != RUNNING:
            self._exit(status if state == FAILED and status else -signal.SIGTERM)
        silence = None if heard_at is None else monotonic() - heard_at
        now = rounds.Situation(state, round_, monotonic() - self._since, order, silence)
        action = Action.NONE if self._is_leaving else rounds.decide(now)
        if action is Action.ADOPT and order:
            self._enter(state, order.round)
        elif action is Action.START:
            keeper.aside(lambda: keeper.reporting().begin(), LAST_WORDS_SECONDS)
            keeper.child.spawn(self._command, self._environ)
            self._enter(RUNNING, round_)
        elif action is Action.STOP and order:
            if self._workspace.has_other_keepers():
                self._heard = None, monotonic()
                return
            self._stop_everything()
            keeper.aside(lambda: keeper.reporting().forget(), LAST_WORDS_SECONDS)
            self._enter(WAITING, order.round)
        elif action is Action.EXIT and status:
            self._exit(status)
        else:
            self._wait(None if state == RUNNING else _TICK_SECONDS)

    def _ended(self, status: int) -> None:
        keeper, trained = self._keeper, []
        if status == 0 or self._is_leaving or self._workspace.has_other_keepers():
            keeper.finish(status)

        def conclude() -> None:
            keeper.reporting().conclude(status)
            trained.append(keeper.reporting().has_trained())

        keeper.aside(conclude, LAST_WORDS_SECONDS)
        # A shell may well go on after a script of its own that fails.
        if not any(trained) and os.getpid() != 1:
            self._exit(status)
        self._enter(FAILED, self._now[1])

    def _exit(self, status: int) -> NoReturn:
        self._keeper.child.exit_as(status)

    def _enter(self, state: str, round_: int | None) -> None:
        if state != self._now[0]:
            self._since = monotonic()
        self._now = state, round_
        self._keeper.aside(lambda: self._keeper.reporting().hurry())

    def _wait(self, timeout: float | None) -> None:
        number = self._keeper.child.wait(timeout)
        # A running program may have a use of its own for SIGINT.
        if number == signal.SIGTERM or (number in _LEAVE and not self._keeper.child.is_running):
            self._is_leaving = True

    def _stop_everything(self) -> None:
        """As the kubelet would: the program is told, and has its grace period to tell the rest."""
        child, deadline = self._keeper.child, monotonic() + self._grace
        child.spare_no_more()
        child.send(signal.SIGTERM)
        told: set[int] = set()
        while True:
            left = [it.pid for it in processes.descendants(os.getpid(), but=self._strangers)]
            if not left and not child.is_running:
                return
            for pid in left:
                with contextlib.suppress(OSError):
                    if monotonic() >= deadline:
                        os.kill(pid, signal.SIGKILL)
                    elif not child.is_running and pid not in told:
                        told.add(pid)
                        os.kill(pid, signal.SIGTERM)
                    elif procfs.status(pid).state == "T":
                        os.kill(pid, signal.SIGCONT)
            self._wait(_STOPPING_TICK_SECONDS)
