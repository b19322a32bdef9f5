"""What PyTorch can tell us, once the program has imported it. We never import it ourselves."""

from __future__ import annotations

import sys
import time
import weakref
from typing import TYPE_CHECKING, Any, Callable

from .identity import RANK
from .spans import Attributes

if TYPE_CHECKING:
    from .process import Process


def torch_identity() -> Attributes:
    """Workers of `torch.multiprocessing.spawn` have no RANK; only their process group knows."""
    group: Any = sys.modules.get("torch.distributed")
    if group is None or not group.is_available() or not group.is_initialized():
        return {}
    return {RANK: group.get_rank(), "kubeflow.trainjob.world_size": group.get_world_size()}


class TorchSteps:
    """Times the gaps between steps of the first live optimizer, by PyTorch's public hook."""

    def __init__(self, process: Process, torch: Any) -> None:
        self._process = process
        self._optimizer: Callable[[], object] = lambda: None
        self._last = 0.0
        self._is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", None)
        if self._is_compiling:  # PyTorch 2.3 and later
            sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self._stepped)

    def _stepped(self, optimizer: object, _args: object, _kwargs: object) -> None:
        # Reading a clock would break the graph of a compiled optimizer.
        if (self._is_compiling and self._is_compiling()) or self._process.times_its_own_steps:
            return
        now, watched, rank = time.perf_counter(), self._optimizer(), self._process.join()
        if watched is None:
            self._optimizer, self._last = weakref.ref(optimizer), now
        elif watched is optimizer and rank:
            rank.measure("step", self._last, now)
            self._last = now
