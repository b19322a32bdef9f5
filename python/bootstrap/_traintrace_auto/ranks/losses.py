"""Losses: whether they are finite, and their value if a framework states them.

A loss that `backward` is given may be scaled, or one of several, so its value is not reported.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from . import board
from .counters import COUNTERS
from .device import DEVICE


class Losses:
    def __init__(self) -> None:
        self.tensor: Any = None  # PyTorch's class
        self.are_stated = False
        self._sum: tuple[int, float] | None = None  # of the latest step's parts so far

    def take(self, loss: Any) -> None:
        # Reading a subclass can do anything. For a DTensor it is a collective.
        if type(loss) is not self.tensor or loss.numel() != 1:
            return
        if loss.is_cpu:
            if type(value := loss.item()) is float:
                self._read(COUNTERS.step, self.are_stated, value)
        elif loss.is_cuda and loss.is_floating_point():
            DEVICE.read(loss, partial(self._read, COUNTERS.step, self.are_stated))

    def state(self, part: Any) -> None:
        """A framework's loss for one batch. Those of a step add up to the step's."""
        self.are_stated = True
        self.take(part)

    def end_step(self) -> None:
        if self._sum and not DEVICE.is_reading:
            self._publish()

    def _read(self, step: int, is_stated: bool, loss: float) -> None:
        COUNTERS.saw_loss(step, loss)
        if is_stated:
            if self._sum and self._sum[0] != step:
                self._publish()
            self._sum = step, loss + (self._sum[1] if self._sum else 0.0)

    def _publish(self) -> None:
        if self._sum:
            COUNTERS.numbers[board.LOSS], self._sum = self._sum[1], None


LOSSES = Losses()
