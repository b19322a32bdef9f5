"""What a step is."""

from __future__ import annotations

import sys
import weakref
from typing import Any, Callable

from .. import board
from ..counters import COUNTERS
from ..member import MEMBER


class Steps:
    def __init__(self) -> None:
        self._leader: Callable[[], object] = lambda: None

    def hook(self, torch: Any) -> None:
        self._is_compiling = torch.compiler.is_compiling
        sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self._stepped)

    def _stepped(self, optimizer: object, _args: object, _kwargs: object) -> None:
        if self._is_compiling():
            return
        if self._leader() is None:
            self._leader = weakref.ref(optimizer)
            MEMBER.join(board.TRAINS)
        if self._leader() is optimizer:
            COUNTERS.stepped(COUNTERS.step + 1)


STEPS = Steps()
