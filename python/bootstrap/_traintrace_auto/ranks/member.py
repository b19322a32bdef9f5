"""When a process becomes a rank, which one it is, and what a fork or an exit does to that."""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import sys
from typing import Any, Iterator

from ..identity import RANK, WORLD_SIZE, claim, identity, is_claimed, is_launched
from . import board
from .counters import COUNTERS
from .sampler import Sampler
from .witness import Warn, Witness


class Member:
    """This process, as a member of its job."""

    def __init__(self) -> None:
        self.directory: str | None = None
        self._warn: Warn = lambda topic, message: None
        self._witness: Witness | None = None
        self._may_join = False

    def set_span(self, hex_id: str) -> None:
        numbers = COUNTERS.numbers
        # A number holds 53 bits. The reader takes the low half, which is never 0, as the sign.
        numbers[board.SPAN_HIGH] = int(hex_id[:8], 16)
        numbers[board.SPAN_LOW] = int(hex_id[8:], 16) + 1

    def watch(self, directory: str, warn: Warn) -> None:
        self.directory, self._warn, self._may_join = directory, warn, True
        os.register_at_fork(after_in_child=self._forked)
        atexit.register(self._exit)
        with contextlib.suppress(OSError):  # what this process was before an exec
            os.unlink(os.path.join(directory, f"{os.getpid()}{board.OF_RANK}"))
        if is_launched(os.environ) and RANK in identity(os.environ) and not is_claimed(os.environ):
            claim(os.environ)
            self.join(board.LAUNCHED)

    def join(self, standing: int, rank: int | None = None, world_size: int | None = None) -> None:
        """Makes this process a rank, if it is not one yet. What is not given is in the env."""
        numbers = COUNTERS.numbers
        if not numbers[board.STANDING]:
            given: dict[str, Any] = identity(os.environ)
            numbers[board.RANK] = given.get(RANK, 0)
            numbers[board.WORLD_SIZE] = given.get(WORLD_SIZE, 1)
        if rank is not None and rank >= 0:
            numbers[board.RANK] = rank
        if world_size is not None and world_size > 0:
            numbers[board.WORLD_SIZE] = world_size
        numbers[board.STANDING] = max(numbers[board.STANDING], standing)
        if self._may_join and self.directory is not None:
            self._may_join = False
            try:
                self._start(Sampler(self.directory, COUNTERS, self._warn))
            except Exception as error:
                self._warn("watching", f"this rank is not watched: {error}")

    @contextlib.contextmanager
    def as_loader(self) -> Iterator[None]:
        """For the life of a DataLoader's worker, which is no rank, but has a stack to give."""
        self._may_join = False
        witness = None
        if self.directory is not None and self._witness is None:
            with contextlib.suppress(Exception):  # its rank has said why
                witness = self._witness = Witness(self.directory, COUNTERS.numbers, self._warn)
                witness.start()
        try:
            yield
        finally:
            if witness:
                witness.remove()

    def _start(self, sampler: Sampler) -> None:
        self._witness = sampler
        sampler.start()
        gc.callbacks.append(COUNTERS.time_collection)
        # multiprocessing leaves by os._exit, after finalizers of its own.
        util: Any = sys.modules.get("multiprocessing.util")
        if util and util.process.parent_process():
            util.Finalize(None, self._exit, exitpriority=0)

    def _exit(self) -> None:
        if self._witness:
            self._witness.stop()

    def _forked(self) -> None:
        witness, self._witness, self._may_join = self._witness, None, True
        COUNTERS.reset()
        with contextlib.suppress(ValueError):
            gc.callbacks.remove(COUNTERS.time_collection)
        if witness:
            with contextlib.suppress(OSError):
                witness.disown()


MEMBER = Member()
