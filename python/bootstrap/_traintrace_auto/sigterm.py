"""Hearing SIGTERM without changing what it does."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import contextlib
import os
import signal
import socket
import sys
import threading
from typing import Callable

from .first import is_spared


class _Default(int):
    """A handler that `signal.getsignal` reports as SIG_DFL, since it equals it.

    So code that chains to the previous handler, restores it, or installs its own only over the
    default behaves as it does without us.
    """

    action: Callable[[], None]

    def __call__(self, _number: int, _frame: object) -> None:
        self.action()


class Sigterm:
    """Reports SIGTERM, and then lets it do what it would have done.

    Python runs handlers only between bytecodes of the main thread, which a rank that waits in a
    collective never reaches. A thread on the wakeup descriptor hears the signal regardless.
    """

    def __init__(self, report: Callable[[bool], None]) -> None:
        import ctypes

        self._report = report
        self._api = ctypes.PyDLL(None)
        self._api.PyOS_getsig.restype = ctypes.c_void_p
        self._handler = _Default(signal.SIG_DFL)
        self._handler.action = self._die_if_fatal
        self._reader, self._writer = socket.socketpair(type=socket.SOCK_DGRAM)
        self._reader.setblocking(True)
        self._reader.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._writer.setblocking(False)
        threading.Thread(target=self._listen, name="traintrace-sigterm", daemon=True).start()
        taken = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        if taken != -1:
            signal.set_wakeup_fd(taken)
        # Unlike `signal.getsignal`, this also sees a handler that native code installed.
        if not self._api.PyOS_getsig(signal.SIGTERM):
            _signal.signal(signal.SIGTERM, self._handler)

    def release(self) -> None:
        if _signal.getsignal(signal.SIGTERM) is self._handler:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        taken = signal.set_wakeup_fd(-1)
        if taken != self._writer.fileno():
            signal.set_wakeup_fd(taken)
        self._reader.close()
        self._writer.close()

    def _listen(self) -> None:
        with contextlib.suppress(OSError, IndexError):
            while True:
                number, credentials, _, _ = self._reader.recvmsg(1, 64)
                # A child forked by native code still writes its own signals here.
                sender = int.from_bytes(credentials[0][2][:4], sys.byteorder)
                if number[0] == signal.SIGTERM and sender == os.getpid():
                    self._die_if_fatal()
                    self._report(False)

    def _die_if_fatal(self) -> None:
        # The kernel spares a container's first process the default action.
        if _signal.getsignal(signal.SIGTERM) is self._handler and not is_spared():
            try:
                self._report(True)
            finally:
                self._api.PyOS_setsig(signal.SIGTERM, None)
                os.kill(os.getpid(), signal.SIGTERM)
