"""What only a CUDA device knows, learnt without waiting for it.

Each question is put in the device's queue with an event behind it, and its answer is picked up in
a later step, once that event has passed. Only the training thread asks, and never while a CUDA
graph is being captured: a query would spoil the capture.
"""

from __future__ import annotations

from collections import deque
from typing import Any, Callable

from ..patches import PATCHES
from . import events
from .counters import COUNTERS

# When the host is this many questions ahead of the device, it asks no more.
MAX_QUESTIONS = 64


class Device:
    def __init__(self) -> None:
        self.torch: Any = None
        self._is_broken = False
        self._slots: list[Any] = []  # pinned scalars that are not in use
        self._reads: deque[tuple[Any, Any, Callable[[float], object]]] = deque()
        self._waits: deque[tuple[Any, Any]] = deque()
        self._waiting_since: Any = None
        for function in vars(Device).values():
            if callable(function):
                PATCHES.uncompiled(function)

    @property
    def is_reading(self) -> bool:
        return bool(self._reads)

    def read(self, scalar: Any, then: Callable[[float], object]) -> None:
        self._ask(self._read, scalar, then)

    def begin_wait(self, device: Any) -> None:
        """What its stream does from here until `end_wait` is to wait for a collective."""
        self._ask(self._begin_wait, device)

    def end_wait(self, device: Any) -> None:
        self._ask(self._end_wait, device)

    def _ask(self, question: Callable[..., None], *args: Any) -> None:
        try:
            if not self._is_broken and not self.torch.cuda.is_current_stream_capturing():
                question(*args)
        except Exception as error:
            self._is_broken = True
            PATCHES.complain("the CUDA device", error)

    def _read(self, scalar: Any, then: Callable[[float], object]) -> None:
        torch, reads = self.torch, self._reads
        if not self._slots and not reads:
            pinned = torch.empty(MAX_QUESTIONS, dtype=torch.float32, device="cpu", pin_memory=True)
            self._slots = list(pinned.unbind())
        while reads and reads[0][0].query():
            _, slot, answer = reads.popleft()
            self._slots.append(slot)
            answer(slot.item())
        if self._slots:
            slot, copied = self._slots.pop(), torch.cuda.Event()
            slot.copy_(scalar.detach().reshape(()).float(), non_blocking=True)
            copied.record(torch.cuda.current_stream(scalar.device))
            reads.append((copied, slot, then))

    def _begin_wait(self, device: Any) -> None:
        self._waiting_since = self._now(device) if len(self._waits) < MAX_QUESTIONS else None

    def _end_wait(self, device: Any) -> None:
        waits = self._waits
        while waits and waits[0][1].query() and waits[0][0].query():
            start, end = waits.popleft()
            COUNTERS.note(events.DEVICE_WAITED, start.elapsed_time(end) / 1e3)
        start, self._waiting_since = self._waiting_since, None
        if start:
            waits.append((start, self._now(device)))

    def _now(self, device: Any) -> Any:
        event = self.torch.cuda.Event(enable_timing=True)
        event.record(self.torch.cuda.current_stream(device))
        return event


DEVICE = Device()
