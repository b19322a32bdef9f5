"""What PyTorch can tell us, once the program has imported it. We never import it ourselves."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from .identity import RANK, WORLD_SIZE
from .spans import Attributes
from .steps import STEPS

if TYPE_CHECKING:
    from .process import Process


def torch_identity() -> Attributes:
    """Workers of `torch.multiprocessing.spawn` have no RANK; only their process group knows."""
    group: Any = sys.modules.get("torch.distributed")
    if group is None or not group.is_available() or not group.is_initialized():
        return {}
    return {RANK: group.get_rank(), WORLD_SIZE: group.get_world_size()}


class TorchSteps:
    """Times the gaps between steps, for the trace."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._last = 0.0
        STEPS.listen(process, self._stepped)

    def _stepped(self, _count: int, is_first: bool) -> None:
        if self._process.times_its_own_steps:
            return
        now, rank = time.perf_counter(), self._process.rank or self._process.join()
        if rank and self._last and not is_first:
            rank.measure("step", self._last, now)
        self._last = now
