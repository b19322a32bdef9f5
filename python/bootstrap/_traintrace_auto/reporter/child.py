"""The program's process, which must get signals and end as if it stood in the keeper's place."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import sys
from typing import Any, NoReturn

from .. import first, procfs
from . import notes, processes

# A terminal stops and continues its whole process group, of which the keeper is then a member.
_JOB_CONTROL = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
_SI_KERNEL = 0x80


class Child:
    """Making one blocks all of this process's signals, so that each can be passed on."""

    def __init__(self, directory: str) -> None:
        self.pid = 0
        self.status: int | None = None  # negative for a signal
        self._directory = directory
        self._is_first = os.getpid() == 1
        self._has_terminal = procfs.status(os.getpid()).terminal != 0
        self._signals = signal.valid_signals() - (_JOB_CONTROL if self._has_terminal else set())
        self._lifeline: int | None = None
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)
        # A process that ignores this signal is never given an exit status.
        self._ignored_children = signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN
        if self._ignored_children:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    @property
    def _has_own_session(self) -> bool:
        """A container's first process leads its session and its group, and so does this one."""
        return self._is_first and not self._has_terminal

    def fork(self) -> bool:
        """Whether this is the process that runs the program, as it is if there can be no other."""
        try:
            ends = os.pipe()
            self.pid = os.fork()
        except OSError:
            self._restore_signals()
            return True
        if self.pid:
            self._started(*ends)
            self._leave_group()
            return False
        os.close(ends[1])
        os.set_inheritable(ends[0], True)
        if self._has_own_session:
            os.setsid()
        self._restore_signals()
        return True

    def spawn(self, command: list[bytes], environ: dict[bytes, bytes]) -> None:
        """Runs the program in a new interpreter."""
        ends = os.pipe()
        os.set_inheritable(ends[0], True)
        # A Python that was built against an old C library, as conda's is, cannot ask for a session.
        group: dict[str, Any] = {"setpgroup": 0} if self._has_own_session else {}
        self.pid = os.posix_spawn(sys.executable, command, environ, setsigmask=self._mask, **group)
        self._started(*ends)

    def become(self, command: list[bytes], environ: dict[bytes, bytes]) -> None:
        """Runs the program in this process, with no keeper."""
        self._restore_signals()
        os.execve(sys.executable, command, environ)

    def wait(self, timeout: float | None) -> int | None:
        """Waits for a signal and passes it on. Returns its number if it came from outside."""
        if timeout is None:
            info = signal.sigwaitinfo(self._signals)
        elif (taken := signal.sigtimedwait(self._signals, timeout)) is None:
            return None
        else:
            info = taken
        if info.si_signo == signal.SIGCHLD:
            self._reap()
        elif info.si_pid != os.getpid():
            if self.is_running and self._should_get(info):
                if info.si_signo in notes.STOP_SIGNALS and not self._is_first:
                    notes.add(self._directory, self.pid, "stopped", signal=info.si_signo)
                self.send(info.si_signo)
            return info.si_signo
        return None

    @property
    def is_running(self) -> bool:
        return self.pid != 0 and self.status is None

    def send(self, number: int) -> None:
        if self.is_running:
            with contextlib.suppress(OSError):
                os.kill(self.pid, number)

    def spare_no_more(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(first.mark(self._directory, self.pid))

    def exit_as(self, status: int) -> NoReturn:
        if status < 0 and not self._is_first:
            with contextlib.suppress(Exception):
                import resource

                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the child's is the one to keep
            with contextlib.suppress(OSError, ValueError):
                signal.signal(-status, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
            os.kill(os.getpid(), -status)
        os._exit(status if status >= 0 else 128 - status)

    def _restore_signals(self) -> None:
        if self._ignored_children:
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def _started(self, reading: int, writing: int) -> None:
        """SIGKILL cannot be passed on. So the kernel sends it when our end of a pipe closes."""
        self.status = None
        if self._lifeline is not None:
            os.close(self._lifeline)
        self._lifeline = writing
        with contextlib.suppress(OSError):
            fcntl.fcntl(reading, fcntl.F_SETOWN, self.pid)
            fcntl.fcntl(reading, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reading, fcntl.F_SETFL, os.O_ASYNC)
        os.close(reading)
        if self._is_first:
            with contextlib.suppress(OSError):
                os.close(os.open(first.mark(self._directory, self.pid), os.O_CREAT, 0o666))

    def _leave_group(self) -> None:
        """Else a signal to the group, as mpirun sends, would reach the program twice."""
        if self._has_terminal or os.getsid(0) == os.getpid():
            return
        with contextlib.suppress(OSError):
            if os.getpgrp() != os.getpid():
                os.setpgid(0, 0)
            elif helper := os.fork():  # a group's leader can only move to one that exists
                os.setpgid(helper, helper)
                os.setpgid(0, helper)
            else:
                os._exit(0)

    def _should_get(self, info: signal.struct_siginfo) -> bool:
        if self._has_terminal and info.si_code == _SI_KERNEL:
            # Ctrl-C goes to the whole group. A hang-up goes only to the session's leader.
            return info.si_signo == signal.SIGHUP and os.getsid(0) == os.getpid()
        if info.si_pid == self.pid and not self._is_first:
            return False  # it meant its group, or its parent
        is_harmless = info.si_signo == signal.SIGCONT
        return not self._is_first or is_harmless or processes.takes(self.pid, info.si_signo)

    def _reap(self) -> None:
        """Orphans too, which come to a container's first process."""
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, word = ended
                if pid == self.pid:
                    killed = os.WIFSIGNALED(word)
                    self.status = -os.WTERMSIG(word) if killed else os.WEXITSTATUS(word)
                    self.spare_no_more()
                    with contextlib.suppress(Exception):
                        notes.add_end(self._directory, pid, self.status, kept=True)
