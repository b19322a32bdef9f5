"""What each watched process notes about its own end, and about its children's.

None of it runs while the program trains, and none of it changes what the program does.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import functools
import os
import sys
from _thread import get_ident
from typing import TYPE_CHECKING, Any, Callable

from .. import procfs
from ..ranks import frames
from . import errors, notes

if TYPE_CHECKING:
    from types import CodeType

    from ..process import Process

# A program may catch SystemExit in a loop.
_MAX_EXITS = 16


class _Announced:
    """A function that tells us first. Like a built-in one, it never becomes a method."""

    def __init__(self, module: Any, name: str, listener: Callable[..., object]) -> None:
        self._original, self._listener, self._name = getattr(module, name), listener, name
        functools.update_wrapper(self, self._original, updated=())
        self.__module__ = module.__name__
        setattr(module, name, self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            self._listener(*args)
        return self._original(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._name


class _Hooks:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._file = self._begin()
        self._inode = os.fstat(self._file).st_ino
        # A process has one fault handler, and the program's own comes first.
        if not faulthandler.is_enabled():
            faulthandler.enable(self._file, all_threads=True)

    def _begin(self) -> int:
        self._main_thread, self._exits, self._noted = get_ident(), 0, 0
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
        file = os.open(notes.path(self._directory, os.getpid()), flags, 0o666)
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT")
        with contextlib.suppress(OSError):
            os.write(file, notes.line("born", parent=os.getppid(), attempt=attempt))
        return file

    def forked(self) -> None:
        with contextlib.suppress(OSError):
            file = self._begin()
            try:
                # The program may have closed our descriptor, and been given its number.
                if os.fstat(self._file).st_ino == self._inode:
                    os.dup2(file, self._file, inheritable=False)
                    self._inode = os.fstat(file).st_ino
            finally:
                os.close(file)

    def raised(self, error: BaseException) -> None:
        if id(error) != self._noted:
            self._noted = id(error)
            with contextlib.suppress(Exception):
                notes.add(self._directory, os.getpid(), "raised", **errors.describe(error))

    def uncaught(self, *_: object) -> None:
        # The interpreter leaves it here, whoever owns sys.excepthook.
        if (error := getattr(sys, "last_value", None)) is not None:
            self.raised(error)

    def exiting(self, code: object = None) -> None:
        """Hydra and `torch.multiprocessing.spawn` print an exception, and then call `sys.exit`."""
        if code in (None, 0) or get_ident() != self._main_thread or self._exits >= _MAX_EXITS:
            return
        # These only pass on the code of an earlier exit, whose note says more.
        handled, caller = sys.exc_info()[1], sys._getframe(2).f_code
        is_repeat = isinstance(handled, SystemExit) and handled.code == code and self._exits > 0
        if is_repeat or _is_multiprocessing(caller, "spawn_main"):
            return
        self._exits += 1
        if isinstance(handled, Exception):
            note = errors.describe(handled)
        else:
            message = "" if isinstance(code, int) else errors.clean(str(code))
            note = {"message": message, "frames": frames.describe(frames.of_frame(sys._getframe()))}
        status = code & 0xFF if isinstance(code, int) else 1
        notes.add(self._directory, os.getpid(), "exited", code=status, **note)

    def killing(self, pid: int, number: int) -> None:
        child = procfs.status(pid) if number in notes.STOP_SIGNALS else None
        if child and child.is_alive and child.parent == os.getpid():
            notes.add(self._directory, pid, "stopped", signal=int(number))

    def follow(self, kind: Any, method: str) -> None:
        """Notes the exit status of a child, when `method` of its `Popen` has just learnt it."""
        original, directory = getattr(kind, method), self._directory

        @functools.wraps(original)
        def noting(child: Any, *args: Any, **kwargs: Any) -> Any:
            before = child.returncode
            result = original(child, *args, **kwargs)
            if before is None and child.returncode is not None:
                try:  # noqa: SIM105  (a finalizer may get here when `contextlib` is gone)
                    notes.add_end(directory, child.pid, child.returncode)
                except Exception:
                    pass
            return result

        setattr(kind, method, noting)

    def printing(self, *_: object) -> None:
        """multiprocessing prints a child's exception itself, and leaves by `os._exit`."""
        error, caller = sys.exc_info()[1], sys._getframe(2).f_code
        if error and _is_multiprocessing(caller, "_bootstrap"):
            self.raised(error)


def _is_multiprocessing(code: CodeType, function: str) -> bool:
    return code.co_name == function and "multiprocessing" in code.co_filename


def install(directory: str, process: Process) -> None:
    hooks = _Hooks(directory)
    os.register_at_fork(after_in_child=hooks.forked)
    atexit.register(hooks.uncaught)
    # Libraries compare these two, to learn whether the program has a hook of its own.
    is_default = sys.excepthook is sys.__excepthook__
    _Announced(sys, "excepthook", hooks.uncaught)
    if is_default:
        sys.__excepthook__ = sys.excepthook
    _Announced(sys, "exit", hooks.exiting)
    _Announced(os, "kill", hooks.killing)
    _Announced(os, "killpg", hooks.killing)
    process.after_import("subprocess", lambda it: hooks.follow(it.Popen, "_handle_exitstatus"))
    # `accelerate launch` waits through psutil.
    process.after_import("psutil", lambda it: hooks.follow(it.Popen, "wait"))
    for name in ("multiprocessing.popen_fork", "multiprocessing.popen_forkserver"):
        process.after_import(name, lambda it: hooks.follow(it.Popen, "poll"))
    process.after_import("traceback", lambda it: _Announced(it, "print_exc", hooks.printing))
