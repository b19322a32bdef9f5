"""What a step is, for the trace and for the counters alike.

    a framework's global step      while Hugging Face's Trainer or Lightning trains, or else
    a DeepSpeed engine's           which steps its optimizer several times in each, or else
    an optimizer's step            whether it was taken, or skipped by a gradient scaler

Of several engines or optimizers, one leads. So accumulated gradients make one step, and so do a
generator and its discriminator.
"""

from __future__ import annotations

import os
import sys
import weakref
from typing import TYPE_CHECKING, Any, Callable

from .patches import PATCHES, Around

if TYPE_CHECKING:
    from .process import Process

# An optimizer takes the lead once it has stepped this often while the leader has not.
TAKEOVER_STEPS = 8


def _nobody() -> object:
    return None


class Steps:
    def __init__(self) -> None:
        # Each is told the number of steps ended, and whether this is the first of a new leader.
        self.listeners: list[Callable[[int, bool], object]] = []
        self._is_installed = False
        self._reset()

    def _reset(self) -> None:
        self.count = 0
        self.has_framework = False
        self._leader: Callable[[], object] = _nobody
        self._rival = self._rival_steps = 0
        self._in_engine = False
        self._begun = 0  # the `id` of the optimizer whose step is under way
        self._taken = 0
        self.is_behind = False  # a step has been taken in compiled code

    def listen(self, process: Process, listener: Callable[[int, bool], object]) -> None:
        self.listeners.append(PATCHES.uncompiled(listener))
        if not self._is_installed:
            self._is_installed = True
            PATCHES.install(process)
            for method in (self.reach, self.catch_up, self._ended):
                PATCHES.uncompiled(method)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._reset)
            process.after_import("torch", self._hook_torch)
            process.after_import("deepspeed", self._hook_deepspeed)

    def reach(self, count: int, is_first: bool = False) -> None:
        """A step has ended, if this is a new number."""
        if count != self.count or is_first:
            self.count = count
            for listener in self.listeners:
                try:
                    listener(count, is_first)
                except Exception as error:
                    PATCHES.complain("steps", error)

    def catch_up(self) -> None:
        """Ends the step that it is behind by. For the training thread."""
        self.is_behind = False
        self._ended(self)

    def _ended(self, source: object, count: int | None = None) -> None:
        if self.has_framework or self._in_engine:
            return
        leader, steps = self._leader(), 1
        if leader is not None and leader is not source:
            self._rival = self._rival or id(source)
            self._rival_steps += self._rival == id(source)
            if self._rival_steps < TAKEOVER_STEPS:
                return
            steps = self._rival_steps
        if leader is not source:
            self._leader = weakref.ref(source)
        self._rival = self._rival_steps = 0
        self.reach(self.count + steps if count is None else count, leader is not source)

    def _hook_torch(self, torch: Any) -> None:
        hooks = sys.modules["torch.optim.optimizer"]
        if hasattr(hooks, "register_optimizer_step_post_hook"):  # PyTorch 2.0 and later
            hooks.register_optimizer_step_pre_hook(PATCHES.uncompiled(self._before_step))
            hooks.register_optimizer_step_post_hook(PATCHES.uncompiled(self._after_step))
            PATCHES.wrap(scaler_class(torch), "step", self._scaled_step)

    def _before_step(self, optimizer: object, _args: object, _kwargs: object) -> None:
        if not PATCHES.is_traced():
            self._begun = id(optimizer)

    def _after_step(self, optimizer: object, _args: object, _kwargs: object) -> None:
        if PATCHES.is_traced():
            # torch.compile repeats this store each time its code runs, with no break in the graph.
            self.is_behind = True
        # Where one step calls another, as a subclass's may, only the innermost counts.
        elif self._begun == id(optimizer):
            self._begun = 0
            self._taken += 1
            self._ended(optimizer)

    def _scaled_step(self, _scaler: object, optimizer: object, *_: object, **__: object) -> Around:
        taken = self._taken
        yield
        if self._taken == taken:
            self._ended(optimizer)

    def _hook_deepspeed(self, deepspeed: Any) -> None:
        PATCHES.wrap(deepspeed.DeepSpeedEngine, "step", self._engine_step)
        PATCHES.wrap(deepspeed.PipelineEngine, "train_batch", self._engine_step)

    def _engine_step(self, engine: Any, *_: object, **__: object) -> Around:
        before, self._in_engine = engine.global_steps, True
        try:
            yield
        finally:
            self._in_engine = False
        if engine.global_steps != before:
            self._ended(engine, engine.global_steps)


def scaler_class(torch: Any) -> Any:
    return getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler  # before 2.3


STEPS = Steps()
