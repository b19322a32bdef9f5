"""The backward pass: the loss that it starts from, and the wait for gradients that it ends in.

DDP issues its collectives from C++, and waits for them in a callback that the autograd engine runs
when all gradients are computed. Callbacks run in order, so one that we queue from the first node of
the graph runs just before that wait.
"""

from __future__ import annotations

import sys
from typing import Any

from ...patches import PATCHES, Around
from .. import board, events
from ..counters import COUNTERS
from ..device import DEVICE
from ..losses import LOSSES
from .activities import catch_up


class Backward:
    def __init__(self, torch: Any) -> None:
        self._tensor = torch.Tensor
        self._queue_callback = torch.autograd.Variable._execution_engine.queue_callback
        self._dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", int)
        self._is_running = self._is_waiting = False
        self._device: Any = None
        for function in (self._entered_graph, self._computed, LOSSES.take):
            PATCHES.uncompiled(function)

    def around(self, tensors: Any = None, grad_tensors: Any = None, *_: Any, **__: Any) -> Around:
        # Activation checkpointing runs one pass within another. A dispatch mode would see us.
        if self._is_running or self._dispatch_modes():
            return
        catch_up()
        root = tensors[0] if isinstance(tensors, (tuple, list)) and tensors else tensors
        COUNTERS.note(events.BACKWARD)
        if grad_tensors is None and not LOSSES.are_stated:
            LOSSES.take(root)
        node = root.grad_fn if type(root) is self._tensor and _waits_for_peers() else None
        handle = node and node.register_prehook(self._entered_graph)
        self._device = root.device if handle and root.is_cuda else None
        self._is_running = True
        try:
            yield
        finally:
            self._is_running = False
            was_waiting, self._is_waiting = self._is_waiting, False
            if was_waiting:
                COUNTERS.leave()
        if handle:
            handle.remove()
        if not was_waiting:
            COUNTERS.moved()
        elif self._device:
            DEVICE.end_wait(self._device)

    def _entered_graph(self, _gradients: object) -> None:
        if self._is_running:
            self._queue_callback(self._computed)

    def _computed(self) -> None:
        if not COUNTERS.activity:
            self._is_waiting = True
            COUNTERS.begin(events.WAITING)
            if self._device:
                DEVICE.begin_wait(self._device)


def hook(torch: Any) -> None:
    LOSSES.tensor = torch.Tensor
    DEVICE.torch = torch
    PATCHES.wrap(torch.autograd, "backward", Backward(torch).around)


def _waits_for_peers() -> bool:
    """Whether there may be a wait, and we may time it."""
    numbers = COUNTERS.numbers
    if numbers[board.STANDING] != board.IN_GROUP or numbers[board.WORLD_SIZE] < 2:
        return False
    # Compiled autograd would take our hook into its graph.
    module = sys.modules.get("torch._dynamo.compiled_autograd")
    return not getattr(module, "compiled_autograd_enabled", False)
