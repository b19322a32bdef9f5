"""The directory that one life of one container keeps its boards and notes in.

The volume outlives a container that restarts, whose pids then repeat. So each keeper holds a shared
lock on its directory, and one that nobody holds is removed.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from typing import Iterator

from .. import procfs

_PREFIX = "container-"
_KEEPER = ".keeper"


class Workspace:
    def __init__(self, root: str) -> None:
        # A pod's containers may share the volume.
        self.directory = os.path.join(root, f"{_PREFIX}{os.stat('/proc/self/ns/mnt').st_ino}")
        self._root = root
        with self.exclusively():
            for name in os.listdir(root):
                if name.startswith(_PREFIX):
                    _remove_if_unheld(os.path.join(root, name))
            with contextlib.suppress(FileExistsError):
                os.mkdir(self.directory)
                os.chmod(self.directory, 0o777)  # a program may change its user
            self._held = os.open(self.directory, os.O_RDONLY)
            fcntl.flock(self._held, fcntl.LOCK_SH)
        os.close(os.open(self._path(f"{os.getpid()}{_KEEPER}"), os.O_CREAT, 0o666))

    def leave_to_parent(self) -> None:
        os.close(self._held)

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[None]:
        """No other keeper does the same meanwhile."""
        lock = os.open(self._root, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)

    def become_reporter(self, wait: bool) -> bool:
        """One keeper is the reporter, until it exits."""
        lock = os.open(self._path("reporter"), os.O_CREAT, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(lock)
            return False
        return True

    def has_other_keepers(self) -> bool:
        names = (os.path.splitext(name) for name in os.listdir(self.directory))
        pids = {int(stem) for stem, suffix in names if suffix == _KEEPER} - {os.getpid()}
        return any(procfs.status(pid).is_alive for pid in pids)

    def _path(self, name: str) -> str:
        return os.path.join(self.directory, name)


def _remove_if_unheld(directory: str) -> None:
    with contextlib.suppress(OSError):
        lock = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for name in os.listdir(lock):
                os.unlink(name, dir_fd=lock)
            os.rmdir(directory)
        finally:
            os.close(lock)
